"""The benchmark. Each suite prints its table and returns its figures by key."""

import math
import os
import struct
from concurrent.futures import ThreadPoolExecutor
from statistics import geometric_mean

from . import BENCH, Failure, ahead, budgets, catalog, checks, compile, device, dynamic, images, native, programs, wasm
from .budgets import BUDGETS, text
from .device import Request
from .modules import MODULES

# Sizes are summed up by their worst, and ratios by their geometric mean.
SIZES = ("workspace", "stack")
COUNTS = ("cycles", "code_bytes")


def print_table(title, header, rows):
    rows = [header, *([cell if isinstance(cell, str) else text(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*rows)]
    print(f"{title}\n")
    for name, *cells in rows:
        print(name.ljust(widths[0]), *(cell.rjust(width) for cell, width in zip(cells, widths[1:])), sep="  ")
    print(flush=True)


def each(sources, measure):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return dict(zip((source.name for source in sources), pool.map(measure, sources)))


def tabulate(title, rows):
    """Prints rows of named columns, and returns the summary of each column."""
    columns = list(next(iter(rows.values())))
    summary = {
        column: (max if column in SIZES else geometric_mean)(row[column] for row in rows.values())
        for column in columns
        if column not in COUNTS
    }
    lines = [[name, *row.values()] for name, row in rows.items()]
    print_table(title, ["", *columns], [*lines, ["mean, or worst size", *map(summary.get, columns)]])
    return summary


def by_key(prefix, rows):
    return {f"{prefix}/{name}/{column}": value for name, row in rows.items() for column, value in row.items()}


def checked_figures(program, image, request, board="emulator"):
    """The board's figures for a program, once its checksum is native code's."""
    expected = native.measure(program, request.core).checksum
    try:
        figures = device.figures(image, request, board)
    except Failure as failure:
        raise Failure(f"{program.name} on the {image} image: {failure}") from None
    if figures["result"] != expected:
        raise Failure(f"{program.name} on the {image} image: got {figures['result']:#x}, natively {expected:#x}")
    return figures


def by_default(program, core=images.DEFAULT_CORE):
    """Every figure of a program, with the settings that users get."""
    module, theirs = compile.wasm(program).read_bytes(), native.measure(program, core)
    ours = checked_figures(program, "wasm", Request(module, core=core))
    return {
        "run": ours["run_cycles"] / theirs.cycles,
        "cycles": ours["run_cycles"],
        "code": ours["code_bytes"] / theirs.code_bytes,
        "code_bytes": ours["code_bytes"],
        "compile": ours["compile_instructions"] / ours["wasm_ops"],
        "workspace": own_workspace(ours, module),
        "stack": ours["stack_bytes"],
    }


def own_workspace(figures, module):
    return figures["workspace_bytes"] - device.WORKSPACE_BYTES_PER_FUNCTION * wasm.shape(module).functions


def small_workspace(sources, rows):
    """The cycles with the default workspace, against those with an ample one."""

    def ratio(program):
        request = Request(compile.wasm(program).read_bytes(), workspace_bytes=device.AMPLE_WORKSPACE_BYTES)
        return rows[program.name]["cycles"] / checked_figures(program, "wasm", request)["run_cycles"]

    return geometric_mean(each(sources, ratio).values())


def real(sources):
    rows, released = each(sources, by_default), budgets.recorded(budgets.RELEASED)
    for name, row in rows.items():
        row["released"] = row["cycles"] / released[f"program/{name}/cycles"]
    summary = tabulate("Real programs", rows)
    libraries = [rows[program.name]["run"] for program in catalog.FOUR_LIBRARIES if program.name in rows]
    return {
        **by_key("program", rows),
        "run_real": summary["run"],
        "run_against_released": summary["released"],
        "run_worst_against_released": max(row["released"] for row in rows.values()),
        "run_small_workspace": small_workspace(sources, rows),
        **({"run_libraries": geometric_mean(libraries)} if libraries else {}),
        "code_real": summary["code"],
        "compile_per_op": summary["compile"],
        "flash_wasm": images.flash_bytes("wasm"),
        "heap": len(checks.allocator_symbols(images.build("wasm"))),
    }


def kernels(sources):
    rows = each(sources, by_default)
    summary = tabulate("Kernels", rows)
    return {**by_key("kernel", rows), "run_kernels": summary["run"], "code_kernels": summary["code"]}


def modules(_):
    def measure(source):
        module = source.read()
        ours = device.figures("module", Request(module))
        return {
            "code": ours["code_bytes"] / wasm.shape(module).code_bytes,
            "code_bytes": ours["code_bytes"],
            "workspace": own_workspace(ours, module),
            "stack": ours["stack_bytes"],
        }

    rows = each(MODULES, measure)
    return {**by_key("module", rows), "code_modules": tabulate("Modules from npm", rows)["code"]}


def fixed(sources):
    def measure(kernel):
        request = Request(compile.wasm_with_fixed_memory(kernel).read_bytes(), misaligned=True)
        ours = checked_figures(kernel, "wasm", request)
        return {"run": ours["run_instructions"] / native.measure(kernel).instructions}

    return {"run_fixed": tabulate("Misaligned access and fixed memory, instructions", each(sources, measure))["run"]}


def handler(sources):
    def measure(kernel):
        request = Request(compile.wasm(kernel).read_bytes(), misaligned_handler=True)
        return {"run": checked_figures(kernel, "wasm", request)["run_cycles"] / native.measure(kernel).cycles}

    return {"run_handler": tabulate("Plain accesses and the handler for misaligned ones", each(sources, measure))["run"]}


def dynamic_languages(_):
    rows = dynamic.measure()
    tabulate("Dynamic languages, instructions", rows)
    return {f"{column}_{name}": value for name, row in rows.items() for column, value in row.items()}


def on_core(key, march):
    def suite(sources):
        rows = each(sources, lambda kernel: {"run": by_default(kernel, images.CORES[march])["run"]})
        return {key: tabulate(march, rows)["run"]}

    return suite


def builder(sources):
    def measure(kernel):
        ours = checked_figures(kernel, "builder", Request(name=kernel.name))
        return {"run": ours["run_cycles"] / native.measure(kernel).cycles}

    return {"run_builder": tabulate("Written on the builder", each(sources, measure))["run"]}


def small(_):
    assembler = device.figures("assembler", Request())
    return {
        "three_operations": device.figures("builder", Request(name="three_operations"))["compile_instructions"],
        "empty_call": device.figures("builder", Request(name="empty_call"))["run_instructions"],
        "flash_library": images.flash_bytes("library", extra=("lean",)),
        "flash_assembler": images.flash_bytes("assembler"),
        "assembler_per_instruction": assembler["compile_instructions"] / assembler["instructions_emitted"],
    }


def frame(ether_type=0x0800, protocol=17, port=5683):
    """An Ethernet frame with an IPv4 header, ports and 64 bytes of payload."""
    header = struct.pack(">BBHHHBBH4B4B", 0x45, 0, 92, 1, 0, 64, protocol, 0, 10, 0, 0, 7, 10, 0, 0, 1)
    words = sum(struct.unpack(">10H", header))
    header = header[:10] + struct.pack(">H", ~((words & 0xFFFF) + (words >> 16)) & 0xFFFF) + header[12:]
    return bytes(12) + struct.pack(">H", ether_type) + header + struct.pack(">4H", 40000, port, 72, 0) + bytes(64)


def ebpf(_):
    program, rows = programs.to_ebpf(BENCH / "filter.c"), {}
    frames = {"udp": frame(), "tcp": frame(protocol=6, port=443), "closed": frame(port=9), "arp": frame(0x0806)}
    for name, memory in frames.items():
        ours = device.figures("ebpf", Request(program, memory=memory))
        # Like the other peers, rbpf is built for a core that allows misaligned access.
        theirs = device.figures("rbpf", Request(program, memory=memory, misaligned=True))
        if ours["result"] != theirs["result"]:
            raise Failure(f"the filter gives {ours['result']:#x} on {name}, and {theirs['result']:#x} in rbpf")
        rows[name] = {"cycles": ours["run_cycles"], "ratio": ours["run_cycles"] / theirs["run_cycles"]}
    return {"ebpf_against_rbpf": tabulate("eBPF packet filter", rows)["ratio"]}


def peers(sources):
    def engine(peer, program):
        module = compile.wasm(program).read_bytes()
        ops = device.figures("wasm", Request(module))["wasm_ops"]
        try:
            theirs = checked_figures(program, peer, Request(module, misaligned=True))
        except Failure as failure:
            print(f"left out: {failure}")
            return None
        return {
            "run": theirs["run_cycles"] / native.measure(program).cycles,
            "compile": theirs["compile_instructions"] / ops,
            "workspace": theirs["workspace_bytes"],
            "stack": theirs["stack_bytes"],
        }

    def llvm(_, program):
        theirs, own = ahead.measure(program), native.measure(program)
        if theirs.checksum != own.checksum:
            raise Failure(f"{program.name} through wasm2c: got {theirs.checksum:#x}, natively {own.checksum:#x}")
        return {"run": theirs.cycles / own.cycles}

    figures = {}
    for peer, measure in {"llvm": llvm, "silverfir": engine, "wasmi": engine}.items():
        rows = {name: row for name, row in each(sources, lambda program: measure(peer, program)).items() if row}
        if rows:
            tabulate(peer, rows)
            figures |= by_key(f"peer/{peer}", rows)
        if peer in images.PEERS:
            figures[f"peer/{peer}/flash"] = images.flash_bytes(peer)
    return figures


SUITES = {
    "real": (real, catalog.REAL),
    "kernels": (kernels, catalog.KERNELS),
    "modules": (modules, None),
    "fixed": (fixed, catalog.KERNELS),
    "handler": (handler, catalog.KERNELS),
    "dynamic": (dynamic_languages, None),
    "small": (small, None),
    "builder": (builder, [catalog.BY_NAME[name] for name in ("crc32", "recurse", "sort")]),
    "rp2350": (on_core("run_rp2350", "rv32imac_zba_zbb_zbs_zbkb_zicond_zcb_zcmp"), catalog.KERNELS),
    "float": (on_core("run_float", "rv32imafc"), catalog.KERNELS),
    "ebpf": (ebpf, None),
}


def print_budgets(figures, recorded):
    rows = [
        [title, figures[key], required, aim, recorded.get(key), "not met" * budgets.misses_budget(key, figures[key])]
        for key, (title, required, aim) in BUDGETS.items()
        if key in figures
    ]
    print_table("Budgets", ["", "measured", "required", "aim", "recorded", ""], rows)


def main(options):
    for name in options.programs:
        if name not in catalog.BY_NAME:
            raise Failure(f"there is no program {name}; choose from {', '.join(catalog.BY_NAME)}", 2)
    if options.programs and options.record:
        raise Failure("--record needs all the programs", 2)
    chosen = options.only or (["real", "kernels"] if options.programs else SUITES)
    figures, recorded = {}, budgets.recorded()
    for suite, sources in [SUITES[name] for name in chosen] + [(peers, catalog.REAL)] * options.peers:
        if sources and options.programs:
            sources = [source for source in sources if source.name in options.programs]
        if sources != []:
            figures |= suite(sources)
    if options.programs:
        return
    known = {**recorded, **figures} if options.only else figures
    ours = {key: value for key, value in known.items() if not key.startswith("peer/")}
    for size in SIZES:
        figures[size] = max((value for key, value in ours.items() if key.endswith(f"/{size}")), default=0)
    print_budgets(figures, recorded)
    complaints = budgets.lost_budgets(figures, recorded)
    if not options.record:
        complaints += budgets.worse_figures(figures, recorded)
    if complaints:
        raise Failure("\n  ".join(["the benchmark failed:", *complaints]))
    if options.record:
        budgets.record(figures, lambda key: options.peers if key.startswith("peer/") else not options.only)
