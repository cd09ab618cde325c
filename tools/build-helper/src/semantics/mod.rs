//! What operations and instructions compute, as the spec's `Semantics` records state it.
//!
//! A [`Run`] turns those dags into terms. The prover compares terms; the build makes of them the
//! portable builtin and the emulator's behaviour of a vendor's instruction.

#![cfg_attr(not(feature = "prove"), allow(dead_code, reason = "the prover uses the rest"))]

pub(crate) mod behaviour;
mod dags;
mod float;
mod memory;
pub(crate) mod portable;
pub(crate) mod primitive;
mod run;
pub(crate) mod term;

use std::collections::HashMap;

use crate::select::Spec;
use crate::tablegen::{Dag, Record, Records};
use crate::{Diagnostic, Diagnostics};
#[cfg(feature = "prove")]
pub(crate) use dags::{Operand, Scope};
#[cfg(feature = "prove")]
pub(crate) use memory::StoredByte;
pub(crate) use run::{Run, WORD};

/// Why something has no term.
pub(crate) enum Problem {
    /// The operation or the instruction of this name states no semantics.
    Unstated(String),
    Invalid(Diagnostic),
}

impl From<Diagnostic> for Problem {
    fn from(error: Diagnostic) -> Problem {
        Problem::Invalid(error)
    }
}

pub(crate) struct Stated<'a> {
    pub record: Record<'a>,
    pub inputs: Vec<&'a str>,
    pub body: Dag<'a>,
}

/// The semantics of a spec, by the name of what each is for.
pub(crate) struct Model<'a> {
    stated: HashMap<&'a str, Stated<'a>>,
    /// Each `PatFrag`, read once since semantics use some thousands of times.
    fragments: HashMap<Record<'a>, Stated<'a>>,
}

/// Whether `record` comes from a user's file.
pub(crate) fn is_added(records: &Records, record: Record<'_>) -> bool {
    records.get("end_of_rvjit_spec").is_some_and(|end| record > end)
}

impl<'a> Model<'a> {
    pub(crate) fn read(spec: &Spec<'a>, diagnostics: &mut Diagnostics) -> Model<'a> {
        let mut stated = HashMap::<_, Stated<'_>>::new();
        for record in spec.records.derived_from("Semantics") {
            let Some((name, own)) = diagnostics.check(Stated::read(spec, record)) else { continue };
            if let Some(first) = stated.insert(name, own) {
                let error = record.error(format!("`{name}` has semantics already"));
                diagnostics.push(error.note_at(first.record, "they are here"));
            }
        }
        let fragments = spec.records.derived_from("PatFrag").into_iter().filter_map(|record| {
            let inputs = record
                .dag("Operands")
                .ok()?
                .args
                .into_iter()
                .map(|arg| arg.name.unwrap_or_default());
            Some((
                record,
                Stated { record, inputs: inputs.collect(), body: record.dag("Fragment").ok()? },
            ))
        });
        Model { stated, fragments: fragments.collect() }
    }

    /// An intrinsic that has none of its own has those of the instruction that it is made from.
    pub(crate) fn of(&self, record: Record<'_>) -> Option<&Stated<'a>> {
        self.stated
            .get(record.name())
            .or_else(|| self.stated.get(record.get("MadeFrom")?.as_def()?.name()))
    }
}

impl<'a> Stated<'a> {
    fn read(spec: &Spec<'a>, record: Record<'a>) -> Result<(&'a str, Stated<'a>), Diagnostic> {
        let head = record.dag("Head")?;
        let name = head.operator_name();
        let count = match (spec.isa.instruction(name), spec.operations.number(name)) {
            (Some(instruction), _) => instruction.ins.len(),
            (_, Some(op)) => spec.operations.all[op].operands.len(),
            _ => {
                return Err(
                    record.error(format!("`{name}` is neither an instruction nor an operation"))
                );
            }
        };
        let inputs: Vec<_> = head.args.iter().filter_map(|arg| arg.name).collect();
        let is_repeated = |(n, input)| inputs[..n].contains(input);
        if inputs.len() != count
            || head.args.len() != count
            || inputs.iter().enumerate().any(is_repeated)
        {
            let message = format!(
                "`{head}` must give a different name to each of the {count} inputs of `{name}`"
            );
            return Err(record.error(message));
        }
        Ok((name, Stated { record, inputs, body: record.dag("Body")? }))
    }
}
