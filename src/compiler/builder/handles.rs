//! The handles that front ends hold, and how they become references again.
//!
//! A handle is a reference (16 bits), a type (2), a kind (2) and a brand (12). Each builder starts
//! with a brand of its own, and takes the next for each segment.

use super::Builder;
use crate::Type;

use crate::compiler::record::{Kind, Record, Ref, type_from_bits};
use crate::compiler::segment::Key;

const TYPE_SHIFT: u32 = 16;
const KIND_SHIFT: u32 = 18;
const BRAND_SHIFT: u32 = 20;

pub(super) const BRAND_STEP: u32 = 1 << BRAND_SHIFT;
pub(super) const LAST_BRAND: u32 = 0xffe << BRAND_SHIFT;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Handle {
    Value,
    Variable,
    Label,
    Slot,
}

impl Handle {
    pub fn parts(bits: u32) -> (Handle, Type, Ref) {
        let kind = match bits >> KIND_SHIFT & 3 {
            0 => Handle::Value,
            1 => Handle::Variable,
            2 => Handle::Label,
            _ => Handle::Slot,
        };
        (kind, type_from_bits(bits >> TYPE_SHIFT), Ref::new(bits & 0xffff))
    }

    /// Whether it can name a record of `kind`.
    #[inline(always)]
    pub fn suits(self, kind: Kind) -> bool {
        match self {
            Handle::Value => kind.is_value(),
            Handle::Variable => kind == Kind::Variable,
            Handle::Label => kind == Kind::Label,
            Handle::Slot => kind == Kind::Slot,
        }
    }
}

pub(super) fn key_of(bits: u32) -> Key {
    Key::new(bits >> BRAND_SHIFT << BRAND_SHIFT, Handle::parts(bits).2)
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
    pub(super) fn handle(&self, kind: Handle, ty: Type, at: Ref) -> u32 {
        self.brand | (kind as u32) << KIND_SHIFT | (ty as u32) << TYPE_SHIFT | at.index()
    }

    pub(super) fn value(&self, ty: Type, at: Ref) -> Value {
        Value(self.handle(Handle::Value, ty, at))
    }

    /// The reference in a handle, if this builder made it.
    pub(super) fn peek(&self, kind: Handle, bits: u32) -> Option<Ref> {
        ((bits ^ self.brand) >> KIND_SHIFT == kind as u32).then_some(Ref::new(bits & 0xffff))
    }

    /// The reference in a handle of this builder, kind and type. Any other gives a number that is
    /// past every record and every small constant.
    pub(super) fn unwrap_handle(&self, kind: Handle, ty: Type, bits: u32) -> Ref {
        Ref::new(bits ^ self.handle(kind, ty, Ref::NONE))
    }

    /// The record `at`, if this function has one there. A small constant has none.
    pub(super) fn made(&self, at: Ref) -> Option<&'a Record> {
        self.function.records.get(at).filter(|_| at < self.function.end)
    }

    pub(super) fn known(&self, at: Ref) -> Option<i32> {
        self.function.records.constant(at)
    }

    /// The record of a variable, a label or a slot, and where it is. Anything else is an error.
    #[inline(always)]
    pub(super) fn described(&mut self, kind: Handle, bits: u32) -> Option<(Ref, &'a Record)> {
        let found = self.peek(kind, bits).and_then(|at| Some((at, self.made(at)?)));
        found.filter(|(_, record)| kind.suits(record.kind())).or_else(|| self.revive(kind, bits))
    }

    /// `value`, which must have type `ty`, as an operand that keeps the invariant of local operands.
    pub(super) fn operand(&mut self, value: Value, ty: Type) -> Ref {
        let at = self.unwrap_handle(Handle::Value, ty, value.0);
        #[cfg(all(debug_assertions, feature = "trace", not(target_os = "none")))]
        self.note_forgery(at, ty);
        let is_local = (self.flow.region..self.function.end).contains(&at);
        if is_local || at.is_small() { at } else { self.distant_operand(value, ty, at) }
    }

    #[inline(never)]
    fn distant_operand(&mut self, value: Value, ty: Type, at: Ref) -> Ref {
        match self.made(at).filter(|record| record.kind().is_value()) {
            Some(record) if record.is_constant() => at,
            Some(record) => self.bring_here(at, record, ty),
            None => self.foreign_operand(value, ty),
        }
    }

    /// A handle with made-up bits may give any code, so no invariant holds after one.
    #[cfg(all(debug_assertions, feature = "trace", not(target_os = "none")))]
    fn note_forgery(&self, at: Ref, ty: Type) {
        let fits =
            |it: &Record| it.kind().is_value() && (it.kind() == Kind::Halves) == self.is_pair(ty);
        if self.made(at).is_some_and(|it| !it.is_constant() && !fits(it)) {
            crate::trace::set_failed(true);
        }
    }

    /// One of a finished segment, or an error.
    #[inline(never)]
    fn foreign_operand(&mut self, value: Value, ty: Type) -> Ref {
        let is_older = self.is_older(Handle::Value, value.0);
        if value.ty() != ty && (is_older || self.peek(Handle::Value, value.0).is_some()) {
            self.refuse_type(ty, value.ty());
        } else if let Some(at) = is_older.then(|| self.revive_value(value)).flatten() {
            return at;
        }
        self.refuse_handle(Handle::Value, value.0);
        Ref::ZERO
    }
}
