"""The parts of tools/board."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BENCH = ROOT / "tools/bench"
FIRMWARE = ROOT / "examples/firmware"
OUTPUT = ROOT / "target/board"


class Failure(Exception):
    """Stops the command with a message and an exit status."""

    def __init__(self, message, status=1):
        super().__init__(message)
        self.status = status
