//! The parser. It checks types and builds records as it goes; there is no syntax tree.

mod bang;
mod multiclass;
mod names;
mod record;
mod recovery;
mod statement;
mod suffix;
mod template;
mod value;

use std::collections::HashMap;
use std::sync::Arc;

use super::eval::{Entry, Evaluator, Loop};
use super::failure::{Result, check_limit};
use super::lexer::{Keyword, Token};
use super::limits;
use super::store::{RecordData, Symbol, Template};
use super::term::Term;
use super::types::Type;
use crate::Diagnostic;
use crate::source::Span;

pub(super) fn parse(mut tokens: Vec<(Token, Span)>, evaluator: &mut Evaluator) -> Result<()> {
    let Some((_, last)) = tokens.last() else { return Ok(()) };
    tokens.push((Token::End, last.clone()));
    let mut parser = Parser {
        tokens: &tokens,
        position: 0,
        depth: 0,
        evaluator,
        scopes: Vec::new(),
        globals: HashMap::new(),
        users_globals: HashMap::new(),
        type_aliases: HashMap::new(),
        multiclasses: HashMap::new(),
        lets: Vec::new(),
        loops: Vec::new(),
        multiclass: None,
        record: None,
        spoiled: recovery::Spoiled::default(),
    };
    while parser.token() != Token::End {
        parser.recovering(Parser::statement)?;
    }
    Ok(())
}

struct Multiclass {
    template: Template,
    body: Vec<Entry>,
    is_users: bool,
}

/// `name = value` or `name{bits} = value`, after `let`.
#[derive(Clone)]
struct Assignment<'a> {
    name: Symbol,
    name_span: &'a Span,
    /// Least significant first.
    bits: Option<Vec<u32>>,
    value: Term,
    value_span: Span,
}

struct Parser<'a> {
    /// Ends with `Token::End`.
    tokens: &'a [(Token, Span)],
    position: usize,
    depth: usize,
    evaluator: &'a mut Evaluator,
    /// Innermost last; empty at the top level.
    scopes: Vec<names::Scope>,
    globals: HashMap<Symbol, Term>,
    /// Those after rvjit's own spec, whose names they hide.
    users_globals: HashMap<Symbol, Term>,
    type_aliases: HashMap<Symbol, Type>,
    multiclasses: HashMap<Symbol, Arc<Multiclass>>,
    /// The `let ... in` statements that we are inside.
    lets: Vec<Assignment<'a>>,
    /// The loops that we are inside, each collecting its body.
    loops: Vec<Loop>,
    multiclass: Option<Multiclass>,
    /// The class or `def` that we are inside.
    record: Option<RecordData>,
    spoiled: recovery::Spoiled,
}

impl<'a> Parser<'a> {
    fn token(&self) -> Token {
        self.tokens[self.position].0
    }

    fn token_after(&self) -> Token {
        self.tokens.get(self.position + 1).map_or(Token::End, |next| next.0)
    }

    fn span(&self) -> &'a Span {
        &self.tokens[self.position].1
    }

    /// From `start` to the last token taken.
    fn span_from(&self, start: &Span) -> Span {
        start.to(&self.tokens[self.position.saturating_sub(1)].1)
    }

    fn advance(&mut self) {
        if self.position + 1 < self.tokens.len() {
            self.position += 1;
        }
    }

    fn at(&self, punctuation: u8) -> bool {
        matches!(self.token(), Token::Punctuation(found) if found == punctuation)
    }

    fn take(&mut self, punctuation: u8) -> bool {
        let found = self.at(punctuation);
        self.position += usize::from(found);
        found
    }

    fn take_keyword(&mut self, keyword: Keyword) -> bool {
        let found = self.token() == Token::Keyword(keyword);
        self.position += usize::from(found);
        found
    }

    fn expected(&self, what: &str) -> Diagnostic {
        let span = self.span();
        let found = match self.token() {
            Token::End => "the end of the file".into(),
            Token::String(_) | Token::Code(_) => "a string".into(),
            Token::Keyword(keyword) => format!("the keyword `{}`", keyword.text()),
            _ => format!("`{}`", &span.file.text[span.range()]),
        };
        Diagnostic::error(span, format!("expected {what}, found {found}"))
    }

    fn expect(&mut self, punctuation: u8) -> Result<()> {
        if self.take(punctuation) {
            return Ok(());
        }
        Err(self.expected(&format!("`{}`", char::from(punctuation))).into())
    }

    fn expect_keyword(&mut self, keyword: Keyword) -> Result<()> {
        if self.take_keyword(keyword) {
            return Ok(());
        }
        Err(self.expected(&format!("`{}`", keyword.text())).into())
    }

    fn identifier(&mut self, what: &str) -> Result<(Symbol, &'a Span)> {
        let (Token::Identifier(name), span) = (self.token(), self.span()) else {
            return Err(self.expected(what).into());
        };
        self.advance();
        Ok((name, span))
    }

    /// Items between commas, up to and including `close`. A comma may follow the last.
    fn separated<T>(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(close) {
            items.push(item(self)?);
            if !self.take(b',') && !self.at(close) {
                return Err(self.expected(&format!("`,` or `{}`", char::from(close))).into());
            }
        }
        Ok(items)
    }

    /// Runs `parse` one level deeper in the native stack.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        check_limit(self.depth + 1, limits::NESTING, "levels of nesting", self.span())?;
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    fn text(&self, symbol: Symbol) -> &str {
        self.evaluator.store.text(symbol)
    }

    fn type_of(&self, term: &Term) -> Type {
        self.evaluator.store.type_of(term)
    }

    /// "`term` has type `T`", for a message.
    fn describe(&self, term: &Term) -> String {
        let store = &self.evaluator.store;
        format!("`{}` has type `{}`", store.quote(term), store.print_type(&store.type_of(term)))
    }
}
