//! Chooses each image's memory map.

fn main() {
    let maps = format!("{}/memory", env!("CARGO_MANIFEST_DIR"));
    let on_small_board = std::env::var_os("CARGO_FEATURE_SIFIVE_E").is_some();
    let board = if on_small_board { "sifive_e" } else { "virt" };
    // riscv-rt includes `memory.x` from the search path, which also reaches dependent packages.
    println!("cargo::rustc-link-search={maps}/{board}");
    println!("cargo::rustc-link-arg=-Tlink.x");
    println!("cargo::rustc-link-arg=-Tdefmt.x");
    println!("cargo::rerun-if-changed=memory");
}
