//! Runs semantics on plain numbers, so that tests can compare them with other implementations.

use crate::isa::{Instruction, Isa};
use crate::select::{Spec, Type};
use crate::semantics::term::Term;
use crate::semantics::{Model, Problem, Run, WORD};
use crate::tablegen::Records;
use crate::{Diagnostic, Diagnostics};

/// The semantics of a spec.
pub struct Trials<'a> {
    spec: Spec<'a>,
    model: Model<'a>,
}

/// All that an instruction or an operation does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    /// Its result.
    pub value: Option<u64>,
    /// The index of a register that it writes without naming it, and the value.
    pub written: Option<(u8, u64)>,
    /// Addresses, and the bytes stored there.
    pub stores: Vec<(u64, u8)>,
    /// Where it goes, unless that is on to the next.
    pub jump: Option<u64>,
}

impl<'a> Trials<'a> {
    /// Reads the `Semantics` records.
    ///
    /// # Errors
    /// If one has a mistake.
    pub fn new(records: &'a Records, isa: &'a Isa<'a>) -> Result<Trials<'a>, Diagnostics> {
        let (spec, mut errors) = (Spec::new(records, isa)?, Diagnostics::new());
        let model = Model::read(&spec, &mut errors);
        if errors.is_empty() { Ok(Trials { spec, model }) } else { Err(errors) }
    }

    /// Whether the instruction or the operation called `name` has semantics.
    pub fn has(&self, name: &str) -> bool {
        self.spec.records.get(name).is_some_and(|record| self.model.of(record).is_some())
    }

    /// What `instruction` at `address` does with `inputs`, if its semantics say.
    ///
    /// # Errors
    /// If they have a mistake.
    pub fn instruction(
        &self,
        instruction: &Instruction<'a>,
        rv64: bool,
        address: u64,
        inputs: &[u64],
        memory: &dyn Fn(u64) -> u8,
    ) -> Result<Option<Effects>, Diagnostic> {
        let mut run = Run::new(&self.spec, &self.model, rv64, WORD);
        run.memory.given = Some(memory);
        let xlen = run.xlen();
        run.addresses = [0, instruction.size]
            .map(|size| Some(run.terms.constant(i128::from(address) + i128::from(size), xlen)));
        let inputs = instruction.ins.iter().zip(inputs);
        let inputs: Vec<_> = inputs
            .map(|(&input, &value)| {
                run.terms.constant(value.into(), run.width_in(&instruction.operands[input]))
            })
            .collect();
        let value = run.instruction(instruction, &inputs);
        effects(&run, value)
    }

    /// What the operation `name` on the type `ty`, such as `i32`, does with `operands` on RV64.
    ///
    /// # Errors
    /// If there is no such operation, or its semantics have a mistake.
    pub fn operation(
        &self,
        name: &str,
        ty: &str,
        operands: &[u64],
        memory: &dyn Fn(u64) -> u8,
    ) -> Result<Option<Effects>, Diagnostic> {
        let found = self.spec.operations.number(name).zip(Type::named(ty));
        let (op, ty) = found
            .ok_or_else(|| Diagnostic::unlocated(format!("there is no `{name}` on `{ty}`")))?;
        let mut run = Run::new(&self.spec, &self.model, true, WORD);
        run.memory.given = Some(memory);
        let own = run.width_of(ty);
        let operands = self.spec.operations.all[op].operands.iter().zip(operands);
        let operands: Vec<_> = operands
            .map(|(&typing, &value)| {
                run.terms.constant(value.into(), run.width_by(typing, own).unwrap_or(own))
            })
            .collect();
        let value = run.operation(op, own, &operands);
        effects(&run, value)
    }
}

fn effects(
    run: &Run<'_, '_>,
    value: Result<Option<Term>, Problem>,
) -> Result<Option<Effects>, Diagnostic> {
    let number = |term| run.terms.as_constant(term).expect("constants give constants") as u64;
    let value = match value {
        Ok(value) if run.required.iter().all(|&condition| number(condition) != 0) => value,
        Ok(_) | Err(Problem::Unstated(_)) => return Ok(None),
        Err(Problem::Invalid(error)) => return Err(error),
    };
    Ok(Some(Effects {
        value: value.map(number),
        written: run.written.and_then(|(register, value)| {
            Some((run.spec.isa.register(register.name())?.index, number(value)))
        }),
        stores: run
            .memory
            .stores
            .iter()
            .map(|store| (number(store.address), number(store.byte) as u8))
            .collect(),
        jump: run.jump.filter(|jump| number(jump.0) != 0).map(|jump| number(jump.1)),
    }))
}
