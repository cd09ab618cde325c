//! Runs random cases, by seed.

use crate::{
    Case, Coverage, Outcome, Problem, Profile, Verdict, check, check_covering, generate, shrink,
};
use std::fmt;

/// How much has been tested without a mismatch.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// Modules that agreed with the interpreter.
    pub modules: u64,
    /// The functions in them.
    pub functions: u64,
    /// The statements in those.
    pub statements: u64,
    /// The calls made from outside.
    pub calls: u64,
    /// Those of the calls that ended in a trap.
    pub traps: u64,
    /// Modules that had no defined result, and count for nothing.
    pub undefined: u64,
    /// The patterns and expansions that were used.
    pub coverage: Coverage,
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { modules, functions, statements, calls, traps, undefined, .. } = self;
        write!(
            f,
            "{functions} functions ({modules} modules, {statements} statements) agree in {calls} calls, "
        )?;
        write!(f, "{traps} of which trap; {undefined} modules were undefined")
    }
}

/// A failure. Its `Display` is a file test that reproduces it.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The seed of the case, before any shrinking.
    pub seed: u64,
    /// Where it fails.
    pub profile: Profile,
    /// What fails.
    pub case: Case,
    /// How it fails.
    pub problem: Problem,
}

impl Finding {
    /// The same failure in as small a case as can be found.
    pub fn shrunk(self) -> Self {
        let mut problem = self.problem;
        let case = shrink(self.case, |case| match check(case, &self.profile) {
            Verdict::Fails(found) if found.resembles(&problem) => {
                problem = found;
                true
            }
            _ => false,
        });
        Self { case, problem, ..self }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let problem = self.problem.to_string().replace('\n', " ");
        write!(f, "; Seed {}, {problem}\n; only: {}\n{}", self.seed, self.profile, self.case)
    }
}

/// The one of `profiles` that `seed` picks.
pub fn profile_of(seed: u64, profiles: &[Profile]) -> &Profile {
    &profiles[(seed % profiles.len() as u64) as usize]
}

/// Checks the case of `seed`, on its profile.
pub fn run_seed(seed: u64, profiles: &[Profile], tally: &mut Tally) -> Result<(), Box<Finding>> {
    let profile = profile_of(seed, profiles);
    let case = generate(seed, profile);
    match check_covering(&case, profile, &mut tally.coverage) {
        Verdict::Fails(problem) => {
            return Err(Box::new(Finding { seed, profile: profile.clone(), case, problem }));
        }
        Verdict::Undefined(_) => tally.undefined += 1,
        Verdict::Agrees(outcomes) => {
            let functions = &case.module.functions;
            tally.modules += 1;
            tally.functions += functions.len() as u64;
            tally.statements +=
                functions.iter().map(|function| function.body.len() as u64).sum::<u64>();
            tally.calls += outcomes.len() as u64;
            tally.traps +=
                outcomes.iter().filter(|outcome| matches!(outcome, Outcome::Trapped(_))).count()
                    as u64;
        }
    }
    Ok(())
}
