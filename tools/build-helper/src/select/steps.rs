//! The result of a pattern: instructions, with a source for every field.

use std::collections::HashMap;

use super::Spec;
use super::constants::Expression;
use super::operation::Type;
use super::pattern::Operand;
use crate::Diagnostic;
use crate::isa::{self, Condition, Instruction, OperandType};
use crate::tablegen::{Dag, DagArg, Record, Value};

/// A record has room for three operands, and a step for two fields besides one shift of each.
const MOST_CAPTURES: usize = 3;
const MOST_FIELDS: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    Capture(usize),
    Result,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Field {
    /// A register, or a constant that needs no mask, from this bit up.
    Shifted(u32),
    /// Rust that gives the bits of the word from `value: i32`.
    Immediate(String),
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Step {
    /// The name of its record.
    pub instruction: String,
    pub word: u32,
    pub fields: Vec<(Source, Field)>,
}

impl Step {
    /// Where the three captures and the result are shifted to, and the fields that are left.
    pub(crate) fn split(&self) -> ([Option<u32>; 4], Vec<&(Source, Field)>) {
        let (mut shifts, mut rest) = ([None; 4], Vec::new());
        for field in &self.fields {
            let shift = &mut shifts
                [if let Source::Capture(number) = field.0 { number } else { MOST_CAPTURES }];
            match field.1 {
                Field::Shifted(bit @ 1..) if shift.is_none() => *shift = Some(bit),
                _ => rest.push(field),
            }
        }
        (shifts, rest)
    }
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Steps {
    pub list: Vec<Step>,
    /// The slot of each capture, and whether it goes in a register.
    pub captures: Vec<(usize, bool)>,
    pub tied: Option<usize>,
    /// One bit for each capture that goes in a pair of registers, and then one for the result.
    pub pairs: u8,
    pub is_early_clobber: bool,
    pub has_branches: bool,
    /// The integer registers that its instructions can all name, if not all.
    pub mask: Option<u64>,
}

impl Steps {
    /// Whether this capture goes in a register, or in a field of some instruction.
    pub(crate) fn uses_capture(&self, number: usize) -> bool {
        let mut fields = self.list.iter().flat_map(|step| &step.fields);
        self.captures.get(number).is_some_and(|&(_, in_register)| in_register)
            || fields.any(|(source, _)| matches!(source, Source::Capture(it) if *it == number))
    }
}

/// What the instructions in `dag` ask of a target.
pub(crate) fn condition_of(spec: &Spec<'_>, dag: &Dag<'_>) -> Condition {
    let own = spec
        .isa
        .instruction(dag.operator_name())
        .map_or_else(Condition::always, |inst| inst.condition.clone());
    dag.args
        .iter()
        .filter_map(|arg| arg.value.as_dag())
        .fold(own, |all, inner| all.and(&condition_of(spec, inner)))
}

/// Whether the instruction at the top of `dag` has an operand in a pair of registers.
pub(crate) fn takes_pairs(spec: &Spec<'_>, dag: &Dag<'_>) -> bool {
    let is_pair = |operand: &isa::Operand| matches!(operand.ty, OperandType::Register(class) if spec.isa.classes[class].span == 2);
    spec.isa.instruction(dag.operator_name()).is_some_and(|inst| inst.operands.iter().any(is_pair))
}

/// What goes in one operand of an instruction.
#[derive(Clone)]
enum Filler<'a> {
    Named(&'a str, Option<Record<'a>>),
    Fixed(u8),
    Number(i64),
    /// A branch to the instruction with this number.
    Step(i64),
    Result,
    /// The result of the instruction with this number, until that has a register.
    Temporary(usize),
}

struct Writer<'s, 'a> {
    spec: &'s Spec<'a>,
    pat: Record<'a>,
    operands: &'s HashMap<&'a str, Operand>,
    result: Option<Type>,
    rv64: bool,
    scratch: u8,
    /// Each instruction, with a filler for each of its operands.
    lines: Vec<(&'a Instruction<'a>, Vec<Filler<'a>>)>,
    steps: Steps,
}

pub(crate) fn read<'a>(
    spec: &Spec<'a>,
    pat: Record<'a>,
    operands: &HashMap<&'a str, Operand>,
    result: Option<Type>,
    rv64: bool,
) -> Result<Steps, Diagnostic> {
    let scratch =
        spec.isa.register(spec.allocation.def("Scratch")?.name()).map_or(0, |reg| reg.index);
    let mut writer = Writer {
        spec,
        pat,
        operands,
        result,
        rv64,
        scratch,
        lines: Vec::new(),
        steps: Steps::default(),
    };
    // Without inner operations, each operand is its own capture and the record need not change.
    if operands.values().all(|operand| operand.slot < MOST_CAPTURES) {
        writer.steps.captures = (0..MOST_CAPTURES).map(|slot| (slot, false)).collect();
        for operand in operands.values().filter(|operand| operand.leaf.is_none()) {
            writer.steps.captures[operand.slot].1 = true;
        }
    }
    let dag = pat.dag("Result")?;
    if dag.operator_name() == "sequence" {
        for arg in &dag.args {
            let line = arg
                .value
                .as_dag()
                .ok_or_else(|| pat.error(format!("`{arg}` is not an instruction")))?;
            writer.line(line, None)?;
        }
    } else {
        writer.line(&dag, Some(Filler::Result))?;
        writer.place_temporaries()?;
    }
    let written = writer.lines.iter().position(|(inst, fillers)| {
        inst.outs.iter().any(|&out| matches!(fillers[out], Filler::Result))
    });
    if written.is_some() != result.is_some() {
        return Err(pat.error(if result.is_some() {
            "no instruction of this pattern writes its result"
        } else {
            "the source has no result for this instruction to write"
        }));
    }
    writer.steps.is_early_clobber = written.is_some_and(|at| writer.reads_operands_after(at));
    for number in 0..writer.lines.len() {
        writer.encode(number)?;
    }
    let steps = &writer.steps;
    let ties_a_word = steps.tied.is_some() && steps.pairs >> MOST_CAPTURES == 0;
    let is_plain = steps.list.len() == 1 && steps.mask.is_none() && !ties_a_word;
    if steps.pairs != 0
        && (!is_plain || operands.values().any(|operand| operand.slot >= MOST_CAPTURES))
    {
        return Err(pat
            .error("a pattern with register pairs must turn one operation into one instruction")
            .note("its other registers must be of class `GPR`, and not both read and written"));
    }
    Ok(writer.steps)
}

/// The operands of `inst` in the order that a dag lists them: outputs, if it has them, then inputs.
pub(crate) fn dag_order(inst: &Instruction, has_outputs: bool) -> Vec<usize> {
    let outputs = inst.outs.iter().filter(|_| has_outputs);
    outputs
        .clone()
        .chain(inst.ins.iter().filter(|input| !outputs.clone().any(|output| output == *input)))
        .copied()
        .collect()
}

pub(crate) fn instruction<'a>(
    spec: &Spec<'a>,
    owner: Record<'_>,
    dag: &Dag<'_>,
    has_outputs: bool,
) -> Result<(&'a Instruction<'a>, Vec<usize>), Diagnostic> {
    let name = dag.operator_name();
    let inst = spec
        .isa
        .instruction(name)
        .ok_or_else(|| owner.error(format!("`{name}` is not an instruction")))?;
    let order = dag_order(inst, has_outputs);
    if order.len() != dag.args.len() {
        return Err(owner.error(format!(
            "`{name}` takes {} operands here, but `{dag}` has {}",
            order.len(),
            dag.args.len()
        )));
    }
    Ok((inst, order))
}

impl<'a> Writer<'_, 'a> {
    /// Adds an instruction after those in its inputs. Without an `output`, the dag names its own.
    fn line(&mut self, dag: &Dag<'a>, output: Option<Filler<'a>>) -> Result<usize, Diagnostic> {
        let (inst, order) = instruction(self.spec, self.pat, dag, output.is_none())?;
        if inst.size != 4 || (output.is_some() && inst.outs.len() > 1) {
            return Err(self.pat.error(format!(
                "a pattern cannot use `{}`: it must have 32 bits and at most one output",
                inst.name
            )));
        }
        let mut fillers = vec![Filler::Number(0); inst.operands.len()];
        for (&operand, arg) in order.iter().zip(&dag.args) {
            fillers[operand] = self.filler(arg, output.is_some())?;
        }
        if let (Some(output), Some(&out)) = (output, inst.outs.first()) {
            if inst.ins.contains(&out) {
                let (Filler::Named(name, None), Filler::Result, true) =
                    (&fillers[out], &output, self.lines.is_empty())
                else {
                    return Err(self.pat.error(format!("`{}` overwrites an input, so it must be the only instruction and that input a name", inst.name)));
                };
                self.steps.tied = Some(self.capture(name, true)?);
            }
            fillers[out] = if let Filler::Temporary(_) = output {
                Filler::Temporary(self.lines.len())
            } else {
                output
            };
        }
        self.lines.push((inst, fillers));
        Ok(self.lines.len() - 1)
    }

    fn filler(&mut self, arg: &DagArg<'a>, may_nest: bool) -> Result<Filler<'a>, Diagnostic> {
        Ok(match (&arg.value, arg.name) {
            (Value::Dag(dag), _) => match (dag.operator, &dag.args[..]) {
                (Some(transform), [DagArg { name: Some(name), .. }])
                    if transform.is_a("ImmTransform") =>
                {
                    Filler::Named(name, Some(transform))
                }
                (_, [to]) if dag.operator_name() == "step" => {
                    Filler::Step(to.value.as_int().unwrap_or(-1))
                }
                _ if may_nest => Filler::Temporary(self.line(dag, Some(Filler::Temporary(0)))?),
                _ => {
                    return Err(self
                        .pat
                        .error(format!("`{dag}` cannot be nested in a `sequence`")));
                }
            },
            (_, Some("result")) if !may_nest => Filler::Result,
            (_, Some("scratch")) if !may_nest => Filler::Fixed(self.scratch),
            (_, Some(name)) => Filler::Named(name, None),
            (Value::Def(def), _) if let Some(reg) = self.spec.isa.register(def.name()) => {
                Filler::Fixed(reg.index)
            }
            (value, _) => Filler::Number(
                value
                    .as_int()
                    .ok_or_else(|| self.pat.error(format!("`{arg}` cannot be an operand")))?,
            ),
        })
    }

    fn reads_operands_after(&self, line: usize) -> bool {
        let is_register = |filler: &Filler<'_>| matches!(filler, Filler::Named(name, None) if self.operands.get(name).is_some_and(|operand| operand.leaf.is_none()));
        self.lines[line + 1..].iter().any(|(_, fillers)| fillers.iter().any(is_register))
    }

    /// An inner instruction writes the result's register if that does no harm, else the scratch.
    fn place_temporaries(&mut self) -> Result<(), Diagnostic> {
        let (mut result_busy_until, mut scratch_busy_until) = (0, 0);
        for line in 0..self.lines.len() - 1 {
            let is_it =
                |filler: &Filler<'_>| matches!(filler, Filler::Temporary(at) if *at == line);
            let user = self
                .lines
                .iter()
                .rposition(|(_, fillers)| fillers.iter().any(is_it))
                .unwrap_or(line);
            let inst = self.lines[line].0;
            let is_float = inst.outs.first().is_some_and(|&out| {
                self.class_of(&inst.operands[out]).is_some_and(|mask| mask as u32 == 0)
            });
            let home = if self.result.is_some_and(|ty| ty.is_float() == is_float)
                && result_busy_until <= line
                && !self.reads_operands_after(line)
            {
                result_busy_until = user;
                Filler::Result
            } else if !is_float && scratch_busy_until <= line {
                scratch_busy_until = user;
                Filler::Fixed(self.scratch)
            } else {
                return Err(self
                    .pat
                    .error(format!("no register is left for the result of `{}`", inst.name))
                    .help("write this as an `Expand` into simpler operations"));
            };
            self.lines
                .iter_mut()
                .flat_map(|(_, fillers)| fillers)
                .filter(|filler| is_it(filler))
                .for_each(|filler| *filler = home.clone());
        }
        Ok(())
    }

    fn class_of(&self, operand: &isa::Operand) -> Option<u64> {
        let OperandType::Register(class) = operand.ty else { return None };
        Some(self.spec.isa.classes[class].mask())
    }

    fn capture(&mut self, name: &str, in_register: bool) -> Result<usize, Diagnostic> {
        let Some(operand) = self.operands.get(name) else {
            return Err(self
                .pat
                .error(format!("`${name}` is not in the pattern's source"))
                .did_you_mean(name, self.operands.keys()));
        };
        if !in_register && operand.leaf.is_none() {
            return Err(self
                .pat
                .error(format!("`${name}` is a register, but is used as an immediate")));
        }
        let (captures, wanted) = (&mut self.steps.captures, (operand.slot, in_register));
        if in_register
            && operand.leaf.is_some()
            && captures.get(operand.slot) == Some(&(operand.slot, false))
        {
            captures[operand.slot] = wanted;
        } else if !captures.contains(&wanted) {
            captures.push(wanted);
        }
        let number = captures
            .iter()
            .position(|&capture| capture == wanted)
            .filter(|&number| number < MOST_CAPTURES);
        number.ok_or_else(|| {
            self.pat.error(format!("a pattern's result can use at most {MOST_CAPTURES} operands"))
        })
    }

    fn encode(&mut self, line: usize) -> Result<(), Diagnostic> {
        let (inst, fillers) = self.lines[line].clone();
        let mut step =
            Step { instruction: inst.name.to_string(), word: inst.bits, fields: Vec::new() };
        for (operand, filler) in inst.operands.iter().zip(fillers) {
            let (pat, what) = (self.pat, format!("operand `${}` of `{}`", operand.name, inst.name));
            let refuse = |why: &str| Err(pat.error(format!("{what} {why}")));
            let accepts = |value: i64| self.spec.isa.accepts(operand.ty, value, self.rv64);
            match (filler, self.class_of(operand)) {
                (Filler::Fixed(index), Some(class)) if class >> index & 1 != 0 => {
                    step.word |= operand.field.insert(i64::from(index & 31))
                }
                (Filler::Number(value), None) if accepts(value) => {
                    step.word |= operand.field.insert(value)
                }
                (Filler::Number(value), None) => return refuse(&format!("cannot be {value}")),
                (Filler::Step(to), None) if (0..=self.lines.len() as i64).contains(&to) => {
                    self.steps.has_branches = true;
                    step.word |= operand.field.insert((to - line as i64) * 4);
                }
                (Filler::Named(name, transform), None) => {
                    let expression = transform.map_or(Ok(Expression::Value), |transform| {
                        Expression::read(self.spec, transform, "Expression")
                    })?;
                    let leaf = self.operands.get(name).and_then(|operand| operand.leaf.as_ref());
                    if let Some(value) = leaf.and_then(|leaf| {
                        leaf.edges().find(|&value| !accepts(expression.evaluate(value).into()))
                    }) {
                        return refuse(&format!(
                            "cannot hold {}, which it gets when `${name}` is {value}",
                            expression.evaluate(value)
                        ));
                    }
                    let bits = format!(
                        "{{ let bits = {} as u32; {} }}",
                        expression.rust(),
                        operand.field.rust_insert("bits")
                    );
                    let is_unsigned = leaf.is_some_and(|leaf| leaf.edges().all(|value| value >= 0));
                    let field = match operand.field.segments[..] {
                        [isa::Segment { value_bit: 0, word_bit: at @ 1.., width }]
                            if transform.is_none() && (is_unsigned || at + width == 32) =>
                        {
                            Field::Shifted(at)
                        }
                        _ => Field::Immediate(bits),
                    };
                    step.fields.push((Source::Capture(self.capture(name, false)?), field));
                }
                (filler @ (Filler::Named(_, None) | Filler::Result), Some(class)) => {
                    let (source, ty) = match filler {
                        Filler::Named(name, _) => {
                            (Source::Capture(self.capture(name, true)?), self.operands[name].ty)
                        }
                        _ => (Source::Result, self.result),
                    };
                    let OperandType::Register(number) = operand.ty else { continue };
                    let (ty, types) =
                        (ty.unwrap_or(Type::I32), &self.spec.isa.classes[number].types);
                    if !types.iter().any(|held| {
                        *held == ty.to_string()
                            || (*held == "f32"
                                && ty.is_float()
                                && inst.record.is_a("IgnoresBoxing"))
                            || (*held == "XLenVT"
                                && (ty == Type::I32 || (ty == Type::I64 && self.rv64)))
                    }) {
                        return refuse(&format!("cannot hold a value of type {ty}"));
                    }
                    let [isa::Segment { value_bit: 0, word_bit, width: 5 }] =
                        operand.field.segments[..]
                    else {
                        return refuse(
                            "must be encoded in five consecutive bits to be used in a pattern",
                        );
                    };
                    if self.spec.isa.classes[number].span == 2 {
                        let pairs = self.spec.allocation.def("Pairs")?;
                        if self.spec.isa.classes[number].record != pairs || self.rv64 {
                            return refuse(&format!("must be of class `{pairs}`, on RV32"));
                        }
                        let bit = if let Source::Capture(number) = source {
                            number
                        } else {
                            MOST_CAPTURES
                        };
                        let tied = self.steps.tied.filter(|_| source == Source::Result);
                        self.steps.pairs |= 1 << bit | 1 << tied.unwrap_or(bit);
                    } else if !ty.is_float() && class as u32 != u32::MAX {
                        self.steps.mask =
                            Some(self.steps.mask.unwrap_or(u64::MAX) & (class | u64::MAX << 32));
                    }
                    step.fields.push((source, Field::Shifted(word_bit)));
                }
                _ => return refuse("is given the wrong kind of value"),
            }
        }
        if step.split().1.len() > MOST_FIELDS {
            return Err(self.pat.error(format!(
                "at most {MOST_FIELDS} operands of `{}` can be repeated, transformed or split",
                inst.name
            )));
        }
        self.steps.list.push(step);
        Ok(())
    }
}
