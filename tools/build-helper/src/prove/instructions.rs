//! Runs the instructions of a pattern's result.

use std::collections::BTreeMap;

use super::selection::Trees;
use crate::isa::{self, OperandType};
use crate::select::constants::Expression;
use crate::select::steps;
use crate::semantics::Problem;
use crate::semantics::primitive::Primitive;
use crate::semantics::term::Term;
use crate::tablegen::{Dag, DagArg, Value};

const STACK_POINTER: &str = "X2";
/// A pattern may leave anything in this many bytes below the stack pointer.
const SPARE_BYTES: i128 = 2048;

pub(super) struct Sequence<'m, 'a> {
    pub trees: Trees<'m, 'a>,
    /// `result`, `scratch` and the registers that are named: what each had at first, and has now.
    registers: BTreeMap<&'a str, (Term, Term)>,
    /// The latest write to each of those: where it was reached, and its value.
    latest: BTreeMap<&'a str, (Term, Term)>,
    /// Whether control goes anywhere but on to the end.
    pub leaves: Term,
    /// For each later step, whether a branch has gone to it.
    arrivals: Vec<(i64, Term)>,
    step: i64,
}

impl<'m, 'a> Sequence<'m, 'a> {
    pub(super) fn new(mut trees: Trees<'m, 'a>) -> Sequence<'m, 'a> {
        let leaves = trees.draft.run.terms.constant(0, 1);
        let (registers, latest) = (BTreeMap::new(), BTreeMap::new());
        Sequence { trees, registers, latest, leaves, arrivals: Vec::new(), step: 0 }
    }

    /// Gives the whole register of the result, if there is one.
    pub(super) fn run(&mut self, dag: &Dag<'a>) -> Result<Option<Term>, Problem> {
        if dag.operator_name() != "sequence" {
            return self.line(dag, false);
        }
        for line in dag.args.iter().filter_map(|arg| arg.value.as_dag()) {
            self.line(line, true)?;
            self.step += 1;
            let run = &mut self.trees.draft.run;
            for &(_, arrives) in self.arrivals.iter().filter(|arrival| arrival.0 == self.step) {
                run.is_reached = run.terms.binary(Primitive::Or, run.is_reached, arrives);
            }
        }
        Ok(self.registers.get("result").map(|register| register.1))
    }

    fn line(&mut self, dag: &Dag<'a>, has_outputs: bool) -> Result<Option<Term>, Problem> {
        let (instruction, order) =
            steps::instruction(self.trees.draft.run.spec, self.trees.record, dag, has_outputs)?;
        let argument =
            |operand: &usize| order.iter().position(|it| it == operand).map(|at| &dag.args[at]);
        let mut inputs = Vec::new();
        for (operand, arg) in instruction
            .ins
            .iter()
            .filter_map(|input| Some((&instruction.operands[*input], argument(input)?)))
        {
            inputs.push(self.input(operand, arg, has_outputs)?);
        }
        let value = self.trees.draft.run.instruction(instruction, &inputs)?;
        let output = instruction.outs.first().and_then(argument).filter(|_| has_outputs);
        if let Some((output, value)) = output.zip(value) {
            self.write(
                output.value.as_def().map_or(output.name.unwrap_or_default(), |it| it.name()),
                value,
            );
        }
        if let Some((register, value)) = self.trees.draft.run.written.take() {
            self.write(register.name(), value);
        }
        if let Some((condition, _)) = self.trees.draft.run.jump.take() {
            let step = dag
                .args
                .iter()
                .filter_map(|arg| arg.value.as_dag())
                .find(|it| it.operator_name() == "step");
            let run = &mut self.trees.draft.run;
            let (is_taken, is_not) =
                (run.terms.all([run.is_reached, condition]), run.terms.not(condition));
            run.is_reached = run.terms.all([run.is_reached, is_not]);
            match step
                .and_then(|step| step.args.first()?.value.as_int())
                .filter(|&to| to > self.step)
            {
                Some(to) => self.arrivals.push((to, is_taken)),
                None => self.leaves = run.terms.binary(Primitive::Or, self.leaves, is_taken),
            }
        }
        Ok(value)
    }

    fn read(&mut self, name: &'a str, width: u32) -> Term {
        let terms = &mut self.trees.draft.run.terms;
        if name == "X0" {
            return terms.constant(0, width);
        }
        let register = self.registers.entry(name).or_insert_with(|| {
            let unknown = terms.variable(width);
            (unknown, unknown)
        });
        terms.signed(register.1, width)
    }

    fn write(&mut self, name: &'a str, value: Term) {
        let old = self.read(name, self.trees.draft.run.terms.width(value));
        let run = &mut self.trees.draft.run;
        if let Some(register) = self.registers.get_mut(name) {
            register.1 = run.terms.choose(run.is_reached, value, old);
            self.latest.insert(name, (run.is_reached, value));
        }
        if self.trees.names.contains_key(name) && !["result", "scratch"].contains(&name) {
            let never = self.trees.draft.run.terms.constant(0, 1);
            self.trees.draft.claim(never, &format!("the result overwrites `${name}`"), &[]);
        }
    }

    fn input(
        &mut self,
        operand: &isa::Operand<'_>,
        arg: &DagArg<'a>,
        is_in_sequence: bool,
    ) -> Result<Term, Problem> {
        let (spec, width) = (self.trees.draft.run.spec, self.trees.draft.run.width_in(operand));
        let term = match (&arg.value, arg.name) {
            (Value::Dag(dag), _) => match (dag.operator, &dag.args[..]) {
                (Some(transform), [DagArg { name: Some(name), .. }])
                    if transform.is_a("ImmTransform") =>
                {
                    let expression = Expression::read(spec, transform, "Expression")?;
                    self.trees.draft.expression(&expression, self.trees.constants[name])?
                }
                // Where it goes is the sequence's business.
                _ if dag.operator_name() == "step" => return Ok(self.trees.draft.number(0, width)),
                _ => self
                    .line(dag, false)?
                    .ok_or_else(|| self.trees.record.error(format!("`{dag}` has no value")))?,
            },
            (_, Some(name @ ("result" | "scratch"))) if is_in_sequence => {
                // The solver cannot see through float arithmetic, so its operands must stay plain.
                let is_reached = self.trees.draft.run.is_reached;
                match self.latest.get(name).filter(|write| write.0 == is_reached) {
                    Some(write) => write.1,
                    None => self.read(name, width),
                }
            }
            (_, Some(name)) => self.trees.names[name],
            (Value::Def(register), _) => self.read(register.name(), width),
            (value, _) => return Ok(self.trees.draft.number(value.as_int().unwrap_or(0), width)),
        };
        if let OperandType::Immediate(kind) = operand.ty {
            self.claim_fits(term, &spec.isa.immediates[kind], operand.name);
        }
        Ok(self.trees.draft.run.terms.signed(term, width))
    }

    fn claim_fits(&mut self, value: Term, immediate: &isa::Immediate<'_>, name: &str) {
        let fits = self.trees.draft.is_immediate(value, immediate);
        self.trees.draft.claim(
            fits,
            &format!("the instruction's `${name}` cannot hold @"),
            &[value],
        );
    }

    /// Claims that each register that is named ends as it began. If the stack pointer is one, gives
    /// whether `address` is just below that.
    pub(super) fn claim_registers_kept(&mut self, address: Term) -> Option<Term> {
        let draft = &mut self.trees.draft;
        let scratch = draft.run.spec.allocation.def("Scratch").map_or("", |it| it.name());
        for (&name, &(before, after)) in &self.registers {
            if name != scratch && draft.run.spec.isa.register(name).is_some() {
                let before = draft.run.terms.signed(before, draft.run.terms.width(after));
                draft.claim_equal(
                    before,
                    after,
                    &format!("`{name}` was @, but the result leaves it @"),
                );
            }
        }
        let &(top, _) = self.registers.get(STACK_POINTER)?;
        let terms = &mut draft.run.terms;
        let distance = terms.binary(Primitive::Sub, address, top);
        let above_bottom = terms.with_number(Primitive::Add, distance, SPARE_BYTES);
        Some(terms.with_number(Primitive::Ult, above_bottom, SPARE_BYTES))
    }
}
