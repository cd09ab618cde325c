"""Has an image serve a request on one of the three boards, and reads its log."""

from __future__ import annotations

import struct
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import Failure, emulator, images, qemu, toolchain, vexriscv, wasm
from .elf import Elf

BOARDS = ("emulator", "qemu", "vexriscv")
MAX_REQUEST_BYTES = 24 << 20
MAX_WORKSPACE_BYTES = 32 << 20
AMPLE_WORKSPACE_BYTES = 4 << 20
# What is lent unless the request says otherwise, besides some bytes for each function.
DEFAULT_WORKSPACE_BYTES = 16 << 10
WORKSPACE_BYTES_PER_FUNCTION = 16
TRAPPED = 3


@dataclass(frozen=True)
class Request:
    """Read by examples/firmware/src/request.rs."""

    program: bytes = b""
    name: str = "run"
    arguments: tuple[int, ...] = ()
    memory: bytes = b""
    unchecked: bool = False
    misaligned: bool = False
    # The code is compiled as for `misaligned`, but the core traps and the firmware completes the access.
    misaligned_handler: bool = False
    workspace_bytes: int | None = None
    core: images.Core = images.DEFAULT_CORE

    def features(self) -> tuple[str, ...]:
        """The Cargo features that the image needs for this."""
        return ("misaligned-handler",) * self.misaligned_handler

    def encode(self) -> bytes:
        workspace = self.workspace_bytes
        if workspace is None:
            workspace = DEFAULT_WORKSPACE_BYTES + WORKSPACE_BYTES_PER_FUNCTION * wasm.shape(self.program).functions
        arguments = b"".join(struct.pack("<Q", value % 2**64) for value in self.arguments)
        encoded = struct.pack("<QQ", self.unchecked | (self.misaligned or self.misaligned_handler) << 1, workspace)
        name = self.name.encode(errors="replace")
        for string in (self.core.march.encode(), name, arguments, self.program, self.memory):
            encoded += struct.pack("<Q", len(string)) + string + bytes(-len(string) % 8)
        if len(encoded) > MAX_REQUEST_BYTES:
            raise Failure(f"the board holds at most {MAX_REQUEST_BYTES >> 20} MiB of program and memory")
        return encoded


def log_of(image: Path, done: subprocess.CompletedProcess[bytes]) -> list[str]:
    """The lines that the firmware logged, and then what the board itself said if it failed."""
    decoder = [toolchain.program("defmt-print"), "-e", image, "--log-format", "{s}"]
    log = subprocess.run(decoder, input=done.stdout, capture_output=True, check=False)
    if log.returncode != 0:
        raise Failure(f"could not decode the log: {log.stderr.decode(errors='replace').strip()}")
    complaints = done.stderr if done.returncode != 0 else b""
    return (log.stdout + complaints).decode(errors="replace").splitlines()


def boot(
    image: Path, request: Request, board: str, options: Sequence[str | Path], seconds: float
) -> subprocess.CompletedProcess[bytes]:
    address = Elf(image).symbols()["_request"]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "request"
        file.write_bytes(request.encode())
        if board == "vexriscv":
            return vexriscv.boot(image, [(address, file.read_bytes())], seconds)
        if board == "qemu":
            loader = f"loader,file={str(file).replace(',', ',,')},addr={address:#x},force-raw=on"
            machine = ["-M", "virt", "-m", "256M", "-bios", "none", "-cpu", request.core.cpu, "-device", loader]
            done: subprocess.CompletedProcess[bytes] = qemu.boot(image, machine, request.core.qemu, seconds)
            return done
        words: list[str | Path] = [*emulator.FIRMWARE_MEMORY, "--load", f"{address:x}", file, *options]
        words += ["--misaligned"] * request.misaligned + ["--misaligned-traps"] * request.misaligned_handler
        return emulator.boot(image, request.core, words, seconds)


def serve(
    name: str, request: Request, board: str = "emulator", options: Sequence[str | Path] = (), seconds: float = 300
) -> list[tuple[str, str]]:
    """The `key value` lines of an image's answer. `options` are for the emulator."""
    # The first image has no error messages, so that its flash is what users link.
    for explain in ((), ("explain",)):
        image = images.build(name, request.core, (*request.features(), *explain, *["vexriscv"] * (board == "vexriscv")))
        done = boot(image, request, board, options, seconds)
        lines = log_of(image, done)
        if lines != ["error: refused"]:
            break
    if done.returncode != 0:
        message = "\n".join(line.removeprefix("error: ") for line in lines)
        raise Failure(message, done.returncode if 0 < done.returncode <= TRAPPED else TRAPPED)
    pairs = [(key, value) for key, _, value in (line.partition(" ") for line in lines)]
    return [(key, value) for key, value in pairs if board != "qemu" or not key.endswith("_cycles")]


def refuses(name: str, request: Request) -> bool:
    """Whether an image declines to compile the program."""
    image = images.build(name, request.core, request.features())
    return log_of(image, boot(image, request, "emulator", (), 300)) == ["error: refused"]


def figures(name: str, request: Request, board: str = "emulator") -> dict[str, int]:
    """The same as numbers, by key."""
    return {key: int(value, 0) for key, value in serve(name, request, board)}
