//! A signature in 24 bits, which catches a call that disagrees with its callee.
//!
//! Most signatures fit whole. The others are spelled out in code memory, and their shape says where.

/// Marks a shape that is the place of a spelling, in words from the start of the code memory.
const SPELLED: u32 = 1 << 23;
const WORD: usize = size_of::<u32>();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape(u32);

/// A signature as calls and definitions must agree on it.
pub(crate) trait Spelling {
    /// Its shape, if it fits one whole.
    fn whole(&self) -> Option<Shape>;

    /// Gives `put` bytes that no other signature gives, nor starts with.
    fn spell(&self, put: &mut dyn FnMut(u8));
}

impl Shape {
    /// That of a function which nothing has called or defined.
    pub const UNKNOWN: Shape = Shape(0);
    /// That of a function whose signature is not checked. No whole signature is so small.
    pub const ANY: Shape = Shape(1);
    /// How many bits a whole signature may take, not all of them zero.
    pub const WHOLE_BITS: u32 = SPELLED.trailing_zeros();

    pub const fn from_bits(bits: u32) -> Shape {
        Shape(bits)
    }

    pub const fn to_bits(self) -> u32 {
        self.0
    }

    /// That of the spelling which starts `offset` bytes into the code memory, on a word boundary
    /// of its run addresses. `None` if that is too far.
    pub fn spelled_at(offset: usize) -> Option<Shape> {
        u32::try_from(offset / WORD).ok().filter(|&at| at < SPELLED).map(|at| Shape(SPELLED | at))
    }

    /// Where its spelling is, given the offset of the code memory's first word boundary.
    pub fn spelling_offset(self, skew: usize) -> Option<usize> {
        let words = self.0.checked_sub(SPELLED)? as usize;
        Some(words.wrapping_mul(WORD) | skew)
    }
}

/// A spelling starts with its length, so that it can be moved.
pub(crate) fn spelled_bytes(signature: &dyn Spelling) -> usize {
    let mut count = size_of::<u16>();
    signature.spell(&mut |_| count = count.wrapping_add(1));
    count
}

/// Fills `room`, which has [`spelled_bytes`].
pub(crate) fn write_spelling(signature: &dyn Spelling, room: &mut [u8]) {
    let length = (room.len() as u16).to_le_bytes();
    let mut room = room.iter_mut();
    let mut put = |byte| room.next().into_iter().for_each(|place| *place = byte);
    length.into_iter().for_each(&mut put);
    signature.spell(&mut put);
}

/// The spelling that `code` starts with.
pub(crate) fn spelling_in(code: &[u8]) -> &[u8] {
    let length = code.first_chunk().map_or(0, |&length| u16::from_le_bytes(length));
    code.get(..length.into()).unwrap_or_default()
}

/// Whether `signature` can be that of a function with this `shape`, in `code` with this `skew`.
pub(crate) fn agrees(shape: Shape, signature: &dyn Spelling, code: &[u8], skew: usize) -> bool {
    let Some(offset) = shape.spelling_offset(skew) else {
        return shape.0 <= Shape::ANY.0 || Some(shape) == signature.whole();
    };
    let mut stored = code.get(offset.wrapping_add(size_of::<u16>())..).unwrap_or_default().iter();
    let mut is_equal = true;
    signature.spell(&mut |byte| is_equal &= stored.next() == Some(&byte));
    is_equal
}
