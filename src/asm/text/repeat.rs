//! `.rept`, which goes back in the text, and `.irp` and `.irpc`, which expand.

use super::Parser;
use super::arguments::{Binding, argument, substitute};
use super::cursor::Cursor;
use super::error::{Problem, Refusal, Span};

pub(super) const MAX_REPEAT_DEPTH: usize = 8;

const OPENERS: [&str; 3] = [".rept", ".irp", ".irpc"];

#[derive(Clone, Copy)]
pub(super) struct Repeat {
    pub(super) directive: Span,
    body: u32,
    left: u32,
}

impl<'a: 'e, 'e> Parser<'a, 'e> {
    pub(super) fn begin_repeat(&mut self, directive: Span) -> Result<(), Refusal> {
        self.statement.in_every_walk = true;
        let count = self.constant(0, u32::MAX.into())? as u32;
        self.cursor.expect_statement_end()?;
        let Some(left) = count.checked_sub(1) else {
            return self.cursor.block(directive, &OPENERS, ".endr").map(drop);
        };
        let repeat = Repeat { directive, body: self.cursor.offset() as u32, left };
        let too_deep = Problem::too_deep("`.rept`", MAX_REPEAT_DEPTH as u32);
        self.mode.repeats.push(repeat).map_err(|_| directive.refuse(too_deep))
    }

    pub(super) fn end_repeat(&mut self, directive: Span) -> Result<(), Refusal> {
        self.cursor.expect_statement_end()?;
        let is_own = self.mode.repeats.len() > self.outer_repeats();
        let repeat = self.mode.repeats.last_mut().filter(|_| is_own);
        let repeat = repeat.ok_or(directive.refuse(Problem::Unmatched))?;
        let Some(left) = repeat.left.checked_sub(1) else {
            self.mode.repeats.pop();
            return Ok(());
        };
        let bytes = self.cursor.offset().wrapping_sub(repeat.body as usize);
        self.texts.charge(bytes, bytes.saturating_mul(left as usize), repeat.directive)?;
        repeat.left = left;
        self.cursor.seek(repeat.body as usize);
        Ok(())
    }

    /// `.irp name, values`, or with `by_character`, `.irpc name, characters`.
    #[inline(never)]
    pub(super) fn repeat_over(
        &mut self,
        directive: Span,
        by_character: bool,
    ) -> Result<(), Refusal> {
        let name = self.cursor.name("the name of a parameter")?;
        self.cursor.eat(b',');
        let (name, values) = (self.cursor.text(name), self.cursor);
        self.cursor.pass_until(None);
        let body = self.cursor.block(directive, &OPENERS, ".endr")?;
        let (body, count) = (self.cursor.text(body), self.mode.expanded_macros);
        let mut read = 0usize;
        each_value(values, by_character, &mut |_| read = read.saturating_add(body.len()));
        self.texts.charge(read, 0, directive)?;
        self.enter_expansion(directive, None, &|_, write| {
            each_value(values, by_character, &mut |value| {
                substitute(body, &[Binding { name, value }], count, write);
            });
            Ok(())
        })
    }
}

/// An empty list has one value, which is empty.
fn each_value<'t>(mut cursor: Cursor<'t>, by_character: bool, each: &mut dyn FnMut(&'t str)) {
    loop {
        let mut rest = argument(&mut cursor);
        loop {
            let first = rest.chars().next().filter(|_| by_character);
            let value;
            (value, rest) =
                first.and_then(|it| rest.split_at_checked(it.len_utf8())).unwrap_or((rest, ""));
            each(value);
            if rest.is_empty() {
                break;
            }
        }
        cursor.eat(b',');
        if !cursor.has_token() {
            return;
        }
    }
}
