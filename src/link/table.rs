//! The table of functions. It grows down from the end of the workspace, and a compile has the
//! rest.

use core::fmt;

use super::LinkError;
use crate::Address;

/// A function of a [`Jit`](crate::Jit). Ids count up from zero in the order of declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct FunctionId(u32);

impl FunctionId {
    /// The most functions that one `Jit` holds.
    pub const LIMIT: usize = 1 << 20;

    /// Stands for a function that could not be declared.
    pub(crate) const NO_ROOM: FunctionId = FunctionId(u32::MAX);

    /// The id as a number, for a front end's own tables.
    pub const fn to_bits(self) -> u32 {
        self.0
    }

    /// The id that [`to_bits`](Self::to_bits) turned into `bits`.
    pub const fn from_bits(bits: u32) -> FunctionId {
        FunctionId(bits)
    }
}

impl fmt::Display for FunctionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "function {}", self.0)
    }
}

/// A run address in one word: its signed distance from [`Totals::origin`].
#[derive(Clone, Copy, PartialEq, Eq)]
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

/// A hash of a signature, which catches a call that disagrees with its callee.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Shape(pub u32);

impl Shape {
    pub const UNKNOWN: Shape = Shape(0);

    /// Leaves room for a row's flags, and is never [`UNKNOWN`](Self::UNKNOWN).
    pub fn from_hash(hash: u32) -> Shape {
        Shape(hash << Flags::BITS | 1 << u32::BITS.wrapping_sub(1))
    }

    pub fn agrees_with(self, other: Shape) -> bool {
        self == other || self == Shape::UNKNOWN || other == Shape::UNKNOWN
    }
}

/// Facts about a function.
#[derive(Clone, Copy)]
pub(crate) struct Flags(u32);

impl Flags {
    const BITS: u32 = 5;
    const MASK: u32 = (1 << Flags::BITS) - 1;

    /// Every call goes through the stub, so that patching it replaces the function.
    pub const REPLACEABLE: Flags = Flags(1);
    /// While it has no code, the stub leads to the next function, which has it compiled.
    pub const LAZY: Flags = Flags(2);
    /// Its own code has a trap.
    pub const TRAPS: Flags = Flags(4);
    /// It calls other generated code.
    pub const CALLS: Flags = Flags(8);
    /// It has a convention other than the ABI's C convention.
    pub const OWN_CONVENTION: Flags = Flags(16);

    #[inline(always)]
    pub fn when(self, holds: bool) -> Flags {
        Flags(self.0.wrapping_mul(holds.into()))
    }
}

impl core::ops::BitOr for Flags {
    type Output = Flags;

    #[inline(always)]
    fn bitor(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }
}

/// One function's row in the table.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Row {
    pub code: Offset,
    /// The bytes of instructions at `code`.
    pub len: u32,
    pub stub: Offset,
    shape_and_flags: u32,
}

const ROW_WORDS: usize = size_of::<Row>() / size_of::<u32>();

impl Row {
    pub const DECLARED: Row =
        Row { code: Offset::NONE, len: 0, stub: Offset::NONE, shape_and_flags: 0 };

    pub fn shape(&self) -> Shape {
        Shape(self.shape_and_flags & !Flags::MASK)
    }

    pub fn set_shape(&mut self, shape: Shape) {
        self.shape_and_flags = self.shape_and_flags & Flags::MASK | shape.0;
    }

    /// Replaces the shape and the flags that are about the code, and keeps those about the stub.
    pub fn describe_code(&mut self, shape: Shape, flags: Flags) {
        let kept = self.shape_and_flags & (Flags::REPLACEABLE | Flags::LAZY).0;
        self.shape_and_flags = kept | shape.0 | flags.0;
    }

    pub fn has(&self, flag: Flags) -> bool {
        self.shape_and_flags & flag.0 != 0
    }

    pub fn set(&mut self, flag: Flags, on: bool) {
        self.shape_and_flags = self.shape_and_flags & !flag.0 | if on { flag.0 } else { 0 };
    }

    /// Whether a call could reach this function's stub and find nothing behind it.
    pub fn is_dangling(&self) -> bool {
        self.code == Offset::NONE && self.stub != Offset::NONE && !self.has(Flags::LAZY)
    }

    /// The address that callers use.
    pub fn entrance(&self) -> Offset {
        if self.has(Flags::REPLACEABLE) || self.code == Offset::NONE {
            self.stub
        } else {
            self.code
        }
    }
}

/// What a `Jit` knows about all its functions together.
pub(crate) struct Totals {
    /// The start of the first code memory.
    pub origin: Address,
    /// The bytes in a stub, which must reach all of the code memory.
    pub stub_bytes: usize,
    /// How many rows there are.
    pub functions: usize,
    /// How many rows are [dangling](Row::is_dangling). No code may run unless it is zero.
    pub dangling: usize,
}

/// The rows, last function first.
#[derive(Default)]
pub(crate) struct Table<'a>(pub &'a mut [Row]);

impl<'a> Table<'a> {
    /// Divides a workspace into what a compile may use and the rows of `count` functions.
    #[inline(always)]
    pub fn split(workspace: &'a mut [u32], count: usize) -> Option<(&'a mut [u32], Table<'a>)> {
        let at = workspace.len().wrapping_sub(count.wrapping_mul(ROW_WORDS));
        let (free, rows) = workspace.split_at_mut_checked(at)?;
        // SAFETY: a row is `ROW_WORDS` plain words, and `rows` holds `count` times that many.
        let rows = unsafe { core::slice::from_raw_parts_mut(rows.as_mut_ptr().cast(), count) };
        Some((free, Table(rows)))
    }

    /// The rows at the end of a workspace, to read.
    pub fn rows(workspace: &[u32], count: usize) -> &[Row] {
        let at = workspace.len().wrapping_sub(count.wrapping_mul(ROW_WORDS));
        let Some(rows) = workspace.get(at..) else { return &[] };
        // SAFETY: as in `split`.
        unsafe { core::slice::from_raw_parts(rows.as_ptr().cast(), count) }
    }

    /// Where `id` is among `count` rows. It is out of range for an unknown id.
    pub fn index(id: FunctionId, count: usize) -> usize {
        count.wrapping_sub(id.0 as usize).wrapping_sub(1)
    }

    pub fn row(&mut self, id: FunctionId) -> Result<&mut Row, LinkError> {
        self.0.get_mut(Table::index(id, self.0.len())).ok_or(LinkError::Unknown(id))
    }
}
