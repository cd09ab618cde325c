//! `rvjit builtin`: compiles calls of builtins and runs them on the emulator.

use std::io::Write;

use clap::{Arg, ArgAction, ArgMatches, Command};
use rvjit::isa::Disassembly;
use rvjit::{Builtin, BuiltinError, Config, Intrinsic, Signature, Target, Type};
use rvjit_emulator::Testbed;

use crate::input::{Input, file_arg};
use crate::ir::parse_literal;
use crate::{Failure, Output, options};

const CODE_BYTES: usize = 16 << 10;
const WORKSPACE_BYTES: usize = 64 << 10;
const STACK_BYTES: u32 = 4 << 10;
/// How alike two names must be for one to be suggested, from 0 to 1.
const LIKENESS: f64 = 0.7;

pub fn command() -> Command {
    let flag =
        |name: &'static str, help| Arg::new(name).long(name).action(ArgAction::SetTrue).help(help);
    Command::new("builtin")
        .about("Compile and run calls of builtins, one `NAME ARG...` to a line")
        .args([
            file_arg().required(false).help("The file to read [default: standard input]"),
            options::march_arg(),
            flag("portable", "Expand a builtin whose extension is missing to base instructions"),
            flag("list", "Print the builtins that the target has, and read nothing"),
            flag("listing", "Print the code of each call, and do not run it"),
        ])
}

pub fn run(matches: &ArgMatches, output: &mut Output) -> Result<(), Failure> {
    let target = Target::parse(options::march(matches)).map_err(Failure::usage)?;
    let portable = matches.get_flag("portable");
    if matches.get_flag("list") {
        let is_usable = |builtin: &&Builtin| {
            builtin.is_native(&target) || (portable && builtin.is_portable(&target))
        };
        for builtin in Builtin::ALL.iter().filter(is_usable) {
            for name in builtin.spellings() {
                writeln!(output, "{name}\t{}", builtin.prototype_text())?;
            }
        }
        return Ok(());
    }
    let input = Input::read(matches)?;
    let config = Config::new(target).portable_builtins(portable);
    for (number, line) in (1..).zip(input.text().lines()) {
        let mut words = line.split('#').next().unwrap_or_default().split_whitespace();
        let Some(name) = words.next() else { continue };
        let place = |why: String| format!("{}:{number}: {why}", input.name);
        let call = Call::read(name, &words.collect::<Vec<_>>(), &target, portable)
            .map_err(|why| Failure::refused(place(why)))?;
        let mut bed = Testbed::with_stack(config, STACK_BYTES).map_err(Failure::usage)?;
        let (address, listing) = call
            .compile(&mut bed, matches.get_flag("listing"))
            .map_err(|why| Failure::refused(place(why)))?;
        if let Some(listing) = listing {
            write!(output, "{name}:\n{listing}")?;
            continue;
        }
        let (types, bits): (Vec<_>, Vec<_>) = call.at_run_time().unzip();
        let results = bed.call(address, &Signature::new(&types, call.result.as_slice()), &bits);
        for result in results.map_err(|stop| {
            Failure::trapped(place(format!("`{name}` stopped on the emulator: {stop}")))
        })? {
            writeln!(output, "{result:#x}")?;
        }
    }
    Ok(())
}

struct Call {
    builtin: Builtin,
    arguments: Vec<Argument>,
    result: Option<Type>,
}

struct Argument {
    ty: Type,
    bits: u64,
    is_constant: bool,
}

impl Call {
    fn read(name: &str, words: &[&str], target: &Target, portable: bool) -> Result<Call, String> {
        let found = Builtin::by_name(name).or_else(|| Intrinsic::by_name(name).map(Builtin::from));
        let builtin = found.ok_or_else(|| unknown(name))?;
        let (prototype, is_portable) = (builtin.prototype(target), builtin.is_portable(target));
        // The builder checks these too, but the arguments mean nothing until they hold.
        if !(builtin.is_native(target) || portable && is_portable) {
            let advice = if is_portable { " with --portable" } else { "" };
            return Err(format!(
                "{}{advice}",
                BuiltinError::MissingFeature { builtin, is_portable }
            ));
        } else if words.len() != prototype.params().len() {
            let (expected, given) = (prototype.params().len(), words.len());
            return Err(BuiltinError::ArgumentCount { builtin, expected, given }.to_string());
        }
        let mut arguments = Vec::new();
        for ((word, param), place) in words.iter().zip(prototype.params()).zip(1..) {
            let bits = parse_literal(word, param.ty())
                .map_err(|why| format!("argument {place} of `{name}`: {why}"))?;
            arguments.push(Argument { ty: param.ty(), bits, is_constant: param.range().is_some() });
        }
        Ok(Call { builtin, arguments, result: prototype.result() })
    }

    fn at_run_time(&self) -> impl Iterator<Item = (Type, u64)> {
        self.arguments
            .iter()
            .filter(|argument| !argument.is_constant)
            .map(|argument| (argument.ty, argument.bits))
    }

    /// The address of a function that makes the call, and its listing if that is wanted.
    fn compile(
        &self,
        bed: &mut Testbed,
        lists: bool,
    ) -> Result<(rvjit::Address, Option<String>), String> {
        let mut buffers =
            bed.buffers(CODE_BYTES, WORKSPACE_BYTES).map_err(|error| error.to_string())?;
        let mut jit = buffers.jit();
        let types: Vec<_> = self.at_run_time().map(|(ty, _)| ty).collect();
        let mut builder = jit.function(&Signature::new(&types, self.result.as_slice()));
        let mut params = 0..;
        let value = |argument: &Argument| match argument.is_constant {
            true => builder.constant(argument.ty, argument.bits),
            false => builder.param(params.next().unwrap_or_default()),
        };
        let values: Vec<_> = self.arguments.iter().map(value).collect();
        let result = builder.builtin(self.builtin, &values).map_err(|error| error.to_string())?;
        builder.ret(result.as_slice());
        let compiled = builder.finish().map_err(|error| error.to_string())?;
        let code =
            jit.memory().code_at(compiled.address(), compiled.code_bytes()).filter(|_| lists);
        Ok((
            compiled.address(),
            code.map(|code| Disassembly::new(code, bed.config().target()).to_string()),
        ))
    }
}

fn unknown(name: &str) -> String {
    let shown: String = name.escape_debug().take(80).collect();
    let builtins = Builtin::ALL.iter().flat_map(|builtin| builtin.spellings()).copied();
    let names = builtins.chain(Intrinsic::ALL.iter().map(|intrinsic| intrinsic.name()));
    let likeness = |known| (strsim::normalized_damerau_levenshtein(&shown, known), known);
    match names.map(likeness).max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((LIKENESS.., known)) => format!("unknown builtin `{shown}`; did you mean `{known}`?"),
        _ => format!("unknown builtin `{shown}`; --list prints those that the target has"),
    }
}
