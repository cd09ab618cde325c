"""The benchmark. Each suite prints its table and returns its figures by key."""

import os
import struct
from concurrent.futures import ThreadPoolExecutor
from statistics import geometric_mean

from . import BENCH, Failure, budgets, checks, images, programs, qemu
from .budgets import BUDGETS, text
from .qemu import Request


def print_table(title, header, rows):
    rows = [header, *([cell if isinstance(cell, str) else text(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*rows)]
    print(f"{title}\n")
    for name, *cells in rows:
        print(name.ljust(widths[0]), *(cell.rjust(width) for cell, width in zip(cells, widths[1:])), sep="  ")
    print(flush=True)


def each(sources, measure):
    """Measures the first source alone, which builds the images, and then the rest together."""
    first = measure(sources[0])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return dict(zip((source.stem for source in sources), [first, *pool.map(measure, sources[1:])]))


def tabulate(title, rows, worst=(), unsummed=("checksum", "clang", "clang bytes", "wasm ops")):
    """Prints rows of named columns, and returns each column's geometric mean, or its worst."""
    columns = list(next(iter(rows.values())))
    summary = {
        column: (max if column in worst else geometric_mean)(row[column] for row in rows.values())
        for column in columns
        if column not in unsummed
    }
    lines = [[name, *row.values()] for name, row in rows.items()]
    last = "geomean, worst" if worst else "geomean"
    print_table(title, ["", *columns], [*lines, [last, *map(summary.get, columns)]])
    return summary


def against_clang(source, image="wasm", **options):
    """Runs a source's WebAssembly, checks its result, and adds its ratios to native code."""
    options = {"misaligned": True, **options}
    request = Request(programs.to_wasm(source), **options) if image != "builder" else Request(name=source.stem, **options)
    native = programs.native(source, request.core)
    try:
        ours = qemu.figures(image, request)
    except Failure as failure:
        raise Failure(f"{source.stem} {options or ''}: {failure}") from None
    if ours["result"] != native["result"]:
        raise Failure(f"{source.stem} {options or ''}: got {ours['result']:#x}, clang {native['result']:#x}")
    run, code = (ours[key] / native[key] for key in ("run_instructions", "code_bytes"))
    return {**ours, "run": run, "code": code}


def every_budget(source):
    native, unchecked, checked = programs.native(source), against_clang(source, unchecked=True), against_clang(source)
    return {
        "checksum": f"{native['result']:08x}",
        "clang": native["run_instructions"],
        "unchecked": unchecked["run"],
        "checked": checked["run"],
        "clang bytes": native["code_bytes"],
        "code unch.": unchecked["code"],
        "code checked": checked["code"],
        "wasm ops": checked["wasm_ops"],
        "compile/op": checked["compile_instructions"] / checked["wasm_ops"],
        "workspace": max(unchecked["workspace_bytes"], checked["workspace_bytes"]),
        "stack": max(unchecked["stack_bytes"], checked["stack_bytes"]),
    }


def kernels(sources):
    rows = each(sources, every_budget)
    summary = tabulate("WebAssembly on rv32imac", rows, worst=("workspace", "stack"))
    keys = {
        "unchecked": "run_unchecked",
        "checked": "run_checked",
        "code unch.": "code_unchecked",
        "code checked": "code_checked",
        "compile/op": "compile_per_op",
        "workspace": "workspace",
        "stack": "stack",
    }
    return {
        **{key: summary[column] for column, key in keys.items()},
        **{f"kernel/{name}/{key}": row[column] for name, row in rows.items() for column, key in keys.items()},
        "flash_wasm": images.flash_bytes("wasm"),
        "heap": len(checks.allocator_symbols(images.build("wasm"))),
    }


def strict(sources):
    rows = each(sources, lambda source: {"checked": against_clang(source, misaligned=False)["run"]})
    return {"run_strict": tabulate("Strict alignment", rows)["checked"]}


def on_core(key, march):
    def suite(sources):
        def measure(source):
            core = images.CORES[march]
            return {
                "clang": programs.native(source, core)["run_instructions"],
                "unchecked": against_clang(source, core=core, unchecked=True)["run"],
                "checked": against_clang(source, core=core)["run"],
            }

        return {f"run_{key}_{mode}": ratio for mode, ratio in tabulate(march, each(sources, measure)).items()}

    return suite


def libraries(sources):
    # The native build keeps the libraries' unused functions, so its size is no baseline.
    rows = {
        name: {column: value for column, value in row.items() if not column.startswith(("code", "clang bytes"))}
        for name, row in each(sources, every_budget).items()
    }
    summary = tabulate("C libraries from packages", rows, worst=("workspace", "stack"))
    return {"run_libraries_unchecked": summary["unchecked"], "run_libraries_checked": summary["checked"]}


def builder(sources):
    def measure(source):
        ours = against_clang(source, "builder")
        return {"clang": programs.native(source)["run_instructions"], "run": ours["run"], "code": ours["code"]}

    return {"run_builder": tabulate("Written on the builder", each(sources, measure))["run"]}


def small(_):
    three = qemu.figures("builder", Request(name="three_operations"))
    assembler = qemu.figures("assembler", Request())
    return {
        "three_operations": three["compile_instructions"],
        "flash_library": images.flash_bytes("library"),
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
        ours, theirs = (qemu.figures(image, Request(program, memory=memory)) for image in ("ebpf", "rbpf"))
        if ours["result"] != theirs["result"]:
            raise Failure(f"the filter gives {ours['result']:#x} on {name}, and {theirs['result']:#x} in rbpf")
        ours, theirs = ours["run_instructions"], theirs["run_instructions"]
        rows[name] = {"rvjit": ours, "rbpf": theirs, "ratio": ours / theirs}
    return {"ebpf_against_rbpf": tabulate("eBPF packet filter", rows, unsummed=("rvjit", "rbpf"))["ratio"]}


def peers(sources):
    figures = {}
    for peer in ("silverfir", "wasmi"):

        def measure(source):
            ours, theirs = against_clang(source), against_clang(source, peer)
            return {
                "run": theirs["run"],
                **({"code": theirs["code"]} if theirs["code"] else {}),
                "compile/op": theirs["compile_instructions"] / ours["wasm_ops"],
                "heap": theirs["workspace_bytes"],
                "stack": theirs["stack_bytes"],
            }

        # Silverfir-nano has no soft float.
        usable = [source for source in sources if peer != "silverfir" or source.stem != "control_f32"]
        if usable:
            summary = tabulate(f"{peer}, checked", each(usable, measure), worst=("heap", "stack"))
            keys = {"run": "run_checked", "code": "code_checked", "compile/op": "compile_per_op", "heap": "workspace"}
            figures |= {f"peer/{peer}/{keys.get(column, column)}": value for column, value in summary.items()}
            figures[f"peer/{peer}/flash_wasm"] = images.flash_bytes(peer)
    return figures


BUILDER_KERNELS = [source for source in programs.KERNELS if source.stem in ("crc32", "recurse", "sort")]
SUITES = {
    "kernels": (kernels, programs.KERNELS),
    "small": (small, None),
    "builder": (builder, BUILDER_KERNELS),
    "strict": (strict, programs.KERNELS),
    "bitmanip": (on_core("bitmanip", "rv32imac_zba_zbb_zbs"), programs.KERNELS),
    "float": (on_core("float", "rv32imafc"), programs.KERNELS),
    "libraries": (libraries, programs.LIBRARIES),
    "ebpf": (ebpf, None),
}


def judge(figures, recorded):
    """Prints the budget lines, and returns the complaints."""
    rows, complaints = [], []
    for key, budget in BUDGETS.items():
        if key not in figures:
            continue
        value, before, verdict = figures[key], recorded.get(key), "ok"
        if before is not None and value > before * budgets.TOLERANCE:
            verdict = "WORSE"
            complaints.append(f"{budget.title}: {text(value)} is over 2% worse than the recorded {text(before)}")
        if budgets.misses_budget(key, value):
            verdict = "MISSED" if verdict == "ok" else "MISSED, WORSE"
            complaints.append(f"{budget.title}: {text(value)} misses the required {text(budget.required)}")
        rows.append([budget.title, value, budget.required, budget.aim, before, verdict])
    print_table("Budgets", ["", "measured", "required", "aim", "recorded", ""], rows)
    return complaints


def main(options):
    known = [source.stem for source in programs.KERNELS + programs.LIBRARIES]
    for name in options.kernels:
        if name not in known:
            raise Failure(f"there is no kernel {name}; choose from {', '.join(known)}", 2)
    if options.kernels and options.record:
        raise Failure("--record needs all the kernels", 2)
    chosen = options.only or (["kernels", "libraries"] if options.kernels else SUITES)
    suites = [SUITES[name] for name in chosen] + [(peers, programs.KERNELS)] * options.peers
    figures = {}
    for suite, sources in suites:
        if sources and options.kernels:
            sources = [source for source in sources if source.stem in options.kernels]
        if sources != []:
            figures |= suite(sources)
    if options.kernels:
        for key in sorted(key for key in figures if key.startswith("flash")):
            print(f"{BUDGETS[key].title}: {text(figures[key])}")
        return
    if options.record:
        budgets.record(figures)
    complaints = judge(figures, budgets.recorded())
    if complaints:
        raise Failure("\n  ".join(["the benchmark failed:", *complaints]))
