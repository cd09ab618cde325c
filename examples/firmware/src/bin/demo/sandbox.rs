//! A guest's memory at any alignment, and a sum that the firmware keeps in its thread pointer.

use rvjit::{Access, Address, ExternFn, Reg, Sandbox, SandboxPlace, TrapCode, Type};
use rvjit_firmware::or_refuse;

use crate::scripts::Script;
use crate::{CONFIG, Lent, check};

const OUTSIDE: TrapCode = TrapCode::new(1);
const WORDS: usize = 1024;
/// The guest only reads, so its memory can be in flash.
static GUEST: [u32; WORDS] = [0x0403_0201; WORDS];

#[inline(never)]
pub fn run(lent: &mut Lent) {
    defmt::println!("Adding a sandbox's words to a pinned register");
    let mut jit = lent.jit(CONFIG.reserve(Reg::TP));
    let mut b = jit.function(&Script::SIGNATURE);
    b.use_sandbox(&Sandbox::new(Address::of(&GUEST), size_of_val(&GUEST) as u32, OUTSIDE));
    let (sum, address) = (b.pinned(Reg::TP, Type::I32), b.param(0));
    let word = b.load_sandboxed(Type::I32, Access::Whole, SandboxPlace::new(address, 0));
    let old = b.get(sum);
    let new = b.add(old, word);
    b.set(sum, new);
    b.ret(&[old]);
    let id = or_refuse(b.finish()).id();
    let add = or_refuse(jit.typed::<Script>(id));

    // SAFETY: the code is for this core, and nothing else in this firmware uses `tp`.
    let [first, second, third, last] = [0, 1, 4093, 0].map(|at| unsafe { jit.call(add, (at,)) });
    let added = |before, after| or_refuse::<i32>(after).wrapping_sub(or_refuse(before));
    check("aligned word", added(first, second), 0x0403_0201);
    check("misaligned word", added(second, last), 0x0104_0302);
    check("a word past the end traps", third.is_err(), true);
}
