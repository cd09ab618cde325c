//! Makes the Rust code in the manual into doctests. `tests/manual.rs` checks that no page is missing.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {
        $(#[doc = include_str!(concat!("../", $path))] mod $name {})*
    };
}

pages! {
    assembler: "docs/assembler.md",
    boards: "docs/boards.md",
    builtins: "docs/builtins.md",
    code_memory: "docs/code-memory.md",
    conventions: "docs/conventions.md",
    dynamic_languages: "docs/dynamic-languages.md",
    ebpf: "docs/ebpf.md",
    emulator: "docs/emulator.md",
    readme: "README.md",
    targets: "docs/targets.md",
    tutorial: "docs/tutorial.md",
    wasm: "docs/wasm.md",
}
