//! Generates the compiler's tables from `spec/select/`: operations, identities, the legalisation
//! table with its expansions, and selection rules.

pub(crate) mod constants;
mod emit;
pub(crate) mod formula;
pub(crate) mod identity;
pub(crate) mod legalize;
mod operation;
pub(crate) mod pattern;
mod proofs;
pub(crate) mod steps;
pub(crate) mod tree;
mod ways;

use crate::isa::{Condition, Isa};
use crate::semantics::{Model, behaviour};
use crate::tablegen::{Record, Records};
use crate::{Diagnostic, Diagnostics, GeneratedFile};
use identity::Algebra;
use legalize::Action;
pub(crate) use operation::{Operation, Operations, Type, Typing};
use pattern::Rule;
pub(crate) use ways::Ways;

/// What every part of this generator reads.
pub(crate) struct Spec<'a> {
    pub records: &'a Records,
    pub isa: &'a Isa<'a>,
    pub operations: Operations<'a>,
    /// The record that names the allocator's register classes and immediates.
    pub allocation: Record<'a>,
}

impl<'a> Spec<'a> {
    pub(crate) fn new(records: &'a Records, isa: &'a Isa<'a>) -> Result<Spec<'a>, Diagnostic> {
        let operations = Operations::read(records, isa)?;
        let allocation = records.require("Allocation")?;
        Ok(Spec { records, isa, operations, allocation })
    }

    /// What the `Predicates` of `record` ask of a target.
    pub(crate) fn condition(&self, record: Record<'_>) -> Result<Condition, Diagnostic> {
        self.isa.condition_of(record, "Predicates")
    }

    pub(crate) fn xlen_is(&self, rv64: bool) -> Condition {
        self.isa.condition(&[if rv64 { "IsRV64" } else { "IsRV32" }])
    }
}

/// Checks the selection records, and writes their tables.
pub(crate) fn generate<'a>(
    records: &'a Records,
    isa: &'a Isa<'a>,
    diagnostics: &mut Diagnostics,
) -> Option<([GeneratedFile; 2], Ways<'a>)> {
    let errors = diagnostics.len();
    let spec = diagnostics.check(Spec::new(records, isa))?;
    let model = Model::read(&spec, diagnostics);
    let behaviours = behaviour::generate(&spec, &model, diagnostics);
    let patterns = records.derived_from("Pat").into_iter();
    let mut rules: Vec<Rule> =
        patterns.filter_map(|pat| diagnostics.check(pattern::read(&spec, pat))).flatten().collect();
    rules.sort_by_key(Rule::rank);
    let actions: Vec<Action> = legalize::read_table(&spec, &model, &rules, diagnostics);
    let algebra = Algebra::read(&spec, diagnostics);
    if diagnostics.len() > errors {
        return None;
    }
    proofs::every_pattern_can_fire(&spec, &rules, &actions, diagnostics);
    proofs::identities_end(&spec, &algebra.identities, &actions, diagnostics);
    let needs = proofs::every_operation_compiles(&spec, &actions, diagnostics);
    let numbers = ways::numbers(&spec, &actions);
    let text =
        diagnostics.check(emit::write(&spec, &rules, &actions, &algebra, needs, &numbers))?;
    Some((
        [GeneratedFile::new("select.rs", text), behaviours],
        Ways::new(spec.operations, actions, numbers),
    ))
}
