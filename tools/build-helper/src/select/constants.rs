//! Conditions on constants and transforms of them: expressions that the generator can both
//! evaluate, to check them, and write as Rust.

use super::Spec;
use super::tree::Tree;
use crate::Diagnostic;
use crate::tablegen::Record;

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Expression {
    Value,
    Number(i32),
    Call(&'static str, Vec<Expression>),
}

/// Each function's name, its Rust, and its meaning.
#[allow(clippy::type_complexity)]
const FUNCTIONS: [(&str, &str, fn(i32, i32) -> i32); 13] = [
    ("add", "i32::wrapping_add(A, B)", i32::wrapping_add),
    ("sub", "i32::wrapping_sub(A, B)", i32::wrapping_sub),
    ("and", "(A & B)", |a, b| a & b),
    ("or", "(A | B)", |a, b| a | b),
    ("xor", "(A ^ B)", |a, b| a ^ b),
    ("shl", "i32::wrapping_shl(A, B as u32)", |a, b| a.wrapping_shl(b as u32)),
    ("shr_s", "i32::wrapping_shr(A, B as u32)", |a, b| a.wrapping_shr(b as u32)),
    ("shr_u", "(u32::wrapping_shr(A as u32, B as u32) as i32)", |a, b| {
        (a as u32).wrapping_shr(b as u32) as i32
    }),
    ("ctz", "(i32::trailing_zeros(A) as i32)", |a, _| a.trailing_zeros() as i32),
    ("eq", "i32::from(A == B)", |a, b| i32::from(a == b)),
    ("ne", "i32::from(A != B)", |a, b| i32::from(a != b)),
    ("lt_s", "i32::from(A < B)", |a, b| i32::from(a < b)),
    ("lt_u", "i32::from((A as u32) < (B as u32))", |a, b| i32::from((a as u32) < (b as u32))),
];

/// A range of up to this many constants is checked one by one.
const MOST_TRIED: i64 = 4096;

impl Expression {
    fn numbers(&self) -> Vec<i32> {
        match self {
            Expression::Value => Vec::new(),
            Expression::Number(number) => vec![*number],
            Expression::Call(_, operands) => operands.iter().flat_map(Self::numbers).collect(),
        }
    }

    pub(crate) fn read<'a>(
        spec: &Spec<'a>,
        owner: Record<'a>,
        field: &str,
    ) -> Result<Expression, Diagnostic> {
        Self::of(spec, owner, &Tree::read(spec, owner, field)?)
    }

    fn of(spec: &Spec<'_>, owner: Record<'_>, tree: &Tree<'_>) -> Result<Expression, Diagnostic> {
        let names = FUNCTIONS.map(|function| function.0);
        match tree.without_casts() {
            Tree::Leaf { name: "value", .. } => Ok(Expression::Value),
            Tree::Constant { value, .. } => Ok(Expression::Number(*value as i32)),
            Tree::Apply { op, operands, .. }
                if let Some(name) =
                    names.into_iter().find(|&name| name == spec.operations.name(*op)) =>
            {
                Ok(Expression::Call(
                    name,
                    operands
                        .iter()
                        .map(|tree| Self::of(spec, owner, tree))
                        .collect::<Result<_, _>>()?,
                ))
            }
            _ => Err(owner
                .error("this cannot be computed from a constant")
                .note(format!("it may use `$value`, numbers, and {}", names.join(", ")))),
        }
    }

    fn function(name: &str) -> (&'static str, fn(i32, i32) -> i32) {
        let (_, rust, meaning) =
            FUNCTIONS.into_iter().find(|function| function.0 == name).expect("a listed function");
        (rust, meaning)
    }

    pub(crate) fn evaluate(&self, value: i32) -> i32 {
        match self {
            Expression::Value => value,
            Expression::Number(number) => *number,
            Expression::Call(name, operands) => {
                let operand =
                    |n: usize| operands.get(n).map_or(0, |operand| operand.evaluate(value));
                Self::function(name).1(operand(0), operand(1))
            }
        }
    }

    /// Rust that computes it from `value: i32`.
    pub(crate) fn rust(&self) -> String {
        match self {
            Expression::Value => "value".to_owned(),
            Expression::Number(number) => format!("({number}i32)"),
            Expression::Call(name, operands) => {
                let piece = |letter| match letter {
                    'A' => operands[0].rust(),
                    'B' => operands[1].rust(),
                    other => other.to_string(),
                };
                Self::function(name).0.chars().map(piece).collect()
            }
        }
    }
}

/// A set of 32-bit constants.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Leaf {
    pub min: i32,
    pub max: i32,
    pub condition: Option<Expression>,
}

impl Leaf {
    pub(crate) fn exactly(value: i64, owner: Record<'_>) -> Result<Leaf, Diagnostic> {
        let fits = (i64::from(i32::MIN)..=i64::from(u32::MAX)).contains(&value);
        let value = fits.then_some(value as i32).ok_or_else(|| {
            owner.error(format!("{value} does not fit 32 bits, so no operand can match it"))
        })?;
        Ok(Leaf { min: value, max: value, condition: None })
    }

    /// The constants that `kind` stands for, if it is an `ImmLeaf` or an `Immediate`.
    pub(crate) fn of_kind<'a>(
        spec: &Spec<'a>,
        kind: Record<'a>,
        rv64: bool,
    ) -> Result<Option<Leaf>, Diagnostic> {
        if kind.is_a("ImmLeaf") {
            let condition = Some(Expression::read(spec, kind, "Condition")?)
                .filter(|condition| *condition != Expression::Number(1));
            let leaf = Leaf { min: kind.int_as("Min")?, max: kind.int_as("Max")?, condition };
            if leaf.is_small() && !(leaf.min..=leaf.max).any(|value| leaf.has(value)) {
                let message =
                    format!("no constant is a `{kind}`, so a pattern with it can never fire");
                return Err(kind.error(message));
            }
            return Ok(Some(leaf));
        }
        let Some(immediate) = spec.isa.immediate(kind.name()).filter(|_| kind.is_a("Immediate"))
        else {
            return Ok(None);
        };
        let (min, max) = immediate.range(rv64).into_inner();
        let test = |name, a, b| Expression::Call(name, vec![a, Expression::Number(b)]);
        let low_bits = (1 << immediate.low_zeros) - 1;
        let aligned =
            (low_bits != 0).then(|| test("eq", test("and", Expression::Value, low_bits), 0));
        let non_zero = immediate.non_zero.then(|| test("ne", Expression::Value, 0));
        let condition =
            aligned.into_iter().chain(non_zero).reduce(|a, b| Expression::Call("and", vec![a, b]));
        Ok(Some(Leaf { min: min as i32, max: max as i32, condition }))
    }

    fn has(&self, value: i32) -> bool {
        (self.min..=self.max).contains(&value)
            && self.condition.as_ref().is_none_or(|test| test.evaluate(value) != 0)
    }

    /// Whether there are few enough candidates to try them all.
    fn is_small(&self) -> bool {
        self.breadth().0 < MOST_TRIED
    }

    /// The members at the ends of the range and near the powers of two, where fields overflow.
    /// A condition can leave those out, so with one, a small range is tried whole and a large one
    /// also near the numbers that it mentions.
    pub(crate) fn edges(&self) -> impl Iterator<Item = i32> {
        let whole = (self.condition.is_some() && self.is_small()).then_some(self.min..=self.max);
        let powers = (0..32)
            .map(|n| 1i32 << n)
            .flat_map(|power| [power, power.wrapping_neg(), power.wrapping_mul(3)]);
        let near = powers
            .chain([self.min, self.max])
            .chain(self.condition.iter().flat_map(Expression::numbers))
            .flat_map(|at| [at.wrapping_sub(1), at, at.wrapping_add(1)]);
        near.chain(whole.into_iter().flatten()).filter(|&value| self.has(value))
    }

    /// The members that are a power of two, or the sum or the difference of two.
    #[cfg(feature = "prove")]
    pub(crate) fn near_two_powers(&self) -> Vec<i32> {
        let powers = || (0..32).map(|n| 1i32 << n).chain([0]);
        let all = powers()
            .flat_map(|a| powers().flat_map(move |b| [a.wrapping_add(b), a.wrapping_sub(b)]));
        let members: std::collections::BTreeSet<_> = all.filter(|&value| self.has(value)).collect();
        members.into_iter().collect()
    }

    /// Whether every member of `other` is certainly a member.
    pub(crate) fn includes(&self, other: &Leaf) -> bool {
        let same_condition = self.condition.is_none() || self.condition == other.condition;
        (other.min == other.max && self.has(other.min))
            || (self.min <= other.min && other.max <= self.max && same_condition)
    }

    /// Its ends, if it is a plain range of the constants that references hold themselves.
    pub(crate) fn small_range(&self) -> Option<(i32, i32)> {
        (self.condition.is_none() && self.min >= -2048 && self.max < 2048)
            .then_some((self.min, self.max))
    }

    /// Orders narrow sets before wide ones.
    pub(crate) fn breadth(&self) -> (i64, bool) {
        (i64::from(self.max) - i64::from(self.min), self.condition.is_none())
    }

    /// Rust that tests `value: i32`.
    pub(crate) fn rust(&self) -> String {
        let range = format!("matches!(value, {}..={})", self.min, self.max);
        self.condition
            .as_ref()
            .map_or(range.clone(), |condition| format!("{range} && {} != 0", condition.rust()))
    }
}
