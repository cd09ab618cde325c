"""LLVM ahead of time on the same WebAssembly, by way of wasm2c."""

from __future__ import annotations

import shutil
from pathlib import Path

from . import BENCH, compile, images, native
from .catalog import Program

RUNTIME = BENCH / "wasm2c_runtime.c"


def measure(program: Program) -> native.Native:
    """It checks bounds. It may make misaligned accesses, since LLVM would otherwise move every word by bytes."""

    def build(output: Path) -> None:
        source = output.with_name("guest.c")
        compile.run("wasm2c", "--module-name=guest", compile.wasm(program), "-o", source)
        # The rest of its folder holds the host's headers.
        shutil.copy("/usr/include/wasm-rt.h", output.parent)
        flags = ["-O2", "-ffp-contract=off", "-mno-strict-align", "-w", "-DNDEBUG", f"-I{output.parent}"]
        flags.append("-DWASM_RT_MEMCHECK_SIGNAL_HANDLER=0")
        compile.link_native([source, RUNTIME], flags, images.DEFAULT_CORE, output)

    return native.run(compile.kept(program, "wasm2c.elf", build), images.DEFAULT_CORE, misaligned=True)
