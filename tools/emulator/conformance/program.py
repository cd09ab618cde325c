"""Writes a program that runs instructions over rows of operands and records all that they change.

It knows an instruction only from LLVM's disassembly of it, so a new one is covered unasked.
"""

import re

import operands

CODE, DATA, DATA_BYTES = 0x1000_0000, 0x2000_0000, 0x1000_0000
CURSOR, SCRATCH, OUTPUT = DATA, DATA + 0x1000, DATA + 0x2000
BRANCH = re.compile(r"(c\.)?(beq|bne|blt|bge|j$|jal$)")
INDIRECT = re.compile(r"jalr|c\.jr|c\.jalr")
SAVED = [1, 8, 9, *range(18, 28)]


class Case:
    """One instruction word, run over `rows` rows from `first_row`."""

    def __init__(self, word, text, first_row, rows):
        self.word, self.text, self.first_row, self.rows = word, text, first_row, rows
        self.mnemonic = text.split()[0]
        self.size = 4 if word & 3 == 3 else 2
        self.record_bytes = 0


def distance(text):
    """A branch's or jump's offset, or None for anything else."""
    return int(text.split()[-1], 0) if BRANCH.match(text.split()[0]) else None


def stand_in(text, xlen, temp):
    """Base instructions that do what one of Zalasr, Zilsd or Zclsd does; None for any other."""
    if found := re.match(r"([ls][bhwd])\.(aq|rl)\w* (.*)", text):
        return [f"{found[1]} {found[3]}"]
    if xlen == 32 and (found := re.match(r"(?:c\.)?([ls])d(?:sp)? x(\d+), (.*)\((.*)\)", text)):
        way, low, offset, base = found.groups()
        high = int(low) and int(low) + 1
        return [f"addi {temp}, {base}, {offset}", f"{way}w x{low}, 0({temp})", f"{way}w x{high}, 4({temp})"]
    return None


class Writer:
    def __init__(self, xlen, has_floats, stand_ins):
        self.stand_ins = stand_ins
        self.xlen, self.has_floats, self.lines = xlen, has_floats, []
        self.load, self.store = ("lw", "sw") if xlen == 32 else ("ld", "sd")
        self.step = xlen // 8

    def emit(self, *lines):
        self.lines += lines

    def registers(self, case):
        """Those that the instruction names, in order, then those that it uses unnamed."""
        named = re.findall(r"\b[xf]\d+\b", case.text)
        if case.mnemonic.startswith("cm."):
            return [f"x{n}" for n in (2, 10, 11, *SAVED)]
        if self.xlen == 32 and re.match(r"(c\.)?[ls]d|f.*\.d", case.mnemonic) and " f" not in case.text:
            return named + [f"x{int(name[1:]) | 1}" for name in named]
        if case.mnemonic.startswith("amocas"):
            return named + [f"x{int(name[1:]) | 1}" for name in named[:2]]
        return named + ["x1"] * (case.mnemonic in ("c.jal", "c.jalr"))

    def case(self, case):
        registers = self.registers(case)
        row, end, out, temp = [f"x{n}" for n in range(31, 2, -1) if f"x{n}" not in registers][:4]
        start = case.first_row * operands.ROW_BYTES
        self.emit(f"la {row}, table + {start}", f"la {end}, table + {start + case.rows * operands.ROW_BYTES}")
        self.emit(f"li {temp}, {CURSOR}", f"{self.load} {out}, 0({temp})", "1:")
        self.load_operands(case, registers, row, temp)
        memory = self.prepare_memory(case, row, temp)
        self.execute(case, temp)

        records = [[f"{self.store} {temp}"]] * (distance(case.text) is not None)
        if self.has_floats and case.mnemonic.startswith(("f", "csr")):
            records.append([f"frcsr {temp}", f"{self.store} {temp}"])
        records += [[f"{'fsd' if name[0] == 'f' else self.store} {name}"] for name in dict.fromkeys(registers)]
        for at in range(SCRATCH, SCRATCH + memory, self.step):
            records.append([f"li {temp}, {at}", f"{self.load} {temp}, 0({temp})", f"{self.store} {temp}"])
        for number, (*before, store) in enumerate(records):
            self.emit(*before, f"{store}, {8 * number}({out})")
        case.record_bytes = 8 * len(records)

        self.emit(f"addi {out}, {out}, {case.record_bytes}", f"addi {row}, {row}, {operands.ROW_BYTES}")
        self.emit(f"beq {row}, {end}, 9f", f"jump 1b, {temp}", "9:")
        self.emit(f"li {temp}, {CURSOR}", f"{self.store} {out}, 0({temp})")

    def load_operands(self, case, registers, row, temp):
        # The last format in a mnemonic is its source's; the sources get the columns with every pair.
        formats = [part for part in case.mnemonic.replace(".w", ".s").split(".") if part in operands.FORMATS]
        columns = [3 if len(registers) > 2 else 1, 0, 1, 2]
        named = re.findall(r"\b[xf]\d+\b", case.text)
        is_in_x = case.mnemonic[0] == "f" and formats and all(name[0] == "x" for name in named)
        if is_in_x:
            registers = named
            columns[0] = 3
            # A conversion from an integer ends in its name.
            kind = case.mnemonic.split(".")[-1] if case.mnemonic.split(".")[-1] in operands.FORMATS else "x"
        for position, name in enumerate(registers):
            column = columns[position % 4]
            if is_in_x:
                self.emit(f"{self.load} {name}, {operands.offset(kind, column)}({row})")
                if self.xlen == 32:
                    self.emit(f"lw x{int(name[1:]) | 1}, {operands.offset(kind, column) + 4}({row})" * (kind == "d"))
            elif name[0] == "f":
                self.emit(f"fld {name}, {operands.offset((formats or 'd')[-1], column)}({row})")
            else:
                self.emit(f"{self.load} {name}, {operands.offset('x', column)}({row})")
                if len(registers) > 6:
                    self.emit(f"addi {name}, {name}, {position}")
        if self.has_floats and case.mnemonic.startswith(("f", "csr")):
            self.emit(f"lw {temp}, {operands.ROW_BYTES - 8}({row})", f"slli {temp}, {temp}, 5", f"fscsr {temp}")

    def prepare_memory(self, case, row, temp):
        """Aims the instruction at scratch memory and fills that. Returns how many bytes to record."""
        if case.mnemonic in ("cm.jt", "cm.jalt"):
            entry = int(case.text.split()[1], 0) * self.step
            self.emit(f"li {temp}, {SCRATCH}", f"csrw jvt, {temp}", "la x10, 3f + 1", f"{self.store} x10, {entry}({temp})")
            return 0
        address = re.search(r"(-?\w*)\((x\d+)\)", case.text)
        stack = re.match(r"cm\.(push|pop).* (-?\w+)$", case.text)
        if INDIRECT.match(case.mnemonic) or not (address or stack):
            return 0
        size = 160 if stack else 64 if case.mnemonic == "cbo.zero" else 16
        base = address[2] if address else "x2"
        for at in range(0, size, self.step):
            # Column 3 is also what `amocas` expects, so that some compare equal.
            source = operands.offset("x", 3 if at == 0 and case.word & 0x100 else at // self.step % 3)
            self.emit(f"li {base}, {SCRATCH + at}", f"{self.load} {temp}, {source}({row})")
            self.emit(f"{self.store} {temp}, 0({base})")
        if stack:
            frame = int(stack[2], 0)
            self.emit(f"li x2, {SCRATCH + size - max(frame, 0)}")
            if "ret" in case.mnemonic:
                listed = case.word >> 4 & 15
                count = 13 if listed == 15 else listed - 3
                self.emit(f"la {temp}, 3f", f"{self.store} {temp}, {frame - count * self.step}(x2)")
            return size
        self.emit(f"li {base}, {SCRATCH - int(address[1] or '0', 0)}")
        if case.mnemonic.startswith("sc."):
            width = case.mnemonic[3]
            self.emit(f"lr.{width} {temp}, ({base})")
            if case.word & 0x100:
                self.emit(f"sc.{width} {temp}, {temp}, ({base})")
        return size

    def execute(self, case, taken):
        word, offset = f".{case.size}byte {case.word}", distance(case.text)
        if INDIRECT.match(case.mnemonic):
            displacement, base = re.search(r"(?:(-?\w+)\()?(x\d+)\)?$", case.text).groups("0")
            self.emit(f"la {base}, 3f + {(case.word >> 8 & 1) - int(displacement, 0)}", word, "unimp")
        elif self.stand_ins:
            self.emit(*stand_in(case.text, self.xlen, taken))
        elif offset is None:
            self.emit(word, *["unimp"] * bool(re.match(r"cm\.(popret|j)", case.mnemonic)))
        elif offset > 0:
            self.emit(word, f"jump 2f, {taken}", f".skip {offset - case.size - 8}")
            self.emit(f"li {taken}, 1", "j 3f", "2:", f"li {taken}, 0")
        else:
            self.emit(f"jump 2f, {taken}", f"jump 4f, {taken}", f".skip {-offset - 8}", "2:", word)
            self.emit(f"li {taken}, 0", "j 3f", "4:", f"li {taken}, 1")
        self.emit("3:")


def write(cases, xlen, has_floats, table_path, stand_ins):
    writer = Writer(xlen, has_floats, stand_ins)
    writer.emit(".option norvc", ".globl _start", "_start:")
    writer.emit(f"li a0, {CURSOR}", f"li a1, {OUTPUT}", f"{writer.store} a1, 0(a0)")
    for case in cases:
        writer.case(case)
    total = sum(case.record_bytes * case.rows for case in cases)
    writer.emit("li a0, 1", f"li a1, {OUTPUT}", f"li a2, {total}", "li a7, 64", "ecall")
    writer.emit("li a0, 0", "li a7, 93", "ecall")
    writer.emit(".section .rodata", ".balign 8", "table:", f'.incbin "{table_path}"')
    writer.emit(".bss", f".skip {OUTPUT - DATA + total}")
    return "\n".join(writer.lines) + "\n", total
