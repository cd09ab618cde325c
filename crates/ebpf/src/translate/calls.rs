//! Calls of helpers and local functions, and returns.

use rvjit::{Access, Condition, Signature, Type, Value};

use super::{LOCAL, Translator, state_word};
use crate::instruction::{Callee, Operand, Register};
use crate::state::{self, Abort};
use crate::{FRAME_BYTES, Helper, StandardHelper, TrapKind};

impl Translator<'_, '_> {
    /// The helper at `position` among the firmware's and then the standard ones.
    fn helper_at(&self, position: usize) -> Option<Helper> {
        let own = self.unit.options.helpers;
        let standard = || self.unit.functions.code.1?.standard_helper(position - own.len());
        own.get(position).copied().or_else(standard)
    }

    pub fn helper(&self, id: u32, by_btf_id: bool) -> Option<Helper> {
        let mut helpers = (0..).map_while(|position| self.helper_at(position));
        helpers.find(|helper| helper.id == id && helper.by_btf_id == by_btf_id)
    }

    /// Returns the new `r0`.
    pub fn call(&mut self, callee: Callee) -> Option<Value> {
        let (helper, abort) = match callee {
            Callee::Helper { id, by_btf_id } => {
                let Helper { address, is_standard, .. } = self.helper(id, by_btf_id)?;
                if is_standard
                    && id == StandardHelper::MapLookup as u32
                    && let Some(value) = self.look_up_in_array()
                {
                    return Some(value);
                }
                let abort = if is_standard { TrapKind::OutOfBounds } else { TrapKind::Aborted };
                (rvjit::Callee::Firmware(address), Some(abort))
            }
            Callee::Named(address) => (rvjit::Callee::Firmware(address), Some(TrapKind::Aborted)),
            Callee::HelperIn(register) => {
                (rvjit::Callee::FirmwarePointer(self.find_helper(register)), None)
            }
            Callee::Local(start) => {
                let frame_bytes = self.b.i32(FRAME_BYTES as i32);
                let frame_end = self.b.sub(self.frame_end, frame_bytes);
                self.b.trap_unless(frame_end, TrapKind::CallTooDeep.code());
                self.b.push(self.state.to_bits());
                self.b.push(frame_end.to_bits());
                return self
                    .call_with_arguments(rvjit::Callee::Function(self.unit.local(start)), &LOCAL);
            }
        };
        self.b.push(self.state.to_bits());
        let result = self.call_with_arguments(helper, &Helper::SIGNATURE);
        let aborted = self.read_state(state::ABORTED, false);
        if abort.is_none() {
            let out_of_bounds = self.b.i32(Abort::OutOfBounds as i32);
            self.trap_if(Condition::Eq, aborted, out_of_bounds, TrapKind::OutOfBounds);
        }
        self.b.trap_if(aborted, abort.unwrap_or(TrapKind::Aborted).code());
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

    /// The address of the helper whose number or pointer is in `register`. A constant folds away.
    fn find_helper(&mut self, register: Register) -> Value {
        let number = self.value(true, Operand::Register(register));
        let mut found = self.b.constant(Type::Ptr, 0);
        let is_linked = self.unit.functions.code.1.is_some();
        for position in (0..self.unit.options.helpers.len() + StandardHelper::ALL.len()).rev() {
            let Some(helper) = self.helper_at(position) else { continue };
            self.mind_room(&[number.to_bits(), found.to_bits()]);
            let id = (!helper.by_btf_id).then_some(helper.id.into());
            let pointer = helper.name.filter(|_| is_linked).map(|_| Helper::pointer(position));
            for key in id.into_iter().chain(pointer) {
                let (key, address) =
                    (self.b.constant(Type::I64, key), self.b.address(helper.address));
                let matches = self.b.compare(Condition::Eq, number, key);
                found = self.b.select(matches, address, found);
            }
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
