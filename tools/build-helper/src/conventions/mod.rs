//! Turns the calling conventions of the spec into minimal automata.
//!
//! `rules` reads a rule list. `plan` settles its conditions for each class of
//! `inputs`, which `classifier` tells apart. `state` runs a plan, `automaton`
//! explores and merges the states, and `emit` writes the tables as Rust.

mod automaton;
mod classifier;
mod convention;
mod emit;
mod inputs;
mod plain;
mod plan;
mod rules;
mod state;
mod types;

use std::collections::BTreeMap;

pub use automaton::Automaton;
pub use convention::{Convention, Frame, Tables};
pub use emit::generate;
pub use types::{Cut, Fit, Form, ValueType};

use crate::Diagnostics;
use crate::tablegen::{Record, Records};
use convention::{Parsed, Usage};

/// Checks every convention, and builds the tables of those that are `wanted`.
pub fn build<'a>(
    records: &'a Records,
    wanted: &dyn Fn(Record<'a>) -> bool,
    diagnostics: &mut Diagnostics,
) -> Vec<Convention<'a>> {
    let Some(roles) = diagnostics.check(records.require("RegisterRoles")) else {
        return Vec::new();
    };
    let errors_before = diagnostics.len();
    let mut usage = Usage::default();
    let mut built = BTreeMap::new();
    let mut conventions = Vec::new();
    for record in records.derived_from("Convention") {
        let Some(parsed) = diagnostics.check(Parsed::read(record, roles)) else { continue };
        if !wanted(record) {
            parsed.excuse(&mut usage);
            continue;
        }
        let tables = built.entry(parsed.table_key());
        let tables = tables.or_insert_with(|| diagnostics.check(parsed.build(&mut usage)));
        if let Some(tables) = tables.clone() {
            conventions.push(Convention { record, frame: parsed.frame, tables });
        }
    }
    // After another error, a shared rule may only seem unused.
    if diagnostics.len() == errors_before {
        usage.report_unfired(diagnostics);
    }
    conventions
}
