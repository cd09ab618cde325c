//! Reads the tokens of assembly text in place.

use super::error::{Problem, Refusal, Span};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// A position in a text. Copy it to look ahead.
///
/// Its offsets and spans count from the text's `base`, so that those of different texts differ.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'s> {
    source: &'s str,
    base: u32,
    at: usize,
}

impl<'s> Cursor<'s> {
    pub(super) fn new(source: &'s str, base: u32) -> Self {
        let at = if source.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        Cursor { source, base, at }
    }

    /// Goes to an offset that [`offset`](Self::offset) gave.
    pub(super) fn seek(&mut self, offset: usize) {
        self.at = offset.wrapping_sub(self.base as usize).min(self.source.len());
    }

    /// All of the text.
    pub(super) fn whole(&self) -> Span {
        Span::new(self.base as usize, self.source.len())
    }

    /// The offset of the next token.
    pub(super) fn offset(&mut self) -> usize {
        self.skip_blanks();
        self.position()
    }

    fn position(&self) -> usize {
        self.at.wrapping_add(self.base as usize)
    }

    /// From `start` to the end of the last token.
    pub(super) fn span_from(&self, start: usize) -> Span {
        let text = self.text(Span::new(start, self.position().wrapping_sub(start)));
        Span::new(start, text.trim_ascii_end().len())
    }

    pub(super) fn text(&self, span: Span) -> &'s str {
        Span { start: span.start.wrapping_sub(self.base), ..span }.text(self.source)
    }

    /// Refuses the next token.
    pub(super) fn refuse(mut self, problem: Problem) -> Refusal {
        let start = self.offset();
        if self.word().is_none() && !self.at_statement_end() {
            self.advance(1);
            while !self.source.is_char_boundary(self.at) {
                self.advance(1);
            }
        }
        self.span_from(start).refuse(problem)
    }

    /// The first byte of the next token.
    pub(super) fn peek(&mut self) -> Option<u8> {
        self.skip_blanks();
        self.byte()
    }

    pub(super) fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.advance(found.into());
        found
    }

    pub(super) fn eat_text(&mut self, text: &str) -> bool {
        self.skip_blanks();
        let found = self.rest().starts_with(text.as_bytes());
        self.advance(if found { text.len() } else { 0 });
        found
    }

    pub(super) fn expect(&mut self, byte: u8) -> Result<(), Refusal> {
        if self.eat(byte) { Ok(()) } else { Err(self.refuse(Problem::ExpectedCharacter(byte))) }
    }

    /// A name or a number.
    pub(super) fn word(&mut self) -> Option<Span> {
        let start = self.offset();
        self.skip_while(is_in_word);
        (self.position() != start).then(|| self.span_from(start))
    }

    /// A word that must be there. `what` is for the message.
    pub(super) fn name(&mut self, what: &'static str) -> Result<Span, Refusal> {
        self.word().ok_or_else(|| self.refuse(Problem::Expected(what)))
    }

    /// What is between double quotes, as it is written.
    pub(super) fn quoted(&mut self, what: &'static str) -> Result<Span, Refusal> {
        let (before, start) = (*self, self.offset());
        let len = self.pass_token().wrapping_sub(start);
        match self.text(Span::new(start, len)).as_bytes() {
            [b'"', inside @ .., b'"'] => Ok(Span::new(start.wrapping_add(1), inside.len())),
            _ => Err(before.refuse(Problem::Expected(what))),
        }
    }

    /// A token of another kind. `read` gets the text from there on, and gives its value and length.
    pub(super) fn read<T>(&mut self, read: impl FnOnce(&[u8]) -> Option<(T, usize)>) -> Option<T> {
        self.skip_blanks();
        let (value, len) = read(self.rest())?;
        self.advance(len);
        Some(value)
    }

    pub(super) fn at_statement_end(&mut self) -> bool {
        matches!(self.peek(), None | Some(b'\n' | b'\r' | b';'))
    }

    /// Whether the statement goes on, with anything but a comment that is never closed.
    pub(super) fn has_token(&mut self) -> bool {
        !self.at_statement_end() && !self.at_comment()
    }

    pub(super) fn expect_statement_end(&mut self) -> Result<(), Refusal> {
        if self.at_statement_end() {
            Ok(())
        } else {
            Err(self.refuse(Problem::Expected("the end of the statement")))
        }
    }

    /// Moves to the start of the next statement, and says whether there is one.
    pub(super) fn next_statement(&mut self) -> bool {
        while self.at_statement_end() {
            if self.byte().is_none() {
                return false;
            }
            self.advance(1);
        }
        true
    }

    pub(super) fn skip_statement(&mut self) -> Result<(), Refusal> {
        while !self.at_statement_end() {
            match self.byte() {
                Some(b'"') => self.string(|_| ())?,
                Some(b'\'') => _ = self.character()?,
                _ if self.at_comment() => return Err(self.refuse(Problem::UnclosedComment)),
                _ => self.advance(1),
            }
        }
        Ok(())
    }

    /// Passes a string, a character or else one byte, and finds no fault with it: text in a macro
    /// or a false condition need not be valid. Returns where that ends.
    pub(super) fn pass_token(&mut self) -> usize {
        let opening = self.peek();
        self.advance(1);
        if let Some(quote @ (b'"' | b'\'')) = opening {
            while self.byte() != Some(b'"') || quote == b'\'' {
                let taken = self.take_on_line();
                if taken == Ok(b'\\') {
                    _ = self.take_on_line();
                }
                if taken.is_err() || quote == b'\'' {
                    break;
                }
            }
            self.advance((self.byte() == Some(quote)).into());
        }
        self.position()
    }

    /// Passes what is left of the statement, or of it before `stop`, without reading it.
    pub(super) fn pass_until(&mut self, stop: Option<u8>) -> Span {
        let start = self.offset();
        let mut end = start;
        while self.has_token() && self.byte() != stop {
            end = self.pass_token();
        }
        Span::new(start, end.wrapping_sub(start))
    }

    /// Passes statements without reading them, up to and including the first word of the next one
    /// that starts with a `.` after its labels.
    pub(super) fn next_directive(&mut self) -> Option<Span> {
        while self.next_statement() && !self.at_comment() {
            let start = self.offset();
            // In a macro, a label may be pieced together.
            self.skip_while(|byte| is_in_word(byte) || b"\\@()".contains(&byte));
            if !self.eat(b':') {
                self.seek(start);
                if self.byte() == Some(b'.') {
                    return self.word();
                }
                self.pass_until(None);
            }
        }
        None
    }

    /// Passes everything up to and including the `closer` that belongs to `opening`, and gives what
    /// lay before it. Blocks that start with one of `openers` nest.
    pub(super) fn block(
        &mut self,
        opening: Span,
        openers: &[&str],
        closer: &str,
    ) -> Result<Span, Refusal> {
        let start = self.offset();
        let mut depth = 0u32;
        loop {
            let directive = self.next_directive().ok_or(opening.refuse(Problem::Unmatched))?;
            let is = |name: &&str| self.text(directive).eq_ignore_ascii_case(name);
            if is(&closer) {
                let Some(outer) = depth.checked_sub(1) else {
                    self.expect_statement_end()?;
                    return Ok(Span::new(start, (directive.start as usize).wrapping_sub(start)));
                };
                depth = outer;
            }
            depth = depth.wrapping_add(openers.iter().any(is).into());
            self.pass_until(None);
        }
    }

    /// Whether `/*` is next, which it can be only if it is never closed.
    pub(super) fn at_comment(&self) -> bool {
        self.rest().starts_with(b"/*")
    }

    /// Gives each byte of a string in double quotes to `each`.
    pub(super) fn string(&mut self, mut each: impl FnMut(u8)) -> Result<(), Refusal> {
        self.expect(b'"')?;
        while self.byte() != Some(b'"') {
            each(self.quoted_byte()?);
        }
        self.advance(1);
        Ok(())
    }

    /// A character in single quotes. GNU syntax lets the closing one be left out.
    pub(super) fn character(&mut self) -> Result<u8, Refusal> {
        self.expect(b'\'')?;
        if self.byte().is_some_and(|byte| !byte.is_ascii()) {
            return Err(self.refuse(Problem::Expected("an ASCII character")));
        }
        let byte = self.quoted_byte()?;
        self.advance((self.byte() == Some(b'\'')).into());
        Ok(byte)
    }

    fn quoted_byte(&mut self) -> Result<u8, Refusal> {
        let start = self.position();
        let byte = self.take_on_line()?;
        if byte != b'\\' {
            return Ok(byte);
        }
        let escaped = if self.byte().is_some_and(|digit| matches!(digit, b'0'..=b'7')) {
            self.escaped_number(8, 3)
        } else {
            match self.take_on_line()? {
                b'x' | b'X' => self.escaped_number(16, usize::MAX),
                b'b' => Some(8),
                b'f' => Some(12),
                b'n' => Some(b'\n'),
                b'r' => Some(b'\r'),
                b't' => Some(b'\t'),
                byte @ (b'\\' | b'"' | b'\'') => Some(byte),
                _ => None,
            }
        };
        escaped.ok_or_else(|| self.span_from(start).refuse(Problem::BadEscape))
    }

    fn escaped_number(&mut self, radix: u32, most_digits: usize) -> Option<u8> {
        let mut value = None;
        for _ in 0..most_digits {
            let Some(digit) = self.byte().and_then(|byte| digit(byte, radix)) else { break };
            self.advance(1);
            value = Some(value.unwrap_or(0u32).saturating_mul(radix).saturating_add(digit));
        }
        u8::try_from(value?).ok()
    }

    fn take_on_line(&mut self) -> Result<u8, Refusal> {
        match self.byte() {
            None | Some(b'\n' | b'\r') => {
                Err(Span::new(self.position(), 0).refuse(Problem::Expected("a closing quote")))
            }
            Some(byte) => {
                self.advance(1);
                Ok(byte)
            }
        }
    }

    fn skip_blanks(&mut self) {
        loop {
            match self.rest() {
                [b' ' | b'\t' | 0x0b | 0x0c, ..] => self.advance(1),
                // A no-break space comes with text pasted from a web page or a data sheet.
                [0xc2, 0xa0, ..] => self.advance(2),
                [b'#', ..] | [b'/', b'/', ..] => {
                    self.skip_while(|byte| !matches!(byte, b'\n' | b'\r'));
                }
                [b'/', b'*', inside @ ..] => {
                    let mut pairs = inside.iter().zip(inside.iter().skip(1));
                    let Some(len) = pairs.position(|pair| pair == (&b'*', &b'/')) else { return };
                    self.advance(len.wrapping_add(4));
                }
                _ => return,
            }
        }
    }

    fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) {
        while self.byte().is_some_and(&wanted) {
            self.advance(1);
        }
    }

    fn rest(&self) -> &'s [u8] {
        self.source.as_bytes().get(self.at..).unwrap_or_default()
    }

    fn byte(&self) -> Option<u8> {
        self.rest().first().copied()
    }

    fn advance(&mut self, bytes: usize) {
        self.at = self.at.saturating_add(bytes).min(self.source.len());
    }
}

pub(super) fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$')
}

/// The value of an ASCII digit or letter, if it is below `radix`.
pub(super) fn digit(byte: u8, radix: u32) -> Option<u32> {
    let value = match byte {
        b'0'..=b'9' => byte.wrapping_sub(b'0'),
        b'a'..=b'f' | b'A'..=b'F' => (byte | 0x20).wrapping_sub(b'a' - 10),
        _ => return None,
    };
    Some(value.into()).filter(|&value| value < radix)
}

/// A name in lower case, since mnemonics, registers and directives may be in either.
#[derive(Clone, Copy)]
pub(super) struct Lowercase {
    bytes: [u8; Self::CAPACITY],
    len: usize,
}

impl Lowercase {
    const CAPACITY: usize = 40;

    /// A name too long to be any of ours becomes empty.
    pub(super) fn new(name: &str) -> Lowercase {
        let mut bytes = [0; Self::CAPACITY];
        for (to, from) in bytes.iter_mut().zip(name.bytes()) {
            *to = from.to_ascii_lowercase();
        }
        Lowercase { bytes, len: name.len() }
    }

    pub(super) fn as_str(&self) -> &str {
        let bytes = self.bytes.get(..self.len).unwrap_or_default();
        // SAFETY: these are all the bytes of a `str`, with only ASCII ones changed, to ASCII.
        unsafe { core::str::from_utf8_unchecked(bytes) }
    }
}

/// Other assemblers know registers only in lower case, so such a name may well be a symbol's.
pub(super) fn has_capital(name: &str) -> bool {
    name.bytes().any(|byte| byte.is_ascii_uppercase())
}
