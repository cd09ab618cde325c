"""Measures native code, which every ratio is against."""

from __future__ import annotations

import functools
import struct
from pathlib import Path
from typing import NamedTuple

from . import Failure, compile, emulator, images, qemu
from .catalog import Program
from .elf import Elf


class Native(NamedTuple):
    checksum: int
    instructions: int
    cycles: int
    code_bytes: int


def run(image: Path, core: images.Core, misaligned: bool = False) -> Native:
    """The checksum and instructions come from QEMU, and the emulator must agree before its cycles count."""
    reference = qemu.boot(image, ["-M", "virt", "-bios", "none", "-cpu", core.cpu])
    ours = emulator.boot(image, core, emulator.NATIVE_MEMORY + ["--misaligned"] * misaligned)
    if reference.returncode != 0 or ours.returncode != 0:
        raise Failure(f"{image.name} failed: {(reference.stderr + ours.stderr).decode(errors='replace').strip()}")
    expected, counted = (struct.unpack("<3I", done.stdout) for done in (reference, ours))
    if expected[:2] != counted[:2]:
        raise Failure(f"{image.name}: checksum and instructions are {expected[:2]} on QEMU, but {counted[:2]} here")
    elf = Elf(image)
    checksum, instructions, cycles = counted
    return Native(checksum, instructions, cycles, elf.section_bytes(".own") + elf.section_bytes(".text"))


@functools.cache
def measure(program: Program, core: images.Core = images.DEFAULT_CORE) -> Native:
    image = compile.native(program, core)
    figures = run(image, core)
    # A real program's module holds the libraries that it calls, and a kernel's holds none.
    if program.package or program.is_rust:
        return figures
    return figures._replace(code_bytes=Elf(image).section_bytes(".own"))
