"""Drives llvm-mc-22 and the rvjit command over many lines at once, for the conformance checks."""

import re
import subprocess
import sys

EXTENSIONS = (
    "m a f zicsr zifencei zicntr zicond zihintpause zihintntl zicbom zicbop zicboz zawrs zba zbb "
    "zbc zbs zbkb zbkc zbkx zknd zkne zknh zksed zksh zfh zacas zabha zfa zimop zalasr zicfilp"
).split()


class Target:
    """One target, as each of the two programs names it."""

    def __init__(self, base, extensions):
        self.name = base + "".join("_" + name for name in extensions)
        self.xlen = int(base[2:4])
        features = (["e"] if base.endswith("e") else []) + list(extensions)
        features = ["experimental-" * (name == "zicfilp") + name for name in features]
        self.llvm = [f"-triple=riscv{self.xlen}", "-mattr=" + ",".join("+" + f for f in features)]

    def __str__(self):
        names = self.name.split("_")
        return self.name if len(names) < 8 else f"{names[0]}_..._" + "_".join(names[-3:])


def widest_targets(xlen):
    """Every extension between them. Zcmp takes the encodings of Zcd, so it needs its own."""
    base = f"rv{xlen}i"
    return [
        Target(base, EXTENSIONS + ["d", "c", "zcb", "zcmop"]),
        Target(base, EXTENSIONS + ["zca", "zcb", "zcmp", "zcmt"]),
    ]


def without_float_registers(xlen):
    """The extensions that exclude F, or Zcf."""
    return Target(f"rv{xlen}i", ["zca", "zdinx", "zhinx"] + ["zilsd", "zclsd"] * (xlen == 32))


def run(command, lines):
    return subprocess.run(command, input="\n".join(lines) + "\n", capture_output=True, text=True, timeout=600)


def rvjit_each_line(rvjit, command, target, lines):
    result = run([rvjit, command, "--each-line", "--march", target.name, "-"], lines)
    answers = result.stdout.splitlines()
    if len(answers) != len(lines):
        sys.exit(f"rvjit {command} stopped after {len(answers)} lines: {result.stderr}")
    return answers


def rvjit_assemble(rvjit, target, lines):
    """The bytes of each line, or None where it is refused."""
    answers = rvjit_each_line(rvjit, "asm", target, lines)
    return [None if answer.startswith("error") else bytes.fromhex(answer) for answer in answers]


def rvjit_disassemble(rvjit, target, codes):
    """The text of each instruction, or None where it is invalid."""
    answers = rvjit_each_line(rvjit, "disasm", target, [code.hex(" ") for code in codes])
    return [None if answer == "invalid" else answer for answer in answers]


def refused_lines(stderr, kind):
    return {int(n) - 1 for n in re.findall(rf"^<stdin>:(\d+):\d+: {kind}", stderr, re.M)}


def llvm_assemble(target, lines):
    """The bytes of each line, or None where it is refused or needs a relocation."""
    if not lines:
        return []
    source = [f"{line}\n.byte 0" for line in lines]
    result = run(["llvm-mc-22", *target.llvm, "--show-encoding"], source)
    refused = {line // 2 for line in refused_lines(result.stderr, "error")}
    answers = []
    for index, listing in enumerate(result.stdout.split("\t.byte\t0\n")[:-1]):
        code = ",".join(re.findall(r"encoding: \[(.*?)\]", listing))
        unusable = index in refused or "fixup" in listing
        answers.append(None if unusable else bytes.fromhex(re.sub("0x|,", "", code)))
    assert len(answers) == len(lines), result.stderr[-2000:]
    return answers


def llvm_disassemble(target, codes, aliases):
    """The text of each instruction, or None where it is invalid."""
    lines = ["[" + " ".join(map(hex, code)) + "]" for code in codes]
    style = [] if aliases else ["-M", "no-aliases"]
    result = run(["llvm-mc-22", *target.llvm, "--disassemble", *style], lines)
    invalid = refused_lines(result.stderr, "warning: invalid")
    texts = [" ".join(line.split()) for line in result.stdout.splitlines() if line.strip()]
    assert len(texts) + len(invalid) == len(codes), result.stderr[-2000:]
    texts = iter(texts)
    return [None if index in invalid else next(texts) for index in range(len(codes))]


class Tally:
    """Counts comparisons, and shows the first few mismatches of each kind."""

    def __init__(self):
        self.compared = 0
        self.mismatches = {}

    def expect(self, holds, kind, describe):
        self.compared += 1
        if not holds:
            self.mismatches[kind] = self.mismatches.get(kind, 0) + 1
            if self.mismatches[kind] <= 2:
                print(f"MISMATCH {describe()}")

    def finish(self):
        print(f"{self.compared} comparisons, {sum(self.mismatches.values())} mismatches")
        sys.exit(1 if self.mismatches or not self.compared else 0)


def show(code):
    return "refused" if code is None else code.hex()
