//! Wrappers that give a plain C function the convention `preserve_most`.

use super::Jit;
use crate::{Address, Callee, Compiled, Error, Signature, Value};

impl Jit<'_> {
    /// Compiles a function that calls the firmware's `helper`, whose type is `signature`, and saves
    /// what that may overwrite. Call it with the same types and
    /// [`Abi::preserve_most`](crate::Abi::preserve_most), and the caller's values stay in their registers.
    pub fn preserving(
        &mut self,
        helper: Address,
        signature: &Signature<'_>,
    ) -> Result<Compiled, Error> {
        let own = signature.with_convention(self.config.get_abi().preserve_most());
        self.compile_with_own_cuts(None, &own, |b| {
            for index in 0..signature.param_count() {
                let param = b.param(index);
                b.push(param.to_bits());
            }
            b.call_with_stack(Callee::Firmware(helper), signature);
            // More results than these are an error already.
            let mut results = [Value::from_bits(0); 8];
            let results = results.get_mut(..signature.results().len()).unwrap_or_default();
            results.iter_mut().rev().for_each(|it| *it = b.pop().map_or(*it, Value::from_bits));
            b.ret(results);
            Ok(())
        })
    }
}
