"""Links small rv32imac images against rvjit, for checks of what reaches a firmware's flash."""

import os
import subprocess
import sys

from built import ROOT

sys.path.insert(0, str(ROOT / "tools"))
import boardlib
from boardlib import images, toolchain

TRIPLE = images.IMAC
OUTPUT = ROOT / "target/small-images"

MANIFEST = """[package]
name = "{}"
edition = "2024"
[dependencies]
rvjit.path = "../../.."
[profile.release]
opt-level = "s"
lto = "fat"
codegen-units = 1
panic = "abort"
[workspace]
"""
PRELUDE = """#![no_std]
#![no_main]
use core::hint::black_box;
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
"""


def output(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def require(holds, message):
    if not holds:
        sys.exit(f"failed: {message}")


def link(package, sources):
    """The path of an image for each name and Rust text in `sources`."""
    crate = OUTPUT / package
    (crate / "src/bin").mkdir(parents=True, exist_ok=True)
    (crate / "Cargo.toml").write_text(MANIFEST.format(package))
    (crate / "Cargo.lock").write_text((ROOT / "Cargo.lock").read_text())
    for name, text in sources.items():
        (crate / f"src/bin/{name}.rs").write_text(PRELUDE + text)
    environment = {**os.environ, **toolchain.cargo_environment(TRIPLE), **images.SHARED_BUILD}
    output("cargo", "build", "--quiet", "--release", "--target", TRIPLE, cwd=crate, env=environment)
    return [boardlib.OUTPUT / TRIPLE / "release" / name for name in sources]


def symbols(image):
    """The size of each symbol that has one."""
    lines = output("llvm-nm-22", "--print-size", "--demangle", image).splitlines()
    return {line.split(maxsplit=3)[3]: int(line.split()[1], 16) for line in lines if len(line.split()) > 3}
