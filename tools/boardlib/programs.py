"""The programs that the board runs: users' files, and C built as WebAssembly and natively."""

import functools
import hashlib
import json
import os
import shlex
import sys
import tempfile
from pathlib import Path

from . import BENCH, OUTPUT, Failure, images, toolchain

FORMATS = ("wasm", "bpf", "c")
KERNELS = sorted((BENCH / "kernels").glob("*.c"))
LIBRARIES = sorted((BENCH / "libraries").glob("*.c"))


def read(name):
    try:
        return sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    except OSError as error:
        raise Failure(f"cannot read {name}: {error.strerror}") from None


def load(name, kind):
    """The image that serves a file, and the bytes to give it."""
    known = {source.stem: source for source in KERNELS + LIBRARIES}
    if name in known and not Path(name).is_file():
        return "wasm", to_wasm(known[name])
    kind = kind or Path(name).suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise Failure(f"cannot tell the kind of {name}; pass --format wasm, bpf or c", 2)
    if kind == "c":
        if name == "-":
            raise Failure("C source must be in a file", 2)
        read(name)
        return "wasm", to_wasm(Path(name))
    return {"wasm": "wasm", "bpf": "ebpf"}[kind], read(name)


@functools.cache
def library_includes():
    """The folders of the C libraries, which Cargo fetches as the packages that bundle them."""
    folder = BENCH / "libraries"
    command = [toolchain.program("cargo"), "metadata", "--locked", "--format-version", "1"]
    metadata = json.loads(toolchain.output_of(command, cwd=folder))
    packages = {package["name"]: package for package in metadata["packages"]}
    wanted = packages["rvjit-bench-libraries"]["metadata"]["sources"]
    return [folder / "include", *(Path(packages[name]["manifest_path"]).parent / at for name, at in wanted.items())]


def environment_for(source):
    if source not in LIBRARIES:
        return dict(os.environ)
    # These read unaligned words. The WebAssembly may do so in one instruction, so native code may too.
    includes = os.pathsep.join(map(str, library_includes()))
    return {**os.environ, "CPATH": includes, "KERNEL_OPT": "-O2 -mno-strict-align"}


@functools.cache
def clang_version():
    toolchain.program("wasm-ld-22")
    return toolchain.output_of([toolchain.program("clang-22"), "--version"])


@functools.cache
def to_wasm(source):
    """Builds C with to-wasm.sh. The kernels include only clang's headers, so they are cached."""
    script = BENCH / "to-wasm.sh"
    key = hashlib.sha256(source.read_bytes() + script.read_bytes() + clang_version().encode()).hexdigest()
    cached = OUTPUT / "wasm" / f"{source.stem}-{key[:16]}.wasm"
    if source in KERNELS and cached.is_file():
        return cached.read_bytes()
    cached.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cached.parent) as folder:
        built = Path(folder) / "module.wasm"
        toolchain.output_of([script, source.resolve(), built], env=environment_for(source))
        return (built.replace(cached) if source in KERNELS else built).read_bytes()


@functools.cache
def native(source, core=images.DEFAULT_CORE):
    """The checksum, instructions and code bytes of C built by clang -O2."""
    for name in ("clang-22", "riscv64-unknown-elf-gcc", "llvm-size-22", "qemu-system-riscv32"):
        toolchain.program(name)
    environment = {**environment_for(source), "KERNEL_MARCH": core.march, "KERNEL_ABI": core.abi}
    line = toolchain.output_of([BENCH / "native.sh", source], env=environment)
    _, checksum, instructions, code_bytes = line.split()
    return {"result": int(checksum, 16), "run_instructions": int(instructions), "code_bytes": int(code_bytes)}


def to_ebpf(source):
    with tempfile.TemporaryDirectory() as folder:
        built, raw = Path(folder) / "filter.o", Path(folder) / "filter.bpf"
        clang = [toolchain.program("clang-22"), *shlex.split("-target bpf -mcpu=v3 -O2 -ffreestanding -c")]
        toolchain.output_of([*clang, source, "-o", built])
        toolchain.output_of([toolchain.program("llvm-objcopy-22"), "-O", "binary", "-j", ".text", built, raw])
        return raw.read_bytes()
