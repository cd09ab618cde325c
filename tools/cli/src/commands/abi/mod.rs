//! `rvjit abi`: shows where a calling convention puts arguments and results.

mod dot;

use std::io::Write;

use clap::{Arg, ArgAction, ArgMatches, Command};
use rvjit::abi::{CSignature, CType};
use rvjit::{Abi, Convention, Target};

use crate::input::{Input, file_arg};
use crate::options::{march, march_arg};
use crate::{Failure, Output};

/// C itself promises only 127.
const MAX_ARGUMENTS: usize = 4096;

pub fn command() -> Command {
    let flag = |name, help| Arg::new(name).long(name).action(ArgAction::SetTrue).help(help);
    Command::new("abi")
        .about("Show where the arguments and results of C signatures go")
        .after_help(
            "Reads one signature a line and prints it, a tab, and its locations:\n\n  \
             $ echo '{f32, i32}(u8, ..., f64)' | rvjit abi --abi ilp32f\n  \
             {f32, i32}(u8, ..., f64)\tfa0[0:4] a0[4:8](zext:a0, ..., a2[0:4] a3[4:8])",
        )
        .arg(file_arg().required(false).help("The signatures [default: standard input]"))
        .arg(
            Arg::new("abi")
                .long("abi")
                .value_name("NAME")
                .help("The ABI or other convention [default: the one for --march]"),
        )
        .arg(march_arg())
        .arg(flag("dot", "Draw the automaton for arguments, for Graphviz").conflicts_with("file"))
        .arg(
            Arg::new("types")
                .long("types")
                .value_name("LIST")
                .requires("dot")
                .help("The types whose edges to draw, such as 'i32, {f32, i32}, ..., i64'"),
        )
        .arg(flag("list", "List the conventions").conflicts_with_all(["file", "dot"]))
}

pub fn run(matches: &ArgMatches, output: &mut Output) -> Result<(), Failure> {
    if matches.get_flag("list") {
        return Convention::ALL.iter().try_for_each(|it| Ok(writeln!(output, "{it}")?));
    }
    let target = Target::parse(march(matches)).map_err(Failure::usage)?;
    let convention = match matches.get_one::<String>("abi") {
        Some(name) => convention_named(name)?,
        None => Abi::for_target(&target).convention(),
    };
    let mut storage = vec![CType::I32; MAX_ARGUMENTS + 1];
    if matches.get_flag("dot") {
        let types = matches.get_one::<String>("types").map(String::as_str);
        return dot::draw(convention, &target, types, output);
    }

    let input = Input::read(matches)?;
    for (number, line) in (1..).zip(input.text().lines()) {
        // So that this command's own output can be read back.
        let line = without_locations(line).trim_end();
        if line.trim_start().is_empty() || line.trim_start().starts_with('#') {
            continue;
        }
        let place = format!("{}:{number}", input.name);
        let signature = CSignature::parse(line, &mut storage).map_err(|error| {
            Failure::refused(format!("{place}:{}: {}", error.offset + 1, error.kind))
        })?;
        let locations = signature.locations(convention, &target);
        let locations = locations.map_err(|error| Failure::refused(format!("{place}: {error}")))?;
        writeln!(output, "{}\t{locations}", line.trim_start().replace('\t', " "))?;
    }
    Ok(())
}

fn without_locations(line: &str) -> &str {
    line.find(")\t").map_or(line, |end| &line[..=end])
}

fn convention_named(name: &str) -> Result<Convention, Failure> {
    Convention::from_name(name).ok_or_else(|| {
        let abis: Vec<_> = Abi::ALL.iter().map(|abi| abi.name()).collect();
        Failure::usage(format!(
            "there is no convention `{}`; the ABIs are {}, and --list shows the rest",
            name.escape_debug(),
            abis.join(", ")
        ))
    })
}
