//! Reads the binary format's bytes, integers and names in place.

use crate::error::{Checked, Error, Problem, require};
use crate::utf8;

/// The bit of each byte of an integer that says that another follows.
const CONTINUES: u8 = 0x80;

/// The unread part of a module, a section or a function body.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Reader<'m> {
    rest: &'m [u8],
}

impl<'m> Reader<'m> {
    pub(crate) fn new(bytes: &'m [u8]) -> Self {
        Self { rest: bytes }
    }

    /// Reads `module` from `offset` on.
    pub(crate) fn at(module: &'m [u8], offset: u32) -> Self {
        Self::new(module.get(offset as usize..).unwrap_or_default())
    }

    /// Where the next byte lies in `module`, of which this reader must hold a part.
    #[inline]
    pub(crate) fn offset_in(&self, module: &[u8]) -> u32 {
        self.rest.as_ptr().addr().wrapping_sub(module.as_ptr().addr()) as u32
    }

    /// Runs `read`, which must use up every byte, and gives a refusal its place in `module`.
    #[inline(always)]
    pub(crate) fn read_all(
        mut self,
        module: &[u8],
        read: impl FnOnce(&mut Self) -> Checked,
    ) -> Result<(), Error> {
        let outcome = read(&mut self);
        self.conclude(module, outcome)
    }

    fn conclude(&self, module: &[u8], outcome: Checked) -> Result<(), Error> {
        outcome
            .and(require(self.is_empty(), Problem::TrailingBytes))
            .map_err(|refusal| refusal.at(self.offset_in(module)))
    }

    #[inline]
    pub(crate) fn rest(&self) -> &'m [u8] {
        self.rest
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    #[inline]
    pub(crate) fn peek(&self) -> Option<u8> {
        self.rest.first().copied()
    }

    #[inline(always)]
    pub(crate) fn byte(&mut self) -> Checked<u8> {
        self.byte_in_word().map(|byte| byte as u8)
    }

    /// Unlike a `Checked<u8>`, this comes back in registers.
    fn byte_in_word(&mut self) -> Checked<u32> {
        self.byte_in_line().map(u32::from)
    }

    #[inline(always)]
    pub(crate) fn byte_in_line(&mut self) -> Checked<u8> {
        let (&byte, rest) = self.rest.split_first().ok_or(Problem::UnexpectedEnd)?;
        self.rest = rest;
        Ok(byte)
    }

    #[inline(always)]
    pub(crate) fn bytes(&mut self, count: u32) -> Checked<&'m [u8]> {
        let (bytes, rest) =
            self.rest.split_at_checked(count as usize).ok_or(Problem::UnexpectedEnd)?;
        self.rest = rest;
        Ok(bytes)
    }

    /// A length, then that many bytes.
    pub(crate) fn sized(&mut self) -> Checked<&'m [u8]> {
        match self.lone_byte() {
            Some(count) => self.bytes(count.into()),
            None => self.long_sized(),
        }
    }

    fn long_sized(&mut self) -> Checked<&'m [u8]> {
        let count = self.long_u32()?;
        self.bytes(count)
    }

    pub(crate) fn name(&mut self) -> Checked<&'m str> {
        utf8::decode(self.sized()?).ok_or(Problem::BadName.into())
    }

    /// The next `N` bytes, as floats are stored.
    #[inline(always)]
    pub(crate) fn array<const N: usize>(&mut self) -> Checked<[u8; N]> {
        let (&bytes, rest) = self.rest.split_first_chunk().ok_or(Problem::UnexpectedEnd)?;
        self.rest = rest;
        Ok(bytes)
    }

    /// The length of a vector that may have up to `limit` entries.
    pub(crate) fn count(&mut self, limit: u32) -> Checked<u32> {
        let count = self.u32()?;
        require(count as usize <= self.rest.len(), Problem::UnexpectedEnd)?;
        require(count <= limit, Problem::TooManyEntries)?;
        Ok(count)
    }

    /// [`Self::u32`] with the one-byte case in line.
    #[inline(always)]
    pub(crate) fn small_u32(&mut self) -> Checked<u32> {
        self.lone_byte().map_or_else(|| self.long_u32(), |byte| Ok(byte.into()))
    }

    /// The next byte, if it is a whole integer.
    #[inline(always)]
    fn lone_byte(&mut self) -> Option<u8> {
        let (&byte, rest) = self.rest.split_first().filter(|&(&byte, _)| byte < CONTINUES)?;
        self.rest = rest;
        Some(byte)
    }

    pub(crate) fn u32(&mut self) -> Checked<u32> {
        self.small_u32()
    }

    fn long_u32(&mut self) -> Checked<u32> {
        let (lower, last, shift) = self.groups()?;
        require(shift < 28 || is_fifth_byte::<false>(last), Problem::BadInteger)?;
        Ok(lower | u32::from(last).wrapping_shl(shift))
    }

    /// Reads up to five bytes of an integer. Gives the value of all but the last, the last, and
    /// how far to shift that.
    #[inline(always)]
    fn groups(&mut self) -> Checked<(u32, u8, u32)> {
        let (mut lower, mut shift, mut bytes) = (0, 0, self.rest.iter());
        loop {
            let &byte = bytes.next().ok_or(Problem::UnexpectedEnd)?;
            if byte < CONTINUES || shift == 28 {
                self.rest = bytes.as_slice();
                return Ok((lower, byte, shift));
            }
            lower |= u32::from(byte & !CONTINUES).wrapping_shl(shift);
            shift = shift.wrapping_add(7);
        }
    }

    pub(crate) fn i32(&mut self) -> Checked<i32> {
        let (lower, last, shift) = self.groups()?;
        require(shift < 28 || is_fifth_byte::<true>(last), Problem::BadInteger)?;
        Ok(lower as i32 | i32::from(signed_group(last)).wrapping_shl(shift))
    }

    /// The last byte of a 64-bit integer, and those before it.
    #[inline(always)]
    pub(crate) fn i64_bytes(&mut self) -> Checked<(u8, &'m [u8])> {
        const LONGEST: usize = 10;
        let last = self.rest.iter().position(|&byte| byte < CONTINUES);
        let bytes = self.bytes(last.map_or(u32::MAX, |last| (last as u32).wrapping_add(1)))?;
        let (&top, lower) = bytes.split_last().ok_or(Problem::UnexpectedEnd)?;
        let fits = bytes.len() < LONGEST || bytes.len() == LONGEST && matches!(top, 0 | 0x7f);
        require(fits, Problem::BadInteger).and(Ok((top, lower)))
    }

    /// Works from the last byte down, so that it shifts only by a constant.
    pub(crate) fn i64(&mut self) -> Checked<i64> {
        let (top, lower) = self.i64_bytes()?;
        let append = |value: i64, &byte: &u8| value << 7 | i64::from(byte & !CONTINUES);
        Ok(lower.iter().rfold(signed_group(top).into(), append))
    }
}

/// A fifth byte has four bits of the value. The other three are zero, or repeat its sign.
#[inline(always)]
fn is_fifth_byte<const SIGNED: bool>(byte: u8) -> bool {
    if SIGNED { matches!(byte, 0..=7 | 0x78..=0x7f) } else { byte < 0x10 }
}

/// The seven bits of a signed integer's last byte, sign-extended.
fn signed_group(byte: u8) -> i8 {
    (byte << 1) as i8 >> 1
}
