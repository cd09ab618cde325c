//! Code that goes out of line must not come between instructions that belong together.

use rvjit::{Access, Config, Place, Signature, Target, TrapCode, Type};
use rvjit_emulator::Testbed;

const SIGNATURE: Signature = Signature::new(&[Type::Ptr], &[]);

/// The load's slow path needs an island, which some count of stores would put inside the landing.
#[test]
fn a_trap_comes_to_an_aligned_landing_pad() {
    for (stores, is_odd) in (900..1000).flat_map(|stores| [(stores, false), (stores, true)]) {
        let mut bed = Testbed::new(Target::parse("rv32imac_zicfilp").unwrap()).unwrap();
        bed.machine.enforce_landing_pads(true);
        let memory = bed.machine.allocate(2048).unwrap();
        let mut buffers = bed.buffers(16 << 10, 64 << 10).unwrap();
        let mut jit = buffers.jit();
        let mut b = jit.function(&SIGNATURE);
        let pointer = b.param(0);
        let value = b.load(Type::I32, Access::Whole, Place::new(pointer).offset(512));
        let place = |offset| Place::new(pointer).offset(offset).volatile();
        for offset in std::iter::repeat_n(1024, stores).chain(is_odd.then_some(64)) {
            b.store(Access::Whole, place(offset), value);
        }
        b.catch_traps(pointer);
        (0..20).for_each(|_| b.store(Access::Whole, place(1024), value));
        b.trap(TrapCode::new(3));
        let address = b.finish().unwrap().address();
        assert_eq!(bed.call(address, &SIGNATURE, &[memory]).ok(), Some(vec![]), "{stores} stores");
    }
}

/// The two small constants share a hint, and the later ones leave no register free.
#[test]
fn a_misaligned_store_at_a_constant_address_skips_no_reload() {
    let mut bed = Testbed::with_config(Config::new(Target::parse("rv32ec").unwrap())).unwrap();
    bed.machine.map(0x100, 0x100).unwrap();
    let memory = bed.machine.allocate(64).unwrap();
    let mut buffers = bed.buffers(4096, 16 << 10).unwrap();
    let mut jit = buffers.jit();
    let mut b = jit.function(&SIGNATURE);
    let (pointer, odd, value) = (b.param(0), b.constant(Type::Ptr, 0x101), b.i32(17));
    b.store(Access::Whole, Place::new(odd), value);
    for number in 2..14 {
        let value = b.i32(number);
        b.store(Access::U8, Place::new(pointer).offset(number).volatile(), value);
    }
    b.ret(&[]);
    let address = b.finish().unwrap().address();
    bed.call(address, &SIGNATURE, &[memory]).unwrap();
    assert_eq!(bed.machine.read(0x101, 4).unwrap(), 17u32.to_le_bytes());
    assert_eq!(bed.machine.read(memory + 2, 12).unwrap(), Vec::from_iter(2..14));
}
