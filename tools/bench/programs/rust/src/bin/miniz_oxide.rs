//! miniz_oxide: inflates a stream, as a firmware update does. The stream is in the module's data.

#![no_std]
#![no_main]

use core::hint::black_box;
use miniz_oxide::inflate::decompress_to_vec_zlib;
use rvjit_bench_rust::digest;

const STREAM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/log.zlib"));

#[unsafe(no_mangle)]
extern "C" fn run() -> u32 {
    (0..6).fold(0, |sum, _| digest(sum, &decompress_to_vec_zlib(black_box(STREAM)).unwrap()))
}
