//! Chooses each image's memory map, and assembles the demos' guests.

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
    assemble("demo", &["guest"]);
    #[cfg(feature = "plugins")]
    assemble("plugins", &["blinker-1", "blinker-2", "probe", "spinner"]);
}

#[cfg(any(feature = "demo", feature = "plugins"))]
fn assemble(image: &str, guests: &[&str]) {
    let out = std::env::var("OUT_DIR").expect("Cargo sets it");
    for guest in guests {
        let source = format!("src/bin/{image}/{guest}.wat");
        println!("cargo::rerun-if-changed={source}");
        let module = wat::parse_file(source).expect("the guest is valid");
        std::fs::write(format!("{out}/{guest}.wasm"), module).expect("OUT_DIR is writable");
    }
}
