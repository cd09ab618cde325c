//! Replacing, releasing, compiling on the first call, and storing.

use rvjit::{Address, CodeMemory, Error, ExternFn, FunctionId, Jit, StoredCode, StoredError};
use rvjit_firmware::or_refuse;

use crate::language::Function;
use crate::scripts::{self, Script};
use crate::{CONFIG, Lent, check};

fn define_scale(jit: &mut Jit, id: FunctionId, factor: i32) -> Result<(), Error> {
    let mut b = jit.define(id, &Script::SIGNATURE);
    let (x, factor) = (b.param(0), b.i32(factor));
    let product = b.mul(x, factor);
    b.ret(&[product]);
    b.finish().map(drop)
}

#[inline(never)]
pub fn replace_and_release(lent: &mut Lent) {
    defmt::println!("Replacing a function, then releasing it");
    let mut jit = lent.jit(CONFIG);
    let scale = or_refuse(jit.declare_replaceable(&Script::SIGNATURE));
    let mark = jit.mark();
    for factor in [2, 3] {
        or_refuse(define_scale(&mut jit, scale, factor));
        // SAFETY: the code is for this core, and only multiplies.
        let result = unsafe { or_refuse(jit.pointer::<Script>(scale)).call((7,)) };
        check("scale(7)", result, 7 * factor);
    }
    or_refuse(jit.release(mark));
    check("refused after release", jit.pointer::<Script>(scale).is_err(), true);
}

#[inline(never)]
pub fn compile_on_first_call(lent: &mut Lent) {
    unsafe extern "C" fn hook(jit: *mut Jit, id: u32) -> u32 {
        defmt::println!("  compiling function {=u32}", id);
        // SAFETY: this is the pointer from below, where no reference is held across a call.
        define_scale(unsafe { &mut *jit }, FunctionId::from_bits(id), 6).is_ok().into()
    }

    defmt::println!("Compiling on the first call");
    let mut jit = lent.jit(CONFIG);
    let context = &raw mut jit;
    // SAFETY: from here on the `Jit` is reached only through `context`, by one user at a time.
    let jit = unsafe { &mut *context };
    let hook = Address::of(hook as *const ());
    let lazy = or_refuse(jit.declare_lazy(&Script::SIGNATURE, hook, Address::of(context)));
    let entry = or_refuse(jit.entry_for(lazy, &Script::SIGNATURE));
    for x in [7, 8] {
        let mut values = [x];
        // SAFETY: the code is for this core and complete, and takes one value.
        or_refuse(unsafe { entry.call(&mut values, usize::MAX) });
        check("result", values[0], 6 * x);
    }
}

#[inline(never)]
pub fn store(lent: &mut Lent) {
    extern "C" fn square(x: i32) -> i32 {
        x * x
    }

    defmt::println!("Compiling for another address, and checking the stored image");
    // QEMU cannot write its flash, so the second half of the code memory stands in for it.
    let (staging, flash) = lent.code.split_at_mut(lent.code.len() / 2);
    let (start, firmware) = (Address::of(flash.as_ptr()), [(square as Script).address()]);
    let memory = CodeMemory::staging(staging, start);
    let mut jit = or_refuse(Jit::storable(CONFIG, memory, lent.workspace, &firmware));
    let functions = [Function { name: "square", params: 1, address: firmware[0] }];
    let id = scripts::compile(&mut jit, "square(x) + 1", &functions).id();
    let image = or_refuse(jit.seal());
    flash[..image.len()].copy_from_slice(image);
    riscv::asm::fence_i();

    let stored = or_refuse(StoredCode::open(flash, start, &CONFIG, &firmware));
    // SAFETY: the image is in executable memory, and its fingerprint is this firmware's.
    check("result", unsafe { or_refuse(stored.pointer::<Script>(id)).call((9,)) }, 82);
    let after_update = StoredCode::open(flash, start, &CONFIG, &[firmware[0].plus(4)]);
    check("after a firmware update", after_update.err(), Some(StoredError::Stale));
}
