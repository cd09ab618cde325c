//! Links with the chip's memory map, its interrupt names and riscv-rt's script.

fn main() {
    println!("cargo::rerun-if-changed=memory.x");
    println!("cargo::rustc-link-search={}", env!("CARGO_MANIFEST_DIR"));
    for script in ["memory.x", "device.x", "link.x"] {
        println!("cargo::rustc-link-arg=-T{script}");
    }
}
