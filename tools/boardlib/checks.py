"""Checks that need the board or its linker."""

import re
from collections import defaultdict

from . import FIRMWARE, ROOT, Failure, catalog, compile, device, images, native, profile, toolchain
from .elf import Elf

ALLOCATOR = re.compile(r"__rust_(alloc|dealloc|realloc)|__rdl_|^malloc$")
# Every panic ends in the panic handler, which the image keeps out of line under this name.
PANIC_HANDLER = "rust_begin_unwind"
WHOLE_API = FIRMWARE / "src/bin/whole-api"


def allocator_symbols(image):
    return [name for name in Elf(image).symbols() if ALLOCATOR.search(name)]


def checksums(options):
    """Firmware built for each core compiles the kernels, on a QEMU model with just that core's extensions."""
    wrong = []
    for march in options.march or images.CORES:
        images.build("wasm", images.CORES[march])
        for kernel in catalog.KERNELS:
            expected = native.measure(kernel).checksum
            for mode in ({"unchecked": True, "misaligned": True}, {"unchecked": False}):
                request = device.Request(compile.wasm(kernel).read_bytes(), core=images.CORES[march], **mode)
                try:
                    outcome = f"{device.figures('wasm', request, 'qemu')['result']:#x}"
                except Failure as failure:
                    outcome = str(failure)
                if outcome != f"{expected:#x}":
                    wrong.append(f"{march} {kernel.name} {mode}: {outcome}, not {expected:#x}")
        print(march, "WRONG" if any(line.startswith(f"{march} ") for line in wrong) else "ok", flush=True)
    if wrong:
        raise Failure("\n  ".join(["wrong checksums:", *wrong]))


def panic_sites(image):
    """The source lines from which a panic is called."""
    listing = toolchain.output_of([toolchain.program("llvm-objdump-22"), "-dC", "--no-show-raw-insn", image])
    calls, function = defaultdict(list), None
    for line in listing.splitlines():
        if start := re.match(r"[0-9a-f]+ <([^.].*)>:$", line):
            function = start[1]
        elif call := re.match(r" *([0-9a-f]+):\s+j\w*\s.*? <([^+]*)>$", line):
            calls[call[2]].append((function, int(call[1], 16)))
    panicking, sites = [name for name in calls if PANIC_HANDLER in name], {}
    for name in panicking:
        for caller, address in calls[name]:
            if not re.search(r"^<?core::.*(panic|fail)", caller):
                sites[address] = f"{profile.readable(caller)} calls {profile.readable(name)}"
            elif caller not in panicking:
                panicking.append(caller)
    lines = profile.names_of(image, sites, "line")
    return sorted({f"{lines[address]}: {text}" for address, text in sites.items()})


def unreached_functions():
    """Public methods of public types whose names the image's source never mentions."""
    mentioned = set(re.findall(r"\w+", " ".join(file.read_text() for file in WHOLE_API.glob("*.rs"))))
    listed = " ".join(file.read_text() for file in (ROOT / "tests/api").glob("*.txt"))
    public = set(re.findall(r"\bfn [\w:]*::(\w+)::(\w+)", listed))
    missing = []
    for crate in ("src", "crates/wasm/src", "crates/ebpf/src"):
        files = sorted((ROOT / crate).rglob("*.rs"))
        texts = [file.read_text() for file in files if "tests" not in str(file.relative_to(ROOT))]
        # Test modules and the front ends' emulator support are for hosts.
        source = "\n".join(text for text in texts if "rvjit_emulator::" not in re.sub(r"//.*", "", text))
        for owner, body in re.findall(r"^impl(?:<.*?>)? (\w+)(?:<.*?>)? \{$((?s:.*?))^\}", source, re.M):
            methods = re.findall(r"^    pub (?:const )?(?:unsafe )?fn (\w+)(?!.*Display)", body, re.M)
            missing += [f"{owner}::{name}" for name in methods if (owner, name) in public and name not in mentioned]
    return missing


def no_panic(_):
    if missing := unreached_functions():
        raise Failure(f"add these to {WHOLE_API.relative_to(ROOT)}: {', '.join(missing)}")
    # This core has no atomics, so the link also shows that the library needs none.
    image = images.build("whole-api", images.CORES["rv32imc"])
    if found := allocator_symbols(image):
        raise Failure(f"an allocator is linked: {', '.join(found)}")
    if any(PANIC_HANDLER in symbol for symbol in Elf(image).symbols()):
        raise Failure("\n  ".join(["the library can panic:", *panic_sites(image)]))
    print(f"no panic path and no allocator in {Elf(image).flash_bytes():,} bytes")
