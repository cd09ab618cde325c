//! Where the bits of an operand go in an instruction.

/// Neighbouring bits of a value that stay neighbours in the instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Segment {
    /// The lowest bit in the value.
    pub value_bit: u32,
    /// The lowest bit in the instruction.
    pub word_bit: u32,
    /// How many bits.
    pub width: u32,
}

/// The places of an operand's bits. In an alias, one bit may have several places.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Field {
    /// In no particular order.
    pub segments: Vec<Segment>,
}

impl Field {
    /// From pairs of a bit in the value and its place in the instruction.
    pub fn from_bits(bits: impl IntoIterator<Item = (u32, u32)>) -> Field {
        let mut bits: Vec<_> = bits.into_iter().collect();
        bits.sort_by_key(|&(_, word_bit)| word_bit);
        let mut segments: Vec<Segment> = Vec::new();
        for (value_bit, word_bit) in bits {
            match segments.last_mut() {
                Some(s)
                    if (s.value_bit + s.width, s.word_bit + s.width) == (value_bit, word_bit) =>
                {
                    s.width += 1;
                }
                _ => segments.push(Segment { value_bit, word_bit, width: 1 }),
            }
        }
        Field { segments }
    }

    /// Each encoded bit of the value, with its place in the instruction.
    pub fn bits(&self) -> impl Iterator<Item = (u32, u32)> {
        self.segments.iter().flat_map(|s| (0..s.width).map(|i| (s.value_bit + i, s.word_bit + i)))
    }

    /// The instruction bits that encode `value`. Bits without a place are dropped.
    pub fn insert(&self, value: i64) -> u32 {
        self.bits().fold(0, |word, (from, to)| word | ((value >> from) as u32 & 1) << to)
    }

    /// The encoded bits of the value in `word`, not sign-extended.
    pub fn extract(&self, word: u32) -> u32 {
        self.bits().fold(0, |value, (to, from)| value | (word >> from & 1) << to)
    }

    /// The bits of the instruction that it occupies.
    pub fn word_mask(&self) -> u32 {
        self.insert(-1)
    }

    /// The bits of the value that it encodes.
    pub fn value_mask(&self) -> u32 {
        self.extract(u32::MAX)
    }

    /// A Rust expression that does [`Field::insert`] on `value`, an expression of type `u32`.
    pub fn rust_insert(&self, value: &str) -> String {
        let mut by_distance = std::collections::BTreeMap::<i32, u32>::new();
        for (from, to) in self.bits() {
            *by_distance.entry(to as i32 - from as i32).or_default() |= 1 << from;
        }
        let moves = by_distance.into_iter().map(|(distance, mask)| match distance {
            0 => format!("({value} & {mask:#x})"),
            1.. => format!("(({value} & {mask:#x}) << {distance})"),
            _ => format!("(({value} >> {}) & {:#x})", -distance, mask >> -distance),
        });
        moves.reduce(|all, one| format!("{all} | {one}")).unwrap_or_else(|| "0".to_owned())
    }
}
