//! Splits the text of one file into tokens.

use std::sync::Arc;

use super::operator::Operator;
use super::store::{Store, Symbol};
use crate::Diagnostic;
use crate::source::{SourceFile, Span};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Token {
    Identifier(Symbol),
    /// `$name`.
    VarName(Symbol),
    Int(i64),
    /// `0b0110`, whose digits give its width.
    Binary,
    String(Symbol),
    Code(Symbol),
    Operator(Operator),
    Keyword(Keyword),
    /// One of `-+[]{}()<>:;,.=?#`.
    Punctuation(u8),
    Ellipsis,
    End,
}

macro_rules! keywords {
    ($($variant:ident $text:literal)*) => {
        #[derive(Clone, Copy, PartialEq)]
        pub(super) enum Keyword {
            $($variant,)*
        }

        impl Keyword {
            fn named(word: &str) -> Option<Keyword> {
                match word {
                    $($text => Some(Keyword::$variant),)*
                    _ => None,
                }
            }

            pub fn text(self) -> &'static str {
                match self {
                    $(Keyword::$variant => $text,)*
                }
            }
        }
    };
}

keywords! {
    Assert "assert" Bit "bit" Bits "bits" Class "class" Code "code" Dag "dag" Def "def" Defm "defm"
    Defset "defset" Deftype "deftype" Defvar "defvar" Dump "dump" Else "else" False "false"
    Field "field" Foreach "foreach" If "if" In "in" Include "include" Int "int" Let "let"
    List "list" Multiclass "multiclass" String "string" Then "then" True "true"
}

const DIRECTIVES: [&str; 5] = ["#define", "#ifdef", "#ifndef", "#else", "#endif"];

pub(super) struct Lexer<'a> {
    file: &'a Arc<SourceFile>,
    bytes: &'a [u8],
    position: usize,
    /// Only blanks and comments lie between the start of the line and `position`.
    at_line_start: bool,
}

fn is_word_byte(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_')
}

impl<'a> Lexer<'a> {
    pub fn new(file: &'a Arc<SourceFile>) -> Lexer<'a> {
        Lexer { file, bytes: file.text.as_bytes(), position: 0, at_line_start: true }
    }

    /// The byte `ahead` of the position; a newline past the end.
    fn peek(&self, ahead: usize) -> u8 {
        let at = self.position + ahead;
        if at < self.bytes.len() { self.bytes[at] } else { b'\n' }
    }

    pub fn at_end(&self) -> bool {
        self.position >= self.bytes.len()
    }

    pub fn position(&self) -> usize {
        self.position
    }

    fn text_from(&self, start: usize) -> &'a str {
        &self.file.text[start..self.position]
    }

    fn rest(&self) -> &'a str {
        &self.file.text[self.position..]
    }

    pub fn span_from(&self, start: usize) -> Span {
        Span { file: self.file.clone(), start: start as u32, end: self.position as u32 }
    }

    fn error(&self, start: usize, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(&self.span_from(start), message)
    }

    fn skip_word(&mut self) {
        while is_word_byte(self.peek(0)) {
            self.position += 1;
        }
    }

    /// Moves to the newline that ends this line.
    pub fn skip_line(&mut self) {
        self.position += self.rest().find('\n').unwrap_or(self.rest().len());
    }

    /// Skips blanks and comments, stopping before the next newline outside them.
    fn skip_blanks_in_line(&mut self) -> Result<(), Diagnostic> {
        loop {
            match self.peek(0) {
                b' ' | b'\t' | b'\r' | 0x0c => self.position += 1,
                // Text that is copied from a web page has no-break spaces.
                0xc2 if self.peek(1) == 0xa0 => self.position += 2,
                b'/' if self.peek(1) == b'/' => self.skip_line(),
                b'/' if self.peek(1) == b'*' => self.skip_block_comment()?,
                _ => return Ok(()),
            }
        }
    }

    pub fn skip_blanks(&mut self) -> Result<(), Diagnostic> {
        self.skip_blanks_in_line()?;
        while !self.at_end() && self.peek(0) == b'\n' {
            self.position += 1;
            self.at_line_start = true;
            self.skip_blanks_in_line()?;
        }
        Ok(())
    }

    fn skip_block_comment(&mut self) -> Result<(), Diagnostic> {
        let start = self.position;
        self.position += 2;
        let unclosed = self.span_from(start);
        let mut depth = 1;
        while depth > 0 {
            match (self.peek(0), self.peek(1)) {
                _ if self.at_end() => {
                    return Err(Diagnostic::error(&unclosed, "this comment has no closing `*/`"));
                }
                (b'/', b'*') => (depth, self.position) = (depth + 1, self.position + 2),
                (b'*', b'/') => (depth, self.position) = (depth - 1, self.position + 2),
                _ => self.position += 1,
            }
        }
        Ok(())
    }

    /// Takes the word of a preprocessor directive, if one starts here.
    pub fn directive(&mut self) -> Option<&'static str> {
        if !self.at_line_start || self.peek(0) != b'#' {
            return None;
        }
        let is_here =
            |word: &&str| self.rest().starts_with(word) && !is_word_byte(self.peek(word.len()));
        let word = DIRECTIVES.into_iter().find(is_here)?;
        self.position += word.len();
        self.at_line_start = false;
        Some(word)
    }

    pub fn macro_name(&mut self) -> Result<&'a str, Diagnostic> {
        self.skip_blanks_in_line()?;
        let start = self.position;
        self.skip_word();
        let name = self.text_from(start);
        if name.starts_with(|c: char| !c.is_ascii_digit()) {
            return Ok(name);
        }
        Err(self.error(start, "expected the name of a macro"))
    }

    pub fn end_of_directive(&mut self) -> Result<(), Diagnostic> {
        self.skip_blanks_in_line()?;
        let start = self.position;
        self.skip_line();
        if start == self.position {
            return Ok(());
        }
        Err(self.error(start, "only a comment may follow a directive; macros have no value"))
    }

    /// Takes the token that starts here. Even on an error, it moves on.
    pub fn token(&mut self, store: &mut Store) -> Result<Token, Diagnostic> {
        let start = self.position;
        self.at_line_start = false;
        match (self.peek(0), self.peek(1)) {
            (b'"', _) => self.string().map(|text| Token::String(store.intern(&text))),
            (b'[', b'{') => self.code().map(|text| Token::Code(store.intern(text))),
            (b'.', b'.') if self.peek(2) == b'.' => {
                self.position += 3;
                Ok(Token::Ellipsis)
            }
            (b'-' | b'+', b'0'..=b'9') => {
                self.position += 1;
                while self.peek(0).is_ascii_digit() {
                    self.position += 1;
                }
                self.integer(start, self.text_from(start), 10)
            }
            (b'$', b'a'..=b'z' | b'A'..=b'Z' | b'_') => {
                self.position += 1;
                self.skip_word();
                Ok(Token::VarName(store.intern(self.text_from(start + 1))))
            }
            (b'!', b'a'..=b'z' | b'A'..=b'Z') => {
                self.position += 1;
                self.skip_word();
                let name = self.text_from(start);
                Operator::named(name).map(Token::Operator).ok_or_else(|| {
                    self.error(start, format!("there is no operator `{name}`"))
                        .did_you_mean(name, Operator::ALL.iter().map(|operator| operator.name()))
                })
            }
            (byte, _) if is_word_byte(byte) => self.word(store),
            (byte, _) if b"-+[]{}()<>:;,.=?#".contains(&byte) => {
                self.position += 1;
                Ok(Token::Punctuation(byte))
            }
            _ => {
                let stray = self.rest().chars().next().unwrap_or_default();
                self.position += stray.len_utf8();
                let code = u32::from(stray);
                let message =
                    format!("unexpected character `{}` (U+{code:04X})", stray.escape_debug());
                Err(self.error(start, message))
            }
        }
    }

    fn word(&mut self, store: &mut Store) -> Result<Token, Diagnostic> {
        let start = self.position;
        self.skip_word();
        let word = self.text_from(start);
        if self.bytes[start].is_ascii_digit() {
            let (digits, radix) = match word.split_at_checked(2) {
                Some(("0x", digits)) => (digits, 16),
                Some(("0b", digits)) => (digits, 2),
                _ => (word, 10),
            };
            if !digits.is_empty() && digits.chars().all(|c| c.is_digit(radix)) {
                return if radix == 2 {
                    Ok(Token::Binary)
                } else {
                    self.integer(start, digits, radix)
                };
            }
            if radix != 10 && digits.starts_with(|c: char| c.is_digit(radix)) {
                return Err(self.error(start, format!("`{word}` is not a number in base {radix}")));
            }
        }
        Ok(Keyword::named(word)
            .map_or_else(|| Token::Identifier(store.intern(word)), Token::Keyword))
    }

    fn integer(&self, start: usize, digits: &str, radix: u32) -> Result<Token, Diagnostic> {
        i64::from_str_radix(digits, radix)
            .or_else(|_| u64::from_str_radix(digits, radix).map(u64::cast_signed))
            .map(Token::Int)
            .map_err(|_| self.error(start, "this number does not fit in 64 bits"))
    }

    fn string(&mut self) -> Result<String, Diagnostic> {
        let start = self.position;
        let mut text = String::new();
        let mut bad_escape = None;
        self.position += 1;
        loop {
            let run = self.position;
            while !matches!(self.peek(0), b'"' | b'\\' | b'\n') {
                self.position += 1;
            }
            text.push_str(self.text_from(run));
            match (self.peek(0), self.peek(1)) {
                (b'"', _) => break,
                (b'\n', _) => return Err(self.error(start, "this string has no closing `\"`")),
                (_, b'n') => text.push('\n'),
                (_, b't') => text.push('\t'),
                (_, byte @ (b'\\' | b'\'' | b'"')) => text.push(char::from(byte)),
                _ => {
                    self.position += 1;
                    bad_escape.get_or_insert(self.span_from(self.position - 1));
                    continue;
                }
            }
            self.position += 2;
        }
        self.position += 1;
        match bad_escape {
            Some(span) => Err(Diagnostic::error(&span, "unknown escape in a string")
                .help(r#"the escapes are \\, \', \", \t and \n"#)),
            None => Ok(text),
        }
    }

    fn code(&mut self) -> Result<&'a str, Diagnostic> {
        let start = self.position;
        self.position += 2;
        let rest = self.rest();
        let Some(length) = rest.find("}]") else {
            let error = self.error(start, "this code has no closing `}]`");
            self.position = self.bytes.len();
            return Err(error);
        };
        self.position += length + 2;
        Ok(&rest[..length])
    }
}
