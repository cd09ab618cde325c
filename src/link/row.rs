//! What is known about one function, in sixteen bytes.

use super::Shape;
use crate::Address;

/// A run address in one word: its signed distance from the start of the first code memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Offset(pub u32);

impl Offset {
    /// No code starts this far from the origin, since code is aligned.
    pub const NONE: Offset = Offset(u32::MAX);

    pub fn of(address: Address, origin: Address) -> Offset {
        Offset(address.get().wrapping_sub(origin.get()) as u32)
    }

    pub fn address(self, origin: Address) -> Option<Address> {
        let distance = i64::from(self.0 as i32);
        (self != Offset::NONE).then(|| Address::new(origin.get().wrapping_add_signed(distance)))
    }
}

/// The instructions of one definition of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct Body {
    pub start: Offset,
    /// The length, under the bits below.
    pub size: u32,
}

impl Body {
    pub const NONE: Body = Body { start: Offset::NONE, size: 0 };
    /// Tables of its own come before it, and a word after it says how many bytes they have. That is
    /// negative if stubs that others use lie between its segments, and leaves out all up to the last.
    pub const HAS_TABLES: u32 = 1 << 31;
    /// Other code calls it, and not through a stub.
    pub const IS_CALLED: u32 = 1 << 30;
    /// It lies among a unit's code. That is freed as a whole, so nothing else may take its place.
    pub const IN_UNIT: u32 = 1 << 29;

    pub fn len(self) -> usize {
        (self.size & !(Body::HAS_TABLES | Body::IS_CALLED | Body::IN_UNIT)) as usize
    }

    /// The bytes that follow it: the link of a function that `is_replaceable`, and then that word.
    pub fn trailer_bytes(self, is_replaceable: bool) -> usize {
        let link = if is_replaceable { size_of::<Body>() } else { 0 };
        link.wrapping_add(if self.size & Body::HAS_TABLES != 0 { size_of::<u32>() } else { 0 })
    }

    /// A replaceable function's body is followed by these bytes of the one before it.
    pub fn from_bytes(bytes: [u8; 8]) -> Body {
        let bits = u64::from_le_bytes(bytes);
        Body { start: Offset(bits as u32), size: (bits >> 32) as u32 }
    }
}

/// Facts about a function.
#[derive(Clone, Copy)]
pub(crate) struct Flags(u8);

impl Flags {
    /// Every call goes through the stub, so that patching it replaces the function.
    pub const REPLACEABLE: Flags = Flags(1);
    /// While it is not defined, the stub leads to a loader, which has it compiled.
    pub const LAZY: Flags = Flags(1 << 1);
    /// Its body is what a call runs. Otherwise a body is one that was replaced.
    pub const DEFINED: Flags = Flags(1 << 2);
    /// Its own code has a trap.
    pub const TRAPS: Flags = Flags(1 << 3);
    /// It calls other generated code.
    pub const CALLS: Flags = Flags(1 << 4);
    /// It, or something that it calls, may touch a float register.
    pub const FLOATS: Flags = Flags(1 << 5);
    /// A `Typed` was made for it since a release last took its code.
    pub const TYPED: Flags = Flags(1 << 6);
    /// Its shape comes from a compile that has not finished.
    pub const TENTATIVE_SHAPE: Flags = Flags(1 << 7);

    /// A call of it may end in a trap, whatever it calls.
    pub const TRAPS_OR_LOADS: Flags = Flags(Flags::TRAPS.0 | Flags::LAZY.0);
    pub const OF_CODE: Flags =
        Flags(Flags::DEFINED.0 | Flags::TRAPS.0 | Flags::CALLS.0 | Flags::FLOATS.0);

    pub fn when(self, holds: bool) -> Flags {
        Flags(self.0.wrapping_mul(holds.into()))
    }
}

impl core::ops::BitOr for Flags {
    type Output = Flags;

    fn bitor(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }
}

/// One function's row in the table.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Row {
    pub body: Body,
    pub stub: Offset,
    shape_above_flags: u32,
}

impl Row {
    pub const DECLARED: Row = Row { body: Body::NONE, stub: Offset::NONE, shape_above_flags: 0 };

    pub fn shape(&self) -> Shape {
        Shape::from_bits(self.shape_above_flags >> u8::BITS)
    }

    pub fn set_shape(&mut self, shape: Shape) {
        self.shape_above_flags = shape.to_bits() << u8::BITS | self.shape_above_flags & 0xff;
    }

    pub fn has(&self, any_of: Flags) -> bool {
        self.shape_above_flags as u8 & any_of.0 != 0
    }

    pub fn add(&mut self, flags: Flags) {
        self.shape_above_flags |= u32::from(flags.0);
    }

    pub fn remove(&mut self, flags: Flags) {
        self.shape_above_flags &= !u32::from(flags.0);
    }

    /// Whether a call could reach this function's stub and find nothing behind it.
    pub fn is_dangling(&self) -> bool {
        self.stub != Offset::NONE && !self.has(Flags::DEFINED | Flags::LAZY)
    }

    /// The address that callers use.
    pub fn entrance(&self) -> Offset {
        let is_direct = self.has(Flags::DEFINED) && !self.has(Flags::REPLACEABLE);
        if is_direct { self.body.start } else { self.stub }
    }
}
