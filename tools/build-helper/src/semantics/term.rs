//! Expressions over bit vectors. Equal ones are stored once, and a few plain rewrites give the usual
//! ways of taking bits apart one form, so that the two sides of a rule share their products.
//!
//! Invariant (operands first): a term's operands come before it.

use std::collections::HashMap;
use std::ops::Index;

use super::float::FloatPrimitive;
use super::primitive::{Bits, Primitive, ones};

pub(crate) const WIDEST: u32 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Term(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Constant(u128),
    /// Numbered from 0, in the order made.
    Variable(usize),
    Apply(Primitive),
    Float(FloatPrimitive),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub kind: Kind,
    pub width: u32,
    pub operands: Vec<Term>,
}

#[derive(Default)]
pub(crate) struct Terms {
    nodes: Vec<Node>,
    known: HashMap<Node, Term>,
    pub variables: Vec<Term>,
}

impl Index<Term> for Terms {
    type Output = Node;

    fn index(&self, term: Term) -> &Node {
        &self.nodes[term.0]
    }
}

impl Terms {
    fn intern(&mut self, kind: Kind, width: u32, operands: &[Term]) -> Term {
        let node = Node { kind, width, operands: operands.to_vec() };
        *self.known.entry(node).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            Term(self.nodes.len() - 1)
        })
    }

    pub(crate) fn width(&self, term: Term) -> u32 {
        self[term].width
    }

    pub(crate) fn constant(&mut self, value: i128, width: u32) -> Term {
        self.intern(Kind::Constant(value as u128 & ones(width)), width, &[])
    }

    pub(crate) fn as_constant(&self, term: Term) -> Option<u128> {
        if let Kind::Constant(value) = self[term].kind { Some(value) } else { None }
    }

    pub(crate) fn variable(&mut self, width: u32) -> Term {
        let term = self.intern(Kind::Variable(self.variables.len()), width, &[]);
        self.variables.push(term);
        term
    }

    /// `primitive` on two operands of one width, or `Concat` on any two.
    pub(crate) fn binary(&mut self, primitive: Primitive, a: Term, b: Term) -> Term {
        let width = match primitive {
            Primitive::Eq | Primitive::Ult | Primitive::Slt => 1,
            Primitive::Concat => self.width(a) + self.width(b),
            _ => self.width(a),
        };
        self.make(Kind::Apply(primitive), width, &[a, b])
    }

    pub(crate) fn with_number(&mut self, primitive: Primitive, a: Term, number: i128) -> Term {
        let b = self.constant(number, self.width(a));
        self.binary(primitive, a, b)
    }

    pub(crate) fn choose(&mut self, condition: Term, a: Term, b: Term) -> Term {
        self.make(Kind::Apply(Primitive::If), self.width(a), &[condition, a, b])
    }

    pub(crate) fn extract(&mut self, term: Term, low: u32, width: u32) -> Term {
        self.make(Kind::Apply(Primitive::Extract(low)), width, &[term])
    }

    /// Cuts `term` to `width` bits, or extends it with zeros.
    pub(crate) fn unsigned(&mut self, term: Term, width: u32) -> Term {
        match width.checked_sub(self.width(term)) {
            Some(more @ 1..) => {
                let zeros = self.constant(0, more);
                self.binary(Primitive::Concat, zeros, term)
            }
            _ => self.extract(term, 0, width),
        }
    }

    /// Cuts `term` to `width` bits, or extends it with its sign.
    pub(crate) fn signed(&mut self, term: Term, width: u32) -> Term {
        if width <= self.width(term) {
            return self.extract(term, 0, width);
        }
        self.make(Kind::Apply(Primitive::SignExtend), width, &[term])
    }

    pub(crate) fn not(&mut self, term: Term) -> Term {
        self.with_number(Primitive::Xor, term, -1)
    }

    /// One bit: whether `term` is not zero.
    pub(crate) fn truth(&mut self, term: Term) -> Term {
        if self.width(term) == 1 {
            return term;
        }
        let is_zero = self.with_number(Primitive::Eq, term, 0);
        self.not(is_zero)
    }

    pub(crate) fn all(&mut self, conditions: impl IntoIterator<Item = Term>) -> Term {
        let start = self.constant(1, 1);
        conditions.into_iter().fold(start, |all, one| self.binary(Primitive::And, all, one))
    }

    pub(crate) fn implies(&mut self, premise: Term, consequence: Term) -> Term {
        let fails = self.not(premise);
        self.binary(Primitive::Or, fails, consequence)
    }

    pub(crate) fn make(&mut self, kind: Kind, width: u32, operands: &[Term]) -> Term {
        let constant = |&term: &Term| Some((self.as_constant(term)?, self.width(term)));
        if let Some(values) = operands.iter().map(constant).collect::<Option<Vec<_>>>()
            && !values.is_empty()
        {
            return self.constant(compute(kind, width, &values).0 as i128, width);
        }
        let mut operands = operands.to_vec();
        let Kind::Apply(primitive) = kind else { return self.intern(kind, width, &operands) };
        use Primitive::{Add, And, Eq, Mul, Or, Xor};
        if matches!(primitive, Add | Mul | And | Or | Xor | Eq) {
            operands.sort_by_key(|&term| (self.as_constant(term).is_some(), term));
        }
        self.rewritten(primitive, width, &operands)
            .unwrap_or_else(|| self.intern(kind, width, &operands))
    }

    fn rewritten(&mut self, primitive: Primitive, width: u32, operands: &[Term]) -> Option<Term> {
        use Primitive::*;
        let a = operands[0];
        let second = operands.get(1).and_then(|&b| self.as_constant(b));
        let amount = second.filter(|&amount| amount < width.into()).map(|amount| amount as u32);
        Some(match (primitive, second, amount) {
            (Extract(low), ..) => return self.rewritten_extract(a, low, width),
            (SignExtend, ..) if self[a].kind == Kind::Apply(SignExtend) => {
                self.signed(self[a].operands[0], width)
            }
            (If, ..) if operands[1] == operands[2] => operands[1],
            (If, ..) => operands[if self.as_constant(a)? != 0 { 1 } else { 2 }],
            (Eq, ..) if a == operands[1] => self.constant(1, 1),
            (Add | Sub | Or | Xor | Shl | Lshr | Ashr, Some(0), _) => a,
            (And, Some(0), _) => operands[1],
            (And, Some(mask), _) if mask == ones(width) => a,
            (Or, Some(mask), _) if mask == ones(width) => operands[1],
            (Div, Some(divisor), _) if divisor.is_power_of_two() => {
                self.with_number(Lshr, a, divisor.ilog2().into())
            }
            (Shl, _, Some(amount)) => {
                let (kept, zeros) = (self.extract(a, 0, width - amount), self.constant(0, amount));
                self.binary(Concat, kept, zeros)
            }
            (Lshr | Ashr, _, Some(amount)) => {
                let kept = self.extract(a, amount, width - amount);
                if primitive == Lshr {
                    self.unsigned(kept, width)
                } else {
                    self.signed(kept, width)
                }
            }
            _ => return None,
        })
    }

    fn rewritten_extract(&mut self, whole: Term, low: u32, width: u32) -> Option<Term> {
        if width == self.width(whole) {
            return Some(whole);
        }
        let Node { kind: Kind::Apply(primitive), ref operands, .. } = self[whole] else {
            return None;
        };
        let (first, last) = (operands[0], operands[operands.len() - 1]);
        let boundary = self.width(last);
        Some(match primitive {
            Primitive::Extract(below) => self.extract(first, below + low, width),
            Primitive::Concat | Primitive::SignExtend if low + width <= boundary => {
                self.extract(last, low, width)
            }
            Primitive::Concat if low >= boundary => self.extract(first, low - boundary, width),
            Primitive::SignExtend if low == 0 => self.signed(first, width),
            Primitive::Mul if low == 0 => {
                let [a, b] = [first, last].map(|factor| self.extract(factor, 0, width));
                self.binary(Primitive::Mul, a, b)
            }
            _ => return None,
        })
    }

    /// All that `roots` are made of, operands first. It does not look inside what `is_opaque`.
    pub(crate) fn parts(&self, roots: &[Term], is_opaque: impl Fn(Term) -> bool) -> Vec<Term> {
        let mut is_used = vec![false; self.nodes.len()];
        roots.iter().for_each(|root| is_used[root.0] = true);
        for term in (0..self.nodes.len()).rev().map(Term) {
            if is_used[term.0] && !is_opaque(term) {
                self[term].operands.iter().for_each(|operand| is_used[operand.0] = true);
            }
        }
        (0..self.nodes.len()).filter(|&index| is_used[index]).map(Term).collect()
    }

    /// The value of every term, by its number, when the variables have `values`.
    pub(crate) fn evaluate(&self, values: &[u128]) -> Vec<Bits> {
        let (mut results, mut operands) =
            (Vec::<Bits>::with_capacity(self.nodes.len()), Vec::new());
        for node in &self.nodes {
            operands.clear();
            operands.extend(node.operands.iter().map(|operand| results[operand.0]));
            results.push(match node.kind {
                Kind::Variable(number) => (values[number] & ones(node.width), node.width),
                kind => compute(kind, node.width, &operands),
            });
        }
        results
    }
}

fn compute(kind: Kind, width: u32, operands: &[Bits]) -> Bits {
    match kind {
        Kind::Apply(primitive) => primitive.evaluate(width, operands),
        Kind::Float(primitive) => primitive.evaluate(width, operands),
        Kind::Constant(value) => (value, width),
        Kind::Variable(_) => unreachable!("a variable is not computed"),
    }
}
