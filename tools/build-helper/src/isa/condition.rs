//! Conditions on a target's features, in disjunctive normal form.

use super::{Isa, ones};
use crate::Diagnostic;
use crate::tablegen::{Record, Value};

/// One bit for each of [`Isa::features`].
pub type FeatureSet = u128;

/// The normal form of a predicate can be exponentially larger than its source.
const MAX_TERMS: usize = 64;

/// Holds on targets with all of `required` and none of `forbidden`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term {
    /// The features that must be present.
    pub required: FeatureSet,
    /// The features that must be absent.
    pub forbidden: FeatureSet,
}

/// Holds where any of its terms does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Condition {
    /// Sorted, and none is implied by another.
    pub terms: Vec<Term>,
}

impl Condition {
    /// Holds on every target.
    pub fn always() -> Condition {
        Condition::all_of(0)
    }

    /// Holds on no target.
    pub fn never() -> Condition {
        Condition { terms: Vec::new() }
    }

    /// Holds on targets that have all of `required`.
    pub fn all_of(required: FeatureSet) -> Condition {
        Condition { terms: vec![Term { required, forbidden: 0 }] }
    }

    pub(super) fn new(terms: impl IntoIterator<Item = Term>) -> Condition {
        let mut all: Vec<Term> =
            terms.into_iter().filter(|t| t.required & t.forbidden == 0).collect();
        all.sort();
        all.dedup();
        let covers = |wide: &Term, narrow: &Term| {
            wide != narrow
                && wide.required & !narrow.required == 0
                && wide.forbidden & !narrow.forbidden == 0
        };
        let needed = |term: &&Term| !all.iter().any(|other| covers(other, term));
        Condition { terms: all.iter().filter(needed).copied().collect() }
    }

    /// Holds where both do.
    #[must_use]
    pub fn and(&self, other: &Condition) -> Condition {
        Condition::new(self.terms.iter().flat_map(|a| {
            other.terms.iter().map(|b| Term {
                required: a.required | b.required,
                forbidden: a.forbidden | b.forbidden,
            })
        }))
    }

    /// Holds where either does.
    #[must_use]
    pub fn or(&self, other: &Condition) -> Condition {
        Condition::new(self.terms.iter().chain(&other.terms).copied())
    }

    /// Holds where this one does not.
    #[must_use]
    pub fn negated(&self) -> Condition {
        self.terms.iter().fold(Condition::always(), |all, term| all.and(&term.negated()))
    }

    /// Whether it holds on the target with exactly `features`.
    pub fn holds(&self, features: FeatureSet) -> bool {
        self.terms.iter().any(|t| t.required & !features == 0 && t.forbidden & features == 0)
    }
}

impl Term {
    fn negated(self) -> Condition {
        let absent = ones(self.required).map(|bit| Term { required: 0, forbidden: 1 << bit });
        let present = ones(self.forbidden).map(|bit| Term { required: 1 << bit, forbidden: 0 });
        Condition::new(absent.chain(present))
    }
}

fn bounded(condition: Condition, record: Record) -> Result<Condition, Diagnostic> {
    if condition.terms.len() <= MAX_TERMS {
        return Ok(condition);
    }
    Err(record.error(format!("this condition has more than {MAX_TERMS} alternatives")))
}

impl<'a> Isa<'a> {
    /// The condition that all of the predicates called `names` hold. An unknown one never holds.
    pub fn condition<S: AsRef<str>>(&self, names: &[S]) -> Condition {
        names.iter().fold(Condition::always(), |all, name| {
            self.predicates.get(name.as_ref()).map_or_else(Condition::never, |one| all.and(one))
        })
    }

    /// The condition that all of the predicates in a list `field` of `record` hold.
    pub fn condition_of(&self, record: Record, field: &str) -> Result<Condition, Diagnostic> {
        record.defs(field)?.into_iter().try_fold(Condition::always(), |all, predicate| {
            bounded(all.and(&self.condition(&[predicate.name()])), record)
        })
    }

    pub(super) fn read_predicate(
        &self,
        value: &Value,
        record: Record,
    ) -> Result<Condition, Diagnostic> {
        let dag = match value {
            Value::Def(name) if name.is_a("Predicate") => return Ok(self.condition(&[name.name()])),
            Value::Dag(dag) => dag,
            other => {
                let shown = other.as_str().or(other.as_def().map(Record::name)).unwrap_or("?");
                return Err(record
                    .error(format!("unknown feature `{shown}`"))
                    .note("a condition is made of `Feature` and `Predicate` records")
                    .did_you_mean(shown, self.predicates.keys()));
            }
        };
        let parts = dag.args.iter().map(|arg| self.read_predicate(&arg.value, record));
        match (dag.operator_name(), parts.collect::<Result<Vec<_>, _>>()?.as_slice()) {
            ("all_of", parts) => {
                parts.iter().try_fold(Condition::always(), |all, one| bounded(all.and(one), record))
            }
            ("any_of", parts) => {
                parts.iter().try_fold(Condition::never(), |any, one| bounded(any.or(one), record))
            }
            ("not", [part]) => part.terms.iter().try_fold(Condition::always(), |all, term| {
                bounded(all.and(&term.negated()), record)
            }),
            _ => Err(record.error("a condition is `(all_of ...)`, `(any_of ...)` or `(not ONE)`")),
        }
    }

    fn term_can_hold(&self, term: Term) -> bool {
        // A few dozen terms are asked about many thousands of times.
        *self.satisfiable.borrow_mut().entry(term).or_insert_with(|| self.has_target(term))
    }

    fn has_target(&self, term: Term) -> bool {
        // What a feature implies can depend on the width, so try the least target of each.
        [0, self.rv64()].into_iter().any(|width| {
            let features = self.with_implied(term.required | width);
            let is_allowed = |index: u32| {
                let requires = &self.features[index as usize].requires;
                requires.terms.iter().any(|needed| needed.forbidden & features == 0)
            };
            features & term.forbidden == 0 && ones(features).all(is_allowed)
        })
    }

    /// Whether some valid target satisfies `condition`, whatever the Cargo features.
    pub fn can_hold(&self, condition: &Condition) -> bool {
        condition.terms.iter().any(|&term| self.term_can_hold(term))
    }

    /// Whether some target of this build satisfies `condition`.
    pub fn is_possible(&self, condition: &Condition) -> bool {
        !self.as_built(condition).terms.is_empty()
    }

    /// Whether `consequence` holds on every valid target where `premise` does.
    pub fn implies(&self, premise: &Condition, consequence: &Condition) -> bool {
        !self.can_hold(&premise.and(&consequence.negated()))
    }

    /// `condition` without the tests whose outcome the Cargo features decide.
    pub fn as_built(&self, condition: &Condition) -> Condition {
        let possible =
            |term: &&Term| term.required & !self.built == 0 && self.term_can_hold(**term);
        let terms = condition.terms.iter().filter(possible);
        Condition::new(terms.map(|&term| Term { forbidden: term.forbidden & self.built, ..term }))
    }

    /// A constant Rust expression that tests `condition` on the `Target` called `target`.
    /// It may contain `||`, so put it in parentheses before combining it.
    pub fn rust_condition(&self, condition: &Condition, target: &str) -> String {
        let test = |negation: &str, index: u32| {
            let variant = &self.features[index as usize].variant;
            format!("{negation}{target}.has(crate::isa::Feature::{variant})")
        };
        let conjunction = |term: &Term| {
            let present = ones(term.required).map(|index| test("", index));
            let tests: Vec<_> = present.chain(ones(term.forbidden).map(|i| test("!", i))).collect();
            if tests.is_empty() { "true".to_owned() } else { tests.join(" && ") }
        };
        let terms: Vec<_> = self.as_built(condition).terms.iter().map(conjunction).collect();
        if terms.is_empty() { "false".to_owned() } else { terms.join(" || ") }
    }

    /// `condition` in words, such as "RV64 and (`zbb` or `zbkb`)". Empty if it always holds.
    pub fn describe(&self, condition: &Condition) -> String {
        let words = |term: Term| {
            let word = |index: u32, present| match (1 << index == self.rv64(), present) {
                (true, true) => "RV64".to_owned(),
                (true, false) => "RV32".to_owned(),
                (false, true) => format!("`{}`", self.features[index as usize].isa_name),
                (false, false) => format!("no `{}`", self.features[index as usize].isa_name),
            };
            let absent = ones(term.forbidden).map(|index| word(index, false));
            let all: Vec<_> = absent.chain(ones(term.required).map(|i| word(i, true))).collect();
            all.join(" and ")
        };
        let shared = condition.terms.iter().copied().reduce(|a, b| Term {
            required: a.required & b.required,
            forbidden: a.forbidden & b.forbidden,
        });
        let Some(shared) = shared else { return "an impossible target".to_owned() };
        let own = condition.terms.iter().map(|term| Term {
            required: term.required & !shared.required,
            forbidden: term.forbidden & !shared.forbidden,
        });
        match (words(shared), own.map(words).collect::<Vec<_>>().join(" or ")) {
            (shared, choices) if choices.is_empty() => shared,
            (shared, choices) if shared.is_empty() => choices,
            (shared, choices) => format!("{shared} and ({choices})"),
        }
    }
}
