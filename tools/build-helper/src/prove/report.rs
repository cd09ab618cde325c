//! What came of each rule.

use std::fmt;

use super::Rules;
use crate::tablegen::Record;
use crate::{Diagnostic, Location};

/// A kind of rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "`Display` says what each is")]
pub enum Category {
    Pattern,
    BuiltinPattern,
    Expansion,
    PortableBuiltin,
    CallOrHook,
    Identity,
    Fact,
    Compression,
    Lemma,
}

impl fmt::Display for Category {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Category::Pattern => "patterns",
            Category::BuiltinPattern => "patterns of builtins",
            Category::Expansion => "expansions",
            Category::PortableBuiltin => "portable builtins",
            Category::CallOrHook => "library calls and hooks",
            Category::Identity => "identities",
            Category::Fact => "known facts",
            Category::Compression => "compressed forms",
            Category::Lemma => "lemmas",
        })
    }
}

/// How far a rule is proved.
#[derive(Clone, Debug)]
pub enum Outcome {
    /// For every value, on every register width that it is for.
    Proved,
    /// With this reservation.
    Weaker(String),
    /// Neither proved nor refuted, for this reason.
    Unproved(String),
    /// It has a counterexample, can never apply, or makes no sense.
    False(Diagnostic),
}

impl Outcome {
    /// Its place from best to worst, counted from 0.
    pub fn rank(&self) -> usize {
        match self {
            Outcome::Proved => 0,
            Outcome::Weaker(_) => 1,
            Outcome::Unproved(_) => 2,
            Outcome::False(_) => 3,
        }
    }
}

/// One rule.
#[derive(Clone, Debug)]
pub struct Finding {
    /// What kind it is.
    pub category: Category,
    /// Where it is written.
    pub location: Location,
    /// Its name, or what it matches.
    pub text: String,
    /// What came of it.
    pub outcome: Outcome,
}

/// Every rule that was tried.
#[derive(Clone, Debug)]
pub struct Report {
    /// Those of one class are in the order written.
    pub findings: Vec<Finding>,
}

/// A user's rule may come from a multiclass of ours, and is then better known by its `defm`.
pub(super) fn place_of(rule: Record<'_>, rules: Rules) -> Location {
    let location = rule.location();
    let outermost =
        location.expansions.last().filter(|_| rules == Rules::Added).map(Location::from);
    outermost.unwrap_or(location)
}

pub(super) fn text_of(rule: Record<'_>) -> String {
    let source =
        ["Source", "Input", "Head", "Claim"].into_iter().find_map(|field| rule.dag(field).ok());
    source
        .filter(|_| rule.is_anonymous())
        .map_or_else(|| rule.name().to_owned(), |dag| dag.to_string())
}
