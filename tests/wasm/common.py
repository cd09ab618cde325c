"""What the WebAssembly conformance checks share."""

import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from built import built

ROOT = Path(__file__).resolve().parents[2]
BENCH = ROOT / "tools" / "bench"
PROFILES = [
    "rv32ec",
    "rv32i",
    "rv32imc",
    "rv32imac",
    "rv32imafc",
    "rv32imac_zba_zbb_zbs_zbkb_zicond_zcb_zcmp",
    "rv64gc",
]


def output(*command, **options):
    """Runs a command that must succeed, and gives what it printed."""
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def kernels():
    found = sorted((BENCH / "kernels").glob("*.c"))
    if not found:
        sys.exit(f"no kernels in {BENCH}")
    return found


def native_checksums(sources):
    """What `run` returns in each C file, compiled by clang for rv32imac and run on QEMU."""
    lines = output(BENCH / "native.sh", *sources).splitlines()
    return [int(line.split()[1], 16) for line in lines]


class Tally:
    """Runs modules with `rvjit run`, and counts those that give the wrong answer."""

    def __init__(self):
        self.rvjit = built("rvjit")
        self.runs = self.failures = 0

    def expect(self, checksum, module, *options):
        command = [self.rvjit, "run", module, "--limit", "2000000000", *options]
        done = subprocess.run(command, capture_output=True, text=True)
        self.runs += 1
        if done.returncode != 0 or done.stdout.strip() != hex(checksum):
            self.failures += 1
            got = (done.stdout + done.stderr).strip()
            print(f"{module.name} {' '.join(options)}: expected {checksum:#x}, got {got}", flush=True)

    def finish(self):
        print(f"{self.runs} runs, {self.failures} wrong")
        sys.exit(1 if self.failures or not self.runs else 0)
