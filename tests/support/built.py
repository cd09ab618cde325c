#!/usr/bin/env python3
"""Builds a program of the workspace, such as `rvjit` or `examples/quickstart`, and gives its path."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def built(name):
    # Choosing one package would change the features, and so build the library again. This way
    # shares everything with `cargo test --workspace`.
    subprocess.run(["cargo", "build", "--quiet", "--workspace", "--bins", "--examples"], cwd=ROOT, check=True)
    return str((ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug" / name).resolve(strict=True))


if __name__ == "__main__":
    print(built(sys.argv[1]))
