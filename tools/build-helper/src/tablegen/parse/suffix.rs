//! Ranges, and the suffixes `{bits}`, `[elements]` and `.field`.

use super::Parser;
use crate::Diagnostic;
use crate::source::Span;
use crate::tablegen::eval::Stage;
use crate::tablegen::failure::{Result, check_limit, fail};
use crate::tablegen::lexer::Token;
use crate::tablegen::limits;
use crate::tablegen::operator::Operator;
use crate::tablegen::term::{ExprKind, Term};
use crate::tablegen::types::Type;

impl Parser<'_> {
    /// The end of a range, after its start: `...last` or `-last`.
    fn range_end(&mut self) -> Result<Option<Term>> {
        match self.token() {
            Token::Ellipsis | Token::Punctuation(b'-') => {
                self.advance();
                self.value(None).map(Some)
            }
            // In `7-4` the hyphen is read as the sign of the second number.
            Token::Int(negated) if self.span().file.text[self.span().range()].starts_with('-') => {
                self.advance();
                Ok(Some(Term::Int(negated.wrapping_neg())))
            }
            _ => Ok(None),
        }
    }

    /// The numbers of a range that starts with `first`, or that number alone.
    pub(super) fn range_from(&mut self, first: &Term, start: &Span) -> Result<Vec<i64>> {
        let last = self.range_end()?;
        let span = self.span_from(start);
        let bound = |term: &Term| match term.as_int() {
            Some(number @ 0..) => Ok(number),
            Some(number) => {
                fail(&span, format!("a range cannot include {number}, which is negative"))
            }
            None => Err(Diagnostic::error(
                &span,
                format!("expected a known integer, but {}", self.describe(term)),
            )
            .help("to loop up to a template argument, use `!range`")
            .into()),
        };
        let (first, last) = (bound(first)?, bound(last.as_ref().unwrap_or(first))?);
        self.evaluator.through(first, last, &span)
    }

    /// Ranges between commas, up to and including `close`.
    pub(super) fn ranges(&mut self, close: u8) -> Result<Vec<i64>> {
        if self.at(close) {
            return Err(self.expected("a number or a range").into());
        }
        let mut numbers = Vec::new();
        self.separated(close, |this| {
            let start = this.span();
            let first = this.value(None)?;
            numbers.extend(this.range_from(&first, start)?);
            check_limit(numbers.len(), limits::LIST_LENGTH, "elements in a range", start)
        })?;
        Ok(numbers)
    }

    /// Bit positions, turned round so that the least significant comes first.
    pub(super) fn bit_numbers(&mut self, close: u8) -> Result<Vec<u32>> {
        let numbers = self.ranges(close)?.into_iter().rev();
        Ok(numbers.map(|number| number.try_into().unwrap_or(u32::MAX)).collect())
    }

    pub(super) fn bit_slice(&mut self, value: &Term, start: &Span) -> Result<Term> {
        let numbers = self.bit_numbers(b'}')?;
        let span = self.span_from(start);
        let width = match self.type_of(value) {
            Type::Bits(width) => width,
            Type::Int => i64::BITS,
            Type::Bit => 1,
            _ => {
                return fail(
                    &span,
                    format!("only `bits` and `int` have bits, but {}", self.describe(value)),
                );
            }
        };
        if let Some(outside) = numbers.iter().find(|&&number| number >= width) {
            return fail(&span, format!("{}, so it has no bit {outside}", self.describe(value)));
        }
        let bits = numbers
            .iter()
            .map(|&index| self.evaluator.bit_of(value, index))
            .collect::<Result<_>>()?;
        self.evaluator.bits(bits, &span)
    }

    pub(super) fn list_slice(&mut self, list: Term, start: &Span) -> Result<Term> {
        let ty = self.type_of(&list);
        let Some(element) = ty.element().cloned() else {
            return fail(start, format!("only a list has elements, but {}", self.describe(&list)));
        };
        if self.at(b']') {
            return Err(self.expected("an index").into());
        }
        let pieces = self.separated(b']', Self::slice_piece)?;
        let span = self.span_from(start);
        let ends_in_comma = self.tokens[self.position - 2].0 == Token::Punctuation(b',');
        if let ([index], false) = (pieces.as_slice(), ends_in_comma)
            && self.type_of(index).is_integer()
        {
            return self.evaluator.call(
                Operator::Element,
                vec![list, index.clone()],
                element,
                &span,
            );
        }
        let ints = Type::list_of(Type::Int);
        let mut indices = self.evaluator.list(Vec::new(), ints.clone(), &span)?;
        for mut piece in pieces {
            if self.type_of(&piece).is_integer() {
                piece = self.evaluator.list(vec![piece], ints.clone(), &span)?;
            }
            indices = self.evaluator.call(
                Operator::ListConcat,
                vec![indices, piece],
                ints.clone(),
                &span,
            )?;
        }
        self.evaluator.call(Operator::Slice, vec![list, indices], ty, &span)
    }

    /// An index, or a list of them.
    fn slice_piece(&mut self) -> Result<Term> {
        let (first, span) = self.spanned_value(None)?;
        let last = self.range_end()?;
        if last.is_none() && self.type_of(&first).element().is_some_and(Type::is_integer) {
            return Ok(first);
        }
        if let Some(wrong) =
            [&first].into_iter().chain(&last).find(|bound| !self.type_of(bound).is_integer())
        {
            return fail(
                &span,
                format!("an index must be an integer, but {}", self.describe(wrong)),
            );
        }
        match last {
            Some(last) => self.evaluator.call(
                Operator::Through,
                vec![first, last],
                Type::list_of(Type::Int),
                &span,
            ),
            None => Ok(first),
        }
    }

    pub(super) fn field_access(&mut self, record: Term, start: &Span) -> Result<Term> {
        let (name, span) = self.identifier("the name of a field")?;
        let store = &self.evaluator.store;
        let Some(ty) = store.field_type(&record, name) else {
            return Err(self.unknown(name, |text| {
                let owners = store.field_owners(&record);
                Diagnostic::error(
                    span,
                    format!("{}, with no field `{text}`", self.describe(&record)),
                )
                .did_you_mean(text, owners.iter().flat_map(|&id| store.field_names(&store[id])))
            }));
        };
        self.evaluator.apply(
            ExprKind::Field(name),
            vec![record],
            ty,
            &self.span_from(start),
            Stage::Early,
        )
    }
}
