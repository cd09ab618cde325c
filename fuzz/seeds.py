"""Starting inputs and dictionaries for the fuzz targets, taken from the repository's own files."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RANDOM_FUNCTIONS = 600


def files(*patterns):
    found = sorted(path for pattern in patterns for path in ROOT.glob(pattern))
    if not found:
        raise SystemExit(f"no file matches {', '.join(patterns)}; update {__file__}")
    return found


def texts(*patterns):
    return [path.read_text() for path in files(*patterns)]


def literals(*patterns):
    """The string literals in these source files, near enough for seeds."""
    for text in texts(*patterns):
        for raw, plain in re.findall(r'r#"(.*?)"#|(?<!\')"((?:[^"\\]|\\.)*)"', text, re.S):
            yield raw or plain.replace("\\\n", "").replace("\\n", "\n").replace('\\"', '"')


def examples(language):
    """The manual's code blocks."""
    return re.findall(f"```{language}\n(.*?)```", "".join(texts("docs/*.md")), re.S)


def output(*command, stdin=b""):
    return subprocess.run(command, input=stdin, cwd=ROOT, capture_output=True, check=True).stdout


def assembly():
    yield from literals("tests/assembler/text.rs")
    for text in texts("tests/assembler/programs/*.s"):
        yield from [text, *text.splitlines()]


def decoder():
    for text in texts("tests/assembler/programs/*.hex"):
        yield from map(bytes.fromhex, text.splitlines())


def ebpf():
    for source in files("crates/ebpf/tests/c/*.c"):
        for cpu in ("v1", "v4"):
            built = output("clang-22", "-target", "bpf", "-O2", f"-mcpu={cpu}", "-c", source, "-o-")
            yield output("llvm-objcopy-22", "-O", "binary", "-j", ".text", "-", "-", stdin=built)


def ebpf_object():
    headers = f"-I/usr/include/{output('gcc', '-print-multiarch').decode().strip()}"
    for source in files("crates/ebpf/tests/c/**/*.c"):
        built = output("clang-22", "-target", "bpf", "-Os", "-g", "-mcpu=v4", headers, "-c", source, "-o-")
        # This keeps BTF, and drops what the loader never reads.
        yield output("llvm-strip-22", "-g", "-R", ".BTF.ext", "-R", ".rel.BTF.ext", "-", "-o", "-", stdin=built)


def ir():
    yield from examples("ir")
    yield from (text.split("\n; ==== ")[0] for text in texts("tests/filetests/*.ir"))
    with tempfile.TemporaryDirectory() as folder:
        verify = output(sys.executable, "tests/support/built.py", "rvjit-verify").strip()
        output(verify, "--run-only", "--functions", str(RANDOM_FUNCTIONS), "--keep", folder)
        yield from (path.read_text() for path in Path(folder).iterdir())


def isa_string():
    return re.findall(r"(?i)\brv(?:32|64)\w*", "".join(texts("tests/isa.rs", "docs/*.md")))


def signature():
    lines = "".join(texts("tests/conventions/*.tsv")).splitlines()
    return [*(line.split("\t")[0] for line in lines), *literals("tests/abi.rs")]


def tablegen():
    yield from examples("tablegen")
    yield from texts("tools/build-helper/tests/language/*.td")
    yield from (text.replace("^", "") for text in literals("tools/build-helper/tests/reader*.rs"))


def wasm():
    with tempfile.TemporaryDirectory() as folder:
        module = Path(folder) / "module.wasm"
        for text in [*literals("crates/wasm/tests/guests/*.rs"), *texts("examples/firmware/src/**/*.wat")]:
            # Most literals are not modules.
            command = ["wat2wasm", "--no-check", "-", "-o", module]
            if "(" in text and not subprocess.run(command, input=text.encode(), capture_output=True).returncode:
                yield module.read_bytes()
        for source in files("tools/bench/kernels/*.c"):
            output("tools/bench/to-wasm.sh", source, module)
            yield module.read_bytes()


SEEDS = {make.__name__: make for make in (assembly, decoder, ebpf, ebpf_object, ir, isa_string, signature, tablegen, wasm)}

# Where each language's words are spelled. Coverage can't guide a fuzzer through a perfect hash.
VOCABULARY = {
    "assembly": ["src/asm/text/*.rs", "spec/instructions/*.td", "spec/insn.td"],
    "ir": ["tools/ir/src/**/*.rs", "spec/select/operations.td"],
    "isa_string": ["spec/features.td"],
    "signature": ["src/abi/parse.rs"],
    "tablegen": ["tools/build-helper/src/tablegen/lexer.rs", "tools/build-helper/src/tablegen/operator.rs"],
}


def dictionary(target):
    """In libFuzzer's format; empty for a binary format."""
    words = set(literals(*VOCABULARY[target])) if target in VOCABULARY else ()
    return "".join(f'"{word}"\n' for word in sorted(words) if re.fullmatch(r"[\w.%!#]{2,24}", word, re.A))
