"""Builds a program as WebAssembly and natively, with each toolchain's defaults, and keeps the results."""

from __future__ import annotations

import functools
import hashlib
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from . import BENCH, OUTPUT, images, toolchain
from .catalog import BY_NAME, DRIVERS, RUST, Program

NATIVE = BENCH / "native"
PICOLIBC_HEADERS = "/usr/lib/picolibc/riscv64-unknown-elf/include"
WASI_LIBC = "/usr/lib/wasm32-wasi/libc.a"
RUST_BUILD = threading.Lock()


def run(name: str, *arguments: str | Path) -> str:
    output: str = toolchain.output_of([toolchain.program(name), *arguments])
    return output


@functools.cache
def common_inputs() -> bytes:
    """What any build may depend on, besides its own source."""
    toolchain.program("wasm-ld-22")
    files = [Path(__file__), BENCH / "to-wasm.sh", BENCH / "no_system.c", BENCH / "wasm2c_runtime.c"]
    files += [*sorted(NATIVE.iterdir())]
    files += [DRIVERS / "Cargo.lock", *sorted(DRIVERS.glob("*/*.h"))]
    return b"".join(file.read_bytes() for file in files) + run("clang-22", "--version").encode()


def kept(program: Program, kind: str, build: Callable[[Path], object]) -> Path:
    """The file that `build` writes. A user's C may include anything, so it is always built anew."""
    inputs = common_inputs() + program.source.read_bytes() + repr(program).encode()
    if program.is_rust:
        shared = ("Cargo.toml", "Cargo.lock", "build.rs", "src/lib.rs")
        inputs += b"".join((RUST / name).read_bytes() for name in shared) + run("rustc", "--version").encode()
    path = OUTPUT / "programs" / f"{program.name}-{hashlib.sha256(inputs).hexdigest()[:16]}-{kind}"
    if BY_NAME.get(program.name) != program or not path.is_file():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            build(Path(folder) / "built")
            (Path(folder) / "built").replace(path)
    return path


def objects(files: Sequence[Path], flags: Sequence[str], folder: Path) -> list[Path]:
    built = [folder / f"{index}.own.o" for index in range(len(files))]
    for file, output in zip(files, built):
        run("clang-22", *flags, "-c", file, "-o", output)
    return built


def cargo(program: Program, triple: str, link: Sequence[str], output: Path) -> None:
    command = [toolchain.program("cargo"), "build", "--locked", "--release", "--target", triple]
    command += ["--target-dir", OUTPUT / "rust"]
    # Panic messages hold paths, which would make the figures depend on the machine.
    homes = [os.environ.get("CARGO_HOME", Path.home() / ".cargo"), run("rustc", "--print", "sysroot").strip()]
    flags = [*(f"-Clink-arg={word}" for word in link), *(f"--remap-path-prefix={home}=" for home in homes)]
    environment = {**os.environ, **toolchain.cargo_environment(triple), "CARGO_ENCODED_RUSTFLAGS": "\x1f".join(flags)}
    with RUST_BUILD:
        images.run_cargo(program.name, command, RUST, environment)
        suffix = ".wasm" if triple.startswith("wasm") else ""
        shutil.copyfile(OUTPUT / "rust" / triple / "release" / f"{program.name}{suffix}", output)


def wasm(program: Program) -> Path:
    """A module with default features and a memory that can grow."""

    def build(output: Path) -> None:
        if program.is_rust:
            # rustc's own stack of 1 MiB is more than these chips have. This is clang's.
            link = ["--export=run", "--strip-all", "-zstack-size=65536"]
            cargo(program, "wasm32-unknown-unknown", link, output)
            return
        target = "--target=wasm32-wasi" if program.has_libc else "--target=wasm32"
        files = program.c_files() + [BENCH / "no_system.c"] * program.has_libc
        inputs: list[str | Path] = [*objects(files, [target, *program.c_flags()], output.parent)]
        if program.has_libc:
            inputs += [WASI_LIBC, run("clang-22", target, "--rtlib=compiler-rt", "-print-libgcc-file-name").strip()]
        # Linking through clang would also run wasm-opt wherever that happens to be installed.
        run("wasm-ld-22", "--no-entry", "--export=run", "--strip-all", *inputs, "-o", output)

    return kept(program, "default.wasm", build)


def wasm_with_fixed_memory(kernel: Program) -> Path:
    script = BENCH / "to-wasm.sh"
    return kept(kernel, "fixed.wasm", lambda output: toolchain.output_of([script, kernel.source, output]))


def native_flags(core: images.Core) -> list[str]:
    return ["--target=riscv32-unknown-elf", f"-march={core.march}", f"-mabi={core.abi}"]


def start_object(core: images.Core, folder: Path) -> Path:
    run("clang-22", *native_flags(core), "-O2", "-ffreestanding", "-c", NATIVE / "start.c", "-o", folder / "start.o")
    return folder / "start.o"


def link_native(files: Sequence[Path], flags: Sequence[str], core: images.Core, output: Path) -> None:
    """Builds C with libgcc's arithmetic, and the build of picolibc that is made for speed."""
    own = objects(files, [*native_flags(core), "-isystem", PICOLIBC_HEADERS, *flags], output.parent)
    # GCC finds its libraries by the single-letter extensions alone.
    libraries = [f"-march={core.march.split('_')[0]}", f"-mabi={core.abi}", "--specs=picolibc.specs"]
    libraries += ["--picolibc-buildtype=release", "-nostartfiles", "-Wl,--no-warn-rwx-segments"]
    inputs = [start_object(core, output.parent), *own]
    run("riscv64-unknown-elf-gcc", *libraries, "-T", NATIVE / "link.ld", *inputs, "-lm", "-o", output)


def native(program: Program, core: images.Core) -> Path:
    """An image that calls `run` and reports on it."""

    def build(output: Path) -> None:
        if program.is_rust:
            # Cargo builds anew when a flag changes, and not when a file that one names does.
            folder = OUTPUT / "rust" / hashlib.sha256(common_inputs()).hexdigest()[:16]
            folder.mkdir(parents=True, exist_ok=True)
            start = start_object(core, output.parent).replace(folder / "start.o")
            cargo(program, core.triple, [f"-T{NATIVE / 'link.ld'}", str(start)], output)
        else:
            # The link then drops a library's unused functions, as the WebAssembly's does.
            sections = ["-ffunction-sections", "-fdata-sections"] if program.package else []
            link_native(program.c_files(), [*program.c_flags(), *sections], core, output)

    return kept(program, f"{core.march}.elf", build)
