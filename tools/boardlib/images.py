"""Builds firmware images."""

import fcntl
import functools
import os
import shutil
import subprocess
import sys
import threading
from dataclasses import dataclass

from . import BENCH, FIRMWARE, OUTPUT, Failure, toolchain
from .elf import Elf


@dataclass(frozen=True)
class Core:
    """A processor: how Rust builds for it, and the QEMU model that has just its extensions."""

    march: str
    triple: str
    cpu: str
    abi: str = "ilp32"
    features: tuple = ("any-target",)

    @property
    def qemu(self):
        return f"qemu-system-riscv{self.march[2:4]}"


def bare(width, *extensions, base="i"):
    return ",".join([f"rv{width}{base}", "zicsr=true", "zifencei=true", *(f"{e}=true" for e in extensions)])


IMAC = "riscv32imac-unknown-none-elf"
BITS = ("zba", "zbb", "zbs")
RP2350 = (*BITS, "zbkb", "zicond", "zca", "zcb", "zcmp")
CORES = {
    core.march: core
    for core in [
        Core("rv32imac", IMAC, "sifive-e31", features=()),
        Core("rv32imac_zba_zbb_zbs", IMAC, bare(32, *"mac", *BITS)),
        Core("rv32imac_zba_zbb_zbs_zbkb_zicond_zcb_zcmp", IMAC, bare(32, *"mac", *RP2350)),
        Core("rv32imafc", "riscv32imafc-unknown-none-elf", "sifive-e34", "ilp32f"),
        Core("rv32imc", "riscv32imc-unknown-none-elf", bare(32, *"mc")),
        Core("rv32i", "riscv32i-unknown-none-elf", bare(32)),
        Core("rv32ec", "riscv32e-unknown-none-elf", bare(32, "c", base="e"), "ilp32e"),
        Core("rv64gc", "riscv64gc-unknown-none-elf", bare(64, *"mafdc"), "lp64d"),
    ]
}
DEFAULT_CORE = CORES["rv32imac"]

# The Cargo features that each image needs.
FEATURES = {
    "harness": (),
    "wasm": ("wasm",),
    "module": ("wasm",),
    "lazy": ("wasm",),
    "flash": ("wasm",),
    "attach": ("wasm",),
    "ebpf": ("ebpf",),
    "builder": ("jit",),
    "library": ("jit",),
    "dynamic": ("jit",),
    "assembler": ("jit",),
    "whole-api": ("wasm", "ebpf", "any-target"),
    "demo": ("demo",),
}
# With these, another package's release build for IMAC shares `core`, the generator and more with the images'.
SHARED_BUILD = {
    "CARGO_TARGET_DIR": str(OUTPUT),
    "CARGO_PROFILE_RELEASE_DEBUG": "line-tables-only",
    "CARGO_PROFILE_RELEASE_BUILD_OVERRIDE_DEBUG": "false",
}
PEERS = ("silverfir", "wasmi", "rbpf")


def build(name, core=DEFAULT_CORE, extra=()):
    """Builds an image if it is stale, with some `extra` Cargo features, and returns its path."""
    OUTPUT.mkdir(parents=True, exist_ok=True)
    # Cargo gives every feature set of a binary the same path, so nothing may build until it is copied.
    with open(OUTPUT / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return build_once(name, core, extra)


@functools.cache
def build_once(name, core, extra):
    package, features = (BENCH / "peers", (name,)) if name in PEERS else (FIRMWARE, FEATURES[name])
    features = sorted({*features, *core.features, *extra})
    command = [toolchain.program("cargo"), "build", "--release", "--bin", name, "--target", core.triple]
    command += ["--target-dir", OUTPUT, "--features", ",".join(features)]
    # Flags meant for the host would change the figures, or break the link.
    inherited = {k: v for k, v in os.environ.items() if k not in ("RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS")}
    # Only the other engines need `alloc`.
    environment = {**inherited, **toolchain.cargo_environment(core.triple, "core,alloc" if core.triple == IMAC else "core")}
    run_cargo(name, command, package, environment)
    image = OUTPUT / "images" / f"{'-'.join([name, core.march, *extra])}.elf"
    image.parent.mkdir(exist_ok=True)
    partial = image.with_suffix(".partial")
    shutil.copyfile(OUTPUT / core.triple / "release" / name, partial)
    return partial.replace(image)


def run_cargo(name, command, package, environment):
    """Shows cargo's output only if it fails, and tells a person at the terminal why nothing is happening."""
    notice = threading.Timer(2, lambda: print(f"building the {name} image...", file=sys.stderr))
    if sys.stderr.isatty():
        notice.start()
    try:
        done = subprocess.run([*command, "--quiet"], cwd=package, env=environment, capture_output=True, text=True)
    finally:
        notice.cancel()
    if done.returncode != 0:
        raise Failure(f"could not build the {name} image:\n{done.stderr.rstrip()}")


def flash_bytes(name, core=DEFAULT_CORE, extra=()):
    """What an image adds to the harness."""
    return Elf(build(name, core, extra)).flash_bytes() - Elf(build("harness", core)).flash_bytes()
