//! A module with calls to make, and the comments that write those calls in an `.ir` file.

use crate::Outcome;
use rvjit::Type;
use rvjit_ir::{self as ir, Module};
use std::fmt;

/// A call from outside the module. Each starts with fresh data.
#[derive(Clone, Debug)]
pub struct Call {
    /// The index of the function.
    pub function: usize,
    /// The bits of the arguments.
    pub arguments: Vec<u64>,
}

/// Something to compile and run.
#[derive(Clone, Debug)]
pub struct Case {
    /// What to compile.
    pub module: Module,
    /// What to run.
    pub calls: Vec<Call>,
}

/// What follows `; NAME:` on each line of `text` that starts so.
pub fn directives<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| {
        Some(line.strip_prefix("; ")?.strip_prefix(name)?.strip_prefix(':')?.trim())
    })
}

impl Case {
    /// Reads the file `path`, and what its `; run:` comments expect where they say.
    pub fn parse(path: &str, text: &str) -> Result<(Self, Vec<Option<Outcome>>), String> {
        let module = ir::parse(text).map_err(|errors| ir::render(&errors, path, text, false))?;
        let read = |line| {
            read_run(&module, line).map_err(|error| format!("{path}: `run: {line}`: {error}"))
        };
        let (calls, expected) = directives(text, "run").map(read).collect::<Result<_, _>>()?;
        Ok((Self { module, calls }, expected))
    }
}

fn read_run(module: &Module, line: &str) -> Result<(Call, Option<Outcome>), String> {
    let parts = line.split_once('(').and_then(|(name, rest)| Some((name, rest.split_once(')')?)));
    let (name, (arguments, rest)) = parts.ok_or("expected `NAME(ARGUMENTS) -> RESULTS`")?;
    let function = module.function_named(name).ok_or("no such function")?;
    let prototype = &module.functions[function].prototype;
    let expected = match rest.trim().strip_prefix("->").map(str::trim) {
        None if rest.trim().is_empty() => None,
        None => return Err("expected `->`".into()),
        Some(results) => Some(match results.strip_prefix("trap ") {
            Some(code) => Outcome::Trapped(code.parse().map_err(|_| "bad trap code")?),
            None => Outcome::Returned(read_literals(results, &prototype.results)?),
        }),
    };
    Ok((Call { function, arguments: read_literals(arguments, &prototype.params)? }, expected))
}

fn read_literals(text: &str, types: &[Type]) -> Result<Vec<u64>, String> {
    let literals: Vec<_> =
        text.split(',').map(str::trim).filter(|literal| !literal.is_empty()).collect();
    if literals.len() != types.len() {
        return Err(format!("expected {} values in `{text}`", types.len()));
    }
    literals.into_iter().zip(types).map(|(literal, &ty)| ir::parse_literal(literal, ty)).collect()
}

/// A file test that compares the calls with the interpreter.
impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for Call { function, arguments } in &self.calls {
            let arguments: Vec<_> = arguments.iter().map(|bits| format!("{bits:#x}")).collect();
            writeln!(
                f,
                "; run: {}({})",
                self.module.functions[*function].name,
                arguments.join(", ")
            )?;
        }
        self.module.fmt(f)
    }
}
