"""Says where instructions and flash go, from QEMU's trace and the image's debug information."""

import bisect
import dataclasses
import json
import re
import tempfile
from collections import Counter
from pathlib import Path

from . import ROOT, images, qemu, toolchain
from .elf import Elf

GROUPINGS = ("symbol", "inlined", "file", "line")
# Each measurement reads the counter three times; the work lies between the last two.
READS_PER_MEASUREMENT = 3
COMPILE, RUN = 0, 1


def trace(image, request):
    """Returns, for the compile and for the run, how often each block ran; and each block's instructions."""
    if image in ("wasm", "ebpf"):
        # With the workspace size known, the firmware compiles only once.
        request = dataclasses.replace(request, workspace_bytes=1 << 20)
    marker = Elf(images.build(image, request.core)).symbols()["instructions_retired"]
    counts, blocks, by_host, reads, pending = (Counter(), Counter()), {}, {}, 0, None
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "trace"
        qemu.serve(image, request, ["-d", "in_asm,exec,nochain", "-D", log])
        with log.open() as lines:
            for line in lines:
                if line.startswith("Trace"):
                    # The host address tells apart translations that start at one guest address.
                    host = line.split(None, 3)[2]
                    if pending:
                        by_host[host] = key = (pending[0][0], len(pending))
                        blocks[key], pending = pending, None
                    key = by_host[host]
                    measurement, read = divmod(reads, READS_PER_MEASUREMENT)
                    if key[0] == marker:
                        reads += 1
                    elif read == 2 and measurement <= RUN:
                        counts[measurement][key] += 1
                elif line.startswith("IN:"):
                    pending = []
                elif line.startswith("0x"):
                    address, _, text = line.split(None, 2)
                    pending.append((int(address[:-1], 16), " ".join(text.split())))
    return counts, blocks


def by_instruction(counts, blocks):
    executed = Counter()
    for key, count in counts.items():
        for address, _ in blocks[key]:
            executed[address] += count
    return executed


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
    elf = images.build(image, request.core)
    counts, blocks = trace(image, request)
    executed = by_instruction(counts[COMPILE], blocks)
    totals = Counter()
    for address, name in names_of(elf, executed, grouping).items():
        totals[name] += executed[address]
    calls = {name: f"  ({executed[at]:,} calls)" for at, _, name in symbols(elf) if executed[at]}
    print_ranking(totals, top, calls)


def generated_code(image, request, top):
    """Lists the hottest blocks of the run in address order, then the routines that they call."""
    elf = images.build(image, request.core)
    counts, blocks = trace(image, request)
    executed = by_instruction(counts[RUN], blocks)
    flash_end = Elf(elf).symbols()["__etext"]
    generated = [key for key in counts[RUN] if key[0] >= flash_end]
    hottest = sorted(generated, key=lambda key: -counts[RUN][key] * key[1])[:top]
    last = None
    for address, text in sorted({line for key in hottest for line in blocks[key]}):
        if last is not None and address > last + 4:
            print()
        print(f"{executed[address]:10,}  {address:x}  {text}")
        last = address
    totals = Counter({"generated code": sum(n for address, n in executed.items() if address >= flash_end)})
    for address, name in names_of(elf, [a for a in executed if a < flash_end], "symbol").items():
        totals[name] += executed[address]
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
