//! The newest operands, in a few slots that the translator has to itself.
//!
//! Nearly every instruction pushes or pops. A pointer does that in half the instructions that an
//! index into an array takes, and a mark under the operands spares most pops a test for the bottom:
//! the test of the type has already ruled the mark out.

use core::cell::Cell;
use rvjit::{Type, Value};

/// No value has these bits.
const BOTTOM: Value = Value::from_bits(u32::MAX);

/// [`BOTTOM`], and room for eight operands. Few expressions are deeper.
pub(super) struct Slots([Cell<Value>; 9]);

impl Slots {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self([const { Cell::new(BOTTOM) }; _])
    }
}

/// How many of the slots are in use. Copies share the slots, so a copy can try an instruction and
/// be dropped if it does not suit.
///
/// Invariant (in range): `top` points at one of the slots, and the first always holds [`BOTTOM`].
#[derive(Clone, Copy)]
pub(super) struct Recent<'t> {
    slots: &'t Slots,
    top: *const Cell<Value>,
}

impl<'t> Recent<'t> {
    #[inline(always)]
    pub(super) fn new(slots: &'t Slots) -> Self {
        Self { slots, top: slots.0.as_ptr() }
    }

    #[inline(always)]
    fn top_slot(self) -> &'t Cell<Value> {
        // SAFETY: the invariant (in range). `top` goes up only if it is not at the last slot. It
        // goes down, or its value is replaced, only if that value is not `BOTTOM`.
        unsafe { &*self.top }
    }

    #[inline(always)]
    pub(super) fn is_empty(self) -> bool {
        self.top_slot().get() == BOTTOM
    }

    #[inline(always)]
    pub(super) fn is_full(self) -> bool {
        let [.., last] = &self.slots.0;
        core::ptr::eq(self.top, last)
    }

    /// Gives `None` if there is no room.
    #[inline(always)]
    pub(super) fn push(&mut self, value: Value) -> Option<()> {
        (!self.is_full()).then(|| {
            self.top = self.top.wrapping_add(1);
            self.top_slot().set(value);
        })
    }

    /// The newest operand, if it has type `ty`.
    #[inline(always)]
    pub(super) fn peek(self, ty: Type) -> Option<Value> {
        let value = self.top_slot().get();
        (value.ty() == ty && value != BOTTOM).then_some(value)
    }

    #[inline(always)]
    pub(super) fn pop(&mut self, ty: Type) -> Option<Value> {
        self.peek(ty).inspect(|_| self.top = self.top.wrapping_sub(1))
    }

    #[inline(always)]
    pub(super) fn pop_any(&mut self) -> Option<Value> {
        self.pop(self.top_slot().get().ty())
    }

    /// If the newest operand has type `ty`, replaces it with what `compute` makes of it.
    #[inline(always)]
    pub(super) fn replace(
        self,
        ty: Type,
        compute: impl FnOnce(Value) -> Option<Value>,
    ) -> Option<()> {
        self.top_slot().set(compute(self.peek(ty)?)?);
        Some(())
    }

    #[inline(always)]
    pub(super) fn clear(&mut self) {
        *self = Self::new(self.slots);
    }

    /// Removes all the operands, and gives them to `take` with the oldest first.
    #[inline(always)]
    pub(super) fn drain(&mut self, mut take: impl FnMut(Value)) {
        let top = self.top;
        self.clear();
        let mut next = *self;
        while next.top != top {
            next.top = next.top.wrapping_add(1);
            take(next.top_slot().get());
        }
    }
}
