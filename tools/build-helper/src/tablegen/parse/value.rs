//! Values: literals, names, lists, bits, dags and pasting.
//!
//! A `hint` is the type that the context expects. It only gives `[]` its type; whoever uses the
//! value checks it.

use std::sync::Arc;

use super::Parser;
use crate::Diagnostic;
use crate::source::Span;
use crate::tablegen::eval::Stage;
use crate::tablegen::failure::{Result, fail};
use crate::tablegen::lexer::{Keyword, Token};
use crate::tablegen::operator::Operator;
use crate::tablegen::store::Symbol;
use crate::tablegen::term::{ExprKind, Quoting, Term};
use crate::tablegen::types::Type;

/// What an identifier means when it is not a local variable or a field.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// A record or a global variable.
    Value,
    /// Its own spelling, as in a record's name and after `#`.
    Name,
}

impl Parser<'_> {
    pub(super) fn value(&mut self, hint: Option<&Type>) -> Result<Term> {
        self.nested(|this| this.pasted(hint, Mode::Value))
    }

    pub(super) fn spanned_value(&mut self, hint: Option<&Type>) -> Result<(Term, Span)> {
        let start = self.span();
        Ok((self.value(hint)?, self.span_from(start)))
    }

    pub(super) fn name_value(&mut self) -> Result<Term> {
        self.nested(|this| this.pasted(None, Mode::Name))
    }

    fn pasted(&mut self, hint: Option<&Type>, mode: Mode) -> Result<Term> {
        let start = self.span();
        let mut value = self.simple_value(hint, mode)?;
        loop {
            value = if mode == Mode::Value && self.take(b'{') {
                self.bit_slice(&value, start)?
            } else if self.take(b'[') {
                self.list_slice(value, start)?
            } else if self.take(b'.') {
                self.field_access(value, start)?
            } else if self.take(b'#') {
                self.paste(value, hint, start)?
            } else {
                return Ok(value);
            };
        }
    }

    fn paste(&mut self, left: Term, hint: Option<&Type>, start: &Span) -> Result<Term> {
        let ty = self.type_of(&left);
        if ty.element().is_some() {
            if self.at_body() {
                return Ok(left);
            }
            let right = self.value(hint.or(Some(&ty)))?;
            let span = self.span_from(start);
            let ty = self.common_type([&left, &right], "the lists around `#`", &span)?;
            return self.evaluator.call(Operator::ListConcat, vec![left, right], ty, &span);
        }
        let left = self.stringify(left, start)?;
        let right_start = self.span();
        let right = if self.at_body() { Term::string("") } else { self.name_value()? };
        let right = self.stringify(right, right_start)?;
        self.evaluator.call(
            Operator::StrConcat,
            vec![left, right],
            Type::String,
            &self.span_from(start),
        )
    }

    fn stringify(&mut self, value: Term, span: &Span) -> Result<Term> {
        match self.type_of(&value) {
            Type::String => Ok(value),
            Type::Unset | Type::List(_) | Type::Dag => {
                fail(span, format!("`#` cannot paste this to a string: {}", self.describe(&value)))
            }
            _ => self.evaluator.cast(value, &Type::String, span),
        }
    }

    fn simple_value(&mut self, hint: Option<&Type>, mode: Mode) -> Result<Term> {
        let (token, span) = (self.token(), self.span());
        let before = self.position;
        self.advance();
        match token {
            Token::Int(number) => Ok(Term::Int(number)),
            Token::Keyword(Keyword::True) => Ok(Term::Int(1)),
            Token::Keyword(Keyword::False) => Ok(Term::Int(0)),
            Token::Binary => {
                let digits = span.file.text[span.range()].bytes().skip("0b".len());
                self.evaluator
                    .bits(digits.rev().map(|digit| Term::Bit(digit == b'1')).collect(), span)
            }
            Token::String(first) => {
                let mut text = self.text(first).to_owned();
                while let Token::String(more) = self.token() {
                    text += self.text(more);
                    self.advance();
                }
                self.evaluator.string(&text, Quoting::Plain, span)
            }
            Token::Code(code) => {
                let text = self.text(code).to_owned();
                self.evaluator.string(&text, Quoting::Code, span)
            }
            Token::Identifier(name) if self.at(b'<') => self.instance(name, span),
            Token::Identifier(name) if mode == Mode::Name => {
                Ok(self.local(name, span).unwrap_or_else(|| Term::string(self.text(name))))
            }
            Token::Identifier(name) => self.named_value(name, span),
            Token::Operator(operator) => self.operation(operator, hint, span),
            Token::Punctuation(b'?') => Ok(Term::Unset),
            Token::Punctuation(b'{') => self.bits_literal(span),
            Token::Punctuation(b'[') => self.list_literal(hint.and_then(Type::element), span),
            Token::Punctuation(b'(') => self.dag_literal(span),
            _ => {
                self.position = before;
                Err(self.expected("a value").into())
            }
        }
    }

    fn instance(&mut self, name: Symbol, start: &Span) -> Result<Term> {
        let (class, arguments) = self.class_reference(name, start)?;
        let kind = ExprKind::Instance(class, arguments.slots);
        let span = self.span_from(start);
        self.evaluator.apply(
            kind,
            arguments.values,
            Type::Record([class].into()),
            &span,
            Stage::Early,
        )
    }

    fn bits_literal(&mut self, start: &Span) -> Result<Term> {
        let parts = self.separated(b'}', |this| this.spanned_value(None))?;
        let mut bits = Vec::new();
        for (part, span) in parts.iter().rev() {
            if let Type::Bits(width) = self.type_of(part) {
                self.evaluator.spend(width as usize, span)?;
                for index in 0..width {
                    bits.push(self.evaluator.bit_of(part, index)?);
                }
            } else {
                let bit = self.evaluator.coerce(part, &Type::Bit, span)?;
                bits.push(bit.ok_or_else(|| {
                    self.evaluator.mismatch(part, "an element of `{ }`", &Type::Bit, span)
                })?);
            }
        }
        self.evaluator.bits(bits, &self.span_from(start))
    }

    fn list_literal(&mut self, hint: Option<&Type>, start: &Span) -> Result<Term> {
        let items = self.separated(b']', |this| this.value(hint))?;
        let stated = if self.at(b'<') { Some(self.type_in_angles()?) } else { None };
        let span = self.span_from(start);
        let found = self.common_type(&items, "the elements of this list", &span)?;
        let store = &self.evaluator.store;
        let element = match (stated, found) {
            (Some(stated), found) if store.is_convertible(&found, &stated) => stated,
            (Some(stated), found) => {
                let (found, stated) = (store.print_type(&found), store.print_type(&stated));
                return fail(&span, format!("the elements have type `{found}`, not `{stated}`"));
            }
            (None, Type::Unset) => hint.cloned().unwrap_or(Type::Unset),
            (None, found) => found,
        };
        self.evaluator.list(items, Type::list_of(element), &span)
    }

    /// A type that holds all of `terms`, which `what` names in an error.
    pub(super) fn common_type<'t>(
        &self,
        terms: impl IntoIterator<Item = &'t Term>,
        what: &str,
        span: &Span,
    ) -> Result<Type> {
        let store = &self.evaluator.store;
        let mut common = Type::Unset;
        for term in terms {
            common = store.common_type(&common, &store.type_of(term)).ok_or_else(|| {
                let (earlier, this) = (store.print_type(&common), self.describe(term));
                Diagnostic::error(span, format!("{what} differ in type: {this}, after `{earlier}`"))
            })?;
        }
        Ok(common)
    }

    fn dag_literal(&mut self, start: &Span) -> Result<Term> {
        let (operator, span) = self.spanned_value(None)?;
        if !matches!(self.type_of(&operator), Type::Record(_) | Type::Unset) {
            return fail(
                &span,
                format!("a dag's operator must be a record, but {}", self.describe(&operator)),
            );
        }
        let first = (operator, self.dag_name()?);
        let arguments = self.separated(b')', |this| match this.token() {
            Token::VarName(name) => {
                this.advance();
                Ok((Term::Unset, Some(this.text(name).into())))
            }
            _ => Ok((this.value(None)?, this.dag_name()?)),
        })?;
        let (items, names) = [first].into_iter().chain(arguments).unzip();
        self.evaluator.dag(items, names, &self.span_from(start))
    }

    /// `:$name`, if present.
    fn dag_name(&mut self) -> Result<Option<Arc<str>>> {
        if !self.take(b':') {
            return Ok(None);
        }
        let Token::VarName(name) = self.token() else {
            return Err(self.expected("a name such as `$rd`").into());
        };
        self.advance();
        Ok(Some(self.text(name).into()))
    }
}
