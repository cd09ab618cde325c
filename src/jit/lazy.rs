//! Compiling a function on its first call.

use super::Jit;
use crate::link::{Flags, FunctionId, Offset};
use crate::{Address, Callee, Compiled, Error, Signature, TrapCode, Type};

const HOOK: Signature<'static> = Signature::new(&[Type::Ptr, Type::I32], &[Type::I32]);

impl Jit<'_> {
    /// A [replaceable](Self::declare_replaceable) function that asks the firmware for its code
    /// when it is first called.
    ///
    /// `hook` is the address of an `extern "C" fn(context: *mut C, id: u32) -> u32`, which gets
    /// `context` and the [bits](FunctionId::to_bits) of the id. If it [defines](Self::define) the
    /// function and returns non-zero, the call goes on in the new code; if it returns zero, the
    /// call traps with [`TrapCode::UNDEFINED_FUNCTION`]. The hook needs the `Jit`, so enter such
    /// code with [`Entry::call`](crate::Entry::call), which doesn't borrow it.
    ///
    /// This takes two ids, and a few dozen bytes of code that keep the arguments meanwhile.
    pub fn declare_lazy(
        &mut self,
        signature: &Signature<'_>,
        hook: Address,
        context: Address,
    ) -> Result<FunctionId, Error> {
        let mark = self.mark();
        let id = self.declare_replaceable(signature)?;
        let loader = match self.compile_loader(id, signature, hook, context) {
            Ok(loader) => loader,
            Err(error) => return self.release(mark).and(Err(error)),
        };
        let row = self.table.row_mut(id)?;
        row.add(Flags::LAZY);
        self.totals.dangling = self.totals.dangling.wrapping_sub(1);
        let loader = Offset::of(loader.address(), self.totals.origin);
        self.totals.point(&mut self.memory.lend(), row.stub, loader);
        Ok(id)
    }

    fn compile_loader(
        &mut self,
        id: FunctionId,
        signature: &Signature<'_>,
        hook: Address,
        context: Address,
    ) -> Result<Compiled, Error> {
        let mut b = self.function(signature);
        let arguments = [b.address(context), b.i32(id.to_bits() as i32)];
        if let Some(&defined) = b.call(Callee::Firmware(hook), &HOOK, &arguments).first() {
            b.trap_unless(defined, TrapCode::UNDEFINED_FUNCTION);
        }
        for index in 0..signature.param_count() {
            let param = b.param(index);
            b.push(param.to_bits());
        }
        b.tail_call_with_stack(Callee::Function(id), signature);
        b.finish()
    }
}
