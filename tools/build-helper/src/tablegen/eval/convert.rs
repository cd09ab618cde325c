//! Implicit conversions between types.

use super::{Evaluator, Stage};
use crate::Diagnostic;
use crate::source::Span;
use crate::tablegen::failure::Result;
use crate::tablegen::operator::Operator;
use crate::tablegen::term::{ExprKind, Term};
use crate::tablegen::types::Type;

/// Whether `number` can be written in `width` bits, signed or unsigned.
fn fits(number: i64, width: u32) -> bool {
    width >= 64 || number >> width == 0 || (width > 0 && number >> (width - 1) == -1)
}

impl Evaluator {
    /// `term` as a value of type `to`, if that is possible now.
    pub(super) fn convert(&mut self, term: &Term, to: &Type, span: &Span) -> Result<Option<Term>> {
        Ok(match (term, to) {
            (Term::Unset, _) => Some(Term::Unset),
            (Term::Bit(_) | Term::Bits(_), Type::Int) => term.as_int().map(Term::Int),
            (Term::Int(number @ (0 | 1)), Type::Bit) => Some(Term::Bit(*number == 1)),
            (Term::Bits(bits), Type::Bit) if bits.items.len() == 1 => Some(bits.items[0].clone()),
            (Term::Int(number), Type::Bits(width)) if fits(*number, *width) => {
                Some(self.spread(term, *width, span)?)
            }
            (Term::List(list), Type::List(element)) if list.ty != *to => {
                let mut items = Vec::with_capacity(list.items.len());
                for item in &list.items {
                    let Some(item) = self.convert(item, element, span)? else { return Ok(None) };
                    items.push(item);
                }
                Some(if items == list.items {
                    term.clone()
                } else {
                    self.list(items, to.clone(), span)?
                })
            }
            _ => match self.store.type_of(term) {
                Type::Bit if *to == Type::Bits(1) => Some(self.bits(vec![term.clone()], span)?),
                from => self.store.is_subtype(&from, to).then(|| term.clone()),
            },
        })
    }

    /// Like `convert`, but leaves a `!cast` for later if only the value can tell whether it fits.
    pub fn coerce(&mut self, term: &Term, to: &Type, span: &Span) -> Result<Option<Term>> {
        let from = self.store.type_of(term);
        if self.store.is_subtype(&from, to) {
            return Ok(Some(term.clone()));
        }
        if let Some(converted) = self.convert(term, to, span)? {
            return Ok(Some(converted));
        }
        if !self.store.is_convertible(&from, to) {
            return Ok(None);
        }
        self.cast(term.clone(), to, span).map(Some)
    }

    pub fn cast(&mut self, term: Term, to: &Type, span: &Span) -> Result<Term> {
        self.apply(
            ExprKind::Operator(Operator::Cast, to.clone()),
            vec![term],
            to.clone(),
            span,
            Stage::Early,
        )
    }

    /// `term` as a field of type `ty` holds it.
    pub fn field_value(&mut self, term: &Term, ty: &Type, span: &Span) -> Result<Option<Term>> {
        match (self.coerce(term, ty, span)?, ty) {
            (Some(whole @ (Term::Unset | Term::Expr(_))), Type::Bits(width)) => {
                self.spread(&whole, *width, span).map(Some)
            }
            (value, _) => Ok(value),
        }
    }

    /// The error for assigning `term` to `target`, which has type `ty`.
    pub fn mismatch(&self, term: &Term, target: &str, ty: &Type, span: &Span) -> Diagnostic {
        let store = &self.store;
        let (wanted, found) = (store.print_type(ty), store.print_type(&store.type_of(term)));
        let value = store.quote(term);
        Diagnostic::error(
            span,
            format!("{target} has type `{wanted}`, but `{value}` has type `{found}`"),
        )
    }

    fn spread(&mut self, term: &Term, width: u32, span: &Span) -> Result<Term> {
        let bits = (0..width).map(|index| self.bit_of(term, index)).collect::<Result<_>>()?;
        self.bits(bits, span)
    }

    /// `term{index}`.
    pub fn bit_of(&mut self, term: &Term, index: u32) -> Result<Term> {
        Ok(match term {
            Term::Int(number) => Term::Bit(index < i64::BITS && number >> index & 1 == 1),
            Term::Bits(bits) => bits.items.get(index as usize).cloned().unwrap_or(Term::Bit(false)),
            Term::Bit(bit) => Term::Bit(*bit && index == 0),
            Term::Expr(expr) if expr.ty != Type::Bit => {
                self.unevaluated(ExprKind::Bit(index), vec![term.clone()], Type::Bit, &expr.span)?
            }
            _ => term.clone(),
        })
    }
}
