//! Going on after an error, without reporting its consequences.

use std::collections::HashSet;

use super::Parser;
use crate::Diagnostic;
use crate::tablegen::failure::{Failure, Result};
use crate::tablegen::lexer::{Keyword, Token};
use crate::tablegen::store::{RecordId, Symbol};

/// Names that are missing because their definitions had errors.
#[derive(Default)]
pub(super) struct Spoiled {
    names: HashSet<Symbol>,
    /// From a `defm` or a pasted name, which stand for many.
    prefixes: HashSet<Symbol>,
    /// Classes that exist but are incomplete.
    pub classes: HashSet<RecordId>,
}

fn starts_statement(token: Token) -> bool {
    use Keyword::*;
    matches!(
        token,
        Token::Keyword(
            Assert
                | Class
                | Def
                | Defm
                | Defset
                | Deftype
                | Defvar
                | Dump
                | Foreach
                | Let
                | Multiclass
        )
    )
}

impl Parser<'_> {
    /// Parses one statement or one item of a body. On an error, reports it and skips the rest.
    pub(super) fn recovering(&mut self, parse: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let start = self.position;
        let result = parse(self);
        if result.is_ok() {
            return result;
        }
        self.evaluator.recover(result)?;
        let failed_at = std::mem::replace(&mut self.position, start);
        self.skip_statement(failed_at);
        // Nested blocks that all lack their `}` would each skip the same tokens.
        self.evaluator.spend(self.position - start, self.span())?;
        self.spoil(start);
        Ok(())
    }

    /// Skips from the start of a statement to its end, which is not before `failed_at`.
    fn skip_statement(&mut self, failed_at: usize) {
        let start = self.position;
        let mut open_braces = 0usize;
        loop {
            let token = self.token();
            let may_stop = self.position >= failed_at && self.position > start && open_braces == 0;
            if token == Token::End || (may_stop && self.follows_statement()) {
                return;
            }
            match token {
                Token::Punctuation(b'{') => open_braces += 1,
                Token::Punctuation(b'}') => open_braces = open_braces.saturating_sub(1),
                _ => {}
            }
            self.advance();
        }
    }

    /// Whether the token here, outside any braces, belongs to what comes after a statement.
    fn follows_statement(&self) -> bool {
        match (self.tokens[self.position - 1].0, self.token()) {
            (_, Token::Keyword(Keyword::Else)) => false,
            // The body of a loop or a `let` would be wrong without its head.
            (Token::Keyword(Keyword::In | Keyword::Then | Keyword::Else), _) => false,
            (Token::Punctuation(b';'), _) | (_, Token::Punctuation(b'}')) => true,
            (Token::Punctuation(b'}'), Token::Keyword(Keyword::If)) => true,
            (_, token) => starts_statement(token),
        }
    }

    /// Notes the names that the tokens from `start` to here would have defined.
    fn spoil(&mut self, start: usize) {
        use Keyword::*;
        let end = self.tokens.len().min(self.position + 1);
        for window in self.tokens[start..end].windows(3) {
            match [window[0].0, window[1].0, window[2].0] {
                [Token::Keyword(Defm), Token::Identifier(name), _]
                | [Token::Keyword(Def), Token::Identifier(name), Token::Punctuation(b'#')] => {
                    self.spoiled.prefixes.insert(name);
                }
                [Token::Keyword(Class | Def | Multiclass), Token::Identifier(name), _]
                | [
                    Token::Keyword(Bit | Code | Dag | Deftype | Defvar | Int | String)
                    | Token::Identifier(_)
                    | Token::Punctuation(b'>'),
                    Token::Identifier(name),
                    Token::Punctuation(b'=' | b';'),
                ] => {
                    self.spoiled.names.insert(name);
                }
                _ => {}
            }
        }
    }

    /// The failure for an unknown `name`: `error`, unless an earlier one explains it.
    pub(super) fn unknown(&self, name: Symbol, error: impl FnOnce(&str) -> Diagnostic) -> Failure {
        let text = self.text(name);
        let Spoiled { names, prefixes, .. } = &self.spoiled;
        if names.contains(&name)
            || prefixes.iter().any(|&prefix| text.starts_with(self.text(prefix)))
        {
            return Failure::Consequence;
        }
        error(text).into()
    }
}
