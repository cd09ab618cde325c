//! Generates the compiler's tables from `spec/select/`: operations, identities, the legalisation
//! table with its expansions, and selection rules.

mod constants;
mod emit;
mod formula;
mod identity;
mod legalize;
mod operation;
mod pattern;
mod proofs;
mod steps;
mod tree;
mod ways;

use crate::isa::{Condition, Isa};
use crate::tablegen::{Record, Records};
use crate::{Diagnostic, Diagnostics, GeneratedFile};
use identity::Algebra;
use legalize::Action;
pub(crate) use operation::{Operation, Operations, Type, Typing};
use pattern::Rule;
pub(crate) use ways::Ways;

/// What every part of this generator reads.
pub(crate) struct Spec<'a> {
    records: &'a Records,
    isa: &'a Isa<'a>,
    operations: Operations<'a>,
    /// The record that names the allocator's register classes and immediates.
    allocation: Record<'a>,
}

impl Spec<'_> {
    /// What the `Predicates` of `record` ask of a target.
    fn condition(&self, record: Record<'_>) -> Result<Condition, Diagnostic> {
        self.isa.condition_of(record, "Predicates")
    }

    fn xlen_is(&self, rv64: bool) -> Condition {
        self.isa.condition(&[if rv64 { "IsRV64" } else { "IsRV32" }])
    }
}

/// Checks the selection records, and writes their tables.
pub(crate) fn generate<'a>(
    records: &'a Records,
    isa: &'a Isa<'a>,
    diagnostics: &mut Diagnostics,
) -> Option<(GeneratedFile, Ways<'a>)> {
    let errors = diagnostics.len();
    let operations = diagnostics.check(Operations::read(records))?;
    let allocation = diagnostics.check(records.require("Allocation"))?;
    let spec = Spec { records, isa, operations, allocation };
    let patterns = records.derived_from("Pat").into_iter();
    let mut rules: Vec<Rule> =
        patterns.filter_map(|pat| diagnostics.check(pattern::read(&spec, pat))).flatten().collect();
    rules.sort_by_key(Rule::rank);
    let actions: Vec<Action> = legalize::read_table(&spec, &rules, diagnostics);
    let algebra = Algebra::read(&spec, diagnostics);
    if diagnostics.len() > errors {
        return None;
    }
    proofs::every_pattern_can_fire(&spec, &rules, &actions, diagnostics);
    let needs = proofs::every_operation_compiles(&spec, &actions, diagnostics);
    let numbers = ways::numbers(&spec, &actions);
    let text =
        diagnostics.check(emit::write(&spec, &rules, &actions, &algebra, needs, &numbers))?;
    Some((GeneratedFile::new("select.rs", text), Ways::new(spec.operations, actions, numbers)))
}
