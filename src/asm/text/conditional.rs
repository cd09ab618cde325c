//! `.if` and its relatives. The statements of a branch that is not taken are passed over unread.

use super::Parser;
use super::cursor::Lowercase;
use super::error::{Problem, Refusal, Span};

const MAX_CONDITION_DEPTH: u32 = u32::BITS - 1;

/// The conditionals that are open in the present text.
#[derive(Clone, Copy)]
pub(super) struct Conditions {
    /// Under a leading one, a bit for each, the innermost lowest: whether its `.else` has been met.
    pub(super) open: u32,
    /// The offset of the outermost.
    pub(super) first: u32,
}

impl Conditions {
    pub(super) const NONE: Conditions = Conditions { open: 1, first: 0 };

    pub(super) fn any_open(self) -> bool {
        self.open != Self::NONE.open
    }
}

impl Parser<'_, '_> {
    /// Carries out `keyword` if it is one of these directives.
    pub(super) fn conditional(&mut self, keyword: &str, span: Span) -> Result<bool, Refusal> {
        if matches!(keyword, ".else" | ".elseif" | ".endif") {
            self.next_branch(span, true)?;
        } else if let Some(test) = keyword.strip_prefix(".if") {
            let holds = self.holds(test, span)?;
            let conditions = &mut self.mode.conditions;
            if conditions.open >> MAX_CONDITION_DEPTH != 0 {
                return Err(span.refuse(Problem::too_deep("`.if`", MAX_CONDITION_DEPTH)));
            } else if !conditions.any_open() {
                conditions.first = span.start;
            }
            conditions.open <<= 1;
            if !holds {
                let end = self.pass_branch(span)?;
                self.next_branch(end, false)?;
            }
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Goes on from the `directive` that ends a branch, into the branch to take or past the end.
    fn next_branch(&mut self, mut directive: Span, is_done: bool) -> Result<(), Refusal> {
        loop {
            let keyword = Lowercase::new(self.cursor.text(directive));
            let (keyword, conditions) = (keyword.as_str(), &mut self.mode.conditions);
            if !conditions.any_open() || keyword != ".endif" && conditions.open & 1 != 0 {
                return Err(directive.refuse(Problem::Unmatched));
            }
            match keyword {
                ".endif" => {
                    conditions.open >>= 1;
                    return Ok(());
                }
                ".else" => {
                    conditions.open |= 1;
                    self.cursor.expect_statement_end()?;
                    if !is_done {
                        return Ok(());
                    }
                }
                _ if !is_done && self.holds("", directive)? => return Ok(()),
                _ => {}
            }
            directive = self.pass_branch(directive)?;
        }
    }

    /// Passes the branch that `opening` starts, and gives the directive that ends it.
    fn pass_branch(&mut self, opening: Span) -> Result<Span, Refusal> {
        let mut depth = 0u32;
        loop {
            self.cursor.pass_until(None);
            let span = self.cursor.next_directive().ok_or(opening.refuse(Problem::Unmatched))?;
            match Lowercase::new(self.cursor.text(span)).as_str() {
                ".else" | ".elseif" | ".endif" if depth == 0 => return Ok(span),
                ".endif" => depth = depth.wrapping_sub(1),
                other => depth = depth.wrapping_add(other.starts_with(".if").into()),
            }
        }
    }

    /// Reads the operands of the directive that has `test` after its `.if`.
    fn holds(&mut self, test: &str, directive: Span) -> Result<bool, Refusal> {
        self.statement.in_every_walk = true;
        let holds = match test {
            "def" | "ndef" | "notdef" => {
                let name = self.cursor.name("the name of a symbol")?;
                self.is_defined(self.cursor.text(name)) == (test == "def")
            }
            "b" | "nb" => (self.cursor.pass_until(None).len == 0) == (test == "b"),
            "c" | "nc" | "eqs" | "nes" => {
                let first = self.cursor.pass_until(Some(b','));
                self.cursor.expect(b',')?;
                let second = self.cursor.pass_until(None);
                (self.cursor.text(first) == self.cursor.text(second)) == matches!(test, "c" | "eqs")
            }
            _ => {
                let [below, zero, above] = match test {
                    "" | "ne" => [true, false, true],
                    "eq" => [false, true, false],
                    "lt" => [true, false, false],
                    "le" => [true, true, false],
                    "gt" => [false, false, true],
                    "ge" => [false, true, true],
                    _ => return Err(directive.refuse(Problem::UnknownDirective)),
                };
                match self.constant(i64::MIN, i64::MAX)? {
                    ..0 => below,
                    0 => zero,
                    1.. => above,
                }
            }
        };
        self.cursor.expect_statement_end()?;
        Ok(holds)
    }
}
