//! From a rule list to a minimal transition table.
//!
//! The inputs are sorted into classes by their plans. Every class is tried in
//! every reachable state. Then states that no sequence of values can tell apart
//! are merged, and so are classes whose columns came out equal.

use std::collections::HashMap;
use std::hash::Hash;

use super::classifier::{Node, Tree};
use super::inputs::{Attribute, Inputs, plain_attribute};
use super::plain::is_plain;
use super::plan::{Attempt, Plan, Planner};
use super::rules::{FIRST_FLOAT, Rule, Vocabulary, intern};
use super::state::{Outcome, Runner, STACK_PLACES, State};
use super::types::{Cut, Form, ValueType};

/// The most states after merging. A step has ten bits for one.
const MAX_STATES: usize = 1024;
/// The most states before merging.
const MAX_EXPLORED: usize = 8 * MAX_STATES;
/// The most steps that are worked out before merging.
const MAX_EXPLORED_STEPS: usize = 1 << 20;
const MAX_COLUMNS: usize = 512;
/// The form of a step for which no rule matches, and so the limit on real ones.
const NO_RULE: usize = 255;

/// The compiler's types, in the order of `rvjit::Type`.
pub(super) const PLAIN_TYPES: [ValueType; 5] =
    [ValueType::I32, ValueType::I64, ValueType::F32, ValueType::F64, ValueType::Ptr];

/// The tables for one rule list, as `rvjit::abi` reads them.
#[derive(Clone, Debug, PartialEq)]
pub struct Automaton {
    /// How many states there are, and so the length of a column.
    pub states: usize,
    /// The first state, for each context.
    pub starts: Vec<u16>,
    /// The packed steps of the columns that the compiler's own types reach.
    pub plain_steps: Vec<u32>,
    /// Where in `plain_steps` the column of each of those types starts.
    pub plain_columns: [u16; 5],
    /// The packed steps of the remaining columns.
    pub other_steps: Vec<u32>,
    /// The decision diagram that finds a column.
    pub nodes: Vec<Node>,
    /// The link at which the diagram starts.
    pub root: u16,
    /// Whether the compiler's short path for scalars can follow these rules.
    pub is_plain: bool,
    /// Whether one of the compiler's own types can go in a float register.
    pub uses_float_registers: bool,
    /// Whether one of those types goes through a hidden pointer even when it comes first.
    pub hides_first: bool,
    /// How many integers of one size, up to two, are sure to go in integer registers.
    pub integers_in_registers: usize,
}

/// What the rules have too many of, and the limit.
pub(super) struct TooMany(pub &'static str, pub usize);

fn at_most(limit: usize, what: &'static str, count: usize) -> Result<(), TooMany> {
    if count > limit { Err(TooMany(what, limit)) } else { Ok(()) }
}

/// Numbers things in the order in which they are first seen.
struct Numbering<T> {
    numbers: HashMap<T, usize>,
    items: Vec<T>,
}

impl<T: Clone + Eq + Hash> Numbering<T> {
    fn new() -> Self {
        Numbering { numbers: HashMap::new(), items: Vec::new() }
    }

    fn number(&mut self, item: T) -> usize {
        *self.numbers.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() - 1
        })
    }
}

/// An outcome's number, or `None` if no rule matches, and the next state's.
type Transition = (Option<usize>, usize);

/// The machine before merging.
struct Explored {
    starts: Vec<usize>,
    /// For each state, a transition for each class of inputs.
    rows: Vec<Vec<Transition>>,
    outcomes: Vec<Outcome>,
}

pub(super) struct Builder<'b> {
    pub vocabulary: &'b Vocabulary<'b>,
    pub stack_alignment: u8,
    pub stack_start: u8,
    /// Shared by the arguments and the results.
    pub forms: Vec<Form>,
    /// Which leaves have had an effect, by `LeafId`.
    pub fired: Vec<bool>,
}

impl Builder<'_> {
    pub fn build(&mut self, rules: &[Rule], for_results: bool) -> Result<Automaton, TooMany> {
        let (tree, classes) = self.classify(rules, for_results)?;
        let explored = self.explore(&classes)?;
        let (merged, representatives) = merge_states(&explored.rows);
        let states = representatives.len();
        at_most(MAX_STATES, "states", states)?;

        let mut columns = Numbering::new();
        let mut column_of = |class: usize| {
            let transitions = representatives.iter().map(|&state| explored.rows[state][class]);
            let steps = transitions.map(|(outcome, next)| {
                self.pack(outcome.map(|outcome| explored.outcomes[outcome]), merged[next])
            });
            columns.number(steps.collect::<Vec<_>>())
        };
        let plain_class = |ty| tree.class_of(&|attribute| plain_attribute(ty, attribute));
        let plain = PLAIN_TYPES.map(|ty| column_of(plain_class(ty)));
        let numbers: Vec<_> = (0..classes.len()).map(column_of).collect();
        at_most(MAX_COLUMNS, "kinds of value that it treats differently", columns.items.len())?;
        at_most(NO_RULE, "ways to place a value", self.forms.len())?;

        let mut nodes = Vec::new();
        let root = tree.renumbered(&numbers).link(&mut nodes);

        let hidden_pointer = tree.class_of(&|attribute| match attribute {
            Attribute::STRUCT_RETURN => 1,
            _ => plain_attribute(ValueType::Ptr, attribute),
        });
        let word = self.vocabulary.pointer_size;
        let classes_are_plain =
            PLAIN_TYPES.map(plain_class).iter().enumerate().all(|(index, &class)| {
                let mut outcomes = explored.rows.iter().filter_map(|row| row[class].0);
                outcomes.all(|outcome| is_plain(&explored.outcomes[outcome], index, word))
            });
        // To the builder, a pointer is an integer like any other.
        let integer = if word == 8 { ValueType::I64 } else { ValueType::I32 };
        let is_plain = classes_are_plain
            && numbers[plain_class(integer)] == numbers[plain_class(ValueType::Ptr)]
            && self.stack_start.is_multiple_of(word)
            && numbers[hidden_pointer] == numbers[plain_class(ValueType::Ptr)];

        let outcomes_in = |state: usize| {
            let outcomes = PLAIN_TYPES.map(|ty| explored.rows[state][plain_class(ty)].0);
            outcomes.into_iter().flatten().map(|outcome| explored.outcomes[outcome])
        };
        let uses_float_registers = (0..explored.rows.len())
            .flat_map(outcomes_in)
            .flat_map(|outcome| outcome.places)
            .any(|place| (FIRST_FLOAT..STACK_PLACES).contains(&place));
        let mut first_outcomes = explored.starts.iter().copied().flat_map(outcomes_in);
        let hides_first = first_outcomes.any(|outcome| outcome.form.cut == Cut::HiddenPointer);
        let run_in_registers = |mut state: usize, ty| {
            let is_in_registers = |_: &usize| {
                let (outcome, next) = explored.rows[state][plain_class(ty)];
                state = next;
                outcome.map(|outcome| explored.outcomes[outcome]).is_some_and(|outcome| {
                    outcome.form.cut != Cut::HiddenPointer
                        && outcome.places.iter().all(|&place| place < FIRST_FLOAT)
                })
            };
            (0..2).take_while(is_in_registers).count()
        };
        let runs = explored.starts.iter().flat_map(|&start| {
            [ValueType::I32, ValueType::I64].map(|ty| run_in_registers(start, ty))
        });
        let integers_in_registers = runs.min().unwrap_or(0);

        let plain_count = plain.iter().max().map_or(0, |last| last + 1);
        let (plain_steps, other_steps) = columns.items.split_at(plain_count);
        Ok(Automaton {
            states,
            starts: explored.starts.iter().map(|&state| merged[state] as u16).collect(),
            plain_steps: plain_steps.concat(),
            plain_columns: plain.map(|column| (column * states) as u16),
            other_steps: other_steps.concat(),
            nodes,
            root,
            is_plain,
            uses_float_registers,
            hides_first,
            integers_in_registers,
        })
    }

    /// Sorts the inputs into classes. A class is a plan for each context.
    fn classify(
        &self,
        rules: &[Rule],
        for_results: bool,
    ) -> Result<(Tree, Vec<Vec<Plan>>), TooMany> {
        let (vocabulary, stack_alignment) = (self.vocabulary, self.stack_alignment);
        let answers = vocabulary.questions.iter().map(|(_, outcomes)| *outcomes);
        let mut classes = Numbering::new();
        let mut boxes = 0;
        let all = Inputs::all(vocabulary.pointer_size, answers);
        let tree = Tree::grow(&all, &mut boxes, &mut |inputs| {
            let plans = (0..2 << vocabulary.predicates.len()).map(|context| {
                Planner { vocabulary, inputs, context, stack_alignment, for_results }.plan(rules)
            });
            Ok(classes.number(plans.collect::<Result<Vec<_>, _>>()?))
        });
        let tree = tree.ok_or(TooMany("combinations of conditions", boxes - 1))?;
        Ok((tree, classes.items))
    }

    fn explore(&mut self, classes: &[Vec<Plan>]) -> Result<Explored, TooMany> {
        let phases =
            classes.iter().flatten().map(|plan| largest_alignment(plan)).max().unwrap_or(1);
        let leaves = &self.vocabulary.leaves;
        let mut runner = Runner { leaves, phases, fired: &mut self.fired, firing: Vec::new() };
        let (mut states, mut outcomes) = (Numbering::new(), Numbering::new());

        let start = |context: usize| {
            let alike = |other: &usize| classes.iter().all(|plans| plans[*other] == plans[context]);
            let context = (0..context).find(alike).unwrap_or(context) as u8;
            states.number(State { used_registers: 0, phase: self.stack_start % phases, context })
        };
        let starts = (0..2 << self.vocabulary.predicates.len()).map(start).collect();

        let mut rows = Vec::new();
        while let Some(&state) = states.items.get(rows.len()) {
            at_most(MAX_EXPLORED, "states before merging", states.items.len())?;
            at_most(MAX_EXPLORED_STEPS, "steps before merging", rows.len() * classes.len())?;
            let row = classes.iter().map(|plans| {
                match runner.run(&plans[usize::from(state.context)], state) {
                    Some((outcome, next)) => (Some(outcomes.number(outcome)), states.number(next)),
                    None => (None, rows.len()),
                }
            });
            let row = row.collect();
            rows.push(row);
        }
        Ok(Explored { starts, rows, outcomes: outcomes.items })
    }

    fn pack(&mut self, outcome: Option<Outcome>, next: usize) -> u32 {
        let Some(Outcome { form, places }) = outcome else { return (NO_RULE as u32) << 24 };
        let form = intern(&mut self.forms, form) as u32;
        next as u32 | u32::from(places[0]) << 10 | u32::from(places[1]) << 17 | form << 24
    }
}

fn largest_alignment(plan: &[Attempt]) -> u8 {
    let of = |attempt: &Attempt| match attempt {
        Attempt::Stack { align, .. } => *align,
        Attempt::Parts(_, plans) => {
            plans.iter().map(|plan| largest_alignment(plan)).max().unwrap_or(1)
        }
        _ => 1,
    };
    plan.iter().map(of).max().unwrap_or(1)
}

/// Moore's algorithm. Gives each state's new number, and one old state for each new number.
fn merge_states(rows: &[Vec<Transition>]) -> (Vec<usize>, Vec<usize>) {
    let mut by_outcomes = Numbering::new();
    let outcomes =
        |row: &Vec<Transition>| row.iter().map(|step| step.0.map_or(0, |n| n + 1)).collect();
    let mut groups: Vec<_> = rows.iter().map(|row| by_outcomes.number(outcomes(row))).collect();
    let mut known: Numbering<Vec<usize>> = by_outcomes;
    loop {
        let mut finer = Numbering::new();
        let refined = rows.iter().zip(&groups).map(|(row, &group)| {
            finer.number(row.iter().map(|step| groups[step.1]).chain([group]).collect())
        });
        groups = refined.collect();
        if finer.items.len() == known.items.len() {
            break;
        }
        known = finer;
    }
    // Groups are numbered in the order of their first states.
    let mut representatives = Vec::new();
    for (state, &group) in groups.iter().enumerate() {
        if group == representatives.len() {
            representatives.push(state);
        }
    }
    (groups, representatives)
}
