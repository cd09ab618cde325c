//! Operands: what they may be, and where their bits go.

use super::register::is_member;
use super::{Bounds, Reg, RegisterClass, Target};

/// An operand of an [`Instruction`](super::Instruction).
#[derive(Clone, Copy)]
pub struct Operand(pub(super) &'static OperandFacts);

/// What an operand's value stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum OperandKind {
    /// The [index](Reg::index) of a register in this class.
    Register(RegisterClass),
    /// Itself.
    Immediate,
    /// A distance in bytes from the start of the instruction.
    PcRelative,
    /// The number of a [`Csr`](super::Csr).
    Csr,
    /// A word, such as a rounding mode; see [`Operand::keyword`].
    Keyword,
    /// A [`RegisterList`](super::RegisterList), cast to a number.
    RegisterList,
    /// The size of a frame that holds the preceding register list; negative for a push.
    StackAdjustment,
}

/// How an operand is set off from the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Punctuation {
    /// `, x`
    Plain,
    /// `(x)`, right after an offset.
    Base,
    /// `, (x)`
    Indirect,
}

pub(super) struct OperandFacts {
    pub name: &'static str,
    pub rule: &'static Rule,
    pub punctuation: Punctuation,
    pub is_output: bool,
    pub is_input: bool,
    pub segments: &'static [Segment],
}

pub(super) enum Rule {
    Register(RegisterClass),
    /// `sign_bit` is a mask, and 0 for an unsigned number.
    Number {
        kind: OperandKind,
        rv32: Bounds,
        rv64: Bounds,
        sign_bit: i32,
        negated: bool,
    },
    /// `names` is indexed by encoding, and reserved ones are empty.
    Keyword {
        names: &'static [&'static str],
        default: Option<i32>,
        is_register_list: bool,
    },
}

/// Neighbouring bits of a value that stay neighbours in the instruction.
pub(super) struct Segment {
    pub value_bit: u8,
    pub word_bit: u8,
    pub width: u8,
}

impl Segment {
    fn moved(&self, bits: u32, from: u8, to: u8) -> u32 {
        let mask = !u32::MAX.wrapping_shl(self.width.into());
        (bits.wrapping_shr(from.into()) & mask).wrapping_shl(to.into())
    }
}

impl Operand {
    /// Its name in the spec, such as `rs1`.
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// What its value stands for.
    pub fn kind(self) -> OperandKind {
        match *self.0.rule {
            Rule::Register(class) => OperandKind::Register(class),
            Rule::Number { kind, .. } => kind,
            Rule::Keyword { is_register_list: true, .. } => OperandKind::RegisterList,
            Rule::Keyword { .. } => OperandKind::Keyword,
        }
    }

    /// How it is written.
    pub fn punctuation(self) -> Punctuation {
        self.0.punctuation
    }

    /// Whether the instruction writes it.
    pub fn is_output(self) -> bool {
        self.0.is_output
    }

    /// Whether the instruction reads it.
    pub fn is_input(self) -> bool {
        self.0.is_input
    }

    /// Its value when assembly text leaves it out, if that is allowed.
    pub fn default(self) -> Option<i32> {
        match *self.0.rule {
            Rule::Keyword { default, .. } => default,
            _ => None,
        }
    }

    /// The words that it can be, each with its value.
    pub fn keywords(self) -> impl Iterator<Item = (&'static str, i32)> {
        let names = match *self.0.rule {
            Rule::Keyword { names, .. } => names,
            _ => &[],
        };
        names.iter().copied().zip(0..i32::MAX).filter(|(name, _)| !name.is_empty())
    }

    /// The value of the word `name`.
    pub fn keyword(self, name: &str) -> Option<i32> {
        self.keywords().find(|&(known, _)| known == name).map(|(_, value)| value)
    }

    /// The values of a numeric operand. For a stack adjustment, they leave out the registers.
    pub fn range(self, target: &Target) -> Option<Bounds> {
        match *self.0.rule {
            Rule::Number { rv64, .. } if target.is_rv64() => Some(rv64),
            Rule::Number { rv32, .. } => Some(rv32),
            _ => None,
        }
    }

    /// The values of a numeric operand as it is written, after an operand that is `previous`.
    pub(super) fn written_range(self, previous: i32, target: &Target) -> Option<Bounds> {
        let bounds = self.range(target)?;
        let Some(negated) = self.adjustment() else { return Some(bounds) };
        let [a, b] = [bounds.least, bounds.greatest]
            .map(|extra| bounds.with_pushed(extra, previous, negated, target));
        Some(Bounds { least: a.min(b), greatest: a.max(b), ..bounds })
    }

    /// For a stack adjustment, whether it is negated.
    fn adjustment(self) -> Option<bool> {
        match *self.0.rule {
            Rule::Number { kind: OperandKind::StackAdjustment, negated, .. } => Some(negated),
            _ => None,
        }
    }

    /// The instruction bits for `value`, if it is allowed after an operand that is `previous`.
    pub(super) fn encode(self, mut value: i32, previous: i32, target: &Target) -> Option<u32> {
        let is_allowed = match *self.0.rule {
            Rule::Register(class) => {
                is_member(Reg::from_index(value.try_into().ok()?)?, class.mask(), target)
            }
            Rule::Number { .. } => {
                let bounds = self.range(target)?;
                if let Some(negated) = self.adjustment() {
                    value = bounds.beyond_pushed(value, previous, negated, target);
                }
                bounds.contains(value)
            }
            Rule::Keyword { names, .. } => !names.get(value as usize)?.is_empty(),
        };
        is_allowed.then(|| self.insert(value))
    }

    /// The only value that `word` could hold. Encoding it again shows whether it does.
    pub(super) fn decode(self, word: u32, previous: i32, target: &Target) -> Option<i32> {
        let segments = self.0.segments.iter();
        let bits = segments.fold(0, |all, s| all | s.moved(word, s.word_bit, s.value_bit)) as i32;
        match *self.0.rule {
            Rule::Register(class) => {
                let mut members =
                    class.allocation_order().iter().map(|member| member.index().into());
                let field = word & self.insert(-1);
                members.find(|&member| self.insert(member) == field)
            }
            Rule::Number { sign_bit, .. } => {
                let (bounds, value) =
                    (self.range(target)?, (bits ^ sign_bit).wrapping_sub(sign_bit));
                Some(match self.adjustment() {
                    Some(negated) => bounds.with_pushed(value, previous, negated, target),
                    None => bounds.written(value),
                })
            }
            Rule::Keyword { .. } => Some(bits),
        }
    }

    fn insert(self, value: i32) -> u32 {
        self.0
            .segments
            .iter()
            .fold(0, |all, s| all | s.moved(value as u32, s.value_bit, s.word_bit))
    }
}

impl core::fmt::Display for Operand {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.pad(self.name())
    }
}

format_as_display!(Operand);
