//! The arguments of macros and `.irp`, which are plain text.

use super::cursor::{Cursor, is_in_word};
use super::error::Span;

#[derive(Clone, Copy)]
pub(super) struct Binding<'t> {
    pub(super) name: &'t str,
    pub(super) value: &'t str,
}

/// Reads one argument. Outside brackets, a comma ends it, and so does a space that has no operator
/// beside it. Quotes round all of it are dropped.
pub(super) fn argument<'t>(cursor: &mut Cursor<'t>) -> &'t str {
    let is_operator = |byte| b"+-~*/=|^&!<>".contains(&byte);
    let start = cursor.offset();
    let (mut end, mut tokens) = (start, 0usize);
    let (mut brackets, mut is_joined) = (0usize, true);
    while cursor.has_token() {
        let byte = cursor.peek().unwrap_or(0);
        let follows_space = cursor.offset() != end;
        let mut after = *cursor;
        let token_end = after.pass_token();
        // Otherwise `%` starts an argument such as `%lo(x)`.
        let joins = is_operator(byte) || byte == b'%' && after.offset() != token_end;
        if brackets == 0 && (byte == b',' || follows_space && !is_joined && !joins) {
            break;
        }
        brackets =
            brackets.wrapping_add((byte == b'(').into()).saturating_sub((byte == b')').into());
        (*cursor, end, is_joined) = (after, token_end, joins);
        tokens = tokens.wrapping_add(1);
    }
    let text = cursor.text(Span::new(start, end.wrapping_sub(start)));
    let inside = text.strip_prefix('"').and_then(|text| text.strip_suffix('"'));
    inside.filter(|_| tokens == 1).unwrap_or(text)
}

/// Writes `body` with its value for each `\name`, `count` for `\@` and nothing for `\()`.
pub(super) fn substitute(
    body: &str,
    bindings: &[Binding<'_>],
    count: u32,
    write: &mut dyn FnMut(&str),
) {
    let mut rest = body;
    while let Some(at) = rest.bytes().position(|byte| byte == b'\\') {
        write(rest.get(..at).unwrap_or(""));
        rest = rest.get(at.wrapping_add(1)..).unwrap_or("");
        let name = rest.get(..rest.bytes().take_while(|&byte| is_in_word(byte)).count());
        let used = match (bindings.iter().find(|it| Some(it.name) == name), rest.as_bytes()) {
            (Some(binding), _) => {
                write(binding.value);
                binding.name.len()
            }
            (_, [b'@', ..]) => {
                write_number(count, write);
                1
            }
            (_, [b'(', b')', ..]) => 2,
            _ => {
                write("\\");
                0
            }
        };
        rest = rest.get(used..).unwrap_or("");
    }
    write(rest);
}

fn write_number(number: u32, write: &mut dyn FnMut(&str)) {
    let mut unit = 1_000_000_000;
    while let Some(upper) = number.checked_div(unit) {
        if upper != 0 || unit == 1 {
            let digit = (upper % 10) as usize;
            write("0123456789".get(digit..digit.wrapping_add(1)).unwrap_or(""));
        }
        unit /= 10;
    }
}
