//! Compares one case's compiled code with the interpreter.

use crate::allocation::{Core, check_allocation};
use crate::{Case, Coverage, Outcome, Profile, Rig, Undefined};
use rvjit::trace::Event;
use rvjit_ir::{Cuts, LowerError};
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// About the least in which the builder cuts.
const CRAMPED_BYTES: usize = 3800;

/// What a check found.
#[derive(Clone, Debug)]
pub enum Verdict {
    /// Every call did what the interpreter says, and ended so.
    Agrees(Vec<Outcome>),
    /// A call has no defined result, so nothing was learnt.
    Undefined(Undefined),
    /// The compiler is at fault, if the case is well formed.
    Fails(Problem),
}

/// A way to fail.
#[derive(Clone, Debug)]
pub enum Problem {
    /// The compiler returned an error.
    Refused(LowerError),
    /// The code did something else, as described.
    WrongCode(String),
    /// Some path, whether or not it was run, has a value in the wrong place.
    Misallocated(String),
    /// The compiler panicked, with this message.
    Panicked(String),
}

impl Problem {
    /// Whether this may be the same bug as `other`.
    pub fn resembles(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Refused(ours), Self::Refused(theirs)) => ours.error == theirs.error,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Refused(refusal) => write!(f, "refused: {}", refusal.error),
            Self::WrongCode(difference) => write!(f, "wrong code: {difference}"),
            Self::Misallocated(problem) => write!(f, "wrong allocation: {problem}"),
            Self::Panicked(message) => write!(f, "panicked: {message}"),
        }
    }
}

/// Compiles `case` for `profile`, and makes its calls on the emulator and in the interpreter.
pub fn check(case: &Case, profile: &Profile) -> Verdict {
    check_covering(case, profile, &mut Coverage::default())
}

/// Like [`check`], and notes the patterns and expansions of a case that agrees.
pub fn check_covering(case: &Case, profile: &Profile, coverage: &mut Coverage) -> Verdict {
    catch_unwind(AssertUnwindSafe(|| compare(case, profile, coverage))).unwrap_or_else(|payload| {
        let message = payload
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(payload.downcast_ref().copied());
        Verdict::Fails(Problem::Panicked(message.unwrap_or_default().into()))
    })
}

fn compare(case: &Case, profile: &Profile, coverage: &mut Coverage) -> Verdict {
    // Clearing buffers is much of a small case's cost, so they start small and grow on demand.
    let statements: usize = case.module.functions.iter().map(|function| function.body.len()).sum();
    let (mut code_bytes, mut workspace_bytes) = (1024 + 32 * statements, 4096 + 96 * statements);
    const MOST_BYTES: usize = 16 << 20;
    let is_cramped = profile.cuts() == Cuts::Unasked;
    if is_cramped {
        workspace_bytes = CRAMPED_BYTES;
    }
    loop {
        let mut rig = Rig::new(&case.module, profile);
        let mut buffers =
            rig.bed.buffers(code_bytes, workspace_bytes).expect("the code memory fits");
        // Nothing may depend on what the workspace held before.
        buffers.split().1.fill(0xa5 ^ statements as u8);
        let mut jit = buffers.jit();
        let mut compile = || rig.compile(&mut jit);
        let (compiled, events) = if profile.is_traced() {
            rvjit::trace::capture(compile)
        } else {
            (compile(), Vec::new())
        };
        match compiled {
            Err(LowerError { error: rvjit::Error::CodeMemoryFull, .. })
                if code_bytes < MOST_BYTES =>
            {
                code_bytes *= 4
            }
            Err(LowerError { error: rvjit::Error::WorkspaceFull, .. })
                if workspace_bytes < MOST_BYTES =>
            {
                workspace_bytes +=
                    if is_cramped { workspace_bytes / 2 } else { 3 * workspace_bytes }
            }
            Err(refusal) => return Verdict::Fails(Problem::Refused(refusal)),
            Ok(_) => {
                let verdict = compare_calls(case, &mut rig, &jit);
                if let Verdict::Agrees(_) = verdict {
                    // The checker follows no edge between segments.
                    let functions =
                        events.chunk_by(|_, next| !matches!(next, Event::Function { .. }));
                    let whole =
                        functions.filter(|it| !it.iter().any(|event| matches!(event, Event::Cut)));
                    let target = *profile.config().target();
                    let has_zfinx = target.has(rvjit::Feature::Zfinx);
                    if let Err(problem) = check_allocation(
                        &whole.collect::<Vec<_>>().concat(),
                        Core { is_rv64: target.is_rv64(), has_zfinx },
                    ) {
                        return Verdict::Fails(Problem::Misallocated(problem));
                    }
                    coverage.add(&events);
                }
                return verdict;
            }
        }
    }
}

fn compare_calls(case: &Case, rig: &mut Rig, jit: &rvjit::Jit) -> Verdict {
    let mut outcomes = Vec::new();
    for call in &case.calls {
        let expected = match rig.interpret(call) {
            Ok(expected) => expected,
            Err(undefined) => return Verdict::Undefined(undefined),
        };
        if let Some(difference) = rig.execute(jit, call).difference(&expected) {
            let name = &case.module.functions[call.function].name;
            return Verdict::Fails(Problem::WrongCode(format!(
                "{name}{:x?}: {difference}",
                call.arguments
            )));
        }
        outcomes.push(expected.outcome);
    }
    Verdict::Agrees(outcomes)
}
