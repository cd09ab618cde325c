"""The benchmark's programs: twelve kernels of our own, and real programs from packages."""

from __future__ import annotations

import functools
import json
from dataclasses import dataclass
from pathlib import Path

from . import BENCH, toolchain

DRIVERS = BENCH / "programs"
RUST = DRIVERS / "rust"


@dataclass(frozen=True)
class Program:
    """Source that exports `run`, which returns a checksum."""

    source: Path
    about: str = ""
    # The crate that bundles a C library, and the library's folder in it.
    package: str = ""
    folder: str = ""
    # The library's files, unless the driver includes them; and more folders of headers.
    files: str = ""
    includes: str = ""
    defines: str = ""

    @property
    def name(self) -> str:
        return self.source.stem

    @property
    def is_rust(self) -> bool:
        return self.source.suffix == ".rs"

    @property
    def has_libc(self) -> bool:
        return bool(self.files)

    def library(self) -> Path:
        return packages()[self.package] / self.folder

    def c_files(self) -> list[Path]:
        return [self.source, *(self.library() / f"{name}.c" for name in self.files.split())]

    def c_flags(self) -> list[str]:
        flags = ["-O2", "-ffp-contract=off", *(f"-D{define}" for define in self.defines.split())]
        if not self.has_libc:
            flags.append("-ffreestanding")
        if self.package:
            folders = [DRIVERS / "include", *(self.library() / at for at in [".", *self.includes.split()])]
            folders += [] if self.has_libc else [DRIVERS / "freestanding"]
            # The map keeps this machine's paths out of messages, and so out of the figures.
            flags += ["-w", "-DNDEBUG", f"-ffile-prefix-map={self.library()}=.", *(f"-I{at}" for at in folders)]
        return flags


@functools.cache
def packages() -> dict[str, Path]:
    """Where Cargo has put each crate that bundles a C library."""
    command = [toolchain.program("cargo"), "metadata", "--locked", "--format-version", "1"]
    metadata = json.loads(toolchain.output_of(command, cwd=DRIVERS))
    return {package["name"]: Path(package["manifest_path"]).parent for package in metadata["packages"]}


KERNELS = [Program(source) for source in sorted((BENCH / "kernels").glob("*.c"))]

FOUR_LIBRARIES = [
    Program(DRIVERS / "lz4.c", "LZ4 compression", "lz4-sys", "liblz4/lib"),
    Program(DRIVERS / "stb_jpeg.c", "stb_image's JPEG decoder", "stb_image", "src"),
    Program(DRIVERS / "xxhash.c", "xxHash, 32 and 64 bits", "lz4-sys", "liblz4/lib"),
    Program(DRIVERS / "zlib.c", "deflate and inflate", "libz-sys", "src/zlib"),
]

OTHER_C = [
    Program(
        DRIVERS / "kissfft.c", "FFT in Q15", "kissfft-sys", "kissfft", files="kiss_fft", defines="FIXED_POINT=16"
    ),
    Program(
        DRIVERS / "libregexp.c",
        "QuickJS's regex engine",
        "rquickjs-sys",
        "quickjs",
        files="libregexp libunicode",
        # Natively too, this keeps it from asking for threads.
        defines="__wasi__=1 _GNU_SOURCE _POSIX_TIMERS _POSIX_MONOTONIC_CLOCK",
    ),
    Program(
        DRIVERS / "littlefs.c",
        "flash file system",
        "littlefs2-sys",
        "littlefs",
        files="lfs lfs_util",
        defines="LFS_NO_MALLOC LFS_NO_DEBUG LFS_NO_WARN LFS_NO_ERROR",
    ),
    Program(
        DRIVERS / "lua.c",
        "Lua 5.4 interpreter",
        "lua-src",
        "lua-5.4.9",
        files="lapi lauxlib lcode lctype ldebug ldo ldump lfunc lgc llex lmem lobject lopcodes lparser lstate "
        "lstring lstrlib ltable ltablib ltm lundump lvm lzio",
        # There are no signals and no clock.
        defines="l_signalT=int luai_makeseed(L)=0 l_randomizePivot()=0",
    ),
    Program(DRIVERS / "monocypher.c", "EdDSA signature", "monocypher-sys", "Monocypher/src", files="monocypher"),
    Program(
        DRIVERS / "opus_celt.c",
        "Opus audio, fixed point",
        "opusic-sys",
        "opus/celt",
        files="bands celt celt_decoder celt_encoder celt_lpc cwrs entcode entdec entenc kiss_fft laplace mathops "
        "mdct modes pitch quant_bands rate vq",
        includes="../include ../silk",
        defines="OPUS_BUILD FIXED_POINT DISABLE_FLOAT_API VAR_ARRAYS",
    ),
]

IN_RUST = [
    Program(RUST / "src/bin/minicbor.rs", "CBOR, in Rust"),
    Program(RUST / "src/bin/miniz_oxide.rs", "inflate, in Rust"),
    Program(RUST / "src/bin/serde_json.rs", "JSON, in Rust"),
    Program(RUST / "src/bin/smoltcp.rs", "TCP/IP, in Rust"),
]

REAL = sorted([*FOUR_LIBRARIES, *OTHER_C, *IN_RUST], key=lambda program: program.name)
BY_NAME = {program.name: program for program in KERNELS + REAL}
