//! Decides everything about a rule list that does not depend on the state.
//!
//! Conditions and conversions look only at the value and the context. What is
//! left once they are settled is a [`Plan`]: the attempts to make, in order,
//! until one finds room.

use super::inputs::{Attribute, Division, Inputs};
use super::rules::{Condition, Conversion, FIRST_FLOAT, Flag, LeafId, MAX_ALIGN, Rule, Vocabulary};
use super::types::{Cut, Fit, ValueType};

pub(super) type Plan = Vec<Attempt>;

/// How a piece sits, and the type of its location.
type Seat = (Fit, ValueType);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Attempt {
    /// A conversion took effect. Kept only to show that its rule can fire.
    Converted(LeafId),
    Register(LeafId, Seat),
    AlignToPair(LeafId),
    Stack {
        leaf: LeafId,
        seat: Seat,
        size: u8,
        align: u8,
        cut: Cut,
    },
    /// Succeeds with no location.
    Nowhere(LeafId, Cut),
    /// Succeeds if every part does.
    Parts(Cut, Vec<Plan>),
}

/// A value, or a part of one, as the rules so far have left it.
#[derive(Clone, Copy)]
struct Value {
    /// What it is now. A pointer stays `Ptr` until it is converted.
    ty: ValueType,
    fit: Fit,
    part: Part,
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Whole,
    /// The type is that of the value that was cut.
    FirstHalf(ValueType),
    /// A second half or a field.
    Other,
}

/// Whether the plan so far ends in an attempt that always succeeds.
type Assigned = bool;

pub(super) struct Planner<'p> {
    pub vocabulary: &'p Vocabulary<'p>,
    pub inputs: &'p Inputs,
    pub context: usize,
    pub stack_alignment: u8,
    pub for_results: bool,
}

impl Planner<'_> {
    pub fn plan(&self, rules: &[Rule]) -> Result<Plan, Division> {
        if rules.is_empty() {
            return Ok(Plan::new());
        }
        self.plan_part(rules, self.inputs.ty(Attribute::TYPE)?, Part::Whole)
    }

    fn plan_part(&self, rules: &[Rule], ty: ValueType, part: Part) -> Result<Plan, Division> {
        let mut plan = Plan::new();
        self.rules(rules, &mut Value { ty, fit: Fit::Whole, part }, &mut plan)?;
        Ok(plan)
    }

    fn rules(
        &self,
        rules: &[Rule],
        value: &mut Value,
        plan: &mut Plan,
    ) -> Result<Assigned, Division> {
        for rule in rules {
            if self.rule(rule, value, plan)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn rule(&self, rule: &Rule, value: &mut Value, plan: &mut Plan) -> Result<Assigned, Division> {
        let attempt = match rule {
            Rule::If(condition, then) => {
                return Ok(self.holds(condition, value)? && self.rule(then, value, plan)?);
            }
            Rule::Group(rules) => return self.rules(rules, value, plan),
            Rule::Delegate(rules) => return self.rules(rules, &mut { *value }, plan),
            Rule::Custom { question, outcomes } => {
                let answer = self.inputs.exactly(Attribute::answer(*question))?;
                let outcome = outcomes.get(usize::from(answer));
                return outcome.map_or(Ok(false), |outcome| self.rule(outcome, value, plan));
            }
            Rule::Split { half, rules } => self.split(*half, rules, value)?,
            Rule::Flatten(rules) => self.flatten(rules, value)?,
            &Rule::Register(leaf) => {
                self.fits_register(leaf, value)?.then(|| Attempt::Register(leaf, self.seat(value)))
            }
            &Rule::AlignToPair(leaf) => Some(Attempt::AlignToPair(leaf)),
            &Rule::Stack { leaf, size, align } => {
                let align = if align == 0 { self.stack_align(value)? } else { align };
                if size == 0 {
                    Some(self.sized_slot(leaf, value, 1, align)?)
                } else {
                    let (seat, cut) = (self.seat(value), Cut::Whole);
                    let slot = Attempt::Stack { leaf, seat, size, align, cut };
                    self.size_at_most(value.ty, size)?.then_some(slot)
                }
            }
            &Rule::ByValue { leaf, size, align } => {
                let align = align.max(self.stack_align(value)?);
                Some(self.sized_slot(leaf, value, size.max(1), align)?)
            }
            &Rule::Convert(leaf, Conversion::Indirect, _) if self.for_results => {
                Some(Attempt::Nowhere(leaf, Cut::HiddenPointer))
            }
            &Rule::Convert(leaf, conversion, to) => {
                self.converted_fit(value, conversion, to)?.map(|fit| {
                    *value = Value { ty: to, fit, ..*value };
                    Attempt::Converted(leaf)
                })
            }
            &Rule::Ignore(leaf) => Some(Attempt::Nowhere(leaf, Cut::Ignored)),
        };
        let assigned = attempt.as_ref().is_some_and(always_succeeds);
        plan.extend(attempt);
        Ok(assigned)
    }

    fn pointer_size(&self) -> u8 {
        self.vocabulary.pointer_size
    }

    fn seat(&self, value: &Value) -> Seat {
        (value.fit, value.ty.stored(self.pointer_size()))
    }

    fn is_one_of(&self, ty: ValueType, types: &[ValueType]) -> bool {
        types.contains(&ty) || types.contains(&ty.stored(self.pointer_size()))
    }

    fn size_at_most(&self, ty: ValueType, bytes: u8) -> Result<bool, Division> {
        match ty.size(self.pointer_size()) {
            Some(size) => Ok(size <= bytes),
            None => self.inputs.is_below(Attribute::SIZE, bytes + 1),
        }
    }

    fn align_at_least(&self, value: &Value, bytes: u8) -> Result<bool, Division> {
        let reaches = |ty: ValueType| match ty.size(self.pointer_size()) {
            Some(size) => Ok(size >= bytes),
            None => Ok(!self.inputs.is_below(Attribute::ALIGN_LOG2, bytes.max(1).ilog2() as u8)?),
        };
        match value.part {
            Part::FirstHalf(whole) => Ok(reaches(value.ty)? || reaches(whole)?),
            _ => reaches(value.ty),
        }
    }

    /// The value's own alignment, as far as the stack can give it.
    fn stack_align(&self, value: &Value) -> Result<u8, Division> {
        let mut align = self.stack_alignment;
        while align > 1 && !self.align_at_least(value, align)? {
            align /= 2;
        }
        Ok(align)
    }

    /// A stack slot of the value's own size, rounded up to a multiple of `unit`.
    /// For an aggregate, multiples of `MAX_ALIGN` are left for the run time to add.
    fn sized_slot(
        &self,
        leaf: LeafId,
        value: &Value,
        unit: u8,
        align: u8,
    ) -> Result<Attempt, Division> {
        let (size, cut) = match value.ty.size(self.pointer_size()) {
            Some(size) => (size, Cut::Whole),
            None => (self.inputs.exactly(Attribute::SIZE)? % MAX_ALIGN, Cut::Sized),
        };
        let size = size.next_multiple_of(unit);
        Ok(Attempt::Stack { leaf, seat: self.seat(value), size, align, cut })
    }

    fn fits_register(&self, leaf: LeafId, value: &Value) -> Result<bool, Division> {
        match self.vocabulary.leaves[leaf.0].registers.first() {
            Some(&(FIRST_FLOAT..)) => Ok(matches!(value.ty, ValueType::F32 | ValueType::F64)),
            _ => self.size_at_most(value.ty, self.pointer_size()),
        }
    }

    fn split(
        &self,
        half: ValueType,
        rules: &[Rule],
        value: &Value,
    ) -> Result<Option<Attempt>, Division> {
        let size = half.size(self.pointer_size()).unwrap_or(0);
        if !matches!(value.fit, Fit::Whole | Fit::BitCast)
            || self.size_at_most(value.ty, size)?
            || !self.size_at_most(value.ty, 2 * size)?
        {
            return Ok(None);
        }
        let low = self.plan_part(rules, half, Part::FirstHalf(value.ty))?;
        let high = self.plan_part(rules, half, Part::Other)?;
        Ok(Some(Attempt::Parts(Cut::Halves, vec![low, high])))
    }

    fn flatten(&self, rules: &[Rule], value: &Value) -> Result<Option<Attempt>, Division> {
        if value.ty != ValueType::Aggregate {
            return Ok(None);
        }
        let mut plans = Vec::new();
        for field in Attribute::FIELDS {
            match self.inputs.ty(field)? {
                ValueType::Aggregate => break,
                ty => plans.push(self.plan_part(rules, ty, Part::Other)?),
            }
        }
        let cut = if plans.len() == 1 { Cut::OneField } else { Cut::TwoFields };
        Ok((!plans.is_empty()).then_some(Attempt::Parts(cut, plans)))
    }

    /// How the value sits once it is converted, or `None` if the conversion leaves it alone.
    fn converted_fit(
        &self,
        value: &Value,
        how: Conversion,
        to: ValueType,
    ) -> Result<Option<Fit>, Division> {
        if value.fit == Fit::Indirect {
            return Ok(None);
        }
        if how == Conversion::Indirect {
            return Ok(Some(Fit::Indirect));
        }
        let from = value.ty.stored(self.pointer_size());
        let size = to.size(self.pointer_size()).unwrap_or(0);
        if from == to || !self.size_at_most(from, size)? {
            return Ok(None);
        }
        if how == Conversion::BitCast {
            return Ok(Some(if value.fit == Fit::Whole { Fit::BitCast } else { value.fit }));
        }
        // A value in the upper bits or a widened float can't be widened again in one step.
        if !matches!(value.fit, Fit::Whole | Fit::BitCast | Fit::AnyExtended)
            && !matches!(value.fit, Fit::SignExtended | Fit::ZeroExtended)
        {
            return Ok(None);
        }
        if to.is_float() {
            return Ok((from.is_float() && value.fit == Fit::Whole).then_some(Fit::FloatExtended));
        }
        let extension = match (how, value.fit) {
            (Conversion::SignExtend, _) if !from.is_integer() => return Ok(None),
            (_, Fit::SignExtended | Fit::ZeroExtended) => value.fit,
            (Conversion::SignExtend, Fit::Whole) => Fit::SignExtended,
            (_, Fit::Whole) if self.has_flag(Flag::Signed, value)? => Fit::SignExtended,
            (_, Fit::Whole) if self.has_flag(Flag::Unsigned, value)? => Fit::ZeroExtended,
            _ => Fit::AnyExtended,
        };
        Ok(match (how, extension) {
            (Conversion::PromoteUpper, _) if value.fit != Fit::Whole => {
                (value.fit == Fit::BitCast).then_some(Fit::AnyExtendedUpper)
            }
            (Conversion::PromoteUpper, Fit::SignExtended) => Some(Fit::SignExtendedUpper),
            (Conversion::PromoteUpper, Fit::ZeroExtended) => Some(Fit::ZeroExtendedUpper),
            (Conversion::PromoteUpper, _) => Some(Fit::AnyExtendedUpper),
            _ => Some(extension),
        })
    }

    fn has_flag(&self, flag: Flag, value: &Value) -> Result<bool, Division> {
        let attribute = match flag {
            Flag::Split => return Ok(matches!(value.part, Part::FirstHalf(_))),
            Flag::Signed | Flag::Unsigned if value.part != Part::Whole => return Ok(false),
            Flag::Signed => return Ok(self.inputs.exactly(Attribute::SIGN)? == 1),
            Flag::Unsigned => return Ok(self.inputs.exactly(Attribute::SIGN)? == 2),
            Flag::Unnamed if self.for_results => return Ok(false),
            Flag::Unnamed => Attribute::UNNAMED,
            Flag::InRegister => Attribute::IN_REGISTER,
            Flag::Nest => Attribute::NEST,
            Flag::ByValue => Attribute::BY_VALUE,
            Flag::StructReturn => Attribute::STRUCT_RETURN,
        };
        Ok(self.inputs.exactly(attribute)? == 1)
    }

    fn holds(&self, condition: &Condition, value: &Value) -> Result<bool, Division> {
        let any_is = |terms: &[Condition], wanted| {
            terms
                .iter()
                .try_fold(false, |found, term| Ok(found || self.holds(term, value)? == wanted))
        };
        Ok(match condition {
            Condition::Type(types) => self.is_one_of(value.ty, types),
            Condition::SizeAtMost(bytes) => self.size_at_most(value.ty, *bytes)?,
            Condition::AlignAtLeast(bytes) => self.align_at_least(value, *bytes)?,
            Condition::HasField(types) => {
                let wanted = |ty| ty != ValueType::Aggregate && self.is_one_of(ty, types);
                let [first, second] = Attribute::FIELDS;
                value.ty == ValueType::Aggregate
                    && self.inputs.ty_is(first, |ty| ty != ValueType::Aggregate)?
                    && (self.inputs.ty_is(first, wanted)? || self.inputs.ty_is(second, wanted)?)
            }
            Condition::Flag(flag) => self.has_flag(*flag, value)?,
            Condition::Context(bit) => self.context >> bit & 1 == 1,
            Condition::Not(negated) => !self.holds(negated, value)?,
            Condition::AllOf(terms) => !any_is(terms, false)?,
            Condition::AnyOf(terms) => any_is(terms, true)?,
        })
    }
}

fn always_succeeds(attempt: &Attempt) -> bool {
    match attempt {
        Attempt::Stack { .. } | Attempt::Nowhere(..) => true,
        Attempt::Parts(_, plans) => {
            plans.iter().all(|plan| plan.last().is_some_and(always_succeeds))
        }
        _ => false,
    }
}
