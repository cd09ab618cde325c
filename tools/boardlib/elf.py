"""The little that tools/board reads from an ELF file, so that `run` needs no binutils."""

import struct
from collections import namedtuple

Section = namedtuple("Section", "name kind flags address offset size link")
SYMBOL_TABLE, NO_BITS = 2, 8
ALLOCATED = 2
LOAD = 1


class Elf:
    def __init__(self, path):
        self.data = path.read_bytes()
        self.wide = self.data[4] == 2
        table, size, count = struct.unpack_from("<40xQ10xHH" if self.wide else "<32xI10xHH", self.data)
        layout = "<IIQQQQI" if self.wide else "<7I"
        self.sections = [Section(*struct.unpack_from(layout, self.data, table + i * size)) for i in range(count)]
        self.entry, self.program_headers = struct.unpack_from("<24xQQ" if self.wide else "<24xII", self.data)

    def segments(self):
        """What a loader copies, as (address, bytes)."""
        size, count = struct.unpack_from("<HH", self.data, 54 if self.wide else 42)
        layout = "<I4xQ8xQQ" if self.wide else "<II4xII"
        rows = [struct.unpack_from(layout, self.data, self.program_headers + i * size) for i in range(count)]
        return [(at, self.data[start : start + length]) for kind, start, at, length in rows if kind == LOAD and length]

    def section_bytes(self, name):
        (index,) = struct.unpack_from("<H", self.data, 62 if self.wide else 50)
        names = self.sections[index].offset
        return sum(s.size for s in self.sections if self.data.startswith(name.encode() + b"\0", names + s.name))

    def flash_bytes(self):
        """Code, constants and the initial values of data."""
        return sum(s.size for s in self.sections if s.flags & ALLOCATED and s.kind != NO_BITS)

    def symbols(self):
        """Each symbol's address, by name."""
        table = next(s for s in self.sections if s.kind == SYMBOL_TABLE)
        names = self.sections[table.link].offset
        rows = struct.iter_unpack("<I4xQ8x" if self.wide else "<II8x", self.data[table.offset :][: table.size])
        return {self.data[names + name : self.data.index(0, names + name)].decode(): at for name, at in rows}
