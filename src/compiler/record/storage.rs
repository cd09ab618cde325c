//! The twelve bytes of a record. Only the views in `layout` reach its fields.

use core::cell::Cell;
use core::ops::BitOr;

use super::kind::{Kind, Op, type_from_bits};
use super::reference::{Field, Ref};
use crate::compiler::sets::register;
use crate::compiler::workspace::Overlay;
use crate::{Reg, TrapCode, Type};

/// How many bits a value can have when nothing is known about it.
pub(crate) const UNKNOWN_BITS: u8 = 32;
const KIND_BITS: u32 = 5;
const _: () = assert!(Kind::COUNT == 1 << KIND_BITS, "`kind.rs` says how to add a kind");
/// The largest number that [`Place::Detail`] holds.
pub(crate) const MOST_DETAIL: u32 = u16::MAX as u32 >> KIND_BITS;
const _: () = assert!(crate::compiler::tables::LAST_OPERATION <= MOST_DETAIL);

#[repr(C, align(4))]
pub(crate) struct Record {
    a: Field,
    b: Field,
    c: Field,
    d: Field,
    /// The kind, and above it eleven bits of `detail`.
    head: Field,
    flags: Cell<u8>,
    tag: Cell<u8>,
}

// One more byte here is one more byte of RAM for every operation of every function.
const _: () = assert!(size_of::<Record>() == 12);

// SAFETY: `Field`s and integer `Cell`s with no padding, aligned to four.
unsafe impl Overlay for Record {}

/// A record's type, and some marks on it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Flags(u8);

impl Flags {
    pub const NONE: Flags = Flags(0);

    // On a value.
    /// It must run even if it is unused.
    pub const EFFECT: Flags = Flags(1 << 2);
    /// It is assigned to its `Binding::variable` at once, which saves a `Set`.
    pub const ASSIGNS: Flags = Flags(1 << 3);
    /// It is assigned to its `Binding::hidden` variable at once, because a later region uses it.
    pub const PROMOTED: Flags = Flags(1 << 4);
    /// Some variable takes it, or it is needed anyway. Reaching past it to its operands would
    /// lengthen their lives and save nothing.
    pub const NEEDED: Flags = Flags(1 << 5);
    /// Its `Binding::variable` holds it for a while, and may stand for it.
    pub const ALIAS: Flags = Flags(1 << 6);
    /// On the `Get` of a high half: nothing has asked for it.
    pub const UNUSED: Flags = Flags(1 << 7);
    /// On a load or a store: its address is most likely aligned, but need not be.
    pub const LOOSE: Flags = Flags(1 << 7);

    // On a variable.
    /// The builder made it, for a value that crosses a label.
    pub const HIDDEN: Flags = Flags(1 << 2);
    /// Some region reads what it had at the top.
    pub const READ: Flags = Flags(1 << 5);
    /// It lives in a register that the user reserved.
    pub const PINNED: Flags = Flags(1 << 7);

    // On a `Bind`.
    /// The code before it runs into it.
    pub const FALLS_IN: Flags = Flags(1 << 6);
    /// Its region is cold.
    pub const COLD: Flags = Flags(1 << 5);
    /// An edge comes back to it.
    pub const RETURNED_TO: Flags = Flags(1 << 2);
    /// A cold region leads to it. A label has this too, until it is bound.
    pub const REJOINED: Flags = Flags(1 << 7);

    // On a label.
    /// A region that is not cold leads to it.
    pub const WANTED: Flags = Flags(1 << 5);
    /// A finished segment has bound it.
    pub const BOUND_EARLIER: Flags = Flags(1 << 2);
    /// It is bound in this segment, and others may lead to it.
    pub const WAY_IN: Flags = Flags(1 << 6);

    // On a guard.
    /// Its access is one instruction, at its address plus an addend, and that sum may wrap. So the
    /// access can be right when the address itself is negative.
    pub const WRAPS: Flags = Flags(1 << 7);
    /// Its access would mean the same if it wrapped.
    pub const MAY_WRAP: Flags = Flags(1 << 5);

    // On a `Trap` or a `TrapIf`.
    /// It is no trap but a side exit, which hands over the `Send`s before it.
    pub const SIDE_EXIT: Flags = Flags(1 << 7);

    // On a `Switch`.
    /// Its entry is itself the address to go to.
    pub const COMPUTED: Flags = Flags(1 << 7);

    // On a call.
    /// The walk has made this tail call a jump to a label of its own.
    pub const DIRECT: Flags = Flags(1 << 5);
    /// It goes to the function itself.
    pub const RECURSIVE: Flags = Flags(1 << 7);

    pub const fn of(ty: Type) -> Flags {
        Flags(ty as u8)
    }

    pub const fn has(self, any_of: Flags) -> bool {
        self.0 & any_of.0 != 0
    }

    pub const fn when(self, condition: bool) -> Flags {
        if condition { self } else { Flags::NONE }
    }
}

impl BitOr for Flags {
    type Output = Flags;

    fn bitor(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }
}

impl Record {
    pub const WORDS: usize = size_of::<Record>() / 4;

    /// Makes it a new record, whose references are all [`Ref::NONE`].
    #[inline(always)]
    pub fn reset(&self, kind: Kind, flags: Flags) {
        self.a.set(Ref::NONE);
        self.b.set(Ref::NONE);
        self.c.set(Ref::NONE);
        self.d.set(Ref::NONE);
        self.head.set_number(kind as u32);
        self.flags.set(flags.0);
        self.tag.set(UNKNOWN_BITS);
    }

    pub fn kind(&self) -> Kind {
        Kind::numbered((self.head.number() % (1 << KIND_BITS)) as u8)
    }

    /// Changes its kind to one that has the same fields, or needs none of them.
    pub fn set_kind(&self, kind: Kind) {
        self.head.set_number(self.read(Place::Detail) << KIND_BITS | kind as u32);
    }

    pub fn is(&self, op: Op) -> bool {
        self.head.number() == (op.number() as u32) << KIND_BITS | Kind::Operation as u32
    }

    pub fn is_constant(&self) -> bool {
        self.head.number() == Kind::Constant as u32
    }

    /// The type that it works on.
    pub fn ty(&self) -> Type {
        type_from_bits(self.flags.get().into())
    }

    pub fn has(&self, any_of: Flags) -> bool {
        self.flags.get() & any_of.0 != 0
    }

    pub fn mark(&self, flags: Flags) {
        self.flags.set(self.flags.get() | flags.0);
    }

    pub fn unmark(&self, flags: Flags) {
        self.flags.set(self.flags.get() & !flags.0);
    }

    #[inline(always)]
    pub(super) fn read(&self, place: Place) -> u32 {
        match place {
            Place::A => self.a.number(),
            Place::B => self.b.number(),
            Place::C => self.c.number(),
            Place::D => self.d.number(),
            Place::AB => self.a.number() | self.b.number() << 16,
            Place::Detail => self.head.number() >> KIND_BITS,
            Place::Tag => self.tag.get().into(),
        }
    }

    #[inline(always)]
    pub(super) fn write(&self, place: Place, bits: u32) {
        match place {
            Place::A => self.a.set_number(bits),
            Place::B => self.b.set_number(bits),
            Place::C => self.c.set_number(bits),
            Place::D => self.d.set_number(bits),
            Place::AB => {
                self.a.set_number(bits);
                self.b.set_number(bits >> 16);
            }
            Place::Detail => {
                invariant!(bits <= MOST_DETAIL, "{bits} does not fit");
                self.head.set_number((bits << KIND_BITS) | (self.head.number() % (1 << KIND_BITS)))
            }
            Place::Tag => self.tag.set(bits as u8),
        }
    }
}

/// Where in a record a field is. `AB` is `A` and `B` as one word.
#[derive(Clone, Copy)]
#[allow(clippy::upper_case_acronyms, reason = "it is two names")]
pub(super) enum Place {
    A,
    B,
    C,
    D,
    AB,
    Detail,
    Tag,
}

/// What a field can hold.
pub(super) trait Packed {
    fn unpack(bits: u32) -> Self;
    fn pack(self) -> u32;
}

macro_rules! packed {
    ($($ty:ty: $unpack:expr, $pack:expr;)*) => {$(
        impl Packed for $ty {
            fn unpack(bits: u32) -> Self {
                $unpack(bits)
            }

            fn pack(self) -> u32 {
                $pack(self)
            }
        }
    )*};
}
pub(super) use packed;

packed! {
    u32: |bits| bits, |bits| bits;
    u8: |bits| bits as u8, u32::from;
    Ref: Ref::new, Ref::index;
    Op: Op::numbered, |op: Op| op.number() as u32;
    Reg: register, |reg: Reg| u32::from(reg.index());
    TrapCode: |bits| TrapCode::new(bits as u8), |code: TrapCode| u32::from(code.get());
}
