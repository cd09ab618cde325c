//! Calls of helpers and local functions, and returns.

use rvjit::{Access, Address, Condition, Signature, Type, Value};

use super::{LOCAL, Translator, state_word};
use crate::instruction::{Callee, Operand, Register};
use crate::{FRAME_BYTES, Helper, TrapKind, state};

impl Translator<'_, '_> {
    pub fn helper(&self, id: u32, by_btf_id: bool) -> Option<Address> {
        let mut helpers = self.unit.options.helpers.iter();
        Some(helpers.find(|helper| helper.id == id && helper.by_btf_id == by_btf_id)?.address)
    }

    /// Returns the new `r0`.
    pub fn call(&mut self, callee: Callee) -> Option<Value> {
        self.b.push(self.state.to_bits());
        let helper = match callee {
            Callee::Helper { id, by_btf_id } => {
                rvjit::Callee::Firmware(self.helper(id, by_btf_id)?)
            }
            Callee::HelperIn(register) => {
                rvjit::Callee::FirmwarePointer(self.find_helper(register))
            }
            Callee::Local(start) => {
                let frame_bytes = self.b.i32(FRAME_BYTES as i32);
                let frame_end = self.b.sub(self.frame_end, frame_bytes);
                self.b.trap_unless(frame_end, TrapKind::CallTooDeep.code());
                self.b.push(frame_end.to_bits());
                return self
                    .call_with_arguments(rvjit::Callee::Function(self.unit.local(start)), &LOCAL);
            }
        };
        let result = self.call_with_arguments(helper, &Helper::SIGNATURE);
        let aborted = self.read_state(state::ABORTED, false);
        self.b.trap_if(aborted, TrapKind::Aborted.code());
        result
    }

    fn call_with_arguments(
        &mut self,
        callee: rvjit::Callee,
        signature: &Signature<'_>,
    ) -> Option<Value> {
        for register in Register::arguments() {
            let argument = self.value(true, Operand::Register(register));
            self.b.push(argument.to_bits());
        }
        self.b.call_with_stack(callee, signature);
        self.b.pop().map(Value::from_bits)
    }

    /// The address of the helper whose number is in `register`. A constant number folds away.
    fn find_helper(&mut self, register: Register) -> Value {
        let number = self.value(true, Operand::Register(register));
        let mut found = self.b.constant(Type::Ptr, 0);
        for helper in self.unit.options.helpers.iter().rev().filter(|helper| !helper.by_btf_id) {
            let (id, address) = (self.b.i64(helper.id.into()), self.b.address(helper.address));
            let matches = self.b.compare(Condition::Eq, number, id);
            found = self.b.select(matches, address, found);
        }
        self.b.trap_unless(found, TrapKind::UnknownHelper.code());
        found
    }

    pub fn take_arguments(&mut self) {
        for register in Register::arguments() {
            let argument = self.b.param(usize::from(register.0) + 1);
            self.set_part(register, argument);
        }
    }

    pub fn exit(&mut self) {
        let result = self.value(true, Operand::Register(Register::R0));
        if self.is_entry {
            self.b.store(Access::Whole, state_word(self.state, state::RESULT, false), result);
            self.b.ret(&[]);
        } else {
            self.b.ret(&[result]);
        }
    }
}
