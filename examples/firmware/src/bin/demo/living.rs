//! Replacing, releasing, compiling on the first call, and storing.

use rvjit::{
    Address, Assembler, CodeMemory, Error, ExternFn, FunctionId, Jit, Reg, StoredCode, StoredError,
    Target,
};
use rvjit_firmware::{board, or_refuse};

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

/// Without the publish hook, a core with an instruction cache runs parts of the first code again.
/// This uses the assembler, since the compiler's own code would push those out of a small cache.
#[inline(never)]
pub fn reuse_code_memory(lent: &mut Lent) {
    const ADDITIONS: i32 = 480;

    defmt::println!("Releasing code, and running other code at its address");
    let mut memory = board::code_memory(lent.code);
    let mark = memory.mark();
    let [first, second] = [100, 200].map(|step| {
        let mut scratch = [0; 8];
        let mut a = Assembler::new(Target::RV32IMAC, &mut memory, &mut scratch);
        (0..ADDITIONS).for_each(|_| a.addi(Reg::A0, Reg::A0, step));
        a.ret();
        let address = or_refuse(a.finish()).address();
        // SAFETY: the code is for this core, and only adds to its argument.
        let sum = unsafe { core::mem::transmute::<*const u8, Script>(address.as_ptr())(0) };
        memory.release(mark);
        (address, sum)
    });
    check("same address", first.0 == second.0, true);
    check("first sum", first.1, 100 * ADDITIONS);
    check("second sum", second.1, 200 * ADDITIONS);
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
