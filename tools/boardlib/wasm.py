"""The two facts that tools/board reads from a WebAssembly module itself."""

from __future__ import annotations

import io
from typing import NamedTuple

MAGIC = b"\0asm\1\0\0\0"
CODE_SECTION = b"\x0a"


class Shape(NamedTuple):
    functions: int = 0
    code_bytes: int = 0


def number(file: io.BytesIO) -> int:
    value = 0
    for shift in range(0, 35, 7):
        byte = int.from_bytes(file.read(1), "little")
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return value


def shape(module: bytes) -> Shape:
    """What the code section holds. It is the firmware that refuses a malformed module."""
    file = io.BytesIO(module)
    if file.read(len(MAGIC)) == MAGIC:
        while section := file.read(1):
            size = number(file)
            if section == CODE_SECTION:
                # No function takes fewer than three bytes.
                return Shape(min(number(file), len(module) // 3), size)
            file.seek(size, io.SEEK_CUR)
    return Shape()
