//! Chooses each image's memory map, and assembles the demo's guest.

fn main() {
    let maps = format!("{}/memory", env!("CARGO_MANIFEST_DIR"));
    let board = match (cfg!(feature = "vexriscv"), cfg!(feature = "sifive-e")) {
        (true, _) => "vexriscv",
        (false, true) => "sifive_e",
        (false, false) => "virt",
    };
    // riscv-rt includes `memory.x` from the search path, which also reaches dependent packages.
    println!("cargo::rustc-link-search={maps}/{board}");
    println!("cargo::rustc-link-arg=-Tlink.x");
    println!("cargo::rustc-link-arg=-Tdefmt.x");
    println!("cargo::rerun-if-changed=memory");
    #[cfg(feature = "demo")]
    assemble_guest();
}

#[cfg(feature = "demo")]
fn assemble_guest() {
    const SOURCE: &str = "src/bin/demo/guest.wat";
    println!("cargo::rerun-if-changed={SOURCE}");
    let module = wat::parse_file(SOURCE).expect("the guest is valid");
    let out = std::env::var("OUT_DIR").expect("Cargo sets it");
    std::fs::write(format!("{out}/guest.wasm"), module).expect("OUT_DIR is writable");
}
