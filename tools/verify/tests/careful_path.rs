//! The careful path knows no float instruction, so it must never be under way when one comes.

use rvjit::{
    Abi, Access, Address, Builder, Callee, Config, Place, Sandbox, SandboxPlace, Signature, Target,
    TrapCode, Type,
};
use rvjit_emulator::{Stop, Testbed};

const UNARY: Signature = Signature::new(&[Type::I32], &[Type::I32]);
const OUTSIDE: TrapCode = TrapCode::new(9);
const GUEST_BYTES: u32 = 8192;
/// A guard of a word here fails, although the access is right.
const MISALIGNED: u64 = 101;

/// A board with a float unit, and the start of a guest's memory.
fn board() -> (Testbed, Sandbox) {
    let config = Config::new(Target::parse("rv32imafdc").unwrap()).abi(Abi::Ilp32d);
    let mut bed = Testbed::with_stack(config, 1 << 16).unwrap();
    let guest = bed.machine.allocate(2 * u64::from(GUEST_BYTES)).unwrap();
    (bed, Sandbox::new(Address::new(guest), GUEST_BYTES, OUTSIDE))
}

fn store_word(b: &mut Builder, offset: u32) {
    let address = b.param(0);
    b.store_sandboxed(Access::Whole, SandboxPlace::new(address, offset), address);
}

#[test]
fn a_later_segment_may_load_a_float() {
    let (mut bed, sandbox) = board();
    let own = bed.machine.allocate(8).unwrap();
    let mut buffers = bed.buffers(4096, 16 << 10).unwrap();
    let mut jit = buffers.jit();
    let mut b = jit.function(&UNARY);
    b.use_sandbox(&sandbox);
    store_word(&mut b, 0);
    let x = b.param(0);
    b.cut(|survivors| survivors.keep(x.to_bits()));
    let (pointer, half) = (b.constant(Type::Ptr, own), b.f32(0.5));
    b.store(Access::Whole, Place::new(pointer).aligned(), half);
    let bits = b.load(Type::I32, Access::Whole, Place::new(pointer).aligned().volatile());
    b.ret(&[bits]);
    let address = b.finish().unwrap().address();
    assert_eq!(bed.call(address, &UNARY, &[MISALIGNED]).unwrap(), [0.5f32.to_bits().into()]);
}

/// The caller saves the float registers round such a call, though it has no float of its own.
#[test]
fn accesses_are_checked_after_a_call_that_may_overwrite_saved_floats() {
    let (mut bed, sandbox) = board();
    let soft = Signature::new(&[], &[]).with_convention(Abi::Ilp32.convention());
    let mut buffers = bed.buffers(4096, 16 << 10).unwrap();
    let mut jit = buffers.jit();
    let mut b = jit.function(&soft);
    b.ret(&[]);
    let callee = b.finish().unwrap().id();
    let mut b = jit.function(&UNARY);
    b.use_sandbox(&sandbox);
    store_word(&mut b, 0);
    b.call(Callee::Function(callee), &soft, &[]);
    store_word(&mut b, 4);
    let x = b.param(0);
    b.ret(&[x]);
    let address = b.finish().unwrap().address();
    let last_word = u64::from(GUEST_BYTES - 4);
    let past_the_end = bed.call(address, &UNARY, &[last_word]);
    assert!(matches!(past_the_end, Err(Stop::Trap { code: OUTSIDE, .. })), "{past_the_end:?}");
    assert_eq!(bed.call(address, &UNARY, &[MISALIGNED]).unwrap(), [MISALIGNED]);
}
