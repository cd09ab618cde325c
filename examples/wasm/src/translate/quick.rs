//! The usual forms of the instructions that make up three quarters of compiled code.
//!
//! This is a short cut, and refuses nothing: whatever it leaves goes to `any_instruction`. It keeps
//! its place in the code and the count of operands in registers.

use super::Translator;
use super::numeric::word_arithmetic;
use crate::opcode;
use crate::reader::{CONTINUES, Reader, signed_group};
use rvjit::Type;

impl Translator<'_, '_, '_, '_> {
    /// Translates instructions up to the first that has no short cut.
    #[inline(always)]
    pub(super) fn quick_instructions(&mut self) {
        let (mut code, mut count) = (self.code.rest().iter(), self.recent_count);
        let mut done = self.context.instruction_count;
        loop {
            let mut after = code.clone();
            let Some(&opcode) = after.next() else { break };
            let top = count.wrapping_sub(1);
            if opcode == opcode::LOCAL_GET {
                let Some(&index) = after.next() else { break };
                let Some(variable) = self.quick_local(index) else { break };
                let Some(free) = self.recent.get_mut(count) else { break };
                *free = self.b.get(variable);
                count = count.wrapping_add(1);
            } else if opcode == opcode::I32_CONST {
                let Some(free) = self.recent.get_mut(count) else { break };
                let digits = after.as_slice();
                let constant = match after.next() {
                    Some(&byte) if byte < CONTINUES => signed_group(byte).into(),
                    _ => {
                        let mut reader = Reader::new(digits);
                        let Ok(constant) = reader.i32() else { break };
                        after = reader.rest().iter();
                        constant
                    }
                };
                *free = self.b.i32(constant);
                count = count.wrapping_add(1);
            } else if matches!(opcode, opcode::LOCAL_SET | opcode::LOCAL_TEE) {
                let Some(&index) = after.next() else { break };
                let Some(variable) = self.quick_local(index) else { break };
                let Some(&value) = self.recent.get(top).filter(|it| it.ty() == variable.ty())
                else {
                    break;
                };
                self.b.set(variable, value);
                if opcode == opcode::LOCAL_SET {
                    count = top;
                }
            } else if let Some(operation) = word_arithmetic(opcode) {
                let Some([left, right, ..]) = self.recent.get_mut(count.wrapping_sub(2)..) else {
                    break;
                };
                if left.ty() != Type::I32 || right.ty() != Type::I32 {
                    break;
                }
                *left = self.b.binary(operation, *left, *right);
                count = top;
            } else {
                break;
            }
            (code, done) = (after, done.wrapping_add(1));
        }
        (self.code, self.recent_count) = (Reader::new(code.as_slice()), count);
        self.context.instruction_count = done;
    }
}
