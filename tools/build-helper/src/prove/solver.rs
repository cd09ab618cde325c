//! Talking to z3.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use super::smt;
use crate::Diagnostic;
use crate::semantics::term::{Term, Terms};

/// z3's own count of work, for each unit of effort. Unlike time, it is the same on every run.
const STEPS_PER_EFFORT: u32 = 10_000_000;
const END: &str = "end of answer";

/// A running solver.
pub struct Solver {
    process: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    most_steps: u32,
    /// Assertions that cannot hold. Many goals are the same on RV32 and RV64.
    refuted: HashSet<String>,
}

pub(super) enum Answer {
    Never,
    /// The value of each variable.
    With(Vec<u128>),
    Unknown,
}

impl Solver {
    /// Starts the `z3` on the path. It gives up on a question after some seconds for each unit of
    /// `effort`.
    ///
    /// # Errors
    /// If there is none.
    pub fn start(effort: u32) -> Result<Solver, Diagnostic> {
        let started = Command::new("z3")
            .args(["-smt2", "-in"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn();
        let mut process = started.map_err(|cause| {
            Diagnostic::unlocated(format!("cannot start the solver, z3: {cause}")).help(
                "install it with `apt install z3`, `brew install z3` or `pip install z3-solver`",
            )
        })?;
        let pipes = process.stdin.take().zip(process.stdout.take());
        let (input, output) = pipes.expect("both are piped");
        let most_steps = STEPS_PER_EFFORT.saturating_mul(effort.max(1));
        let mut solver = Solver {
            process,
            input,
            output: BufReader::new(output),
            most_steps,
            refuted: HashSet::new(),
        };
        solver.ask("(set-logic QF_BV)\n(push)")?;
        Ok(solver)
    }

    fn ask(&mut self, commands: &str) -> Result<String, Diagnostic> {
        let failed =
            |cause: String| Diagnostic::unlocated(format!("the solver failed: {}", cause.trim()));
        let commands = format!("{commands}\n(echo \"{END}\")\n");
        self.input.write_all(commands.as_bytes()).map_err(|cause| failed(cause.to_string()))?;
        let mut answer = String::new();
        loop {
            let mut line = String::new();
            match self.output.read_line(&mut line) {
                Ok(0) => return Err(failed(format!("it stopped. {answer}"))),
                Ok(_) if line.contains(END) => return Ok(answer),
                Ok(_) => answer += &line,
                Err(cause) => return Err(failed(cause.to_string())),
            }
        }
    }

    /// Looks for values that set the one bit of `condition`, if what `is_hidden` could be anything.
    pub(super) fn satisfy(
        &mut self,
        terms: &Terms,
        condition: Term,
        is_hidden: impl Fn(Term) -> bool,
    ) -> Result<Answer, Diagnostic> {
        let (assertion, variables) = smt::assertion(terms, condition, is_hidden);
        if self.refuted.contains(&assertion) {
            return Ok(Answer::Never);
        }
        // A `reset` takes longer than most questions do.
        let steps = self.most_steps;
        let answer = self.ask(&format!("(pop)\n(push)\n{assertion}(set-option :rlimit {steps})\n(check-sat-using qfbv)\n(set-option :rlimit 0)"))?;
        let unexpected =
            |answer: &str| Diagnostic::unlocated(format!("the solver answered: {}", answer.trim()));
        match answer.trim() {
            "unsat" => {
                self.refuted.insert(assertion);
                Ok(Answer::Never)
            }
            "unknown" => Ok(Answer::Unknown),
            "sat" => {
                let mut values = Vec::new();
                for variable in &terms.variables {
                    if !variables.contains(variable) {
                        values.push(0);
                        continue;
                    }
                    let answer = self.ask(&format!("(get-value ({}))", smt::name(*variable)))?;
                    values.push(smt::value(&answer).ok_or_else(|| unexpected(&answer))?);
                }
                Ok(Answer::With(values))
            }
            other => Err(unexpected(other)),
        }
    }
}

impl Drop for Solver {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
