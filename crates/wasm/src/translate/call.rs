//! Direct and indirect calls.

use super::{Mode, Translator};
use crate::build;
use crate::error::{Checked, Problem, require};
use crate::state::{ELEMENT, ELEMENT_ADDRESS};
use crate::trap::Trap;
use crate::types::{FunctionType, TypeId, value_type};
use rvjit::{Binary, Callee, Condition, Type, Value};

impl<M: Mode> Translator<'_, '_, '_, '_, M> {
    #[inline(never)]
    pub(super) fn call(&mut self) -> Checked {
        self.mark_position();
        let index = self.code.u32()?;
        let ty = self.context.state.function_type(index)?;
        self.call_with(
            Callee::Function(self.context.function_id(index)),
            ty,
            M::BUILDS && self.context.is_inner(index),
        )
    }

    #[inline(never)]
    pub(super) fn call_indirect(&mut self) -> Checked {
        self.mark_position();
        let ty = self.context.state.type_id(self.code.u32()?)?;
        let table = self.code.u32()?;
        require(table == 0 && self.context.module.table.is_some(), Problem::UnknownTable)?;
        let index = self.pop(Type::I32)?;
        let function = if M::BUILDS { self.element(index, ty) } else { index };
        self.call_with(Callee::GeneratedPointer(function), ty, self.context.is_sandboxed())?;
        if M::BUILDS && self.context.module.counts.imported_functions != 0 {
            self.b.refresh_sandbox();
        }
        Ok(())
    }

    /// The function at `index` in the table, which must have type `ty`.
    #[inline(always)]
    fn element(&mut self, index: Value, ty: TypeId) -> Value {
        let elements = self.context.table_elements;
        self.trap_if_constant(Condition::GeU, index, elements.into(), Trap::UndefinedElement);

        let offset = build::with_constant(self.b, Binary::Shl, index, ELEMENT.ilog2() as i32);
        let state = self.state_address();
        let table = build::with_constant(
            self.b,
            Binary::Add,
            state,
            self.context.state.layout.table as i32,
        );
        let element = self.pointer(table, offset);
        let found = build::load(self.b, element, 0, Type::I32);
        self.trap_if_constant(Condition::Eq, found, 0, Trap::UninitializedElement);
        self.trap_if_constant(Condition::Ne, found, ty.0.into(), Trap::IndirectCallTypeMismatch);
        build::load(self.b, element, ELEMENT_ADDRESS, Type::Ptr)
    }

    fn call_with(&mut self, callee: Callee, id: TypeId, is_inner: bool) -> Checked {
        let ty = FunctionType::of(self.context.module.bytes, id);
        self.expect(ty.params)?;
        self.context.allowance.pass_values(ty.results)?;
        if M::BUILDS {
            self.calls.call(self.b, callee, &ty, is_inner);
        } else {
            self.b.stack_truncate(self.top(ty.params.len()));
            ty.results.iter().for_each(|&code| self.push(self.mode.stand_in(value_type(code))));
        }
        Ok(())
    }
}
