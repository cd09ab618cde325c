"""The files that the board runs."""

import shlex
import sys
import tempfile
from pathlib import Path

from . import Failure, catalog, compile, toolchain

FORMATS = ("wasm", "bpf", "o", "c")


def read(name):
    try:
        return sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    except OSError as error:
        raise Failure(f"cannot read {name}: {error.strerror}") from None


def load(name, kind):
    """The image that serves a file, and the bytes to give it."""
    if name in catalog.BY_NAME and not Path(name).is_file():
        return "wasm", compile.wasm(catalog.BY_NAME[name]).read_bytes()
    kind = kind or Path(name).suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise Failure(f"cannot tell the kind of {name}; pass --format wasm, bpf, o or c", 2)
    if kind == "c":
        if name == "-":
            raise Failure("C source must be in a file", 2)
        read(name)
        return "wasm", compile.wasm(catalog.Program(Path(name).absolute())).read_bytes()
    return {"wasm": "wasm", "bpf": "ebpf", "o": "ebpf"}[kind], read(name)


def to_ebpf(source):
    with tempfile.TemporaryDirectory() as folder:
        built, raw = Path(folder) / "filter.o", Path(folder) / "filter.bpf"
        clang = [toolchain.program("clang-22"), *shlex.split("-target bpf -mcpu=v3 -O2 -ffreestanding -c")]
        toolchain.output_of([*clang, source, "-o", built])
        toolchain.output_of([toolchain.program("llvm-objcopy-22"), "-O", "binary", "-j", ".text", built, raw])
        return raw.read_bytes()
