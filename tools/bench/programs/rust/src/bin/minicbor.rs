//! minicbor: encodes sensor records as CBOR, decodes them by type, and skips over them.

#![no_std]
#![no_main]

use core::hint::black_box;
use minicbor::encode::write::Cursor;
use minicbor::{Decoder, Encoder};
use rvjit_bench_rust::{Random, digest, mix};

type Record<'a> = (u64, &'a str, Option<i32>, [u16; 4], bool);
const RECORDS: u64 = 60;

fn record(random: &mut Random) -> Record<'static> {
    let bits = random.number();
    let level = (bits & 3 != 0).then_some(random.number() as i32 >> (bits >> 27));
    let samples = [0, 4, 8, 12].map(|shift| random.number() as u16 >> shift);
    (u64::from(bits) << (bits & 8), random.word(), level, samples, bits & 4 != 0)
}

#[unsafe(no_mangle)]
extern "C" fn run() -> u32 {
    let (mut random, mut sum, mut buffer) = (Random::default(), 0, [0; 4096]);
    for _ in 0..16 {
        let mut encoder = Encoder::new(Cursor::new(&mut buffer[..]));
        encoder.map(RECORDS).unwrap();
        for key in 0..RECORDS {
            encoder.u64(key).unwrap().encode(record(&mut random)).unwrap();
        }
        let length = encoder.writer().position();
        let bytes = black_box(&buffer[..length]);
        for entry in Decoder::new(bytes).map_iter::<u8, Record>().unwrap() {
            let (key, (time, name, level, samples, on)) = entry.unwrap();
            let parts = [key.into(), time as u32, level.unwrap_or(0) as u32, on.into()];
            sum = parts.into_iter().chain(samples.map(u32::from)).fold(sum, mix);
            sum = digest(sum, name.as_bytes());
        }
        let mut decoder = Decoder::new(bytes);
        decoder.skip().unwrap();
        sum = mix(sum, decoder.position() as u32);
    }
    sum
}
