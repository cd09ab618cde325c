"""The figures that the project promises, and the record of what it last measured."""

import math
from collections import namedtuple

from . import BENCH

Budget = namedtuple("Budget", "title required aim")
KIB = 1024
RECORD = BENCH / "recorded.tsv"
# What commit 09ae56d does on each program. It is the base of a budget, and is never measured again.
RELEASED = BENCH / "released.tsv"
TOLERANCE = 1.01

# Lower is better everywhere. Ratios are geometric means, in cycles against native code unless they say otherwise.
BUDGETS = {
    "run_real": Budget("Run, real programs", None, None),
    "run_against_released": Budget("Run, real programs, against release 0.1.0", 0.70, 0.55),
    "run_worst_against_released": Budget("Run, the worst of them, against release 0.1.0", 1.0, None),
    "run_small_workspace": Budget("Run, real programs, 16 KiB of workspace against an ample one", 1.05, 1.00),
    "run_libraries": Budget("Run, xxHash, LZ4, zlib and stb_image", 1.50, 1.15),
    "run_kernels": Budget("Run, kernels", 1.25, 1.05),
    "run_fixed": Budget("Run, kernels with misaligned access and fixed memory, in instructions", 1.10, 1.00),
    "run_handler": Budget("Run, kernels with plain accesses and the handler for misaligned ones", None, None),
    "run_rp2350": Budget("Run, kernels, with all the RP2350's extensions", None, None),
    "run_float": Budget("Run, kernels, rv32imafc", None, None),
    "run_builder": Budget("Run, kernels written on the builder", 1.10, None),
    "run_vm": Budget("Run, the tagged-value VM, against its interpreter, in instructions", None, None),
    "run_cpu": Budget("Run, the 8-bit CPU, against its interpreter, in instructions", None, None),
    "ebpf_against_rbpf": Budget("Run, eBPF packet filter, against rbpf", 0.1, None),
    "code_kernels": Budget("Code bytes, kernels", 1.90, 1.50),
    "code_real": Budget("Code bytes, real programs", None, None),
    "code_modules": Budget("Code bytes for each byte of wasm code, modules", 2.3, 1.6),
    "workspace": Budget("Workspace, worst program or module, bytes", 16 * KIB, 8 * KIB),
    "compile_per_op": Budget("Compile, instructions per wasm op, real programs", 800, 400),
    "compile_vm": Budget("Compile a bytecode of the VM, instructions", 5500, None),
    "compile_cpu": Budget("Compile a block of the 8-bit CPU, instructions", 7600, None),
    "three_operations": Budget("Compile a three-operation function, instructions", 3000, 1600),
    "empty_call": Budget("`Jit::call` of an empty function, instructions", 80, 40),
    "stack": Budget("Stack while compiling, bytes", 2560, KIB),
    "flash_wasm": Budget("Flash, library and wasm front end, bytes", 112 * KIB, 80 * KIB),
    "flash_library": Budget("Flash, library alone, bytes", 56 * KIB, 32 * KIB),
    "flash_assembler": Budget("Flash, assembler alone, bytes", 8 * KIB, 4 * KIB),
    "assembler_per_instruction": Budget("Assembler, instructions per instruction emitted", 60, 25),
    "heap": Budget("Allocator symbols in the image", 0, 0),
}


def text(value):
    if value is None:
        return ""
    if value == math.inf:
        return "does not fit"
    if value >= 100 or isinstance(value, int):
        return f"{value:,.0f}"
    if value >= 10:
        return f"{value:.1f}"
    return f"{value:.2f}" if value >= 0.2 else f"{value:.3f}"


def recorded(path=RECORD):
    lines = path.read_text().splitlines() if path.is_file() else []
    return {key: int(value) if value.isdigit() else float(value) for key, value in map(str.split, lines)}


def record(figures, replaces):
    """Writes these figures, and keeps the recorded ones for whose keys `replaces` is false."""
    merged = {**{key: value for key, value in recorded().items() if not replaces(key)}, **figures}
    RECORD.write_text("".join(f"{key}\t{round(value, 4)}\n" for key, value in sorted(merged.items())))


def misses_budget(key, value):
    required = BUDGETS[key].required if key in BUDGETS else None
    return required is not None and value > required


def lost_budgets(figures, before):
    """Complaints about each budget that was met and is now missed."""
    return [
        f"{BUDGETS[key].title}: {text(value)} misses the required {text(BUDGETS[key].required)}"
        for key, value in figures.items()
        if misses_budget(key, value) and key in before and not misses_budget(key, before[key])
    ]


def worse_figures(figures, before):
    """Complaints about each of our figures that is worse than recorded, or was never recorded."""
    return [
        f"{key}: {text(value)} is worse than the recorded {text(before.get(key)) or 'nothing'}"
        for key, value in figures.items()
        if not key.startswith("peer/") and value > before.get(key, -1) * TOLERANCE
    ]
