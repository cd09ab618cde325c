//! The usual forms of the instructions that make up three quarters of compiled code.
//!
//! This is a short cut, and refuses nothing: whatever it leaves goes to `any_instruction`. It keeps
//! its place in the code and the count of operands in registers.

use super::Translator;
use super::numeric::word_arithmetic;
use crate::opcode;
use crate::reader::{CONTINUES, Reader, signed_group};
use rvjit::{Type, Value};

impl Translator<'_, '_, '_, '_> {
    /// Translates instructions up to the first that has no short cut.
    #[inline(always)]
    pub(super) fn quick_instructions(&mut self) {
        let (mut code, mut count) = (self.code.rest(), self.recent_count);
        let mut done = self.context.instruction_count;
        while let [opcode, after_opcode @ ..] = code
            && let [operand, after_operand @ ..] = after_opcode
        {
            let (opcode, operand) = (*opcode, *operand);
            let top = count.wrapping_sub(1);
            if opcode == opcode::LOCAL_GET {
                let Some(variable) = self.quick_local(operand) else { break };
                let Some(free) = self.recent.get_mut(count) else { break };
                *free = self.b.get(variable);
                (code, count) = (after_operand, count.wrapping_add(1));
            } else if opcode == opcode::I32_CONST {
                let Some(free) = self.recent.get_mut(count) else { break };
                let constant;
                (constant, code) = if operand < CONTINUES {
                    (signed_group(operand).into(), after_operand)
                } else {
                    let mut reader = Reader::new(after_opcode);
                    let Ok(constant) = reader.i32() else { break };
                    (constant, reader.rest())
                };
                *free = self.b.i32(constant);
                count = count.wrapping_add(1);
            } else if let Some(operation) = word_arithmetic(opcode) {
                let Some([left, right, ..]) = self.recent.get_mut(count.wrapping_sub(2)..) else {
                    break;
                };
                if !are_words(*left, *right) {
                    break;
                }
                *left = self.b.binary(operation, *left, *right);
                (code, count) = (after_opcode, top);
            } else if matches!(opcode, opcode::LOCAL_SET | opcode::LOCAL_TEE) {
                let Some(variable) = self.quick_local(operand) else { break };
                let Some(&value) = self.recent.get(top).filter(|it| it.ty() == variable.ty())
                else {
                    break;
                };
                self.b.set(variable, value);
                code = after_operand;
                if opcode == opcode::LOCAL_SET {
                    count = top;
                }
            } else {
                break;
            }
            done = done.wrapping_add(1);
        }
        (self.code, self.recent_count) = (Reader::new(code), count);
        self.context.instruction_count = done;
    }
}

#[inline(always)]
fn are_words(left: Value, right: Value) -> bool {
    left.ty() == Type::I32 && right.ty() == Type::I32
}
