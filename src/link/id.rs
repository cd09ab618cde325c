//! The names by which users know functions.

use core::cmp::Ordering;
use core::fmt;
use core::hash::{Hash, Hasher};

/// A function of a [`Jit`](crate::Jit). Ids count up from zero in the order of declaration, and
/// one that was released is never given out again.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct FunctionId {
    number: u32,
    owner: Owner,
}

/// Tells one `Jit` from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub(crate) struct Owner(u32);

impl Owner {
    /// That of an id which was made from bits, and so cannot say.
    const ANY: Owner = Owner(0);

    /// The owner that starts to use the workspace at `address` when that has seen `uses`.
    pub fn new(uses: u32, address: usize) -> Owner {
        Owner(uses.wrapping_add((address as u32).wrapping_mul(0x9e37_79b9)) << 1 | 1)
    }
}

impl FunctionId {
    /// The most functions that one `Jit` holds at a time.
    pub const LIMIT: usize = 1 << 20;

    pub(crate) const fn new(number: u32, owner: Owner) -> FunctionId {
        FunctionId { number, owner }
    }

    /// The id as a number, for a front end's own tables.
    pub const fn to_bits(self) -> u32 {
        self.number
    }

    /// The id that [`to_bits`](Self::to_bits) turned into `bits`. It no longer knows its `Jit`.
    pub const fn from_bits(bits: u32) -> FunctionId {
        FunctionId::new(bits, Owner::ANY)
    }

    /// The id that the same `Jit` gave out `count` declarations later.
    #[must_use]
    pub const fn plus(self, count: u32) -> FunctionId {
        FunctionId::new(self.number.wrapping_add(count), self.owner)
    }

    pub(crate) fn is_from_same_jit(self, other: FunctionId) -> bool {
        self.owner == other.owner
    }

    pub(super) fn may_belong_to(self, owner: Owner) -> bool {
        self.owner == owner || self.owner == Owner::ANY
    }
}

// The owner is left out, so that an id equals the one made from its bits.
impl PartialEq for FunctionId {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

impl Eq for FunctionId {}

impl PartialOrd for FunctionId {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for FunctionId {
    fn cmp(&self, other: &Self) -> Ordering {
        self.number.cmp(&other.number)
    }
}

impl Hash for FunctionId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.number.hash(state);
    }
}

impl fmt::Display for FunctionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "function {}", self.number)
    }
}
