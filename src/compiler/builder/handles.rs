//! The handles that front ends hold, and how they become references again.
//!
//! A handle is a reference (16 bits), a type (2), a kind (2) and its builder's brand (12).

use super::Builder;
use crate::Type;
use crate::compiler::Error;
use crate::compiler::record::{Op, Record, Ref, type_from_bits};

const TYPE_SHIFT: u32 = 16;
const KIND_SHIFT: u32 = 18;
const BRAND_SHIFT: u32 = 20;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Value,
    Variable,
    Label,
    Slot,
}

/// Never zero and never all ones, so that neither is a handle.
pub(super) fn brand(serial: u32) -> u32 {
    ((serial & 0x7ff) + 1) << BRAND_SHIFT
}

macro_rules! handle {
    ($(#[doc = $doc:literal])* $name:ident) => {
        $(#[doc = $doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        pub struct $name(pub(super) u32);

        impl $name {
            /// The handle as a word, for the builder's [stack](Builder::push). It is never zero
            /// and never `0xffff_fff0` or more, so those can mark other things.
            #[inline]
            pub const fn to_bits(self) -> u32 {
                self.0
            }

            /// The handle that [`to_bits`](Self::to_bits) gave `bits` for.
            #[inline]
            pub const fn from_bits(bits: u32) -> Self {
                Self(bits)
            }
        }
    };
}

handle! {
    /// The result of an operation, a parameter or a constant, in the function that made it.
    Value
}
handle! {
    /// Something that can be assigned many times, and carries values round loops.
    Variable
}
handle! {
    /// A place in a function that can be branched to, before or after it is bound.
    Label
}
handle! {
    /// Bytes in a function's frame.
    Slot
}

impl Value {
    /// The type, which is never [`Type::Ptr`]: a pointer is the target's integer.
    #[inline]
    pub const fn ty(self) -> Type {
        type_from_bits(self.0 >> TYPE_SHIFT)
    }

    /// The reference in a handle that the builder has just made.
    #[inline(always)]
    pub(super) const fn reference(self) -> Ref {
        Ref::new(self.0 & 0xffff)
    }
}

impl Variable {
    /// The type, which is never [`Type::Ptr`]: a pointer is the target's integer.
    #[inline]
    pub const fn ty(self) -> Type {
        type_from_bits(self.0 >> TYPE_SHIFT)
    }
}

impl<'a> Builder<'a> {
    #[inline(always)]
    pub(super) fn handle(&self, kind: Kind, ty: Type, at: Ref) -> u32 {
        self.brand | (kind as u32) << KIND_SHIFT | (ty as u32) << TYPE_SHIFT | at.index()
    }

    #[inline(always)]
    pub(super) fn value(&self, ty: Type, at: Ref) -> Value {
        Value(self.handle(Kind::Value, ty, at))
    }

    /// The reference in a handle, if this builder made it.
    #[inline(always)]
    pub(super) fn peek(&self, kind: Kind, bits: u32) -> Option<Ref> {
        ((bits ^ self.brand) >> KIND_SHIFT == kind as u32).then_some(Ref::new(bits & 0xffff))
    }

    /// The reference in a handle of this builder, kind and type. Any other gives a number that is
    /// past every record and every small constant.
    #[inline(always)]
    pub(super) fn unwrap_handle(&self, kind: Kind, ty: Type, bits: u32) -> Ref {
        Ref::new(bits ^ self.handle(kind, ty, Ref::NONE))
    }

    /// The record `at`, if this function has one there. A small constant has none.
    #[inline(always)]
    pub(super) fn made(&self, at: Ref) -> Option<&'a Record> {
        if at >= self.function.end {
            // This keeps the test a branch, which is shorter than computing a truth value.
            core::hint::black_box(());
            return None;
        }
        // SAFETY: `end` only moves past records that exist, and the front end's stack only takes
        // the room after `end`.
        Some(unsafe { self.function.records.get_unchecked(at) })
    }

    /// `Records::constant` as a call, for code that should rather be small than quick.
    #[inline(never)]
    pub(super) fn known(&self, at: Ref) -> Option<i32> {
        self.function.records.constant(at)
    }

    /// The record of a variable, a label or a slot, and where it is.
    #[inline(never)]
    pub(super) fn described(&mut self, kind: Kind, bits: u32, op: Op) -> (Ref, &'a Record) {
        if let Some(at) = self.peek(kind, bits)
            && let Some(record) = self.made(at)
            && record.op() == op
        {
            return (at, record);
        }
        self.foreign();
        (Ref::NONE, self.at(Ref::NONE))
    }

    #[cold]
    #[inline(never)]
    fn foreign(&mut self) {
        self.refuse(Error::ForeignHandle);
    }

    /// `value`, which must have type `ty`, as an operand that keeps the invariant of local operands.
    #[inline(never)]
    pub(super) fn operand(&mut self, value: Value, ty: Type) -> Ref {
        let at = self.unwrap_handle(Kind::Value, ty, value.0);
        match self.made(at) {
            Some(record) if at >= self.region || record.is_constant() => at,
            Some(record) => self.bring_here(at, record, ty),
            None if is_small_constant(at) => at,
            None => self.bad_operand(value, ty),
        }
    }

    /// [`operand`](Self::operand), with no call for a value that this region made.
    #[inline(always)]
    pub(super) fn quick_operand(&mut self, value: Value, ty: Type) -> Ref {
        let at = self.unwrap_handle(Kind::Value, ty, value.0);
        if (self.region..self.function.end).contains(&at) { at } else { self.operand(value, ty) }
    }

    #[cold]
    #[inline(never)]
    fn bad_operand(&mut self, value: Value, ty: Type) -> Ref {
        if self.peek(Kind::Value, value.0).is_some() && value.ty() != ty {
            self.refuse(Error::TypeMismatch);
        }
        self.foreign();
        // Were the result known, `operand` would need a frame to call this.
        core::hint::black_box(Ref::ZERO)
    }
}

/// Whether an unwrapped handle is a small constant.
#[inline(always)]
pub(super) fn is_small_constant(at: Ref) -> bool {
    at.index() >> 12 == Ref::SMALL >> 12
}
