//! The assembler's text form.

use crate::failure::{Failure, rvjit_status};
use crate::input::{list, list_mut, one, out, text};
use crate::jit::{rvjit, with_jit};
use ::rvjit::{Address, asm::TextAssembler};
use core::ffi::{c_char, c_void};

/// A name that assembly text may use.
#[repr(C)]
pub struct rvjit_symbol {
    name: *const c_char,
    address: u64,
}

/// Text in GNU syntax, and the memory for it.
#[repr(C)]
pub struct rvjit_assembly {
    source: *const c_char,
    /// RAM that the core can run, apart from the compiler's own.
    code: *mut c_void,
    code_bytes: usize,
    scratch: *mut u32,
    scratch_words: usize,
    externals: *const rvjit_symbol,
    external_count: usize,
}

/// Assembles and publishes the text, and gives the address of its label `name`.
#[no_mangle]
pub unsafe extern "C" fn rvjit_assemble(
    jit: *mut rvjit,
    assembly: *const rvjit_assembly,
    name: *const c_char,
    address: *mut u64,
) -> rvjit_status {
    with_jit(jit, |jit, cpu| {
        let (it, name, address) = (one(assembly)?, text(name)?, out(address)?);
        let externals = list(it.externals, it.external_count)?;
        let lookup = |name: &str| {
            let found = externals.iter().find(|it| text(it.name).is_ok_and(|it| it == name));
            found.map(|it| Address::new(it.address))
        };
        let mut memory = cpu.code_memory(list_mut(it.code.cast(), it.code_bytes)?)?;
        let program = TextAssembler::new(*jit.config().target())
            .externals(&lookup)
            .assemble(text(it.source)?, &mut memory, list_mut(it.scratch, it.scratch_words)?)
            .map_err(Failure::Text)?;
        address.write(
            program.symbol(name).ok_or(Failure::Argument("the text has no such label"))?.get(),
        );
        Ok(())
    })
}
