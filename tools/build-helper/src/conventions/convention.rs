//! Reads a `Convention` record, checks it, and builds its two automata.

use std::collections::BTreeMap;

use super::automaton::{Automaton, Builder, TooMany};
use super::rules::{self, FIRST_FLOAT, Leaf, MAX_ALIGN, Rule, Vocabulary, bytes, register_index};
use super::types::Form;
use crate::tablegen::Record;
use crate::{Diagnostic, Diagnostics};

/// A convention with its tables built.
#[derive(Clone)]
pub struct Convention<'a> {
    /// Its record.
    pub record: Record<'a>,
    /// Its registers and its stack.
    pub frame: Frame,
    /// Its tables.
    pub tables: Tables<'a>,
}

/// What a convention says besides its rules.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "these are the record's fields")]
pub struct Frame {
    pub saved: u64,
    /// The saved integer registers to which no rule assigns a value.
    pub kept: u32,
    pub reserved: u64,
    pub pointer_size: u8,
    pub stack_alignment: u8,
    pub stack_start: u8,
    pub saved_float_size: u8,
    pub interrupt: bool,
}

/// The automata of a convention, and what they refer to.
#[derive(Clone)]
pub struct Tables<'a> {
    /// Places arguments.
    pub arguments: Automaton,
    /// Places results.
    pub results: Automaton,
    /// The forms of both.
    pub forms: Vec<Form>,
    /// The predicates that choose the starting state.
    pub predicates: Vec<Record<'a>>,
    /// The name and the number of outcomes of each `CCCustom`.
    pub questions: Vec<(&'a str, usize)>,
}

impl Tables<'_> {
    /// Whether the compiler's short path for scalars can follow the convention.
    pub fn is_plain(&self) -> bool {
        self.arguments.is_plain && self.results.is_plain
    }

    /// Whether the compiler can call library routines in the convention.
    pub fn suits_routines(&self) -> bool {
        self.is_plain()
            && self.arguments.integers_in_registers >= 2
            && self.results.integers_in_registers >= 1
    }
}

/// A convention whose rules have been read and checked.
pub(super) struct Parsed<'a> {
    pub record: Record<'a>,
    pub frame: Frame,
    lists: [Record<'a>; 2],
    rules: [Vec<Rule>; 2],
    vocabulary: Vocabulary<'a>,
}

pub(super) fn register_mask(record: Record, field: &str) -> Result<u64, Diagnostic> {
    let mut registers = record.defs(field)?.into_iter();
    registers.try_fold(0, |mask, register| Ok(mask | 1 << register_index(register)?))
}

/// The fields of `RegisterRoles` that name one register.
pub(super) const ROLES: [&str; 5] =
    ["StackPointer", "ReturnAddress", "Scratch", "SecondScratch", "FloatScratch"];

fn read_frame(record: Record, roles: Record) -> Result<Frame, Diagnostic> {
    let one_of = |field, allowed: &[u8]| {
        let value = record.int(field)?;
        allowed.iter().copied().find(|&size| i64::from(size) == value).ok_or_else(|| {
            record.error(format!("`{field}` is {value}, but must be one of {allowed:?}"))
        })
    };
    let reserved = register_mask(record, "Reserved")? | register_mask(roles, "Reserved")?;
    let saved = register_mask(record, "Saved")? & !reserved;
    let frame = Frame {
        saved,
        kept: saved as u32,
        reserved,
        pointer_size: one_of("PointerSize", &[4, 8])?,
        stack_alignment: one_of("StackAlignment", &[4, 8, MAX_ALIGN])?,
        stack_start: bytes(record, "StackStart", 128, false)?,
        saved_float_size: one_of("SavedFloatSize", &[0, 4, 8])?,
        interrupt: record.bit("IsInterrupt")?,
    };
    if frame.saved >> FIRST_FLOAT != 0 && frame.saved_float_size == 0 {
        return Err(record
            .error(format!("`{record}` saves float registers, but no bytes of them"))
            .help("set `SavedFloatSize` to 4 or 8"));
    }
    for role in ROLES.iter().filter(|_| !frame.interrupt) {
        let register = roles.def(role)?;
        if frame.saved >> register_index(register)? & 1 == 1 {
            let message = format!("`{record}` cannot save `{register}`: any call may change it");
            return Err(record.error(message).note(format!("it is `RegisterRoles.{role}`")));
        }
    }
    Ok(frame)
}

/// Refuses a rule that assigns a register that has another job.
fn check_registers(
    leaf: &Leaf,
    (record, frame): (Record, &Frame),
    roles: Record,
    for_results: bool,
) -> Result<(), Diagnostic> {
    if !leaf.record.is_a("CCAssignToReg") {
        return Ok(());
    }
    for (register, index) in leaf.record.defs("Registers")?.into_iter().zip(&leaf.registers) {
        let reason = if let Some(role) = ROLES.iter().find(|role| roles.def(role) == Ok(register)) {
            format!("it is `RegisterRoles.{role}`")
        } else if frame.reserved >> index & 1 == 1 {
            "it is reserved".to_owned()
        } else if for_results && frame.saved >> index & 1 == 1 {
            "it is saved, so it cannot hold a result".to_owned()
        } else {
            continue;
        };
        let error = leaf.record.error(format!("a rule cannot assign `{register}`: {reason}"));
        return Err(error.note_at(record, format!("`{record}` uses the rule")));
    }
    Ok(())
}

impl<'a> Parsed<'a> {
    pub fn read(record: Record<'a>, roles: Record<'a>) -> Result<Self, Diagnostic> {
        let mut frame = read_frame(record, roles)?;
        let mut vocabulary = Vocabulary {
            pointer_size: frame.pointer_size,
            leaves: Vec::new(),
            predicates: Vec::new(),
            questions: Vec::new(),
        };
        let lists = [record.def("Arguments")?, record.def("Results")?];
        let mut read = |list, for_results| {
            let known = vocabulary.leaves.len();
            let rules = rules::read(list, for_results, &mut vocabulary)?;
            for leaf in &vocabulary.leaves[known..] {
                check_registers(leaf, (record, &frame), roles, for_results)?;
            }
            Ok::<_, Diagnostic>(rules)
        };
        let rules = [read(lists[0], false)?, read(lists[1], true)?];
        for leaf in vocabulary.leaves.iter().filter(|leaf| leaf.record.is_a("CCAssignToReg")) {
            frame.kept &= !(register_mask(leaf.record, "Registers")? as u32);
        }
        Ok(Parsed { record, frame, lists, rules, vocabulary })
    }

    /// Conventions for which this is equal have the same tables.
    pub fn table_key(&self) -> ([Record<'a>; 2], [u8; 3]) {
        (self.lists, [self.frame.pointer_size, self.frame.stack_alignment, self.frame.stack_start])
    }

    pub fn build(&self, usage: &mut Usage<'a>) -> Result<Tables<'a>, Diagnostic> {
        let vocabulary = &self.vocabulary;
        let mut builder = Builder {
            vocabulary,
            stack_alignment: self.frame.stack_alignment,
            stack_start: self.frame.stack_start,
            forms: Vec::new(),
            fired: vec![false; vocabulary.leaves.len()],
        };
        let mut build = |rules, side, for_results| {
            builder.build(rules, for_results).map_err(|TooMany(what, limit)| {
                let record = self.record;
                record
                    .error(format!("the {side} rules of `{record}` need more than {limit} {what}"))
                    .help("let rules share register lists, and tell fewer types apart")
            })
        };
        let arguments = build(&self.rules[0], "argument", false)?;
        let results = build(&self.rules[1], "result", true)?;
        usage.add(&vocabulary.leaves, builder.fired);
        Ok(Tables {
            arguments,
            results,
            forms: builder.forms,
            predicates: vocabulary.predicates.clone(),
            questions: vocabulary.questions.clone(),
        })
    }

    /// Excuses the rules of a convention that is not built, since they might fire in it.
    pub fn excuse(&self, usage: &mut Usage<'a>) {
        usage.add(&self.vocabulary.leaves, std::iter::repeat(true));
    }
}

/// Which rules have fired. A list that several conventions share is judged by them all.
#[derive(Default)]
pub(super) struct Usage<'a>(BTreeMap<(Record<'a>, usize), (Record<'a>, bool)>);

impl<'a> Usage<'a> {
    fn add(&mut self, leaves: &[Leaf<'a>], fired: impl IntoIterator<Item = bool>) {
        for (leaf, fired) in leaves.iter().zip(fired) {
            self.0.entry(leaf.place).or_insert((leaf.record, false)).1 |= fired;
        }
    }

    pub fn report_unfired(&self, diagnostics: &mut Diagnostics) {
        for (&(list, _), &(rule, _)) in self.0.iter().filter(|(_, (_, fired))| !fired) {
            let class = rule.classes().last().unwrap_or(rule.name());
            diagnostics.push(
                rule.error(format!("this `{class}` rule can never fire"))
                    .note_at(list, "it is in this list")
                    .help(
                        "remove it, or look for an earlier rule that takes all its values, \
                         a condition that never holds, or a type too wide for it",
                    ),
            );
        }
    }
}
