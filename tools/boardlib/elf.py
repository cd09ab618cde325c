"""The little that tools/board reads from an ELF file, so that `run` needs no binutils."""

import struct
from collections import namedtuple

Section = namedtuple("Section", "name kind flags address offset size link")
SYMBOL_TABLE, NO_BITS = 2, 8
ALLOCATED = 2


class Elf:
    def __init__(self, path):
        self.data = path.read_bytes()
        self.wide = self.data[4] == 2
        table, size, count = struct.unpack_from("<40xQ10xHH" if self.wide else "<32xI10xHH", self.data)
        layout = "<IIQQQQI" if self.wide else "<7I"
        self.sections = [Section(*struct.unpack_from(layout, self.data, table + i * size)) for i in range(count)]

    def flash_bytes(self):
        """Code, constants and the initial values of data."""
        return sum(s.size for s in self.sections if s.flags & ALLOCATED and s.kind != NO_BITS)

    def symbols(self):
        """Each symbol's address, by name."""
        table = next(s for s in self.sections if s.kind == SYMBOL_TABLE)
        names = self.sections[table.link].offset
        rows = struct.iter_unpack("<I4xQ8x" if self.wide else "<II8x", self.data[table.offset :][: table.size])
        return {self.data[names + name : self.data.index(0, names + name)].decode(): at for name, at in rows}
