//! The types of operands, and the values that each allows.

use std::ops::RangeInclusive;

use super::{Field, Isa};
use crate::Diagnostic;
use crate::rust::Ident;
use crate::tablegen::Record;

/// Operand values are `i32`, and a few bits of any instruction are opcode.
const MAX_WIDTH: u32 = 30;
const MAX_KEYWORD_WIDTH: u32 = 8;

/// What an operand can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum OperandType {
    /// An index into [`Isa::classes`].
    Register(usize),
    /// An index into [`Isa::immediates`].
    Immediate(usize),
    /// An index into [`Isa::keywords`].
    Keyword(usize),
}

/// What a number means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImmediateKind {
    /// Itself.
    Plain,
    /// A distance from the instruction.
    PcRelative,
    /// A control and status register.
    Csr,
    /// The part of a frame beyond the registers that are pushed.
    StackAdjustment {
        /// Whether the frame's size is written as a negative number.
        negated: bool,
    },
}

/// An operand that is a number.
pub struct Immediate<'a> {
    /// Where it is defined.
    pub record: Record<'a>,
    /// The record's name.
    pub name: &'a str,
    /// What it means.
    pub kind: ImmediateKind,
    /// Its bits, the low zeros included.
    pub width: u32,
    /// Its bits on RV32.
    pub width_on_rv32: u32,
    /// Whether it is in two's complement.
    pub signed: bool,
    /// How many of its low bits are zero.
    pub low_zeros: u32,
    /// Whether zero is refused.
    pub non_zero: bool,
    /// A bound below the one that the width sets.
    pub maximum: Option<i64>,
    /// A bound above the one that the width sets.
    pub minimum: Option<i64>,
    /// If not 0, negative values are written as unsigned numbers of this width.
    pub written_width: u32,
}

impl<'a> Immediate<'a> {
    pub(super) fn read(record: Record<'a>) -> Result<Immediate<'a>, Diagnostic> {
        let kind = if record.is_a("PcRelative") {
            ImmediateKind::PcRelative
        } else if record.is_a("CsrNumber") {
            ImmediateKind::Csr
        } else if record.is_a("StackAdjustment") {
            ImmediateKind::StackAdjustment { negated: record.bit("Negated")? }
        } else {
            ImmediateKind::Plain
        };
        let this = Immediate {
            record,
            name: record.name(),
            kind,
            width: record.int_as("Width")?,
            width_on_rv32: record.int_as("WidthOnRV32")?,
            signed: record.bit("Signed")?,
            low_zeros: record.int_as("LowZeros")?,
            non_zero: record.bit("NonZero")?,
            maximum: record.is_set("Maximum").then(|| record.int("Maximum")).transpose()?,
            minimum: record.is_a("AtLeast").then(|| record.int("Minimum")).transpose()?,
            written_width: record.int_as("WrittenWidth")?,
        };
        let written = if this.written_width == 0 { this.width } else { this.written_width };
        let widths = [this.low_zeros.saturating_add(1), this.width_on_rv32, this.width, written];
        if !widths.is_sorted() || written > MAX_WIDTH || this.maximum.is_some_and(|top| top < 0) {
            return Err(record.error(format!("`{record}` has an impossible range")).note(format!(
                "LowZeros < WidthOnRV32 <= Width <= WrittenWidth <= {MAX_WIDTH} and 0 <= Maximum \
                 must hold"
            )));
        }
        Ok(this)
    }

    /// Its least and greatest values.
    pub fn range(&self, rv64: bool) -> RangeInclusive<i64> {
        let width = if rv64 { self.width } else { self.width_on_rv32 };
        let end = 1i64 << (width - u32::from(self.signed));
        let greatest = self.maximum.unwrap_or(i64::MAX).min(end - 1);
        let least = self.minimum.unwrap_or(i64::MIN).max(if self.signed { -end } else { 0 });
        least..=greatest >> self.low_zeros << self.low_zeros
    }

    /// Whether it can be `value`.
    pub fn accepts(&self, value: i64, rv64: bool) -> bool {
        self.range(rv64).contains(&value)
            && value.trailing_zeros() >= self.low_zeros
            && !(self.non_zero && value == 0)
    }

    /// The bits of a value that an instruction must encode.
    pub(super) fn value_mask(&self) -> u32 {
        (1 << self.width) - (1 << self.low_zeros)
    }
}

/// An operand that is one of a few words.
pub struct Keyword<'a> {
    /// Where it is defined.
    pub record: Record<'a>,
    /// The enum that typed methods take.
    pub rust_type: Ident,
    /// What it is, for messages: "a rounding mode".
    pub summary: &'a str,
    /// Its bits.
    pub width: u32,
    /// The words by encoding; reserved ones are empty.
    pub names: Vec<&'a str>,
    /// What to name the enum's variants after, likewise.
    pub variants: Vec<&'a str>,
    /// Its value when it is left out.
    pub default: Option<i64>,
    /// For a register list, the mask of registers that each encoding stands for.
    pub register_masks: Vec<u64>,
}

impl<'a> Isa<'a> {
    pub(super) fn read_keyword(&self, record: Record<'a>) -> Result<Keyword<'a>, Diagnostic> {
        let (width, names): (u32, _) = (record.int_as("Width")?, record.strings("Names")?);
        if width > MAX_KEYWORD_WIDTH || names.len() > 1 << width || names.concat().is_empty() {
            return Err(record.error(format!(
                "`{record}` needs from 1 to 2^Width names, and a Width of at most {MAX_KEYWORD_WIDTH}"
            )));
        }
        let default = Some(record.int("Default")?).filter(|&value| value >= 0);
        if default.is_some_and(|value| names.get(value as usize).is_none_or(|n| n.is_empty())) {
            return Err(record.error(format!("the default of `{record}` is not one of its names")));
        }
        let mut register_masks = Vec::new();
        if record.is_a("RegisterList") {
            let members = self.members(&record.value("Registers")?, record)?;
            let mask =
                |count: i64| members.iter().take(count as usize).map(|r| 1u64 << r).sum::<u64>();
            register_masks = record.ints("Counts")?.into_iter().map(mask).collect();
            register_masks.resize(names.len(), 0);
        }
        let variants =
            record.strings(if record.is_a("VariantNames") { "Variants" } else { "Names" })?;
        if variants.len() != names.len() {
            return Err(record.error(format!("`{record}` needs a variant for each of its names")));
        }
        let rust_type = Ident::new(record.string("RustType")?, record)?;
        let summary = record.string("Summary")?;
        Ok(Keyword { record, rust_type, summary, width, names, variants, default, register_masks })
    }

    /// The operand type whose record is called `name`.
    pub fn operand_type(&self, name: &str) -> Option<OperandType> {
        let class = self.classes.iter().position(|class| class.name == name);
        let immediate = || self.immediates.iter().position(|immediate| immediate.name == name);
        let keyword = || self.keywords.iter().position(|keyword| keyword.record.name() == name);
        (class.map(OperandType::Register))
            .or_else(|| immediate().map(OperandType::Immediate))
            .or_else(|| keyword().map(OperandType::Keyword))
    }

    /// The name of the record that defines `ty`.
    pub fn type_name(&self, ty: OperandType) -> &'a str {
        match ty {
            OperandType::Register(index) => self.classes[index].name,
            OperandType::Immediate(index) => self.immediates[index].name,
            OperandType::Keyword(index) => self.keywords[index].record.name(),
        }
    }

    /// Whether an operand of type `ty` can be `value`, which for a register is its index.
    pub fn accepts(&self, ty: OperandType, value: i64, rv64: bool) -> bool {
        match ty {
            OperandType::Register(i) => {
                self.classes[i].members.iter().any(|&m| value == i64::from(m))
            }
            OperandType::Immediate(i) => self.immediates[i].accepts(value, rv64),
            OperandType::Keyword(i) => {
                self.keywords[i].names.get(value as usize).is_some_and(|name| !name.is_empty())
            }
        }
    }

    /// Whether every value of `inner` is a value of `outer`.
    pub fn is_within(&self, inner: OperandType, outer: OperandType) -> bool {
        match (inner, outer) {
            (OperandType::Register(inner), OperandType::Register(outer)) => {
                self.classes[inner].mask() & !self.classes[outer].mask() == 0
            }
            (OperandType::Immediate(inner), OperandType::Immediate(outer)) => {
                let (inner, outer) = (&self.immediates[inner], &self.immediates[outer]);
                let fits = |rv64| {
                    let (range, bounds) = (inner.range(rv64), outer.range(rv64));
                    let wraps = inner.written_width == outer.width && !outer.signed;
                    wraps || bounds.contains(range.start()) && bounds.contains(range.end())
                };
                inner.low_zeros >= outer.low_zeros
                    && (inner.non_zero || !outer.non_zero)
                    && fits(false)
                    && fits(true)
            }
            _ => inner == outer,
        }
    }

    /// Whether the bits of `word` in `field` encode a value of `ty`.
    pub(super) fn decodes(&self, ty: OperandType, field: &Field, word: u32, rv64: bool) -> bool {
        let bits = i64::from(field.extract(word));
        match ty {
            OperandType::Register(index) => {
                let mask = i64::from(field.value_mask());
                self.classes[index].members.iter().any(|&member| i64::from(member) & mask == bits)
            }
            OperandType::Immediate(index) if self.immediates[index].signed => {
                let unused = i64::BITS - self.immediates[index].width;
                self.accepts(ty, bits << unused >> unused, rv64)
            }
            _ => self.accepts(ty, bits, rv64),
        }
    }
}
