//! What guards must do in the cases that random functions do not come to.

use rvjit::{
    Access, Address, Builder, Config, Error, Sandbox, SandboxPlace, Signature, Target, TrapCode,
    Type,
};
use rvjit_emulator::{Stop, Testbed};

const UNARY: Signature = Signature::new(&[Type::I32], &[Type::I32]);
const OUTSIDE: TrapCode = TrapCode::new(9);
const GUEST_BYTES: u32 = 8192;

fn config(isa: &str) -> Config {
    Config::new(Target::parse(isa).unwrap())
}

/// Runs what `body` builds. That gets the address of four times a guest's bytes.
fn run(config: Config, argument: u32, body: impl FnOnce(&mut Builder, u64)) -> Result<u64, Stop> {
    let mut bed = Testbed::with_stack(config, 1 << 16).unwrap();
    let guest = bed.machine.allocate(4 * u64::from(GUEST_BYTES)).unwrap();
    let mut buffers = bed.buffers(64 << 10, 256 << 10).unwrap();
    let mut jit = buffers.jit();
    let mut b = jit.function(&UNARY);
    body(&mut b, guest);
    let address = b.finish().unwrap().address();
    bed.call(address, &UNARY, &[argument.into()]).map(|results| results[0])
}

fn sandbox(base: u64) -> Sandbox {
    Sandbox::new(Address::new(base), GUEST_BYTES, OUTSIDE)
}

/// The first guard fails for the last store alone, and the second goes through its stub. In a long
/// function, that stub may be the first thing after the code.
#[test]
fn the_careful_path_goes_on_in_a_function_with_no_epilogue() {
    for steps in (0..1600).step_by(100) {
        let outcome = run(config("rv32imac"), GUEST_BYTES - 200, |b, guest| {
            b.use_sandbox(&sandbox(guest));
            let near_end = b.param(0);
            let other = b.xor(near_end, 1);
            let mut value = b.load_sandboxed(Type::I32, Access::U8, SandboxPlace::new(near_end, 0));
            for _ in 0..steps {
                let product = b.mul(value, other);
                value = b.xor(product, near_end);
            }
            b.store_sandboxed(Access::U8, SandboxPlace::new(other, 0), value);
            b.store_sandboxed(Access::U8, SandboxPlace::new(near_end, 1000), value);
            b.trap(TrapCode::new(1));
        });
        assert!(matches!(outcome, Err(Stop::Trap { code: OUTSIDE, .. })), "{steps}: {outcome:?}");
    }
}

#[test]
fn a_double_is_not_taken_to_be_aligned_if_the_base_is_not() {
    let outcome = run(config("rv32imafdc"), 3, |b, guest| {
        b.use_sandbox(&sandbox(guest.next_multiple_of(8) + 4));
        let index = b.param(0);
        let place = SandboxPlace::new(b.shl(index, 3), 0);
        let half = b.f64(0.5);
        b.store_sandboxed(Access::Whole, place, half);
        let address = b.shl(index, 3);
        let high = b.load_sandboxed(Type::I32, Access::Whole, SandboxPlace::new(address, 4));
        b.ret(&[high]);
    });
    assert_eq!(outcome.unwrap(), 0.5f64.to_bits() >> 32);
}

/// The function stands in for an interrupt that makes the sandbox grow, which cannot refresh it.
#[test]
fn an_access_sees_growth_since_the_limit_was_set() {
    for (isa, offset) in ["rv32imac", "rv32imac_zicfilp"]
        .into_iter()
        .flat_map(|isa| [0, 3000, 5000].map(|offset| (isa, offset)))
    {
        let outcome = run(config(isa), GUEST_BYTES, |b, guest| {
            let size_at = Address::new(guest + 3 * u64::from(GUEST_BYTES));
            b.use_sandbox(&sandbox(guest).growing(2 * GUEST_BYTES, size_at));
            let (old_size, pointer) = (b.param(0), b.address(size_at));
            b.store_aligned(pointer, 0, old_size);
            let sets_limit = b.label();
            b.bind(sets_limit);
            let new_size = b.i32(2 * GUEST_BYTES as i32);
            b.store_aligned(pointer, 0, new_size);
            b.store_sandboxed(Access::Whole, SandboxPlace::new(old_size, offset), old_size);
            b.ret(&[old_size]);
        });
        assert_eq!(outcome.ok(), Some(GUEST_BYTES.into()), "{isa}, {offset}");
    }
}

#[test]
fn a_position_may_come_before_the_sandbox() {
    let outcome = run(config("rv32imac").track_positions(true), GUEST_BYTES, |b, guest| {
        b.position(1);
        b.use_sandbox(&sandbox(guest));
        let address = b.param(0);
        let byte = b.load_sandboxed(Type::I32, Access::U8, SandboxPlace::new(address, 0));
        b.ret(&[byte]);
    });
    assert!(matches!(outcome, Err(Stop::Trap { code: OUTSIDE, .. })), "{outcome:?}");
}

#[test]
fn a_sandbox_is_not_misplaced_by_a_cut_that_nobody_asked_for() {
    let mut bed = Testbed::with_config(config("rv32imac")).unwrap();
    let mut buffers = bed.buffers(64 << 10, 4 << 10).unwrap();
    let mut jit = buffers.jit();
    for variables in 0..200 {
        let mut b = jit.function(&UNARY);
        (0..variables).for_each(|_| _ = b.variable(Type::I32));
        b.use_sandbox(&sandbox(0x2000_0000));
        let error = b.error();
        assert!(matches!(error, None | Some(Error::WorkspaceFull)), "{variables}: {error:?}");
    }
}
