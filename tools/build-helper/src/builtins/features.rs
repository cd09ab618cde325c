//! Feature expressions, such as `64bit,(zbc|zbkc)`: `,` is and, `|` is or, and `,` binds tighter.

use crate::Diagnostic;
use crate::isa::{Condition, Isa, Term};
use crate::tablegen::Record;

const DEEPEST: usize = 16;
const MOST_ALTERNATIVES: usize = 64;
/// The opposite of the feature `64bit`.
const RV32: &str = "32bit";

/// The condition that the field `Features` of `owner` states. An empty one always holds.
pub(super) fn read(isa: &Isa, owner: Record<'_>) -> Result<Condition, Diagnostic> {
    let text = owner.string("Features")?;
    let mut parser = Parser { isa, owner, text, rest: text };
    if text.is_empty() {
        return Ok(Condition::always());
    } else if text.contains(char::is_whitespace) {
        return Err(parser.error("has a space").help("take it out"));
    }
    let condition = parser.alternatives(0)?;
    match parser.rest.chars().next() {
        None => Ok(condition),
        Some(')') => Err(parser.error("has unbalanced parentheses: a `)` was never opened")),
        Some(_) => Err(parser.error(&format!("needs `,` or `|` before `{}`", parser.rest))),
    }
}

/// An expression that reads as `condition`.
pub(super) fn write(isa: &Isa, condition: &Condition) -> String {
    let term = |term: &Term| {
        let rv32 = (term.forbidden & isa.rv64() != 0).then_some(RV32);
        let required =
            isa.features.iter().zip(0..).filter(|(_, bit)| term.required >> bit & 1 != 0);
        rv32.into_iter()
            .chain(required.map(|(feature, _)| feature.isa_name))
            .collect::<Vec<_>>()
            .join(",")
    };
    condition.terms.iter().map(term).collect::<Vec<_>>().join("|")
}

struct Parser<'s, 'a> {
    isa: &'s Isa<'a>,
    owner: Record<'s>,
    text: &'s str,
    rest: &'s str,
}

impl Parser<'_, '_> {
    fn error(&self, fault: &str) -> Diagnostic {
        self.owner.error(format!("the feature expression {:?} {fault}", self.text))
    }

    fn takes(&mut self, sign: char) -> bool {
        self.rest.strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    fn bounded(&self, condition: Condition) -> Result<Condition, Diagnostic> {
        if condition.terms.len() > MOST_ALTERNATIVES {
            return Err(self.error(&format!("has more than {MOST_ALTERNATIVES} alternatives")));
        }
        Ok(condition)
    }

    fn alternatives(&mut self, depth: usize) -> Result<Condition, Diagnostic> {
        let mut any = Condition::never();
        loop {
            let mut all = self.atom(depth)?;
            while self.takes(',') {
                let next = self.atom(depth)?;
                all = self.bounded(all.and(&next))?;
            }
            any = self.bounded(any.or(&all))?;
            if !self.takes('|') {
                return Ok(any);
            }
        }
    }

    fn atom(&mut self, depth: usize) -> Result<Condition, Diagnostic> {
        if depth > DEEPEST {
            return Err(self.error(&format!("is over {DEEPEST} levels deep")));
        } else if self.takes('(') {
            let inner = self.alternatives(depth + 1)?;
            return match self.takes(')') {
                true => Ok(inner),
                false => Err(self.error("has unbalanced parentheses: a `(` is never closed")),
            };
        }
        let end = self.rest.find([',', '|', '(', ')']).unwrap_or(self.rest.len());
        let name;
        (name, self.rest) = self.rest.split_at(end);
        match (name, self.isa.feature(name)) {
            ("", _) => Err(self.error("lacks a name beside a `,`, a `|` or a parenthesis")),
            (RV32, _) => Ok(Condition::all_of(self.isa.rv64()).negated()),
            (_, 0) => Err(self
                .error(&format!("has the unknown feature `{name}`"))
                .did_you_mean(name, self.isa.features.iter().map(|feature| feature.isa_name))),
            (_, feature) => Ok(Condition::all_of(feature)),
        }
    }
}
