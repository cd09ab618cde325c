//! The operators on strings.

use regex_lite::Regex;

use super::fold::{Call, Folded};
use super::{Evaluator, Stage};
use crate::source::Span;
use crate::tablegen::failure::{Result, check_limit, fail};
use crate::tablegen::limits;
use crate::tablegen::operator::Operator;
use crate::tablegen::term::{BYTES_PER_PART, Quoting, Term};

/// Checks that `start` is a position in `text`, counted in bytes.
fn position(text: &str, start: i64, span: &Span) -> Result<usize> {
    match usize::try_from(start) {
        Ok(start) if text.is_char_boundary(start) => Ok(start),
        Ok(start) if start < text.len() => {
            fail(span, format!("position {start} is inside a character"))
        }
        _ => fail(span, format!("position {start} is outside a string of {} bytes", text.len())),
    }
}

/// Orders `r2` before `r10`: of two runs of digits, the longer is the greater.
fn natural_key(name: &str) -> Vec<(u8, usize, &[u8])> {
    let runs =
        name.as_bytes().chunk_by(|left, right| left.is_ascii_digit() && right.is_ascii_digit());
    runs.map(|run| (if run[0].is_ascii_digit() { b'0' } else { run[0] }, run.len(), run)).collect()
}

impl Evaluator {
    pub(super) fn string_operator(&mut self, call: &Call<'_>) -> Folded {
        use Term::String as Text;
        let span = call.span;
        self.spend(call.operands[0].as_str().map_or(0, str::len) / BYTES_PER_PART, span)?;
        let (text, quoting) = match (call.operator, call.operands) {
            (Operator::StrConcat, [Text(left, one), Text(right, other)]) => {
                ([&**left, &**right].concat(), *one.max(other))
            }
            (Operator::ToLower, [Text(text, _)]) => (text.to_ascii_lowercase(), Quoting::Plain),
            (Operator::ToUpper, [Text(text, _)]) => (text.to_ascii_uppercase(), Quoting::Plain),
            (Operator::Repr, [Term::Def(id)]) => (self.store.print_record(*id), Quoting::Plain),
            (Operator::Repr, [value]) if value.is_concrete() || call.stage == Stage::Final => {
                (self.store.print(value), Quoting::Plain)
            }
            (
                Operator::Subst,
                [target @ Term::Def(_), replacement @ Term::Def(_), value @ Term::Def(_)],
            ) => {
                return Ok(Some(if value == target { replacement } else { value }.clone()));
            }
            (Operator::Subst, [Text(target, _), Text(replacement, _), Text(text, _)]) => {
                if target.is_empty() {
                    return fail(span, "`!subst` cannot replace an empty string");
                }
                let added = text.matches(&**target).count().saturating_mul(replacement.len());
                check_limit(added, limits::STRING_BYTES, "bytes in a string", span)?;
                (text.replace(&**target, replacement), Quoting::Plain)
            }
            (Operator::Substr, [Text(text, quoting), start, length]) => {
                let Some((start, length)) = start.as_int().zip(length.as_int()) else {
                    return Ok(None);
                };
                if length < 0 {
                    return fail(span, "the length of `!substr` is negative");
                }
                let end = start.saturating_add(length).min(text.len() as i64);
                (
                    text[position(text, start, span)?..position(text, end, span)?].to_owned(),
                    *quoting,
                )
            }
            (Operator::Find, [Text(text, _), Text(wanted, _), start]) => {
                let Some(start) = start.as_int() else { return Ok(None) };
                let found = text[position(text, start, span)?..].find(&**wanted);
                return Ok(Some(Term::Int(found.map_or(-1, |offset| start + offset as i64))));
            }
            (Operator::Interleave, [Term::List(list), Text(separator, _)]) => {
                return self.interleave(&list.items, separator, span);
            }
            (Operator::Match, [Text(text, _), Text(pattern, _)]) => {
                self.spend(text.len().saturating_mul(pattern.len()), span)?;
                return Ok(Some(Term::Bit(self.pattern(pattern, span)?.is_match(text))));
            }
            (Operator::Instances, [Text(pattern, _)]) if call.stage == Stage::Final => {
                return self.instances_matching(pattern, call).map(Some);
            }
            _ => return Ok(None),
        };
        self.string(&text, quoting, span).map(Some)
    }

    fn interleave(&mut self, items: &[Term], separator: &str, span: &Span) -> Folded {
        self.spend(items.len(), span)?;
        let mut text = String::new();
        let mut quoting = Quoting::Plain;
        for (at, item) in items.iter().enumerate() {
            text += if at > 0 { separator } else { "" };
            match (item, item.as_int()) {
                (Term::String(part, own), _) => {
                    text += part;
                    quoting = quoting.max(*own);
                }
                (_, Some(number)) => text += &number.to_string(),
                _ => return Ok(None),
            }
            check_limit(text.len(), limits::STRING_BYTES, "bytes in a string", span)?;
        }
        self.string(&text, quoting, span).map(Some)
    }

    fn pattern(&mut self, pattern: &str, span: &Span) -> Result<Regex> {
        const STEPS_TO_COMPILE: usize = 1000;
        if let Some(known) = self.patterns.get(pattern) {
            return Ok(known.clone());
        }
        self.spend(STEPS_TO_COMPILE, span)?;
        let mut builder = regex_lite::RegexBuilder::new(pattern);
        match builder.dot_matches_new_line(true).size_limit(limits::PATTERN_BYTES).build() {
            Ok(regex) => Ok(self.patterns.entry(pattern.to_owned()).or_insert(regex).clone()),
            Err(cause) => fail(span, format!("`{pattern}` is not a regular expression: {cause}")),
        }
    }

    fn instances_matching(&mut self, pattern: &str, call: &Call<'_>) -> Result<Term> {
        let regex = self.pattern(pattern, call.span)?;
        self.spend(self.store.defs().len(), call.span)?;
        let store = &self.store;
        let mut found = store.defs().to_vec();
        found.retain(|&id| {
            store.is_subtype(&store.type_of(&Term::Def(id)), call.subject)
                && !self.unfinished.contains(&id)
                && regex.is_match(store.name_of(id))
        });
        found.sort_by_cached_key(|&id| natural_key(store.name_of(id)));
        self.list(found.into_iter().map(Term::Def).collect(), call.ty.clone(), call.span)
    }
}
