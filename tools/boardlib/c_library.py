"""Builds crates/c for the board, as a firmware's CMake project would."""

import fcntl
import os
from pathlib import Path

from . import OUTPUT, ROOT, images, toolchain

CRATE = ROOT / "crates/c"
GCC = "riscv64-unknown-elf-gcc"
TARGET = ["-march=rv32imac", "-mabi=ilp32"]


def build() -> Path:
    folder = OUTPUT / "c"
    folder.mkdir(parents=True, exist_ok=True)
    cmake = toolchain.program("cmake")
    settings = {
        "CMAKE_SYSTEM_NAME": "Generic",
        "CMAKE_C_COMPILER": toolchain.program(GCC),
        "CMAKE_TRY_COMPILE_TARGET_TYPE": "STATIC_LIBRARY",
        "RVJIT_RUST_TARGET": images.IMAC,
        "RVJIT_CARGO_DIR": OUTPUT,
    }
    environment = {**os.environ, **toolchain.cargo_environment(images.IMAC), **images.SHARED_BUILD}
    library = folder / "librvjit.a"
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        toolchain.output_of([cmake, "-S", CRATE, "-B", folder, *(f"-D{k}={v}" for k, v in settings.items())])
        toolchain.output_of([cmake, "--build", folder], env=environment)
    return library
