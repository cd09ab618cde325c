"""Boots an image on rvjit's emulator, which counts cycles and is as strict as a real chip."""

from __future__ import annotations

import functools
import json
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

from . import ROOT, images, toolchain
from .elf import Elf

# Memory maps, in the words of tools/emulator/examples/board.rs. The first is memory/virt/memory.x.
FIRMWARE_MEMORY = "--code 80000000 400000 --code 80400000 2000000 --data 82400000 dc00000".split()
NATIVE_MEMORY = "--code 80000000 100000 --data 80100000 f00000".split()
BUILD = threading.Lock()


@functools.cache
def executable(*selection: str) -> str:
    """Builds the program that these options of cargo's select."""
    command = [toolchain.program("cargo"), "build", *selection]
    messages = toolchain.output_of([*command, "--message-format", "json-render-diagnostics"], cwd=ROOT)
    paths: list[str] = [json.loads(line).get("executable") for line in messages.splitlines()]
    return next(filter(None, paths))


def boot(
    image: Path, core: images.Core, options: Sequence[str | Path], seconds: float = 300
) -> subprocess.CompletedProcess[bytes]:
    """Loads an image, and runs it until it exits. `options` start with its memory map."""
    elf = Elf(image)
    with BUILD:
        # Choosing the one package would change the features, and so share nothing with `cargo test`.
        board = executable("--workspace", "--example", "board")
    command: list[str | Path] = [board, f"{core.march}_zicsr_zifencei", f"{elf.entry:x}", *options]
    with tempfile.TemporaryDirectory() as folder:
        for address, contents in elf.segments():
            file = Path(folder) / f"{address:x}"
            file.write_bytes(contents)
            command += ["--load", file.name, file]
        done: subprocess.CompletedProcess[bytes] = toolchain.run_board(command, seconds)
    return done
