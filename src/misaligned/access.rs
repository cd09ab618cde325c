//! Decodes the loads and stores of more than one byte. The library's decoder would bring the table of
//! every instruction into flash, and search it in each trap.

use crate::{Feature, Target};

const LOAD: u32 = 0x03;
pub(super) const FLOAT_LOAD: u32 = 0x07;
const STORE: u32 = 0x23;
pub(super) const FLOAT_STORE: u32 = 0x27;
const STACK_POINTER: u32 = crate::abi::STACK_POINTER.number();

/// The register that is loaded or stored, by number.
#[derive(Clone, Copy)]
pub(super) enum Data {
    Signed(u32),
    Unsigned(u32),
    /// An even register and the next. The pair at `x0` is zero.
    Pair(u32),
    Float(u32),
}

pub(super) struct Access {
    pub data: Data,
    pub bytes: u32,
    pub is_store: bool,
    pub base: u32,
    pub offset: i32,
}

/// `count` bits of `word` from bit `from` up, moved to bit `to`.
#[inline(always)]
fn bits(word: u32, from: u32, count: u32, to: u32) -> u32 {
    (word >> from & ((1 << count) - 1)) << to
}

/// What an integer access of eight bytes moves.
#[inline(always)]
fn doubleword(number: u32, target: &Target, pairs: Feature) -> Option<Data> {
    match target.is_rv64() {
        true => Some(Data::Signed(number)),
        false => (target.has(pairs) && number & 1 == 0).then_some(Data::Pair(number)),
    }
}

impl Access {
    #[inline(always)]
    pub fn wide(word: u32, target: &Target) -> Option<Access> {
        let (is_store, is_float) = match word & 0x7f {
            LOAD => (false, false),
            FLOAT_LOAD => (false, true),
            STORE => (true, false),
            FLOAT_STORE => (true, true),
            _ => return None,
        };
        let (high, low) = (word as i32 >> 20, bits(word, 7, 5, 0));
        let (number, offset) =
            if is_store { (bits(word, 20, 5, 0), high & !31 | low as i32) } else { (low, high) };
        let data = match (is_float, bits(word, 12, 3, 0)) {
            (false, 1 | 2) => Data::Signed(number),
            (false, 3) => doubleword(number, target, Feature::Zilsd)?,
            (false, 5) if !is_store => Data::Unsigned(number),
            (false, 6) if !is_store && target.is_rv64() => Data::Unsigned(number),
            (true, 1) if target.has(Feature::Zfhmin) => Data::Float(number),
            (true, 2) if target.has(Feature::F) => Data::Float(number),
            (true, 3) if target.has(Feature::D) => Data::Float(number),
            _ => return None,
        };
        let (bytes, base) = (1 << bits(word, 12, 2, 0), bits(word, 15, 5, 0));
        Some(Access { data, bytes, is_store, base, offset })
    }

    #[inline(always)]
    pub fn compressed(half: u32, target: &Target) -> Option<Access> {
        let (is_on_stack, is_store) = (half & 3 == 2, half >> 15 != 0);
        let (number, base) = match half & 3 {
            0 => (bits(half, 2, 3, 0) | 8, bits(half, 7, 3, 0) | 8),
            2 => (bits(half, if is_store { 2 } else { 7 }, 5, 0), STACK_POINTER),
            _ => return None,
        };
        // An integer load into `x0` is reserved.
        let is_valid = is_store || number != 0;
        let (data, bytes) = match bits(half, 13, 2, 0) {
            0 if is_store && !is_on_stack && target.has(Feature::Zcb) => {
                return Access::halfword(half, number, base);
            }
            1 if target.has(Feature::Zcd) => (Data::Float(number), 8),
            2 if is_valid => (Data::Signed(number), 4),
            3 if target.has(Feature::Zcf) => (Data::Float(number), 4),
            3 if is_valid => (doubleword(number, target, Feature::Zclsd)?, 8),
            _ => return None,
        };
        // The bits that the size leaves at zero hold the offset's high bits.
        let scaled = match (is_on_stack, is_store) {
            (true, true) => bits(half, 7, 6, 0),
            (true, false) => bits(half, 12, 1, 5) | bits(half, 2, 5, 0),
            (false, _) if bytes == 8 => bits(half, 10, 3, 3) | bits(half, 5, 2, 0),
            (false, _) => bits(half, 10, 3, 3) | bits(half, 6, 1, 2) | bits(half, 5, 1, 0),
        };
        let offset = (scaled & !(bytes - 1) | (scaled & (bytes - 1)) << 6) as i32;
        Some(Access { data, bytes, is_store, base, offset })
    }

    /// `c.lhu`, `c.lh` and `c.sh`.
    #[inline(always)]
    fn halfword(half: u32, number: u32, base: u32) -> Option<Access> {
        let (data, is_store) = match (bits(half, 10, 3, 0), bits(half, 6, 1, 0)) {
            (1, 0) => (Data::Unsigned(number), false),
            (1, _) => (Data::Signed(number), false),
            (3, 0) => (Data::Unsigned(number), true),
            _ => return None,
        };
        Some(Access { data, bytes: 2, is_store, base, offset: bits(half, 5, 1, 1) as i32 })
    }
}
