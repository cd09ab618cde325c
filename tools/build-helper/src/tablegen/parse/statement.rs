//! Statements in general, and those that define no record themselves.

use super::Parser;
use super::names::Scope;
use crate::source::Span;
use crate::tablegen::eval::{Bindings, Defset, Entry, Loop, Stage};
use crate::tablegen::failure::{Result, fail};
use crate::tablegen::lexer::{Keyword, Token};
use crate::tablegen::operator::Operator;
use crate::tablegen::store::{Check, Symbol};
use crate::tablegen::term::Term;
use crate::tablegen::types::Type;

const STATEMENTS: [Keyword; 12] = {
    use Keyword::*;
    [Assert, Class, Def, Defm, Defset, Deftype, Defvar, Dump, Foreach, If, Let, Multiclass]
};

impl Parser<'_> {
    pub(super) fn statement(&mut self) -> Result<()> {
        let span = self.span();
        let Some(keyword) = STATEMENTS.into_iter().find(|&keyword| self.take_keyword(keyword))
        else {
            let known = STATEMENTS.into_iter().chain([Keyword::Include]).map(Keyword::text);
            return Err(self
                .expected("a statement")
                .did_you_mean(&span.file.text[span.range()], known)
                .into());
        };
        let misplaced = match keyword {
            Keyword::Class | Keyword::Multiclass | Keyword::Deftype => self.is_deferred(),
            Keyword::Defset => self.multiclass.is_some(),
            _ => false,
        };
        if misplaced {
            return fail(
                span,
                format!("`{}` cannot be inside a multiclass, `foreach` or `if`", keyword.text()),
            );
        }
        self.nested(|this| match keyword {
            Keyword::Class => this.class(),
            Keyword::Def => this.def(span),
            Keyword::Defm => this.defm(span),
            Keyword::Defset => this.defset(),
            Keyword::Deftype => this.deftype(),
            Keyword::Defvar => this.defvar(),
            Keyword::Foreach => this.foreach(),
            Keyword::If => this.conditional(),
            Keyword::Let => this.let_in(),
            Keyword::Multiclass => this.multiclass(),
            _ => this.check(keyword).and_then(|check| this.add_entry(Entry::Check(check))),
        })
    }

    /// Whether statements here are kept to be expanded later.
    pub(super) fn is_deferred(&self) -> bool {
        self.multiclass.is_some() || !self.loops.is_empty()
    }

    pub(super) fn add_entry(&mut self, entry: Entry) -> Result<()> {
        match (self.loops.last_mut(), &mut self.multiclass, entry) {
            (Some(innermost), _, entry) => innermost.body.push(entry),
            (None, Some(multiclass), entry @ Entry::Loop(_)) => {
                multiclass.body.extend(self.evaluator.expand(
                    &[entry],
                    Bindings::default(),
                    Stage::Early,
                    None,
                )?);
            }
            (None, Some(multiclass), entry) => multiclass.body.push(entry),
            (None, None, entry) => self.evaluator.execute(entry)?,
        }
        Ok(())
    }

    /// `{ item item ... }`.
    pub(super) fn block(&mut self, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let open = self.span();
        self.expect(b'{')?;
        while !self.take(b'}') {
            if self.token() == Token::End {
                return fail(open, "this `{` is never closed");
            }
            self.recovering(&mut item)?;
        }
        Ok(())
    }

    /// One statement, or several in braces, in a scope of their own.
    fn substatements(&mut self) -> Result<()> {
        self.in_scope(Scope::default(), |this| {
            if this.at(b'{') { this.block(Self::statement) } else { this.statement() }
        })
    }

    /// What follows `assert` or `dump`.
    pub(super) fn check(&mut self, keyword: Keyword) -> Result<Check> {
        let (first, span) = self.spanned_value(None)?;
        let (condition, message) = if keyword == Keyword::Assert {
            self.expect(b',')?;
            (Some(first), self.value(None)?)
        } else if self.type_of(&first) == Type::String {
            (None, first)
        } else {
            (None, self.evaluator.call(Operator::Repr, vec![first], Type::String, &span)?)
        };
        self.expect(b';')?;
        Ok(Check { condition, message, location: (&span).into() })
    }

    pub(super) fn defvar(&mut self) -> Result<()> {
        let (name, span) = self.identifier("the name of a variable")?;
        self.expect(b'=')?;
        let value = self.value(None)?;
        self.expect(b';')?;
        self.bind(name, value, span)
    }

    fn deftype(&mut self) -> Result<()> {
        let (name, span) = self.identifier("the name of a type")?;
        let store = &self.evaluator.store;
        if self.type_aliases.contains_key(&name)
            || store.class_named(self.text(name)).is_some_and(|id| !store.may_be_hidden(id))
        {
            return fail(span, format!("`{}` is already a type", self.text(name)));
        }
        self.expect(b'=')?;
        let source = self.span();
        let ty = self.ty()?;
        if ty.is_record() {
            return fail(source, "`deftype` cannot rename a class");
        }
        self.type_aliases.insert(name, ty);
        self.expect(b';')
    }

    fn defset(&mut self) -> Result<()> {
        let start = self.span();
        let ty = self.ty()?;
        let Some(element) = ty.element().filter(|element| element.is_record()).cloned() else {
            return fail(
                &self.span_from(start),
                "the type of a `defset` must be a list of a class",
            );
        };
        let (name, span) = self.identifier("the name of the set")?;
        self.expect(b'=')?;
        self.evaluator.defsets.push(Defset { element, span: span.clone(), members: Vec::new() });
        let result = self.block(Self::statement);
        let members = self.evaluator.defsets.pop().map(|set| set.members).unwrap_or_default();
        result?;
        let list = self.evaluator.list(members, ty, span)?;
        // A set is global wherever it is defined.
        let scopes = std::mem::take(&mut self.scopes);
        let result = self.bind(name, list, span);
        self.scopes = scopes;
        result
    }

    fn let_in(&mut self) -> Result<()> {
        let mut assignments = vec![self.assignment()?];
        while self.take(b',') {
            assignments.push(self.assignment()?);
        }
        self.expect_keyword(Keyword::In)?;
        let outer = self.lets.len();
        self.lets.extend(assignments);
        let result = self.substatements();
        self.lets.truncate(outer);
        result
    }

    fn foreach(&mut self) -> Result<()> {
        let (name, name_span) = self.identifier("the name of a variable")?;
        self.expect(b'=')?;
        let start = self.span();
        let list = self.iteration_list()?;
        let span = self.span_from(start);
        self.expect_keyword(Keyword::In)?;
        let element = self.type_of(&list).element().cloned().unwrap_or(Type::Unset);
        self.in_scope(Scope::default(), |this| {
            let variable = this.bind_variable(name, element, name_span)?.as_variable();
            this.loop_body(variable, list, span)
        })
    }

    fn iteration_list(&mut self) -> Result<Term> {
        let start = self.span();
        let numbers = if self.take(b'{') {
            self.ranges(b'}')?
        } else {
            let first = self.value(None)?;
            if self.type_of(&first).element().is_some() {
                return Ok(first);
            }
            self.range_from(&first, start)?
        };
        self.evaluator.list(
            numbers.into_iter().map(Term::Int).collect(),
            Type::list_of(Type::Int),
            start,
        )
    }

    fn loop_body(&mut self, variable: Option<Symbol>, list: Term, span: Span) -> Result<()> {
        self.loops.push(Loop { variable, list, body: Vec::new(), span });
        let result = self.substatements();
        let finished = self.loops.pop();
        result?;
        finished.map_or(Ok(()), |finished| self.add_entry(Entry::Loop(finished)))
    }

    fn conditional(&mut self) -> Result<()> {
        let (mut test, span) = self.spanned_value(None)?;
        if !self.type_of(&test).is_integer() {
            return fail(
                &span,
                format!("a condition must be a bit or an integer, but {}", self.describe(&test)),
            );
        }
        if !self.is_deferred() {
            // Decide once, before the first arm defines records that could change the answer.
            test = self.evaluator.settled(&test, &span)?;
        }
        self.expect_keyword(Keyword::Then)?;
        self.arm(&test, true, &span)?;
        if self.take_keyword(Keyword::Else) {
            self.arm(&test, false, &span)?;
        }
        Ok(())
    }

    /// The statements to run when `test` is `wanted`.
    fn arm(&mut self, test: &Term, wanted: bool, span: &Span) -> Result<()> {
        let ty = Type::list_of(Type::Bit);
        let mut operands = vec![test.clone()];
        for runs in [wanted, !wanted] {
            operands.push(self.evaluator.list(
                vec![Term::Bit(true); usize::from(runs)],
                ty.clone(),
                span,
            )?);
        }
        let list = self.evaluator.call(Operator::If, operands, ty, span)?;
        self.loop_body(None, list, span.clone())
    }
}
