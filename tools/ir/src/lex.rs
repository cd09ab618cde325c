//! Splits text into lines of tokens.

use super::{Diagnostic, Span};

/// A word (a keyword, name or number, with any sigil or sign) or one piece of punctuation.
#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub text: &'a str,
    start: usize,
}

impl Token<'_> {
    pub fn span(&self) -> Span {
        self.start..self.start + self.text.len()
    }

    /// Whether this could name a function or a label.
    pub fn is_name(&self) -> bool {
        self.text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(self.span(), message)
    }
}

/// The tokens of one line, never none, and a cursor.
#[derive(Clone)]
pub struct Line<'a> {
    tokens: Vec<Token<'a>>,
    next: usize,
}

/// The lines that hold anything but a comment.
pub fn lines(source: &str) -> Vec<Line<'_>> {
    let mut start = if source.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
    let mut lines = Vec::new();
    for text in source[start..].split_inclusive('\n') {
        let code = text.split(';').next().unwrap_or_default();
        let mut tokens = Vec::new();
        let mut rest = code.trim_start();
        while !rest.is_empty() {
            let (text, after) = rest.split_at(token_length(rest));
            tokens.push(Token { text, start: start + code.len() - rest.len() });
            rest = after.trim_start();
        }
        if !tokens.is_empty() {
            lines.push(Line { tokens, next: 0 });
        }
        start += text.len();
    }
    lines
}

fn token_length(text: &str) -> usize {
    let in_word = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.');
    let bytes = text.as_bytes();
    let mut length = match bytes {
        [b'-', b'>', ..] => return 2,
        [b'%' | b'$' | b'&' | b'@' | b'-', second, ..] if in_word(*second) => 2,
        [first, ..] if in_word(*first) => 1,
        _ => return text.chars().next().map_or(0, char::len_utf8),
    };
    let digits = text.trim_start_matches('-');
    let decimal =
        digits.starts_with(|first: char| first.is_ascii_digit()) && !digits.starts_with("0x");
    while let Some(&byte) = bytes.get(length) {
        let exponent_sign =
            decimal && matches!((bytes[length - 1], byte), (b'e' | b'E', b'-' | b'+'));
        if !in_word(byte) && !exponent_sign {
            break;
        }
        length += 1;
    }
    length
}

impl<'a> Line<'a> {
    pub fn span(&self) -> Span {
        self.tokens[0].start..self.tokens[self.tokens.len() - 1].span().end
    }

    /// The text of the token `ahead` places after the cursor, or nothing past the end.
    pub fn peek(&self, ahead: usize) -> &'a str {
        self.tokens.get(self.next + ahead).map_or("", |token| token.text)
    }

    pub fn at_end(&self) -> bool {
        self.next == self.tokens.len()
    }

    /// Passes the next token if it is `text`.
    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.peek(0) == text;
        self.next += usize::from(found);
        found
    }

    /// The next token, which should be `what`.
    pub fn take(&mut self, what: &str) -> Result<Token<'a>, Diagnostic> {
        let token = *self.tokens.get(self.next).ok_or_else(|| self.expected(what))?;
        self.next += 1;
        Ok(token)
    }

    /// The next token, which must be a name after `sigil`.
    pub fn take_name(&mut self, sigil: &str, what: &str) -> Result<Token<'a>, Diagnostic> {
        let fits = self.tokens.get(self.next).is_some_and(|token| match sigil {
            "" => token.is_name(),
            _ => token.text.starts_with(sigil) && token.text != sigil,
        });
        if fits { self.take(what) } else { Err(self.expected(what)) }
    }

    pub fn expect(&mut self, text: &str) -> Result<(), Diagnostic> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn expect_end(&self) -> Result<(), Diagnostic> {
        if self.at_end() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    /// The error for finding something other than `what` at the cursor.
    pub fn expected(&self, what: &str) -> Diagnostic {
        match self.tokens.get(self.next) {
            Some(token) => {
                token.error(format!("expected {what}, found `{}`", token.text.escape_debug()))
            }
            None => {
                let end = self.span().end;
                Diagnostic::new(end..end, format!("expected {what}, found the end of the line"))
            }
        }
    }

    /// One or more items with commas between them.
    pub fn list<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T, Diagnostic>,
    ) -> Result<Vec<T>, Diagnostic> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Any number of items with commas between them, inside `open` and `close`.
    pub fn enclosed<T>(
        &mut self,
        [open, close]: [&str; 2],
        item: impl FnMut(&mut Self) -> Result<T, Diagnostic>,
    ) -> Result<Vec<T>, Diagnostic> {
        self.expect(open)?;
        let items = if self.peek(0) == close { Vec::new() } else { self.list(item)? };
        if self.eat(close) { Ok(items) } else { Err(self.expected(&format!("`,` or `{close}`"))) }
    }
}
