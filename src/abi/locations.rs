//! Prints where a signature goes, as `a0(a1[0:4] sp+0[4:8], ..., ref:sp+4)`.

use super::{CLayout, CSignature, CType, Convention, Fit, Location, Piece, PlaceError, ValueType};
use crate::isa::Target;
use core::fmt;

/// A signature with each type replaced by its location, for display.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Locations<'a> {
    signature: CSignature<'a>,
    layout: CLayout<'a>,
    pointer_size: u32,
}

impl<'a> CSignature<'a> {
    /// Places every value, and gives the outcome in a form that can be displayed.
    pub fn locations(
        &self,
        convention: Convention,
        target: &Target,
    ) -> Result<Locations<'a>, PlaceError> {
        Locations::new(*self, self.layout(convention, target)?, convention.pointer_size())
    }
}

impl<'a> Locations<'a> {
    pub(super) fn new(
        signature: CSignature<'a>,
        layout: CLayout<'a>,
        pointer_size: u32,
    ) -> Result<Self, PlaceError> {
        layout.clone().try_for_each(|pieces| pieces.map(drop))?;
        Ok(Locations { signature, layout, pointer_size })
    }

    fn write_value(&self, f: &mut fmt::Formatter<'_>, ty: &CType, pieces: &[Piece]) -> fmt::Result {
        let data = ty.shape(self.pointer_size).data;
        // The end of a piece without its trailing padding, unless it is all padding.
        let end = |piece: &Piece| {
            let inside = data.unbounded_shr(piece.offset) & !u32::MAX.unbounded_shl(piece.size);
            let length =
                if piece.offset < u32::BITS { inside.checked_ilog2()? + 1 } else { piece.size };
            Some(piece.offset + length)
        };
        let only = match pieces {
            [] => return f.write_str("ignored"),
            [low, high] if !adjacent(low, high) => match (end(low), end(high)) {
                (Some(low_end), Some(high_end)) => {
                    write!(f, "{}[{}:{low_end}] ", low.location, low.offset)?;
                    return write!(f, "{}[{}:{high_end}]", high.location, high.offset);
                }
                (Some(_), None) => low,
                (None, _) => high,
            },
            [first, ..] => first,
        };
        let is_scalar = ty.value_type() != ValueType::Aggregate;
        let prefix = match only.fit {
            Fit::Indirect => "ref:",
            Fit::SignExtended if is_scalar => "sext:",
            Fit::ZeroExtended if is_scalar => "zext:",
            Fit::FloatExtended => "fpext:",
            Fit::AnyExtendedUpper | Fit::SignExtendedUpper | Fit::ZeroExtendedUpper => "upper:",
            _ => "",
        };
        write!(f, "{prefix}{}", only.location)
    }
}

/// Whether two pieces lie on the stack as they do in the value.
fn adjacent(low: &Piece, high: &Piece) -> bool {
    matches!((low.location, high.location), (Location::Stack(at_low), Location::Stack(at_high))
        if at_high.wrapping_sub(at_low) == high.offset.wrapping_sub(low.offset))
}

impl fmt::Display for Locations<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.signature.result() {
            Some(ty) => self.write_value(f, ty, &self.layout.result())?,
            None => f.write_str("void")?,
        }
        f.write_str("(")?;
        let (params, named) = (self.signature.params(), self.signature.named());
        let mut separator = "";
        for (index, (ty, pieces)) in params.iter().zip(self.layout.clone().flatten()).enumerate() {
            f.write_str(separator)?;
            if named == Some(index) {
                f.write_str("..., ")?;
            }
            self.write_value(f, ty, &pieces)?;
            separator = ", ";
        }
        if named.is_some_and(|named| named >= params.len()) {
            write!(f, "{separator}...")?;
        }
        f.write_str(")")
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Location::Reg(reg) => write!(f, "{reg}"),
            Location::Stack(offset) => write!(f, "sp+{offset}"),
        }
    }
}
