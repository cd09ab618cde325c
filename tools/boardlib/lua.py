"""Runs Lua programs with and without the JIT of examples/lua."""

from __future__ import annotations

import argparse
import fcntl
import json
import shutil
import statistics
import struct
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from . import BENCH, OUTPUT, ROOT, Failure, c_library, emulator, images, lua_random, toolchain

EXAMPLE = ROOT / "examples/lua"
BUILD = OUTPUT / "lua"
UNUSED = {"linit", "liolib", "loadlib", "loslib", "lutf8lib", "lvm"}
LEAST_MEAN, LEAST_EACH = 2.0, 1 / 1.05


class Run(NamedTuple):
    output: bytes
    cycles: int
    compiled: int
    refused: int
    flushes: int


def lua_sources() -> Path:
    command = [toolchain.program("cargo"), "metadata", "--locked", "--format-version=1"]
    packages = json.loads(toolchain.output_of(command, cwd=EXAMPLE / "source"))["packages"]
    manifest = next(package["manifest_path"] for package in packages if package["name"] == "lua-src")
    return next(Path(manifest).parent.glob("lua-5.4.*"))


def build() -> tuple[Path, Path]:
    """The stock image, and the one with the JIT."""
    lua = lua_sources()
    # The copy of lvm.c is apart from Lua's ljumptab.h, and so finds ours.
    shutil.copyfile(lua / "lvm.c", BUILD / "lvm.c")
    settings = (lua / "luaconf.h").read_text().replace("#define LUA_32BITS\t0", "#define LUA_32BITS\t1")
    (BUILD / "luaconf.h").write_text(settings)
    gcc = [toolchain.program(c_library.GCC), *c_library.TARGET, "-misa-spec=2.2", "--specs=picolibc.specs", "-O2"]
    # Our luaconf.h comes first, and keeps Lua's out. It has to know that it is inside Lua.
    common = [*gcc, "-ffunction-sections", "-DLUA_CORE=", "-include", BUILD / "luaconf.h", "-Dluai_makeseed(L)=1"]
    includes = [f"-I{folder}" for folder in (EXAMPLE, BUILD, lua, c_library.CRATE / "include")]
    ours = [*includes, "-Wall", "-Wextra", "-Werror"]
    headers = [*EXAMPLE.glob("*.h"), c_library.CRATE / "include/rvjit.h", Path(__file__)]

    def compiled(source: Path, name: str = "", options: list[str] | None = None) -> Path:
        result = BUILD / f"{name or source.stem}.o"
        newest = max(path.stat().st_mtime for path in [source, *(headers if options else [])])
        if not result.exists() or result.stat().st_mtime < newest:
            toolchain.output_of([*common, *(options or []), "-c", source, "-o", result])
        return result

    def linked(name: str, *inputs: Path | str) -> Path:
        options = ["-nostartfiles", "-T", BENCH / "native/link.ld", "-Wl,--gc-sections"]
        toolchain.output_of([*gcc, *options, *shared, *inputs, "-lm", "-o", BUILD / name])
        return BUILD / name

    with ThreadPoolExecutor(2) as pool:
        shared = list(pool.map(compiled, sorted(path for path in lua.glob("*.c") if path.stem not in UNUSED)))
    shared.append(compiled(BENCH / "native/start.c", options=["-mno-relax"]))
    stock = linked("stock.elf", compiled(lua / "lvm.c"), compiled(EXAMPLE / "board.c", "stock", ours))
    jit = [compiled(source, options=[*ours, "-DWITH_JIT"]) for source in sorted(EXAMPLE.glob("*.c"))]
    return stock, linked("jit.elf", *jit, c_library.build(), "-Wl,--wrap=luaF_newproto,--wrap=luaF_freeproto")


def run(image: Path, script: bytes, eager: bool = False) -> Run:
    with tempfile.NamedTemporaryFile() as request:
        request.write(struct.pack("<I", eager) + script + b"\0")
        request.flush()
        done = emulator.boot(image, images.DEFAULT_CORE, [*emulator.NATIVE_MEMORY, "--load", "80900000", request.name])
    if done.returncode != 0:
        raise Failure(f"{image.name} failed: {done.stderr.decode(errors='replace').strip()}")
    compiled, refused, flushes, _, cycles = struct.unpack("<HBBII", done.stdout[-12:])
    return Run(done.stdout[:-12], cycles, compiled, refused, flushes)


def both(built: tuple[Path, Path], name: str, script: bytes, eager: bool = False) -> tuple[Run, Run]:
    stock, jit = run(built[0], script), run(built[1], script, eager)
    if stock.output != jit.output:
        lines = zip([*stock.output.splitlines(), b""], [*jit.output.splitlines(), b""])
        expected, given = next(pair for pair in lines if pair[0] != pair[1])
        raise Failure(f"{name} prints {given!r} with the JIT, and {expected!r} without")
    return stock, jit


def compare_random(built: tuple[Path, Path], seeds: range) -> None:
    compiled = 0
    for seed in seeds:
        stock, jit = both(built, f"seed {seed}", lua_random.program(seed).encode(), eager=True)
        if not stock.output.endswith(b"end\n") or jit.compiled == 0:
            raise Failure(f"seed {seed} did not finish, or compiled nothing: {stock.output[-200:]!r}")
        compiled += jit.compiled
    print(f"{len(seeds)} random programs agree, with {compiled} compiles")


def main(options: argparse.Namespace) -> None:
    BUILD.mkdir(parents=True, exist_ok=True)
    with open(BUILD / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        built = build()
    if options.random:
        return compare_random(built, range(options.seed, options.seed + options.random))
    print(f"{'program':12} {'stock cycles':>12} {'JIT cycles':>12}  faster  compiles  refused  flushes")
    ratios = []
    for path in options.files or sorted(EXAMPLE.glob("programs/*.lua")):
        try:
            script = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
        except OSError as error:
            raise Failure(f"cannot read {path}: {error.strerror}") from None
        stock, jit = both(built, path.name, script, options.eager)
        ratios.append(stock.cycles / jit.cycles)
        counts = f"{jit.compiled:9} {jit.refused:8} {jit.flushes:8}"
        print(f"{path.stem:12} {stock.cycles:12} {jit.cycles:12} {ratios[-1]:7.2f} {counts}", flush=True)
        if options.files:
            print(jit.output.decode(errors="replace"), end="")
        elif b"error: " in stock.output:
            raise Failure(f"{path.name} fails: {stock.output!r}")
    mean = statistics.geometric_mean(ratios)
    print(f"geometric mean {mean:.2f}")
    if not options.files and not options.eager and (mean < LEAST_MEAN or min(ratios) < LEAST_EACH):
        raise Failure("the JIT must be twice as fast in the mean, and nowhere over 5% slower")
