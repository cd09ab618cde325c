//! Sets of inputs, split only as finely as the rules ask.
//!
//! There are millions of combinations of type, size, alignment, fields and
//! flags, and a convention tells a few dozen apart. So rules are run on a whole
//! [`Inputs`] box at once. When a condition holds for only part of the box, it
//! answers with the [`Division`] that would decide it, and both sides are run again.

use super::rules::{EXACT_SIZES, MAX_ALIGN};
use super::types::ValueType;

/// The index of a property of an input, in the order that `rvjit::abi` lists them at run time.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Attribute(pub u8);

impl Attribute {
    pub const TYPE: Self = Self(0);
    /// 0 for what is not an integer, 1 for signed, 2 for unsigned.
    pub const SIGN: Self = Self(1);
    pub const SIZE: Self = Self(2);
    pub const ALIGN_LOG2: Self = Self(3);
    /// The fields of a flat struct. `Aggregate` stands for none.
    pub const FIELDS: [Self; 2] = [Self(4), Self(5)];
    pub const IN_REGISTER: Self = Self(6);
    pub const NEST: Self = Self(7);
    pub const BY_VALUE: Self = Self(8);
    pub const STRUCT_RETURN: Self = Self(9);
    pub const UNNAMED: Self = Self(10);
    const FIXED: usize = 11;

    /// What the chooser answers. The number of outcomes, or more, stands for no answer.
    pub fn answer(question: usize) -> Self {
        Self((Self::FIXED + question) as u8)
    }
}

/// Divides inputs by whether `attribute` is below `threshold`.
#[derive(Clone, Copy)]
pub(super) struct Division {
    pub attribute: Attribute,
    pub threshold: u8,
}

/// A box of inputs: the least and the greatest value of each attribute.
#[derive(Clone)]
pub(super) struct Inputs {
    ranges: Vec<(u8, u8)>,
    pointer_size: u8,
}

const NO_FIELD: u8 = ValueType::Aggregate as u8;

impl Inputs {
    /// Every input.
    pub fn all(pointer_size: u8, outcome_counts: impl Iterator<Item = usize>) -> Inputs {
        let mut ranges = vec![
            (0, ValueType::Aggregate as u8),
            (0, 2),
            (0, EXACT_SIZES + MAX_ALIGN),
            (0, MAX_ALIGN.ilog2() as u8),
            (0, NO_FIELD),
            (0, NO_FIELD),
        ];
        ranges.resize(Attribute::FIXED, (0, 1));
        ranges.extend(outcome_counts.map(|count| (0, count as u8)));
        Inputs { ranges, pointer_size }
    }

    pub fn is_below(&self, attribute: Attribute, threshold: u8) -> Result<bool, Division> {
        match self.ranges[usize::from(attribute.0)] {
            (_, greatest) if greatest < threshold => Ok(true),
            (least, _) if least >= threshold => Ok(false),
            _ => Err(Division { attribute, threshold }),
        }
    }

    pub fn exactly(&self, attribute: Attribute) -> Result<u8, Division> {
        match self.ranges[usize::from(attribute.0)] {
            (least, greatest) if least == greatest => Ok(least),
            (least, greatest) => {
                Err(Division { attribute, threshold: least.midpoint(greatest) + 1 })
            }
        }
    }

    pub fn ty(&self, attribute: Attribute) -> Result<ValueType, Division> {
        Ok(ValueType::ALL[usize::from(self.exactly(attribute)?)].0)
    }

    /// Whether the type in `attribute` passes `test`, dividing only where the answer changes.
    pub fn ty_is(
        &self,
        attribute: Attribute,
        test: impl Fn(ValueType) -> bool,
    ) -> Result<bool, Division> {
        let (least, greatest) = self.ranges[usize::from(attribute.0)];
        let passes = |number: u8| test(ValueType::ALL[usize::from(number)].0);
        match (least..=greatest).find(|&number| passes(number) != passes(least)) {
            Some(threshold) => Err(Division { attribute, threshold }),
            None => Ok(passes(least)),
        }
    }

    /// The two sides of `division`. A side that no real type is in gives `None`.
    pub fn divide(&self, division: Division) -> [Option<Inputs>; 2] {
        let index = usize::from(division.attribute.0);
        let (mut below, mut rest) = (self.clone(), self.clone());
        below.ranges[index].1 = division.threshold - 1;
        rest.ranges[index].0 = division.threshold;
        [below.without_impossible(), rest.without_impossible()]
    }

    /// Narrows the box by what C guarantees, so that no column is made for a type that can't exist.
    fn without_impossible(mut self) -> Option<Inputs> {
        let range = |attribute: Attribute| self.ranges[usize::from(attribute.0)];
        let (least_type, greatest_type) = range(Attribute::TYPE);
        let sign = if greatest_type < ValueType::Ptr as u8 {
            (if greatest_type == ValueType::I1 as u8 { 2 } else { 1 }, 2)
        } else if least_type >= ValueType::Ptr as u8 {
            (0, 0)
        } else {
            (0, 2)
        };
        let smallest = |(least, greatest): (u8, u8)| {
            let types = ValueType::ALL[usize::from(least)..=usize::from(greatest)].iter();
            types.map(|(ty, _)| ty.size(self.pointer_size).unwrap_or(0)).min().unwrap_or(0)
        };
        let fields = Attribute::FIELDS.map(range);
        let mut least_size =
            range(Attribute::SIZE).0.max(smallest(fields[0]) + smallest(fields[1]));
        if least_size > 0 {
            least_size = least_size.max(1 << range(Attribute::ALIGN_LOG2).0);
        }

        let mut narrow = |attribute: Attribute, (least, greatest): (u8, u8)| {
            let range = &mut self.ranges[usize::from(attribute.0)];
            *range = (range.0.max(least), range.1.min(greatest));
        };
        narrow(Attribute::SIGN, sign);
        narrow(Attribute::SIZE, (least_size, u8::MAX));
        if fields[0].0 == NO_FIELD {
            narrow(Attribute::FIELDS[1], (NO_FIELD, NO_FIELD));
        }
        self.ranges.iter().all(|(least, greatest)| least <= greatest).then_some(self)
    }
}

/// The attributes of a value of one of the compiler's types, with no flags and no chooser.
pub(super) fn plain_attribute(ty: ValueType, attribute: Attribute) -> u8 {
    match attribute {
        Attribute::TYPE => ty as u8,
        Attribute::SIGN => ty.is_integer().into(),
        Attribute(index) if usize::from(index) < Attribute::FIXED => 0,
        _ => u8::MAX,
    }
}
