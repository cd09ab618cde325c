//! Any bytes disassemble to text that assembles to the same bytes, and whatever the emulator's own
//! decoder takes for an instruction is one here too.

#![no_main]

use libfuzzer_sys::fuzz_target;
use rvjit::isa::decode;
use rvjit_emulator::Isa;
use rvjit_fuzz::{check_listing, target_for};

fuzz_target!(|code: &[u8]| {
    let (target, name) = target_for(code);
    check_listing(code, target);

    let isa: Isa = name.parse().expect("the emulator has the ISA");
    for bytes in code.array_windows::<4>().step_by(2) {
        let word = u32::from_le_bytes(*bytes);
        let word = if word & 3 == 3 { word } else { word & 0xffff };
        let decoded = decode(bytes, &target);
        assert!(decoded.is_some() || !isa.accepts(word), "{word:#x} is refused on {name}");
        assert!(decoded.is_none_or(|decoded| decoded.word() == word), "{word:#x} on {name}");
    }
});
