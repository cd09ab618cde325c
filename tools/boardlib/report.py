"""Writes the recorded figures into docs/performance.md, its chart and the README."""

import math
import re

from . import ROOT, Failure, budgets
from .budgets import BUDGETS, text

PAGE = ROOT / "docs/performance.md"
README = ROOT / "README.md"
CHART = ROOT / "docs/performance.svg"
ENGINES = {"": "rvjit", "peer/silverfir/": "Silverfir-nano", "peer/wasmi/": "wasmi"}
COMPARED = {
    "run_checked": "Run, times clang -O2",
    "compile_per_op": "Compile, instructions per op",
    "workspace": "Working RAM, bytes",
    "flash_wasm": "Flash, bytes",
}


def markdown(header, rows):
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def tables(figures):
    def measured(key):
        missed = " (missed)" if budgets.misses_budget(key, figures[key]) else ""
        return text(figures[key]) + missed

    lines = [[b.title, measured(key), text(b.required), text(b.aim)] for key, b in BUDGETS.items() if key in figures]
    columns = {
        "run_unchecked": "Run, unchecked",
        "run_checked": "Run, checked",
        "code_unchecked": "Code, unchecked",
        "code_checked": "Code, checked",
        "compile_per_op": "Compile per op",
        "workspace": "Workspace",
    }
    kernels = sorted({key.split("/")[1] for key in figures if key.startswith("kernel/")})
    by_kernel = [[name, *(text(figures[f"kernel/{name}/{key}"]) for key in columns)] for name in kernels]
    compared = [*COMPARED, "code_checked", "stack"]
    by_engine = [[BUDGETS[key].title, *(text(figures.get(prefix + key)) for prefix in ENGINES)] for key in compared]
    misses = [
        f"- {budget.title}: {text(figures[key])}, which is {figures[key] / budget.required:.2f} times the budget.\n"
        for key, budget in BUDGETS.items()
        if key in figures and budgets.misses_budget(key, figures[key])
    ]
    verdict = "**These required figures are not met:**\n\n" if misses else "Every required figure is met.\n"
    return {
        "misses": verdict + "".join(misses),
        "budgets": markdown(["", "Measured", "Required", "Aim"], lines),
        "kernels": markdown(["Kernel", *columns.values()], by_kernel),
        "peers": markdown(["", *ENGINES.values()], by_engine),
        "headline": markdown(["", *ENGINES.values()], by_engine[: len(COMPARED)]),
    }


def chart(figures):
    """Four panels of bars, each from zero to its largest value."""
    panel_width, panel_height, label_width, bar_width = 400, 112, 104, 210
    width, height = 2 * panel_width, math.ceil(len(COMPARED) / 2) * panel_height + 28
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        'font-family="sans-serif" font-size="13" fill="#222" role="img">',
        "<title>rvjit beside Silverfir-nano and wasmi. Shorter is better.</title>",
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
    ]
    for panel, (key, title) in enumerate(COMPARED.items()):
        left, top = 16 + panel % 2 * panel_width, 24 + panel // 2 * panel_height
        values = {name: figures[prefix + key] for prefix, name in ENGINES.items() if prefix + key in figures}
        parts.append(f'<text x="{left}" y="{top}" font-weight="bold">{title}</text>')
        for row, (name, value) in enumerate(values.items()):
            y, length = top + 12 + 24 * row, max(1, round(bar_width * value / max(values.values())))
            colour = "#1f6feb" if name == "rvjit" else "#9aa4af"
            parts += [
                f'<text x="{left}" y="{y + 13}">{name}</text>',
                f'<rect x="{left + label_width}" y="{y}" width="{length}" height="17" fill="{colour}"/>',
                f'<text x="{left + label_width + length + 6}" y="{y + 13}">{text(value)}</text>',
            ]
    note = "Bounds-checked WebAssembly on rv32imac. Shorter is better."
    return "\n".join([*parts, f'<text x="16" y="{height - 12}" fill="#555">{note}</text>', "</svg>\n"])


def filled_in(path, figures):
    """A page with the text between each `<!-- name -->` and `<!-- end -->` made anew."""
    page = path.read_text()
    for name, table in tables(figures).items():
        page = re.sub(rf"(<!-- {name} -->\n).*?(<!-- end -->)", lambda m: m[1] + table + m[2], page, flags=re.S)
    return page


def main(options):
    figures = budgets.recorded()
    pages = {path: filled_in(path, figures) for path in (PAGE, README)}
    for path, content in {**pages, CHART: chart(figures)}.items():
        if not options.check:
            path.write_text(content)
        elif not path.is_file() or path.read_text() != content:
            raise Failure(f"{path.relative_to(ROOT)} is out of date; run tools/board report")
