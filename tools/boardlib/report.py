"""Writes the recorded figures into docs/performance.md, its chart and the README."""

import re
from statistics import geometric_mean

from . import ROOT, Failure, budgets, catalog
from .budgets import BUDGETS, text
from .modules import MODULES

PAGE = ROOT / "docs/performance.md"
README = ROOT / "README.md"
CHART = ROOT / "docs/performance.svg"
# The prefix of each engine's figures for a real program.
ENGINES = {
    "rvjit": "program",
    "LLVM ahead of time": "peer/llvm",
    "Silverfir-nano": "peer/silverfir",
    "wasmi": "peer/wasmi",
}
COLUMNS = {"run": "Run", "code": "Code", "compile": "Compile", "workspace": "Workspace", "stack": "Stack"}
HEADLINES = {
    "run": "Run, cycles against native",
    "code": "Code, bytes against native",
    "compile": "Compile, instructions per wasm op",
    "workspace": "Workspace, bytes",
    "stack": "Stack while compiling, bytes",
}


def markdown(header, rows, text_columns=1):
    lines = [header, ["---"] * text_columns + ["--:"] * (len(header) - text_columns), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def column(figures, prefix, key):
    """One figure of each real program that has it, by name."""
    keys = {program.name: f"{prefix}/{program.name}/{key}" for program in catalog.REAL}
    return {name: figures[key] for name, key in keys.items() if key in figures}


def mean_and_worst(values):
    worst = max(values, key=values.get)
    return [text(geometric_mean(values.values())), f"{text(values[worst])} ({worst})"]


def headline(figures):
    rows = [[title, *mean_and_worst(column(figures, "program", key))] for key, title in HEADLINES.items()]
    rows.append([BUDGETS["flash_wasm"].title, text(figures["flash_wasm"]), ""])
    return markdown([f"{len(catalog.REAL)} real programs", "Mean", "Worst"], rows)


def against_budget(figures, key):
    """A figure, with more digits if rounding would hide that it misses its budget."""
    is_hidden = budgets.misses_budget(key, figures[key]) and text(figures[key]) == text(BUDGETS[key].required)
    return str(figures[key]) if is_hidden else text(figures[key])


def misses(figures):
    missed = [key for key in BUDGETS if budgets.misses_budget(key, figures[key])]
    if not missed:
        return "Every budget is met.\n"
    rows = [[BUDGETS[key].title, against_budget(figures, key), text(BUDGETS[key].required)] for key in missed]
    return markdown(["Budgets that are not met yet", "Measured", "Required"], rows)


def all_budgets(figures):
    def measured(key):
        return against_budget(figures, key) + " (missed)" * budgets.misses_budget(key, figures[key])

    rows = [[budget.title, measured(key), text(budget.required), text(budget.aim)] for key, budget in BUDGETS.items()]
    return markdown(["", "Measured", "Required", "Aim"], rows)


def each(figures, prefix, labels, rows, columns):
    """A table of `rows`, which start with a name and have a cell for each of `labels`."""
    lines = [[*row, *(text(figures[f"{prefix}/{row[0]}/{key}"]) for key in columns)] for row in rows]
    return markdown([*labels, *columns.values()], lines, len(labels))


def common_runs(figures):
    """Each engine's run figures for the programs that all of them can run."""
    runs = {engine: column(figures, prefix, "run") for engine, prefix in ENGINES.items()}
    names = [name for name in runs["rvjit"] if all(name in run for run in runs.values())]
    if not names:
        raise Failure("the peers' figures are missing; run tools/board bench --peers --record")
    return {engine: {name: run[name] for name in names} for engine, run in runs.items()}


def peers(figures):
    runs = common_runs(figures)

    def summary(title, key, summarise):
        columns = [column(figures, prefix, key) for prefix in ENGINES.values()]
        return [title, *(text(summarise([it[name] for name in runs["rvjit"]])) if it else "" for it in columns)]

    flash = [figures["flash_wasm"], *(figures.get(f"{prefix}/flash") for prefix in list(ENGINES.values())[1:])]
    rows = [
        summary("Run, mean", "run", geometric_mean),
        summary("Run, worst", "run", max),
        summary("Compile, instructions per wasm op", "compile", geometric_mean),
        summary("Working RAM, worst, bytes", "workspace", max),
        summary("Stack while compiling, worst, bytes", "stack", max),
        ["Flash, bytes", *map(text, flash)],
    ]
    return markdown([f"The {len(runs['rvjit'])} programs that all can run", *ENGINES], rows)


def peer_runs(figures):
    runs = [column(figures, prefix, "run") for prefix in ENGINES.values()]
    rows = [[name, *(text(run.get(name)) or "fails" for run in runs)] for name in runs[0]]
    return markdown(["Run", *ENGINES], rows)


def tables(figures):
    programs = [[program.name, program.about] for program in catalog.REAL]
    modules = [[module.name, f"`{module.package}`"] for module in MODULES]
    sizes = {"code": "Code", "code_bytes": "Code bytes", "workspace": "Workspace", "stack": "Stack"}
    return {
        "headline": headline(figures),
        "misses": misses(figures),
        "budgets": all_budgets(figures),
        "programs": each(figures, "program", ["Program", "Is"], programs, COLUMNS),
        "kernels": each(figures, "kernel", ["Kernel"], [[kernel.name] for kernel in catalog.KERNELS], COLUMNS),
        "modules": each(figures, "module", ["Module", "From"], modules, sizes),
        "peers": peers(figures),
        "peer runs": peer_runs(figures),
    }


def chart(figures):
    """A bar for each engine's mean cycles."""
    means = {engine: geometric_mean(run.values()) for engine, run in common_runs(figures).items()}
    width, height, bars_at, longest = 640, 48 + 24 * len(means), 160, 420
    title = "Cycles against native code, real programs. Shorter is better."
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        'font-family="sans-serif" font-size="13" fill="#222" role="img">',
        f"<title>{title}</title>",
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
        f'<text x="16" y="24" font-weight="bold">{title}</text>',
    ]
    for row, (name, value) in enumerate(means.items()):
        y, length = 36 + 24 * row, max(1, round(longest * value / max(means.values())))
        colour = "#1f6feb" if name == "rvjit" else "#9aa4af"
        parts += [
            f'<text x="16" y="{y + 13}">{name}</text>',
            f'<rect x="{bars_at}" y="{y}" width="{length}" height="17" fill="{colour}"/>',
            f'<text x="{bars_at + length + 6}" y="{y + 13}">{text(value)}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])


def filled_in(path, by_name):
    """A page with the text between each `<!-- name -->` and `<!-- end -->` made anew."""
    marked = re.compile(r"(<!-- ([\w ]+) -->\n).*?(<!-- end -->)", re.S)
    return marked.sub(lambda found: found[1] + by_name[found[2]] + found[3], path.read_text())


def main(options):
    figures = budgets.recorded()
    try:
        by_name = tables(figures)
    except (KeyError, ValueError) as missing:
        raise Failure(f"a figure is not recorded ({missing}); run tools/board bench --record") from None
    pages = {path: filled_in(path, by_name) for path in (PAGE, README)}
    for path, content in {**pages, CHART: chart(figures)}.items():
        if not options.check:
            path.write_text(content)
        elif not path.is_file() or path.read_text() != content:
            raise Failure(f"{path.relative_to(ROOT)} is out of date; run tools/board report")
