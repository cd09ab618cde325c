"""Says where instructions and flash go, from the emulator's profile and the image's debug information."""

import bisect
import json
import re
import tempfile
from collections import Counter
from pathlib import Path

from . import ROOT, device, emulator, images, toolchain
from .elf import Elf

GROUPINGS = ("symbol", "inlined", "file", "line")
# Each measurement reads the counter three times; the work lies between the last two.
READS_PER_MEASUREMENT = 3
COMPILE, RUN = 0, 1


def trace(image, request, measurement):
    """The instructions and the cycles of a measurement by address, and the word at each address."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "profile"
        device.serve(image, request, options=["--profile", log])
        snapshots = log.read_text().split("\n\n")[measurement * READS_PER_MEASUREMENT + 1 :][:2]
    instructions, cycles, words = Counter(), Counter(), {}
    for sign, snapshot in zip((-1, 1), snapshots):
        for address, word, count, spent in (map(int, line.split()) for line in snapshot.splitlines()):
            instructions[address] += sign * count
            cycles[address] += sign * spent
            words[address] = word
    return +instructions, +cycles, words


def symbols(elf):
    """Each sized symbol in flash as (address, size, name), by address."""
    listing = toolchain.output_of([toolchain.program("llvm-nm-22"), "-nSC", "--defined-only", elf])
    rows = re.findall(r"^([0-9a-f]+) ([0-9a-f]+) [tTrRdD] (.*)$", listing, re.M)
    return [(int(at, 16), int(size, 16), readable(name)) for at, size, name in rows if int(size, 16)]


def readable(name):
    name = re.sub(r"::h[0-9a-f]{16}.*", "", name).replace("..", "::")
    for code, text in {"$LT$": "<", "$GT$": ">", "$u20$": " ", "$u7b$": "{", "$u7d$": "}", "$RF$": "&"}.items():
        name = name.replace(code, text)
    return name


def names_of(elf, addresses, grouping):
    table = symbols(elf)
    starts = [start for start, _, _ in table]
    names = {address: table[bisect.bisect(starts, address) - 1][2] for address in addresses}
    if grouping == "symbol":
        return names
    command = [toolchain.program("llvm-symbolizer-22"), "--output-style=JSON", "--functions=short", "-e", elf]
    for line in toolchain.output_of(command, input="".join(f"{a:#x}\n" for a in addresses)).splitlines():
        answer = json.loads(line)
        ours = [f for f in answer.get("Symbol", []) if f["FileName"].startswith(str(ROOT))]
        if ours:
            frame = ours[0]
            file = frame["FileName"].removeprefix(f"{ROOT}/")
            detail = {"file": "", "line": f":{frame['Line']}", "inlined": f" {frame['FunctionName']}"}
            names[int(answer["Address"], 16)] = file + detail[grouping]
    return names


def print_ranking(totals, top, notes):
    whole = sum(totals.values())
    for name, amount in totals.most_common(top):
        print(f"{amount:10,} {amount / whole:6.1%}  {name}{notes.get(name, '')}")
    print(f"{whole:10,} in all")


def compiler(image, request, grouping, top):
    elf = images.build(image, request.core, request.features())
    executed, _, _ = trace(image, request, COMPILE)
    totals = Counter()
    for address, name in names_of(elf, executed, grouping).items():
        totals[name] += executed[address]
    calls = {name: f"  ({executed[at]:,} calls)" for at, _, name in symbols(elf) if executed[at]}
    print_ranking(totals, top, calls)


def generated_code(image, request, top):
    """Lists the hottest instructions of the run with their counts and cycles, then the routines that they call."""
    elf = images.build(image, request.core, request.features())
    executed, cycles, words = trace(image, request, RUN)
    flash_end = Elf(elf).symbols()["__etext"]
    hottest = sorted([address for address, _ in executed.most_common() if address >= flash_end][: 100 * top])
    encoded = [words[at].to_bytes(4, "little")[: 4 if words[at] & 3 == 3 else 2] for at in hottest]
    command = [emulator.executable("--package", "rvjit-cli"), "disasm", "--each-line", "--march", request.core.march, "-"]
    listing = toolchain.output_of(command, input="".join(f"{word.hex(chr(32))}\n" for word in encoded)).splitlines()
    end = None
    for address, word, line in zip(hottest, encoded, listing):
        print(f"{chr(10) * (end not in (None, address))}{executed[address]:10,} {cycles[address]:10,}  {address:x}  {line}")
        end = address + len(word)
    totals = Counter({"generated code": sum(n for address, n in cycles.items() if address >= flash_end)})
    for address, name in names_of(elf, [a for a in cycles if a < flash_end], "symbol").items():
        totals[name] += cycles[address]
    print()
    print_ranking(totals, 12, {})


def flash(image, grouping, top):
    elf = images.build(image)
    text_end = Elf(elf).symbols()["__etext"]
    code = {at + offset for at, size, _ in symbols(elf) if at < text_end for offset in range(0, size, 2)}
    totals = Counter()
    for name in names_of(elf, sorted(code), grouping).values():
        totals[name] += 2
    for at, size, name in symbols(elf):
        if at >= text_end:
            totals[name] += size
    totals["(unnamed constants and padding)"] = Elf(elf).flash_bytes() - sum(totals.values())
    print_ranking(totals, top, {})
    print(f"{images.flash_bytes(image):10,} without the harness")
