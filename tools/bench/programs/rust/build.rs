//! Compresses miniz_oxide's input, since its compressor needs more RAM than these chips have.

fn main() {
    let words = ["sensor", "reading", "ok", "battery", "retry", "timeout", "node", "voltage"];
    let line = |n: u32| {
        let bits = n.wrapping_mul(2_654_435_761) as usize;
        format!("{} {} {}={}\n", 37 * n, words[bits >> 29], words[bits >> 9 & 7], bits % 1000)
    };
    let log: String = (0..400).map(line).collect();
    let path = format!("{}/log.zlib", std::env::var("OUT_DIR").expect("Cargo sets it"));
    let stream = miniz_oxide::deflate::compress_to_vec_zlib(log.as_bytes(), 6);
    std::fs::write(path, stream).expect("OUT_DIR is writable");
    println!("cargo::rerun-if-changed=build.rs");
}
