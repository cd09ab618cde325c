//! What the build proves about the selection tables.

use std::collections::{HashMap, HashSet};

use super::Spec;
use super::identity::Identity;
use super::legalize::{Action, Kind, OPERANDS, Word, rows_of};
use super::operation::Type;
use super::pattern::{Rule, Test};
use crate::{Diagnostic, Diagnostics};

/// What expansions need of their stack on the device, at most.
#[derive(Clone, Copy, Default)]
pub(super) struct Needs {
    /// The programs under way at once.
    pub depth: usize,
    pub values: usize,
}

impl Needs {
    fn max(self, other: Needs) -> Needs {
        Needs { depth: self.depth.max(other.depth), values: self.values.max(other.values) }
    }
}

/// An operand of a stored program can name this many places on the stack.
pub(super) const MOST_VALUES: usize = 128;

pub(super) fn every_pattern_can_fire(
    spec: &Spec<'_>,
    rules: &[Rule<'_>],
    actions: &[Action<'_>],
    diagnostics: &mut Diagnostics,
) {
    let mut failures: Vec<(_, Diagnostic)> = Vec::new();
    let mut can_fire = HashSet::new();
    for (number, rule) in rules.iter().enumerate() {
        let never = || rule.record.error("this pattern can never fire");
        let is_legal = |op, ty| {
            let mut rows =
                rows_of(actions, op).iter().filter(|row| (row.ty, &row.kind) == (ty, &Kind::Legal));
            spec.operations.name(op) == "immediate"
                || rows.any(|row| spec.isa.can_hold(&row.condition.and(&rule.condition)))
        };
        let inner = rule.checks.iter().filter_map(|(_, test)| {
            if let Test::Inner(ty, op) = *test { Some((op, ty)) } else { None }
        });
        let rivals = rules[..number]
            .iter()
            .rev()
            .take_while(|rival| (rival.op, rival.ty) == (rule.op, rule.ty));
        if let Some((op, ty)) =
            inner.chain([(rule.op, rule.ty)]).find(|&(op, ty)| !is_legal(op, ty))
        {
            let note = format!(
                "`{}` on {ty} is always expanded first; match what it becomes, or give it a pattern for any operands",
                spec.operations.name(op)
            );
            failures.push((rule.record, never().note(note)));
        } else if let Some(rival) = { rivals }.find(|rival| {
            covers(rival, rule) && spec.isa.implies(&rule.condition, &rival.condition)
        }) {
            failures.push((
                rule.record,
                never().note_at(
                    rival.record,
                    "this one is tried first, and matches whenever it would",
                ),
            ));
        } else {
            can_fire.insert(rule.record);
        }
    }
    for (pattern, failure) in failures {
        if can_fire.insert(pattern) {
            diagnostics.push(failure);
        }
    }
}

/// Whether `rival` matches all that `rule` does.
fn covers(rival: &Rule<'_>, rule: &Rule<'_>) -> bool {
    let inner = |rule: &Rule<'_>| {
        rule.checks
            .iter()
            .filter(|(_, test)| matches!(test, Test::Inner(..)))
            .cloned()
            .collect::<Vec<_>>()
    };
    let is_implied = |(slot, test): &(usize, Test)| {
        rule.checks.iter().filter(|check| check.0 == *slot).any(|(_, own)| match (test, own) {
            (Test::Constant(wide), Test::Constant(narrow)) => wide.includes(narrow),
            _ => test == own,
        })
    };
    inner(rival) == inner(rule) && rival.checks.iter().all(is_implied)
}

/// Refuses an identity whose result can be expanded into its source again: the builder would never
/// finish. Only an operation whose type fits a register comes to an identity.
pub(super) fn identities_end(
    spec: &Spec<'_>,
    identities: &[Identity<'_>],
    actions: &[Action<'_>],
    diagnostics: &mut Diagnostics,
) {
    let rewrites = || identities.iter().filter(|it| !it.record.bit("OnlyIfLegal").unwrap_or(false));
    for (identity, result) in rewrites().filter_map(|it| it.result.map(|result| (it, result))) {
        // Each operation that it can lead to, and whether an expansion is on the way.
        let (mut pending, mut seen) = (vec![(result, false)], HashSet::new());
        while let Some((op, is_expanded)) = pending.pop() {
            if !seen.insert((op, is_expanded)) {
                continue;
            }
            pending.extend(
                rewrites()
                    .filter(|it| it.source.op == op)
                    .filter_map(|it| Some((it.result?, is_expanded))),
            );
            for row in rows_of(actions, op) {
                let fits_register = || {
                    row.ty == Type::I32
                        || (row.ty == Type::I64
                            && spec.isa.can_hold(&row.condition.and(&spec.xlen_is(true))))
                };
                if let Kind::Expand(program) = &row.kind
                    && fits_register()
                {
                    pending.extend(program.iter().filter_map(|word| {
                        if let Word::Apply(op, _) = *word { Some((op, true)) } else { None }
                    }));
                }
            }
        }
        if seen.contains(&(identity.source.op, true)) {
            let [source, result] = [identity.source.op, result].map(|op| spec.operations.name(op));
            let error = identity
                .record
                .error(format!("`{result}` can be expanded into `{source}` again, without end"));
            diagnostics.push(error.help("set `OnlyIfLegal`"));
        }
    }
}

pub(super) fn every_operation_compiles(
    spec: &Spec<'_>,
    actions: &[Action<'_>],
    diagnostics: &mut Diagnostics,
) -> Needs {
    let mut needs = Needs::default();
    let mut reported = HashSet::new();
    for supported in spec.records.derived_from("SupportedTarget") {
        let Some(isa) = diagnostics.check(supported.string("Isa")) else { continue };
        let Some(target) = spec.isa.parse_target(isa) else {
            diagnostics.push(supported.error(format!("`{isa}` is not a target")));
            continue;
        };
        let mut walk = Walk { spec, isa, rows: HashMap::new(), known: HashMap::new() };
        for action in actions.iter().filter(|action| action.condition.holds(target)) {
            walk.rows.entry((action.op, action.ty)).or_default().push(action);
        }
        for (op, operation) in spec.operations.all.iter().enumerate() {
            let is_required = !operation.is_branch
                && operation.record.bit("Required").unwrap_or(false)
                && spec.condition(operation.record).is_ok_and(|condition| condition.holds(target));
            for &ty in &operation.types {
                if !is_required && !walk.rows.contains_key(&(op, ty)) {
                    continue;
                }
                // One that is optional still needs room on the stack where it has a way.
                match walk.needs(op, ty) {
                    Ok(found) => needs = needs.max(found),
                    Err(error) if is_required && reported.insert(error.message().to_owned()) => {
                        diagnostics.push(error.note(format!("this is so for the target `{isa}`")))
                    }
                    Err(_) => {}
                }
            }
        }
    }
    needs
}

struct Walk<'s, 'a> {
    spec: &'s Spec<'a>,
    isa: &'s str,
    rows: HashMap<(usize, Type), Vec<&'s Action<'a>>>,
    /// `None` while the operation is being worked out.
    known: HashMap<(usize, Type), Option<Needs>>,
}

impl Walk<'_, '_> {
    fn needs(&mut self, op: usize, ty: Type) -> Result<Needs, Diagnostic> {
        let record = self.spec.operations.all[op].record;
        match self.known.insert((op, ty), None) {
            Some(None) => {
                return Err(record.error(format!("`{record}` on {ty} expands into itself")));
            }
            Some(known @ Some(needs)) => {
                self.known.insert((op, ty), known);
                return Ok(needs);
            }
            None => {}
        }
        let found = self.needs_of_rows(op, ty);
        match found {
            Ok(needs) => self.known.insert((op, ty), Some(needs)),
            Err(_) => self.known.remove(&(op, ty)),
        };
        found
    }

    fn needs_of_rows(&mut self, op: usize, ty: Type) -> Result<Needs, Diagnostic> {
        let mut needs = Needs::default();
        for row in self.rows.get(&(op, ty)).cloned().unwrap_or_default() {
            if let Kind::Expand(program) = &row.kind {
                needs = needs.max(self.needs_of_program(program, row.leaf.is_some())?);
                if needs.values > MOST_VALUES {
                    return Err(row.record.error(format!(
                        "on `{}` this expansion keeps over {MOST_VALUES} values at once",
                        self.isa
                    )));
                }
            }
            if row.leaf.is_none() {
                return Ok(needs);
            }
        }
        let record = self.spec.operations.all[op].record;
        Err(record
            .error(format!("`{record}` on {ty} has no way to be selected"))
            .help("give it a `Pat`, an `Expand` or a `LibCall`"))
    }

    /// With `has_leaf`, the second operand is a constant.
    fn needs_of_program(&mut self, program: &[Word], has_leaf: bool) -> Result<Needs, Diagnostic> {
        // Whether each value on the stack is a constant.
        let mut stack = vec![false, has_leaf, false];
        let mut needs = Needs { depth: 1, values: OPERANDS };
        for (position, word) in program.iter().enumerate() {
            let is_constant = match *word {
                Word::Local(local) => stack[local],
                Word::Constant(_) => true,
                Word::Call(ref call) => {
                    stack.truncate(stack.len() - call.arity);
                    false
                }
                Word::Apply(op, ty) => {
                    let operands =
                        stack.split_off(stack.len() - self.spec.operations.all[op].operands.len());
                    let folds = ty == Type::I32
                        && op <= self.spec.operations.last_folded
                        && !operands.contains(&false);
                    if !folds {
                        let inner = self.needs(op, ty)?;
                        // A program does not wait for its last operation.
                        let waits = position + 1 < program.len();
                        needs = needs.max(Needs {
                            depth: inner.depth + usize::from(waits),
                            values: stack.len() + inner.values,
                        });
                    }
                    folds
                }
            };
            stack.push(is_constant);
            needs.values = needs.values.max(stack.len());
        }
        Ok(needs)
    }
}
