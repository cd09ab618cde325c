//! Writes the selection tables as Rust, for `src/compiler/tables.rs` to include.

mod actions;
mod allocator;
mod facts;
mod identities;
mod names;
mod programs;

use std::cmp::Reverse;
use std::fmt::Write;

use allocator::{allocation, careful_targets, constant_loader, listed_floats, primitives};
use names::names;
use programs::Translator;

use super::Spec;
use super::constants::Leaf;
use super::identity::Algebra;
use super::legalize::{Action, Kind, Word, rows_of};
use super::operation::Type;
use super::pattern::{Rule, Test};
use super::proofs::{MOST_VALUES, Needs};
use super::steps::{Field, Source, Step};
use crate::Diagnostic;
use crate::isa::Condition;
use crate::rust::{self, Ident};
use crate::tablegen::Record;

/// Room for combinations of extensions that no `SupportedTarget` has, and for the hooks that
/// become programs.
const SPARE: Needs = Needs { depth: 2, values: 8 };

/// The library asserts that a record has room for this number.
const MOST_OPERATIONS: usize = 2047;

/// The rows of one table. Equal runs of rows are stored once.
#[derive(Default)]
struct Pool(Vec<String>);

impl Pool {
    fn place(&mut self, rows: &[String]) -> usize {
        let found = if rows.is_empty() {
            Some(0)
        } else {
            self.0.windows(rows.len()).position(|run| run == rows)
        };
        found.unwrap_or_else(|| {
            self.0.extend_from_slice(rows);
            self.0.len() - rows.len()
        })
    }

    fn one(&mut self, row: String) -> usize {
        self.place(&[row])
    }

    fn table(&self, name: &str, row_type: &str) -> String {
        let rows: String = self.0.iter().map(|row| format!("    {row},\n")).collect();
        format!(
            "\npub(in crate::compiler) static {name}: [{row_type}; {}] = [\n{rows}];\n",
            self.0.len()
        )
    }

    fn arms(&self, first: usize) -> String {
        (first..)
            .zip(&self.0)
            .map(|(number, row)| format!("        {number} => {row},\n"))
            .collect()
    }
}

#[derive(Default)]
struct Tables {
    /// The row of `OPERATIONS` for each of the spec's operations, if it has one.
    numbers: Vec<Option<usize>>,
    operations: Pool,
    infos: Pool,
    actions: actions::Codes,
    constants: Pool,
    routine_calls: Pool,
    rules: Pool,
    shapes: Pool,
    steps: Pool,
    masks: Pool,
    leaves: Pool,
    /// The cases of `other_fields`, from 1 up.
    fields: Pool,
    predicates: Pool,
    /// For the `trace` feature: what each operation, rule and action is.
    operation_names: Pool,
    rule_sources: Pool,
    action_sources: Pool,
    listed_actions: Pool,
    other_shifts: Pool,
    has_rule_predicates: bool,
}

pub(super) fn write(
    spec: &Spec<'_>,
    rules: &[Rule<'_>],
    actions: &[Action<'_>],
    algebra: &Algebra<'_>,
    needs: Needs,
    numbers: &[Option<usize>],
) -> Result<String, Diagnostic> {
    let mut loader = String::new();

    let programs = Translator::new(spec, actions);
    let mut tables = Tables { numbers: numbers.to_vec(), ..Tables::default() };
    // The first always holds.
    tables.predicates.0.push("true".to_owned());
    tables.other_shifts.0.push("&[]".to_owned());
    tables.place_sequences(spec, rules);
    let identities = tables.identities(spec, &algebra.identities, actions)?;
    let mut used_operations = 0;
    for (op, operation) in spec.operations.all.iter().enumerate() {
        let Some(number) = numbers[op] else { continue };
        let actions = rows_of(actions, op);
        let mut rules: Vec<_> = rules[rules.partition_point(|rule| rule.op < op)..]
            .iter()
            .take_while(|rule| rule.op == op)
            .filter(|rule| spec.isa.is_possible(&rule.condition))
            .collect();
        if operation.record.name() == "immediate" {
            loader = constant_loader(spec, &std::mem::take(&mut rules));
        }
        tables.operation(spec, op, &rules, actions, algebra)?;
        for (index, rule) in rules.iter().enumerate() {
            tables.rule(spec, rule, actions, index + 1 == rules.len());
        }
        let mut covered = Covered::default();
        let reached: Vec<_> = actions
            .iter()
            .filter(|action| !operation.is_branch && covered.is_reached(spec, action))
            .collect();
        tables.actions_of(spec, number, &reached, &programs);
        if !rules.is_empty() || !reached.is_empty() {
            used_operations = number + 1;
        }
    }
    // The library takes an operation that is past the table for one that has no rows.
    tables.operations.0.truncate(used_operations);
    let never = tables.predicate(spec, &Condition::never());
    let nothing = format!(
        "Operation {{ legal: Predicate({never}), arity: 0, properties: 0, result_bits: 32, types: 0, results: 0 }}"
    );
    tables.entry("the end", None, nothing);
    let absent = spec.operations.all.iter().filter(|op| op.is_absent).count();
    let limits = [
        (tables.predicates.0.len(), 255),
        (tables.leaves.0.len(), 255),
        (tables.shapes.0.len(), 255),
        (tables.fields.0.len(), 4095),
        (tables.operations.0.len() + absent, MOST_OPERATIONS),
        (tables.constants.0.len(), 2047),
        (tables.actions.len(), 65535),
        (tables.rules.0.len(), 65535),
        (tables.steps.0.len(), 65535),
    ];
    if limits.iter().any(|(count, most)| count > most) {
        return Err(spec.allocation.error("the selection tables are too large").note("they hold 255 conditions on targets, 255 kinds of constants, 4,095 kinds of immediates and 2,047 operations"));
    }
    let mut out = names(spec)?;
    out += &tables.text(needs);
    let has_tied =
        rules.iter().any(|rule| rule.steps.tied.is_some() && spec.isa.is_possible(&rule.condition));
    let _ = writeln!(out, "\npub(in crate::compiler) const HAS_TIED_RULES: bool = {has_tied};");
    let _ = writeln!(out, "pub(in crate::compiler) const LAST_OPERATION: u32 = {MOST_OPERATIONS};");
    out += &loader;
    out += &identities;
    out += &facts::functions(spec, algebra)?;

    let has_pairs =
        rules.iter().any(|rule| rule.steps.pairs != 0 && spec.isa.is_possible(&rule.condition));
    let _ = writeln!(out, "pub(in crate::compiler) const HAS_PAIR_RULES: bool = {has_pairs};");
    let _ = writeln!(
        out,
        "pub(in crate::compiler) const INTEGERS_NEED_SOFT_FLOAT: bool = {};",
        actions.iter().any(|row| takes_integers_to_floats(spec, row))
    );
    let first_intrinsic = spec.operations.all.iter().filter(|op| !op.is_intrinsic).count() - absent;
    let _ = writeln!(
        out,
        "#[allow(dead_code)]\npub(in crate::compiler) const FIRST_INTRINSIC: Op = Op::numbered({first_intrinsic});"
    );
    out += &allocation(spec)?;
    out += &careful_targets(spec, rules)?;
    out += &listed_floats(spec)?;
    out += &primitives(spec)?;
    Ok(out)
}

/// Whether `row` does an operation on integers by way of floats, as only a user's might. The builder
/// sees to builtins itself.
fn takes_integers_to_floats(spec: &Spec<'_>, row: &Action<'_>) -> bool {
    let (all, Kind::Expand(words)) = (&spec.operations.all, &row.kind) else { return false };
    let has_floats = |word: &Word| match word {
        &Word::Apply(op, ty) => {
            ty.is_float() || all[op].result.given(ty).is_some_and(Type::is_float)
        }
        Word::Call(call) => call.name.contains("F32") || call.name.contains("F64"),
        Word::Local(_) | Word::Constant(_) => false,
    };
    !all[row.op].is_intrinsic
        && !all[row.op].is_for_floats()
        && spec.isa.is_possible(&row.condition)
        && words.iter().any(has_floats)
}

/// How `Step::shifts` says where the fields of `step` are.
fn shifts_of(step: &Step) -> [u32; 4] {
    step.split().0.map(|bit| bit.map_or(31, |bit| bit - 1))
}

/// The conditions of the rows so far that take any operand, by type. A row that they cover is left out.
#[derive(Default)]
struct Covered([Option<Condition>; 4]);

impl Covered {
    fn is_reached(&mut self, spec: &Spec<'_>, action: &Action<'_>) -> bool {
        let taken = &mut self.0[action.ty as usize];
        let is_covered =
            taken.as_ref().is_some_and(|taken| spec.isa.implies(&action.condition, taken));
        if action.leaf.is_none() {
            *taken = Some(
                taken
                    .take()
                    .map_or_else(|| action.condition.clone(), |taken| taken.or(&action.condition)),
            );
        }
        !is_covered && spec.isa.is_possible(&action.condition)
    }
}

fn flags(module: &str, flags: &[(bool, &str)]) -> String {
    let set: Vec<_> =
        flags.iter().filter(|flag| flag.0).map(|flag| format!("{module}::{}", flag.1)).collect();
    if set.is_empty() { "0".to_owned() } else { set.join(" | ") }
}

/// A row of the tables in words, as a string literal.
fn describe(spec: &Spec<'_>, record: Record<'_>, ty: Type, condition: &Condition) -> String {
    let dag = |field| record.dag(field).map_or(String::new(), |dag| dag.to_string());
    let condition =
        spec.isa.rust_condition(condition, "").replace(".has(crate::isa::Feature::", "(");
    rust::string(&format!("{} on {ty:?}, if {condition}: {}", dag("Source"), dag("Result")))
}

/// The narrowest type that holds `largest`.
fn integer_type(largest: usize) -> &'static str {
    if largest <= u8::MAX.into() { "u8" } else { "u16" }
}

/// What `rule` asks of a target beyond that its operation is legal there, since the builder has
/// seen to that. `actions` are the operation's.
fn further_condition(spec: &Spec<'_>, rule: &Rule<'_>, actions: &[Action<'_>]) -> Condition {
    let lacking = rule.condition.negated();
    let mut legal = actions.iter().filter(|row| row.ty == rule.ty && row.kind == Kind::Legal);
    if legal.any(|row| spec.isa.is_possible(&row.condition.and(&lacking))) {
        rule.condition.clone()
    } else {
        Condition::never().negated()
    }
}

impl Tables {
    fn predicate(&mut self, spec: &Spec<'_>, condition: &Condition) -> usize {
        self.predicates.one(spec.isa.rust_condition(condition, "target"))
    }

    fn leaf(&mut self, leaf: Option<&Leaf>) -> usize {
        leaf.map_or(0, |leaf| 1 + self.leaves.one(leaf.rust()))
    }

    /// The row of `OPERATIONS` for the actions that come next.
    fn entry(&mut self, name: &str, first_rule: Option<usize>, info: String) {
        self.operations.0.push(format!(
            "/* {name} */ Entry {{ first_action: {}, first_rule: {}, info: {} }}",
            self.actions.len(),
            first_rule.map_or("RuleIndex::MAX".to_owned(), |first| first.to_string()),
            self.infos.one(info),
        ));
    }

    fn operation(
        &mut self,
        spec: &Spec<'_>,
        op: usize,
        rules: &[&Rule<'_>],
        actions: &[Action<'_>],
        algebra: &Algebra<'_>,
    ) -> Result<(), Diagnostic> {
        let operation = &spec.operations.all[op];
        let is_folded = (operation.record.bit("Folded")? && !operation.is_branch)
            || algebra.identities.iter().any(|rule| rule.source.op == op);
        let result_bits = match operation.record.int_as::<u8>("ResultBits")? {
            bits @ 1..32 => bits,
            _ if algebra.bits.iter().any(|rule| rule.source.op == op) => 0,
            _ => 32,
        };
        self.operation_names.0.push(rust::string(operation.record.name()));
        let arity = operation.operands.len();
        let rows: Vec<_> = actions
            .iter()
            .filter(|row| row.ty == Type::I32 && spec.isa.is_possible(&row.condition))
            .collect();
        let first = rows
            .iter()
            .find(|row| row.leaf.is_none())
            .filter(|row| row.kind == Kind::Legal && !row.has_pairs)
            // The builder notes these as it looks them up.
            .filter(|_| !operation.uses_float_status);
        let legal =
            self.predicate(spec, &first.map_or_else(Condition::never, |row| row.condition.clone()));
        let minds_constants =
            operation.record.bit("MindsConstants")? || rows.iter().any(|row| row.leaf.is_some());
        let properties = flags(
            "property",
            &[
                (operation.is_commutative, "COMMUTATIVE"),
                (operation.reads_memory, "READS_MEMORY"),
                (operation.has_effect, "HAS_EFFECT"),
                (minds_constants, "MINDS_CONSTANTS"),
                (is_folded, "FOLDED"),
                (operation.uses_float_status, "USES_FLOAT_STATUS"),
                (arity > 2, "THREE_OPERANDS"),
            ],
        );
        let types = operation.types.iter().fold(0, |types, &ty| types | 1 << ty as u8);
        let results = Type::ALL.into_iter().fold(0, |all, ty| {
            all | (operation.result.given(ty).unwrap_or(ty) as u8) << (2 * ty as u8)
        });
        let info = format!(
            "Operation {{ legal: Predicate({legal}), arity: {arity}, properties: {properties}, result_bits: {result_bits}, types: {types:#06b}, results: {results:#010b} }}"
        );
        let name = Ident::upper_case(operation.record.name(), operation.record)?;
        self.entry(name.as_str(), (!rules.is_empty()).then_some(self.rules.0.len()), info);
        Ok(())
    }

    /// Stores the rules of several steps, the longest first, so that shorter ones can lie in them.
    fn place_sequences(&mut self, spec: &Spec<'_>, rules: &[Rule<'_>]) {
        let is_row = |rule: &&Rule<'_>| {
            spec.isa.is_possible(&rule.condition) && spec.operations.name(rule.op) != "immediate"
        };
        let mut lists: Vec<_> = rules.iter().filter(is_row).map(|rule| &rule.steps.list).collect();
        lists.sort_by_key(|list| Reverse(list.len()));
        for list in lists.into_iter().filter(|list| list.len() > 1) {
            self.place_steps(list);
        }
    }

    fn place_steps(&mut self, steps: &[Step]) -> usize {
        let rows: Vec<_> = steps.iter().map(|step| self.step(step)).collect();
        self.steps.place(&rows)
    }

    fn rule(&mut self, spec: &Spec<'_>, rule: &Rule<'_>, actions: &[Action<'_>], is_last: bool) {
        self.rule_sources.0.push(describe(spec, rule.record, rule.ty, &rule.condition));
        let (mut second, mut checks) = ("(0, u16::MAX)".to_owned(), Vec::new());
        for (slot, test) in &rule.checks {
            let test = match test {
                Test::Constant(leaf) if let (1, Some((min, max))) = (slot, leaf.small_range()) => {
                    second = format!("(small({min}), {})", max - min);
                    continue;
                }
                Test::Constant(leaf) => format!("Constant(Leaf({}))", self.leaf(Some(leaf))),
                Test::SameAs(other) => format!("SameAs({other})"),
                Test::Inner(ty, op) => format!("Inner(Type::{ty:?}, {op})"),
            };
            checks.push(format!("Check {{ slot: {slot}, test: Test::{test} }}"));
        }
        let captures = &rule.steps.captures;
        let slots: [usize; 3] =
            std::array::from_fn(|n| captures.get(n).map_or(2, |capture| capture.0));
        let shape = match (checks.is_empty(), slots) {
            (true, [0, 1, 2]) => 255,
            _ => self
                .shapes
                .one(format!("Shape {{ checks: &[{}], captures: {slots:?} }}", checks.join(", "))),
        };
        let registers =
            captures.iter().rev().fold(0, |bits, capture| bits << 1 | u8::from(capture.1))
                | rule.steps.pairs << 4;
        let predicate = self.predicate(spec, &further_condition(spec, rule, actions));
        self.has_rule_predicates |= predicate != 0;
        let row = format!(
            "WholeRule {{ second: {second}, predicate: Predicate({predicate}), ty: Type::{:?}, result: {}, first_step: {}, step_count: {}, shape: {shape}, registers: {registers:#05b}, tied: {}, properties: {}, mask: {} }}.packed()",
            rule.ty,
            rule.result
                .filter(|_| rule.steps.pairs >> 3 == 0)
                .map_or("None".to_owned(), |ty| format!("Some(Type::{ty:?})")),
            self.place_steps(&rule.steps.list),
            rule.steps.list.len(),
            rule.steps.tied.unwrap_or(3),
            flags(
                "rule_property",
                &[
                    (rule.steps.is_early_clobber, "EARLY_CLOBBER"),
                    (rule.steps.has_branches, "UNCOMPRESSED"),
                    (is_last, "LAST"),
                    (rule.steps.uses_capture(2), "HAS_THIRD")
                ]
            ),
            rule.steps.mask.map_or(255, |mask| self.masks.one(format!("{mask:#x}"))),
        );
        let source =
            rule.record.dag("Source").map_or(String::new(), |dag| rust::one_line(&dag.to_string()));
        self.rules.0.push(format!("// {source}\n    {row}"));
    }

    fn step(&mut self, step: &Step) -> String {
        let (mut terms, mut shifts) = (Vec::new(), Vec::new());
        for (source, field) in step.split().1 {
            let number = if let Source::Capture(number) = *source { number } else { 3 };
            let value = ["a", "b", "c", "result"][number];
            terms.push(match field {
                Field::Shifted(bit) => {
                    shifts.push((number, bit));
                    format!("(({value} as u32) << {bit})")
                }
                Field::Immediate(bits) => format!("({{ let value = {value}; {bits} }})"),
            });
        }
        let case = if terms.is_empty() { 0 } else { 1 + self.fields.one(terms.join(" | ")) };
        if case == self.other_shifts.0.len() {
            self.other_shifts.0.push(format!("&{shifts:?}"));
        }
        format!("Step::new({:#010x}, {:?}, {case})", step.word, shifts_of(step))
    }

    fn text(&self, needs: Needs) -> String {
        // A power of two needs no test of the index.
        let mut predicates = self.predicates.0.clone();
        predicates.resize(predicates.len().next_power_of_two(), "false".to_owned());
        let sources = Pool([&self.rule_sources.0[..], &self.action_sources.0].concat());
        let traced = |pool: &Pool, name, row_type| {
            format!(
                "\n#[cfg(all(feature = \"trace\", not(target_os = \"none\")))]{}",
                pool.table(name, row_type)
            )
        };
        let tables = [
            traced(&self.operation_names, "OPERATION_NAMES", "&str"),
            traced(&sources, "ROW_SOURCES", "&str"),
            traced(&self.listed_actions, "LISTED_ACTIONS", "(Op, Type, Leaf, usize)"),
            traced(&self.other_shifts, "OTHER_SHIFTS", "&[(u8, u8)]"),
            self.operations.table("OPERATIONS", "Entry"),
            self.infos.table("OPERATION_INFOS", "Operation"),
            self.actions.text(),
            self.constants.table("CONSTANTS", "i32"),
            self.routine_calls.table("ROUTINE_CALLS", "RoutineCall"),
            self.rules.table("RULES", "Rule"),
            self.shapes.table("SHAPES", "Shape"),
            self.steps.table("STEPS", "Step"),
            self.masks.table("REGISTER_MASKS", "u64"),
        ];
        format!(
            "{}
pub(super) type InfoIndex = {};
pub(super) type RuleIndex = {};
pub(super) type StepIndex = {};
pub(super) const HAS_RULE_PREDICATES: bool = {};
pub(in crate::compiler) const FIRST_CALL: usize = {};
/// How many programs can wait for the one that runs.
pub(in crate::compiler) const EXPANSION_DEPTH: usize = {};
pub(in crate::compiler) const EXPANSION_VALUES: usize = {};
pub(in crate::compiler) const PREDICATE_COUNT: usize = {};

pub(in crate::compiler) const fn evaluate_predicates(target: &Target) -> [bool; PREDICATE_COUNT] {{
    [
        {}
    ]
}}

#[inline]
pub(in crate::compiler) fn leaf_matches(leaf: Leaf, value: i32) -> bool {{
    match leaf.0 {{
{}        _ => true,
    }}
}}

/// The bits of an instruction that no shift of a capture or of the result gives.
#[inline(never)]
pub(in crate::compiler) fn other_fields(case: u32, a: i32, b: i32, c: i32, result: i32) -> u32 {{
    match case {{
{}        _ => 0,
    }}
}}
",
            tables.concat(),
            integer_type(self.infos.0.len()),
            integer_type(self.rules.0.len()),
            integer_type(self.steps.0.len()),
            self.has_rule_predicates,
            self.first_call(),
            needs.depth + SPARE.depth - 1,
            (needs.values + SPARE.values).next_multiple_of(2).min(MOST_VALUES),
            predicates.len(),
            predicates.join(",\n        "),
            self.leaves.arms(1),
            self.fields.arms(1),
        )
    }
}
