"""The two examples of docs/dynamic-languages.md, each against its own interpreter."""

from __future__ import annotations

from . import Failure, device

# Each example's prefix in the firmware's log, and what it compiles.
EXAMPLES = {"vm": "bytecodes", "cpu": "blocks"}


def check(log: dict[str, int]) -> None:
    expectations = {
        "the VM's sum wraps at 31 bits": log["vm_result"] % 2**31 == sum(range(1, 50_001)) % 2**31,
        "the VM exits for three caches, an overflow and its return": log["vm_exits"] == 5,
        "the VM collects": log["vm_collections"] > 0,
        "a full heap raises a trap": log["vm_raises"] == 1,
        "a store to code empties the cache": log["cpu_flushes"] > 0,
        "a full cache is emptied": log["cpu_cramped_flushes"] > log["cpu_flushes"],
        "that changes no result": log["cpu_cramped_result"] == log["cpu_interpreted_result"],
    }
    for name in EXAMPLES:
        in_all = log[f"{name}_instructions"] + log[f"{name}_compile_instructions"]
        expectations[f"{name} agrees"] = log[f"{name}_result"] == log[f"{name}_interpreted_result"]
        expectations[f"{name} is faster"] = in_all < log[f"{name}_interpreted_instructions"]
    if misses := [what for what, holds in expectations.items() if not holds]:
        raise Failure(f"not so: {'; '.join(misses)}\n{log}")


def measure() -> dict[str, dict[str, float]]:
    """Each example's instructions against its interpreter's, and those to compile a bytecode or a block."""
    log = device.figures("dynamic", device.Request())
    check(log)
    return {
        name: {
            "run": log[f"{name}_instructions"] / log[f"{name}_interpreted_instructions"],
            "compile": log[f"{name}_compile_instructions"] / log[f"{name}_{units}"],
        }
        for name, units in EXAMPLES.items()
    }
