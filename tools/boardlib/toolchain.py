"""Finds the outside programs, and installs those that are missing."""

import functools
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from . import ROOT, Failure

DEBIAN_PACKAGES = {
    "qemu-system-riscv32": ["qemu-system-misc"],
    "qemu-system-riscv64": ["qemu-system-misc"],
    "clang-22": ["clang-22"],
    "wasm-ld-22": ["lld-22"],
    "wasm2c": ["wabt"],
    "verilator": ["verilator", "g++", "make"],
    "npm": ["npm"],
    "llvm-nm-22": ["llvm-22"],
    "llvm-objcopy-22": ["llvm-22"],
    "llvm-objdump-22": ["llvm-22"],
    "llvm-size-22": ["llvm-22"],
    "llvm-symbolizer-22": ["llvm-22"],
    "riscv64-unknown-elf-gcc": ["gcc-riscv64-unknown-elf", "picolibc-riscv64-unknown-elf"],
}


def output_of(command, **options):
    """Runs a command and returns what it prints; its errors become ours."""
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode != 0:
        raise Failure(f"{shlex.join(map(str, command))} failed:\n{done.stderr.rstrip()}")
    return done.stdout


def run_board(command, seconds):
    """Runs a simulator until its firmware exits."""
    try:
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        raise Failure(f"the board was still running after {seconds:g} s") from None


def install(what, *commands):
    text = " && ".join(map(shlex.join, commands))
    print(f"{what} is missing. Installing it with: {text}", file=sys.stderr)
    if sys.stdin.isatty():
        print("Go ahead? [Y/n] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("", "y", "yes"):
            raise Failure(f"{what} is needed")
    for command in commands:
        if not shutil.which(command[0]):
            raise Failure(f"install {what}, then try again ({command[0]} is missing too)")
        if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode != 0:
            raise Failure(f"could not install {what}")


@functools.cache
def program(name):
    """The path of an outside program."""
    cargo_bin = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo")) / "bin"
    search = f"{os.environ.get('PATH', '')}{os.pathsep}{cargo_bin}"
    if not shutil.which(name, path=search):
        if name == "defmt-print":
            install(name, ["cargo", "install", "--locked", "--debug", name])
        elif name in DEBIAN_PACKAGES and shutil.which("apt-get"):
            apt = ["apt-get"] if os.geteuid() == 0 else ["sudo", "apt-get"]
            packages = debian_packages(name)
            install(name, [*apt, "update"], [*apt, "install", "-y", "--no-install-recommends", *packages])
    path = shutil.which(name, path=search)
    if not path:
        raise Failure(f"install {name}, then try again")
    return path


def debian_packages(name):
    if name.startswith("qemu"):
        # Newer releases moved RISC-V into a package of its own.
        policy = output_of(["apt-cache", "policy", "qemu-system-riscv"], env={**os.environ, "LC_ALL": "C"})
        if "Candidate:" in policy and "Candidate: (none)" not in policy:
            return ["qemu-system-riscv"]
    return DEBIAN_PACKAGES[name]


@functools.cache
def cargo_environment(triple, crates="core,alloc"):
    """Variables with which cargo builds for `triple`: prebuilt `core` if it is there, else its source."""
    rustlib = Path(output_of([program("rustc"), "--print", "sysroot"], cwd=ROOT).strip()) / "lib/rustlib"
    if (rustlib / triple).is_dir():
        return {}
    if not (rustlib / "src/rust").is_dir():
        if not triple.startswith("riscv32e"):
            install(f"Rust's {triple} target", ["rustup", "target", "add", triple])
            return {}
        install("Rust's library source", ["rustup", "component", "add", "rust-src"])
    return {"RUSTC_BOOTSTRAP": "1", "CARGO_UNSTABLE_BUILD_STD": crates}
