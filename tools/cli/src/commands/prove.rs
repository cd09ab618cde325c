//! `rvjit prove`: checks the rules of the spec with a solver.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use rvjit_build::prove::{self, Outcome, Report, Rules, Solver};
use rvjit_build::tablegen::Reader;

use crate::input::{Input, file_arg};
use crate::output::errors_in_colour;
use crate::{Failure, Output};

/// Where the copy of the spec in this program appears to be.
const OWN_SPEC: &str = "<rvjit>/spec";
/// In the order of [`Outcome::rank`].
const COLUMNS: [&str; 4] = ["proved", "weaker", "unproved", "false"];

pub fn command() -> Command {
    Command::new("prove")
        .about("Prove rvjit's rules, or those that a spec file adds, with the solver z3")
        .arg(file_arg().required(false))
        .arg(
            Arg::new("effort")
                .long("effort")
                .value_name("N")
                .default_value("1")
                .value_parser(value_parser!(u32).range(1..=400))
                .help("Let the solver work this many times as long on each question"),
        )
        .arg(
            Arg::new("all")
                .long("all")
                .action(ArgAction::SetTrue)
                .help("List the rules that are proved in full too"),
        )
}

pub fn run(matches: &ArgMatches, output: &mut Output) -> Result<(), Failure> {
    let root = Path::new(OWN_SPEC);
    let mut reader =
        prove::with_everything(Reader::new()).include_directory(root).file(root.join("riscv.td"));
    for (path, text) in rvjit::spec::FILES {
        reader = reader.provide(root.join(path), text);
    }
    let mut rules = Rules::Own;
    if matches.contains_id("file") {
        let input = Input::read(matches)?;
        (reader, rules) = (reader.text(input.name, input.bytes), Rules::Added);
    }
    let mut solver = Solver::start(matches.get_one("effort").copied().unwrap_or(1))?;
    let report = prove::prove(&reader.read().records?, rules, &mut solver)?;

    let printed = write_list(&report, matches.get_flag("all"), output)
        .and_then(|()| write_counts(&report, output));
    let errors = report.findings.iter().filter_map(|finding| match &finding.outcome {
        Outcome::False(error) => Some(error.render(errors_in_colour())),
        _ => None,
    });
    match errors.collect::<Vec<_>>().join("\n\n") {
        errors if errors.is_empty() => Ok(printed?),
        errors => Err(Failure::rendered(errors)),
    }
}

fn write_list(report: &Report, lists_all: bool, output: &mut Output) -> io::Result<()> {
    for finding in &report.findings {
        let (place, text, verdict) =
            (&finding.location, &finding.text, COLUMNS[finding.outcome.rank()]);
        match &finding.outcome {
            Outcome::Weaker(why) | Outcome::Unproved(why) => {
                writeln!(output, "{place}: {verdict}: {text}: {why}")?
            }
            _ if lists_all => writeln!(output, "{place}: {verdict}: {text}")?,
            _ => {}
        }
    }
    Ok(())
}

fn write_counts(report: &Report, output: &mut Output) -> io::Result<()> {
    let (mut by_category, mut total) = (BTreeMap::new(), [0; COLUMNS.len()]);
    for finding in &report.findings {
        by_category.entry(finding.category).or_insert([0; COLUMNS.len()])
            [finding.outcome.rank()] += 1;
        total[finding.outcome.rank()] += 1;
    }
    let mut row = |name: String, cells: [String; 4]| {
        writeln!(output, "{name:<24}{}", cells.map(|cell| format!("{cell:>10}")).concat())
    };
    row(String::new(), COLUMNS.map(str::to_owned))?;
    for (category, counts) in by_category {
        row(category.to_string(), counts.map(|count| count.to_string()))?;
    }
    row("in all".to_owned(), total.map(|count| count.to_string()))
}
