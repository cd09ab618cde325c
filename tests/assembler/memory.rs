//! Code memory: publishing, releasing, and running out.

use std::sync::Mutex;

use rvjit::asm::{Error, TextAssembler};
use rvjit::{Address, Assembler, CodeMemory, Published, Reg, Target};
use rvjit_emulator::Machine;

use crate::START;

const GUARD: u8 = 0xa5;

fn give(memory: &mut CodeMemory, value: i64) -> Address {
    let mut a = Assembler::new(Target::RV32IMC, memory, &mut []);
    a.li(Reg::A0, value);
    a.ret();
    a.finish().unwrap().address()
}

#[test]
fn rewritten_code_is_published_before_it_runs() {
    let published = Mutex::new(Vec::new());
    let hook = |range: Published| {
        published.lock().unwrap().push((range.address.get(), range.bytes.to_vec()));
    };
    // The emulator fetches only what it is told has been published.
    let mut machine = Machine::new("rv32imc".parse().unwrap());
    machine.load_code_at(START, &[0; 64]).unwrap();
    let mut call = |address: Address| {
        for (at, bytes) in published.lock().unwrap().drain(..) {
            machine.write(at, &bytes).unwrap();
            machine.publish(at, bytes.len()).unwrap();
        }
        machine.call(address.get(), &[]).unwrap()
    };
    let mut bytes = [0; 64];
    let mut memory = CodeMemory::staging_with(&mut bytes, Address::new(START), &hook);
    let empty = memory.mark();
    let first = give(&mut memory, 1);
    assert_eq!(call(first), 1);
    memory.release(empty);
    assert_eq!(give(&mut memory, 2), first);
    assert_eq!(call(first), 2);
    let li_a0_3 = [0x0d, 0x45];
    assert!(memory.patch(first, &li_a0_3));
    assert_eq!(call(first), 3);
    assert!(!memory.patch(first.plus(3), &li_a0_3));
    assert!(!memory.patch(Address::new(START - 2), &li_a0_3));
    assert!(published.lock().unwrap().is_empty());
}

#[test]
fn every_piece_starts_on_a_word_boundary_after_zero_padding() {
    let mut bytes = [GUARD; 32];
    let mut memory = CodeMemory::staging(&mut bytes, Address::new(START + 1));
    assert_eq!(give(&mut memory, 100).get(), START + 4);
    assert_eq!(give(&mut memory, 1).get(), START + 12);
    assert_eq!((memory.used(), memory.free()), (15, 17));
    assert_eq!(memory.code_at(Address::new(START + 10), 2), Some([0, 0].as_slice()));
    assert_eq!(memory.code_at(Address::new(START + 12), 5), None);
}

/// Tries every size of code memory and of scratch up to what `attempt` needs.
fn exhaust(attempt: impl Fn(&mut CodeMemory, &mut [u32]) -> Result<(Vec<u8>, usize), Error>) {
    let with = |room: usize, words: usize| {
        let (mut bytes, mut scratch) = (vec![GUARD; 4 + room + 8], vec![u32::MAX; words]);
        let mut memory = CodeMemory::staging(&mut bytes[..4 + room], Address::new(START));
        give(&mut memory, 1);
        let earlier = memory.code().to_vec();
        let result = attempt(&mut memory, &mut scratch);
        assert_eq!(memory.code()[..4], earlier, "{room} bytes, {words} words");
        assert!(result.is_ok() || memory.used() == 4, "{room} bytes, {words} words");
        assert_eq!(bytes[4 + room..], [GUARD; 8]);
        result
    };
    let (code, words) = with(4096, 4096).unwrap();
    for room in 0..code.len() {
        assert_eq!(with(room, words), Err(Error::CodeMemoryFull), "{room} bytes");
    }
    for words in 0..words {
        assert_eq!(with(code.len(), words), Err(Error::ScratchFull), "{words} words");
    }
    assert_eq!(with(code.len(), words), Ok((code, words)));
}

#[test]
fn the_typed_assembler_fits_exactly_or_says_what_ran_out() {
    exhaust(|memory, scratch| {
        let mut a = Assembler::new(Target::RV32IMC, memory, scratch);
        let (top, end) = (a.here(), a.label());
        a.beqz(Reg::A0, end);
        a.call(Address::new(START));
        a.la(Reg::A1, end);
        for value in 0..40 {
            a.li(Reg::A2, 0x12345 * value);
        }
        a.align(16);
        a.bnez(Reg::A0, top);
        a.bind(end);
        a.ret();
        a.finish().map(|done| (done.bytes().to_vec(), done.scratch_words()))
    });
}

#[test]
fn the_text_assembler_fits_exactly_or_says_what_ran_out() {
    let source = "top: beqz a0, 1f; 2: auipc a1, %pcrel_hi(table); addi a1, a1, %pcrel_lo(2b)
                  .data; table: .word top, ., 1f; size = . - table; .text
                  li a2, size; .zero 300; 1: j top; .asciz \"end\"";
    exhaust(|memory, scratch| {
        match TextAssembler::new(Target::RV32IMC).assemble(source, memory, scratch) {
            Ok(done) => Ok((done.bytes().to_vec(), done.scratch_words())),
            Err(error) => Err(error.assembler_error().unwrap_or_else(|| panic!("{error}"))),
        }
    });
}
