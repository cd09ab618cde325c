//! What `compile` and `run` share: their options, and a compiler beside an emulated board.

use crate::input::{Input, file_arg, format_arg};
use crate::ir::parse_literal;
use crate::{Failure, options};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use rvjit::{Abi, Address, Config, FunctionId, Jit, Reg, Target, Type};
use rvjit_emulator::{Buffers, Stop, Testbed};

const STACK_BYTES: u32 = 1 << 20;

/// A compiler, and the board that it compiles for.
pub struct Session<'a> {
    pub bed: Testbed,
    pub jit: Jit<'a>,
    /// `--unchecked`: leave out a guest's bounds checks.
    pub unchecked: bool,
    /// `--invoke`, if it was given: which program of an object file is meant.
    pub program: Option<String>,
    /// What to run, unless the command only compiles.
    pub invocation: Option<Invocation>,
    /// What to call functions in listings and errors. A format's loader fills this in.
    pub functions: Vec<(String, FunctionId)>,
    /// The same for the addresses of firmware functions.
    pub firmware: Vec<(String, u64)>,
    /// `--window` and `--guest-stack`: how much of a module's memory to back, and of its stack.
    pub window: Option<(u32, u32)>,
    /// For a summary, what else the program must be lent: a name, the bytes, and a note.
    pub regions: Vec<(&'static str, u64, String)>,
}

/// The call that `run` was asked to make.
pub struct Invocation {
    /// `--invoke`, or `run`.
    pub name: String,
    /// The arguments as they were typed.
    pub words: Vec<String>,
    /// `--memory`.
    pub memory: Option<Input>,
}

/// Adds the options that [`board`] and [`Session::new`] read.
pub fn with_options(command: Command) -> Command {
    let option =
        |name: &'static str, value, help| Arg::new(name).long(name).value_name(value).help(help);
    let flag =
        |name: &'static str, help| Arg::new(name).long(name).action(ArgAction::SetTrue).help(help);
    let size = |name, default, help| {
        option(name, "BYTES", help)
            .default_value(default)
            .value_parser(value_parser!(u32).range(..=1 << 28))
    };
    command.args([
        file_arg(),
        format_arg(),
        options::march_arg(),
        option(
            "abi",
            "NAME",
            "The ABI, such as ilp32f [default: the widest that the target allows]",
        ),
        option(
            "invoke",
            "NAME",
            "The function to call, or an object file's program [default: run]",
        ),
        flag("unchecked", "Leave out the bounds checks on a guest's memory accesses"),
        flag("portable", "Expand a builtin whose extension is missing to base instructions"),
        flag("misaligned", "Compile for a core that allows misaligned access"),
        flag("strict-align", "Compile for a core that traps on it, as is the default")
            .conflicts_with("misaligned"),
        flag("zcmp", "Make frames with cm.push and cm.popret, if the target has Zcmp"),
        option("reserve", "REGISTER", "Keep the compiler off a register").action(ArgAction::Append),
        option("address", "ADDRESS", "Where the code runs")
            .value_parser(|text: &str| parse_literal(text, Type::Ptr)),
        size("workspace", "4194304", "The compiler's working memory"),
        size("code-memory", "8388608", "The room for code"),
        option("window", "BYTES", "Back only this much of a module's memory")
            .value_parser(value_parser!(u32).range(..=1 << 28)),
        size("guest-stack", "16384", "How much of the guest's own stack the window takes in")
            .requires("window"),
    ])
}

/// The board that the options describe, and memory for its compiler.
///
/// Positions let a trap name its line, but cost code, so listings and profiles go without.
pub fn board(matches: &ArgMatches, tracks_positions: bool) -> Result<(Testbed, Buffers), Failure> {
    board_with(matches, tracks_positions, Memory::of(matches))
}

/// The compiler's memory, in bytes.
#[derive(Clone, Copy)]
pub struct Memory {
    pub code: usize,
    pub workspace: usize,
}

impl Memory {
    /// As the options give it.
    pub fn of(matches: &ArgMatches) -> Memory {
        let size = |name| matches.get_one::<u32>(name).map_or(0, |&bytes| bytes as usize);
        Memory { code: size("code-memory"), workspace: size("workspace") }
    }
}

/// The same as `board`, with other memory.
pub fn board_with(
    matches: &ArgMatches,
    tracks_positions: bool,
    memory: Memory,
) -> Result<(Testbed, Buffers), Failure> {
    let target = Target::parse(options::march(matches)).map_err(Failure::usage)?;
    let mut config = Config::new(target)
        .misaligned_access(matches.get_flag("misaligned"))
        .zcmp(matches.get_flag("zcmp"))
        .zcmp_popret(matches.get_flag("zcmp"))
        .portable_builtins(matches.get_flag("portable"))
        .track_positions(tracks_positions);
    if let Some(name) = matches.get_one::<String>("abi") {
        let usable = Abi::ALL.iter().filter(|abi| abi.supports(&target));
        let names: Vec<_> = usable.map(|abi| abi.name()).collect();
        let refuse =
            || Failure::usage(format!("{target} has no ABI `{name}`; it has {}", names.join(", ")));
        config = config
            .abi(Abi::from_name(name).filter(|abi| abi.supports(&target)).ok_or_else(refuse)?);
    }
    for name in matches.get_many::<String>("reserve").unwrap_or_default() {
        let unknown = || Failure::usage(format!("--reserve: there is no register `{name}`"));
        config = config.reserve(Reg::by_name(name).ok_or_else(unknown)?);
    }
    let mut bed = Testbed::with_stack(config, STACK_BYTES).map_err(Failure::usage)?;
    let buffers = match matches.get_one::<u64>("address") {
        Some(&address) => bed.buffers_at(Address::new(address), memory.code, memory.workspace),
        None => bed.buffers(memory.code, memory.workspace),
    };
    Ok((bed, buffers.map_err(|error| Failure::usage(format!("no room for the code: {error}")))?))
}

impl<'a> Session<'a> {
    pub fn new(matches: &ArgMatches, bed: Testbed, buffers: &'a mut Buffers) -> Self {
        let unchecked = matches.get_flag("unchecked");
        Self {
            bed,
            jit: buffers.jit(),
            unchecked,
            program: matches.get_one("invoke").cloned(),
            invocation: None,
            functions: Vec::new(),
            firmware: Vec::new(),
            window: matches.get_one("window").copied().zip(matches.get_one("guest-stack").copied()),
            regions: Vec::new(),
        }
    }

    /// The failure for a call that gave no results. `describe` puts the front end's position into words.
    pub fn stopped(&self, stop: Stop, describe: impl FnOnce(u32) -> String) -> Failure {
        let what = match &stop {
            Stop::Trap { code, .. } => format!("trap: {code}"),
            Stop::Fault(fault) => fault.cause.to_string(),
        };
        self.stopped_as(&what, &stop, describe)
    }

    /// The same, for a front end that has its own words for `what` happened.
    pub fn stopped_as(
        &self,
        what: &str,
        stop: &Stop,
        describe: impl FnOnce(u32) -> String,
    ) -> Failure {
        let (is_trap, address) = match stop {
            Stop::Trap { address, .. } => (true, *address),
            Stop::Fault(fault) => (false, Address::new(fault.pc)),
        };
        let Some(origin) =
            (if is_trap { self.jit.trap_origin(address) } else { self.jit.origin(address) })
        else {
            return Failure::trapped(format!("{what}, at {address}"));
        };
        let named = self.functions.iter().find(|(_, id)| *id == origin.function);
        let function = named.map_or("a function without a name".into(), |(name, _)| {
            format!("`{}`", name.escape_debug())
        });
        let position = origin.position.map_or(address.to_string(), describe);
        Failure::trapped(format!("{what}, in {function} at {position}"))
    }
}

impl Invocation {
    /// The position of the wanted function among `names`.
    pub fn find<'n>(&self, names: impl Iterator<Item = &'n str> + Clone) -> Result<usize, Failure> {
        const MOST_LISTED: usize = 20;
        names.clone().position(|name| name == self.name).ok_or_else(|| {
            let names: Vec<_> =
                names.take(MOST_LISTED).map(|name| name.escape_debug().to_string()).collect();
            let advice = match names.as_slice() {
                [] => "the program has none".into(),
                _ => format!("give --invoke with one of: {}", names.join(", ")),
            };
            Failure::refused(format!("there is no function `{}`; {advice}", self.name))
        })
    }

    /// The bits of the arguments, for a function that takes `params`.
    pub fn arguments(&self, params: &[Type], target: &Target) -> Result<Vec<u64>, Failure> {
        if self.words.len() != params.len() {
            let types: Vec<_> = params.iter().map(|ty| ty.name()).collect();
            let (name, types, given) = (&self.name, types.join(", "), self.words.len());
            return Err(Failure::usage(format!(
                "`{name}` takes ({types}), but {given} argument(s) were given"
            )));
        }
        let parse =
            |(word, ty): (&String, &Type)| parse_literal(word, ty.resolve(target.is_rv64()));
        self.words.iter().zip(params).map(parse).collect::<Result<_, _>>().map_err(Failure::usage)
    }
}
