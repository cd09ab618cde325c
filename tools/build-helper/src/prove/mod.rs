//! Proves the rules of a spec from its semantics, with an SMT solver. `docs/proofs.md` says what is
//! proved.
//!
//! Each rule gives one *goal* for each register width and type that it is for. A goal is first tried
//! on values, which shows that its conditions can hold and finds most mistakes, and then by the solver.

mod algebra;
mod compression;
mod decide;
mod goal;
mod instructions;
mod operations;
mod report;
mod selection;
mod smt;
mod solver;
mod trial;

use crate::isa::Isa;
use crate::select::identity::Algebra;
use crate::select::{Spec, legalize, pattern};
use crate::semantics::{self, Model, Problem, Run, WORD};
use crate::tablegen::{Reader, Record, Records};
use crate::{CargoFeatures, Diagnostic, Diagnostics};
use decide::Verdict;
use goal::Goal;
pub use report::{Category, Finding, Outcome, Report};
pub use solver::Solver;
pub use trial::{Effects, Trials};

/// The sizes of an `i32` to try, for a rule that is too hard at its true size.
const SMALLER_WORDS: [u32; 2] = [8, 4];

/// Has `reader` read every family of builtins, and the semantics.
#[must_use]
pub fn with_everything(reader: Reader) -> Reader {
    reader.define("WITH_SEMANTICS").define("WITH_PORTABLE_BUILTINS").define("WITH_EXTRA_BUILTINS")
}

/// Which rules to prove.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rules {
    /// rvjit's own.
    Own,
    /// Those that a user's file adds.
    Added,
}

/// Makes a goal in a run that has the right widths.
type Maker<'m, 'a> = Box<dyn Fn(Run<'m, 'a>) -> Result<Goal<'a>, Problem> + 'm>;

/// One case of a rule.
struct Instance<'m, 'a> {
    rv64: bool,
    /// What else tells it from the others, such as " for i32".
    detail: String,
    make: Maker<'m, 'a>,
}

struct Rule<'m, 'a> {
    record: Record<'a>,
    category: Category,
    /// Or why it is outside what can be proved.
    instances: Result<Vec<Instance<'m, 'a>>, &'static str>,
}

/// Tries every one of `rules`.
///
/// # Errors
/// If the spec has a mistake that keeps it from being read, or the solver fails.
pub fn prove(records: &Records, rules: Rules, solver: &mut Solver) -> Result<Report, Diagnostics> {
    let mut errors = Diagnostics::new();
    let isa = Isa::read(records, &CargoFeatures::all(), &mut errors);
    if !errors.is_empty() {
        return Err(errors);
    }
    let spec = Spec::new(records, &isa)?;
    let model = Model::read(&spec, &mut errors);
    let _ = semantics::behaviour::generate(&spec, &model, &mut errors);
    let is_asked = |record| semantics::is_added(records, record) == (rules == Rules::Added);
    let patterns = records.derived_from("Pat").into_iter().filter(|&pat| is_asked(pat));
    let patterns: Vec<_> =
        patterns.filter_map(|pat| errors.check(pattern::read(&spec, pat))).collect();
    let rows = legalize::stated_rows(&spec, &mut errors);
    let portables = legalize::portable_expansions(&spec, &model, &rows);
    let algebra = Algebra::read(&spec, &mut errors);
    if !errors.is_empty() {
        return Err(errors);
    }

    let mut all: Vec<Rule<'_, '_>> = Vec::new();
    all.extend(patterns.iter().map(|variants| selection::pattern(&spec, variants)));
    all.extend(rows.iter().map(|row| selection::row(&spec, row)));
    all.extend(portables.iter().map(selection::portable));
    all.extend(algebra::rules(&spec, &algebra));
    all.extend(operations::properties(&spec));
    all.extend(
        records.derived_from("CompressPat").into_iter().map(|it| compression::rule(&spec, it)),
    );
    all.extend(records.derived_from("Lemma").into_iter().map(operations::lemma));
    let mut prover = Prover { spec: &spec, model: &model, solver };
    let findings = all.iter().filter(|rule| is_asked(rule.record)).map(|rule| {
        Ok(Finding {
            category: rule.category,
            location: report::place_of(rule.record, rules),
            text: report::text_of(rule.record),
            outcome: prover.rule(rule)?,
        })
    });
    Ok(Report { findings: findings.collect::<Result<_, Diagnostic>>()? })
}

struct Prover<'m, 'a> {
    spec: &'m Spec<'a>,
    model: &'m Model<'a>,
    solver: &'m mut Solver,
}

impl<'m, 'a> Prover<'m, 'a> {
    /// The worst outcome among those instances whose conditions can hold.
    fn rule(&mut self, rule: &Rule<'m, 'a>) -> Result<Outcome, Diagnostic> {
        let instances = match &rule.instances {
            Ok(instances) => instances,
            Err(reason) => return Ok(Outcome::Unproved((*reason).to_owned())),
        };
        let mut worst: Option<Outcome> = None;
        for instance in instances {
            match self.instance(rule.record, instance)? {
                Some(outcome @ Outcome::False(_)) => return Ok(outcome),
                Some(outcome)
                    if worst.as_ref().is_none_or(|worst| outcome.rank() > worst.rank()) =>
                {
                    worst = Some(outcome)
                }
                _ => {}
            }
        }
        let never =
            || Outcome::False(rule.record.error("the conditions of this rule can never hold"));
        Ok(worst.unwrap_or_else(never))
    }

    /// Gives nothing if its conditions cannot hold.
    fn instance(
        &mut self,
        record: Record<'a>,
        instance: &Instance<'m, 'a>,
    ) -> Result<Option<Outcome>, Diagnostic> {
        let (spec, model) = (self.spec, self.model);
        let make = |word| (instance.make)(Run::new(spec, model, instance.rv64, word));
        let mut goal = match make(WORD) {
            Ok(goal) => goal,
            Err(Problem::Unstated(name)) => {
                return Ok(Some(Outcome::Unproved(format!("`{name}` has no semantics"))));
            }
            Err(Problem::Invalid(error)) => return Ok(Some(Outcome::False(error))),
        };
        let asked: u32 =
            if record.is_set("ProofBits") { record.int_as("ProofBits")? } else { WORD };
        if !(2..=WORD).contains(&asked) {
            return Err(record.error(format!("`ProofBits` must be from 2 to {WORD}")));
        }
        let mut caveats: Vec<_> = goal.caveats.iter().map(|&caveat| caveat.to_owned()).collect();
        let mut verdict = decide::decide(&mut goal, self.solver, asked == WORD)?;
        if matches!(verdict, Verdict::Unknown) {
            let words = if asked == WORD { &SMALLER_WORDS[..] } else { &[asked] };
            if let Some(word) = self.smaller_proof(words, make)? {
                caveats.push(format!("with {word} bits in place of 32"));
                verdict = Verdict::Holds;
            } else if asked != WORD {
                // Only a counterexample at the true size shows that it is false.
                verdict = decide::decide(&mut goal, self.solver, true)?;
            }
        }
        caveats.sort();
        caveats.dedup();
        Ok(Some(match verdict {
            Verdict::Vacuous => return Ok(None),
            Verdict::Fails(values) => {
                let place =
                    format!("on RV{}{}", if instance.rv64 { 64 } else { 32 }, instance.detail);
                Outcome::False(goal.explain(record, &place, &values))
            }
            Verdict::Unknown => Outcome::Unproved("the solver gave up".to_owned()),
            Verdict::Holds if caveats.is_empty() => Outcome::Proved,
            Verdict::Holds => Outcome::Weaker(caveats.join("; ")),
        }))
    }

    /// The first of `words` with which the goal holds, unless it fails with an earlier one.
    fn smaller_proof(
        &mut self,
        words: &[u32],
        make: impl Fn(u32) -> Result<Goal<'a>, Problem>,
    ) -> Result<Option<u32>, Diagnostic> {
        for &word in words {
            let Ok(mut goal) = make(word) else { break };
            match decide::decide(&mut goal, self.solver, true)? {
                Verdict::Holds => return Ok(Some(word)),
                Verdict::Unknown => {}
                Verdict::Vacuous | Verdict::Fails(_) => break,
            }
        }
        Ok(None)
    }
}

/// The register widths on which `condition` can hold.
fn widths(spec: &Spec<'_>, condition: &crate::isa::Condition) -> Vec<bool> {
    [false, true]
        .into_iter()
        .filter(|&rv64| spec.isa.can_hold(&condition.and(&spec.xlen_is(rv64))))
        .collect()
}
