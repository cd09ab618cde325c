"""Boots an image on QEMU and decodes its defmt log."""

import struct
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import Failure, images, toolchain
from .elf import Elf

MAX_REQUEST_BYTES = 24 << 20
TRAPPED = 3


@dataclass(frozen=True)
class Request:
    """Read by examples/firmware/src/request.rs."""

    program: bytes = b""
    name: str = "run"
    arguments: tuple = ()
    memory: bytes = b""
    unchecked: bool = False
    misaligned: bool = False
    workspace_bytes: int = 0
    core: images.Core = images.DEFAULT_CORE

    def encode(self):
        arguments = b"".join(struct.pack("<Q", value % 2**64) for value in self.arguments)
        encoded = struct.pack("<QQ", self.unchecked | self.misaligned << 1, self.workspace_bytes)
        for string in (self.core.march.encode(), self.name.encode(errors="replace"), arguments, self.program, self.memory):
            encoded += struct.pack("<Q", len(string)) + string + bytes(-len(string) % 8)
        if len(encoded) > MAX_REQUEST_BYTES:
            raise Failure(f"the board holds at most {MAX_REQUEST_BYTES >> 20} MiB of program and memory")
        return encoded


def boot(image, machine, qemu="qemu-system-riscv32", seconds=300):
    """Returns the firmware's exit status and its log lines."""
    command = [toolchain.program(qemu), *machine, "-display", "none", "-monitor", "none", "-serial", "none"]
    command += ["-icount", "shift=0", "-semihosting-config", "enable=on,target=native", "-kernel", image]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        raise Failure(f"the board was still running after {seconds:g} s") from None
    if not done.stdout:
        raise Failure(f"the board logged nothing: {done.stderr.decode(errors='replace').strip()}")
    decoder = [toolchain.program("defmt-print"), "-e", image, "--log-format", "{s}"]
    log = subprocess.run(decoder, input=done.stdout, capture_output=True)
    if log.returncode != 0:
        raise Failure(f"could not decode the log: {log.stderr.decode(errors='replace').strip()}")
    return done.returncode, log.stdout.decode(errors="replace").splitlines()


def serve(name, request, options=(), seconds=300, explain=False):
    """Has an image serve a request on the `virt` board, and returns its `key value` lines as pairs."""
    image = images.build(name, request.core, explain)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "request"
        file.write_bytes(request.encode())
        loader = f"loader,file={str(file).replace(',', ',,')},addr={request_address(image):#x},force-raw=on"
        machine = ["-M", "virt", "-m", "256M", "-bios", "none", "-cpu", request.core.cpu, "-device", loader]
        status, lines = boot(image, [*machine, *options], request.core.qemu, seconds)
    if lines == ["error: refused"] and not explain:
        return serve(name, request, options, seconds, explain=True)
    if status != 0:
        message = "\n".join(line.removeprefix("error: ") for line in lines)
        raise Failure(message, status if status <= TRAPPED else TRAPPED)
    return [tuple(line.split(" ", 1)) for line in lines]


def figures(name, request, options=()):
    """The same as numbers, by key."""
    return {key: int(value, 0) for key, value in serve(name, request, options)}


def request_address(image):
    return Elf(image).symbols()["_request"]
