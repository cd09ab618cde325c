//! The handles that front ends hold, and how they become references again.
//!
//! A handle is a reference (16 bits), a type (2), a kind (2) and its builder's brand (12).

use super::Builder;
use crate::Type;
use crate::compiler::Error;
use crate::compiler::record::{Op, Ref, type_from_bits};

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
pub(super) fn brand(count: u32, workspace: usize) -> u32 {
    let mixed = count.wrapping_add((workspace as u32).wrapping_mul(0x9e37_79b9) >> 20);
    ((mixed & 0x7ff) + 1) << BRAND_SHIFT
}

/// Being opaque keeps each test before it a branch, which is shorter than computing a truth value.
#[inline(always)]
pub(super) fn missing<T>() -> Option<T> {
    core::hint::cold_path();
    core::hint::black_box(());
    None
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
}

impl Variable {
    /// The type, which is never [`Type::Ptr`]: a pointer is the target's integer.
    #[inline]
    pub const fn ty(self) -> Type {
        type_from_bits(self.0 >> TYPE_SHIFT)
    }
}

impl Builder<'_> {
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

    /// The record of a variable, a label or a slot.
    #[inline(always)]
    pub(super) fn described(&mut self, kind: Kind, bits: u32, op: Op) -> Ref {
        match self.peek(kind, bits) {
            Some(at) if at < self.function.end && self.at(at).op() == op => at,
            _ => self.foreign(),
        }
    }

    #[inline(never)]
    pub(super) fn label_record(&mut self, label: Label) -> Ref {
        self.described(Kind::Label, label.0, Op::LABEL)
    }

    #[cold]
    #[inline(never)]
    fn foreign(&mut self) -> Ref {
        self.refuse(Error::ForeignHandle);
        Ref::NONE
    }

    /// `value`, which must have type `ty`, as an operand that keeps the invariant of local operands.
    #[inline(never)]
    pub(super) fn operand(&mut self, value: Value, ty: Type) -> Ref {
        match self.local(value, ty) {
            Some(at) => at,
            None => self.distant_operand(value, ty),
        }
    }

    /// `value`, if it is of type `ty` and this region made it.
    #[inline(always)]
    pub(super) fn in_region(&self, value: Value, ty: Type) -> Option<Ref> {
        let at = Ref::new(value.0 ^ self.handle(Kind::Value, ty, Ref::NONE));
        (self.region..self.function.end).contains(&at).then_some(at)
    }

    /// `value`, if it is of type `ty` and can be an operand as it is.
    #[inline(always)]
    pub(super) fn local(&self, value: Value, ty: Type) -> Option<Ref> {
        let at = Ref::new(value.0 ^ self.handle(Kind::Value, ty, Ref::NONE));
        if at >= self.function.end {
            if at.index() >> 12 != Ref::SMALL >> 12 {
                return missing();
            }
        } else if at < self.region && !self.at(at).is_constant() {
            return missing();
        }
        Some(at)
    }

    #[inline(never)]
    fn distant_operand(&mut self, value: Value, ty: Type) -> Ref {
        match self.peek(Kind::Value, value.0) {
            Some(_) if value.ty() != ty => self.refuse(Error::TypeMismatch),
            Some(at) if at < self.function.end => return self.bring_here(at, ty),
            _ => self.refuse(Error::ForeignHandle),
        }
        Ref::ZERO
    }
}
