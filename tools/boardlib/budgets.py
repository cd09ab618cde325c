"""The figures that the project promises, and the record of what it last measured."""

from collections import namedtuple

from . import BENCH

Budget = namedtuple("Budget", "title required aim")
KIB = 1024
RECORD = BENCH / "recorded.tsv"
TOLERANCE = 1.02

# Lower is better everywhere. Ratios are geometric means against clang -O2 for the same ISA.
BUDGETS = {
    "run_unchecked": Budget("Run, unchecked", 1.30, 1.05),
    "run_checked": Budget("Run, bounds-checked", 1.65, 1.25),
    "code_unchecked": Budget("Code bytes, unchecked", 1.6, 1.3),
    "code_checked": Budget("Code bytes, bounds-checked", 2.3, 1.6),
    "compile_per_op": Budget("Compile, instructions per wasm op, checked", 575, 300),
    "workspace": Budget("Workspace, worst kernel, bytes", 16 * KIB, 8 * KIB),
    "stack": Budget("Stack while compiling, bytes", 2 * KIB, KIB),
    "flash_wasm": Budget("Flash, library and wasm front end, bytes", 80 * KIB, 56 * KIB),
    "flash_library": Budget("Flash, library alone, bytes", 48 * KIB, 32 * KIB),
    "flash_assembler": Budget("Flash, assembler alone, bytes", 8 * KIB, 4 * KIB),
    "assembler_per_instruction": Budget("Assembler, instructions per instruction emitted", 60, 25),
    "heap": Budget("Allocator symbols in the image", 0, 0),
    "run_strict": Budget("Run, checked, strict alignment", 2.1, None),
    "run_bitmanip_unchecked": Budget("Run, Zba/Zbb/Zbs, unchecked", None, None),
    "run_bitmanip_checked": Budget("Run, Zba/Zbb/Zbs, checked", None, None),
    "run_float_unchecked": Budget("Run, rv32imafc, unchecked", None, None),
    "run_float_checked": Budget("Run, rv32imafc, checked", None, None),
    "run_builder": Budget("Run, kernels written on the builder", 1.10, None),
    "three_operations": Budget("Compile a three-operation function, instructions", 2500, None),
    "run_libraries_unchecked": Budget("Run, C libraries, unchecked", 1.43, None),
    "run_libraries_checked": Budget("Run, C libraries, checked", 1.815, None),
    "ebpf_against_rbpf": Budget("Run, eBPF packet filter, against rbpf", 0.1, None),
}


def text(value):
    if value is None:
        return ""
    if value >= 100 or isinstance(value, int):
        return f"{value:,.0f}"
    if value >= 10:
        return f"{value:.1f}"
    return f"{value:.2f}" if value >= 0.2 else f"{value:.3f}"


def recorded():
    lines = RECORD.read_text().splitlines() if RECORD.is_file() else []
    return {key: float(value) if "." in value else int(value) for key, value in map(str.split, lines)}


def record(figures):
    merged = {**recorded(), **figures}
    RECORD.write_text("".join(f"{key}\t{round(value, 4)}\n" for key, value in sorted(merged.items())))


def misses_budget(key, value):
    required = BUDGETS[key].required
    return required is not None and value > required
