//! Checks under QEMU that generated code and C compilers agree on every ABI.
//!
//! For each seeded random signature there is a caller and a callee in C, and a generated pair.
//! Each generated one is run against its C counterpart, and every byte must arrive.

mod c_side;
mod case;
mod generated_side;
mod types;

use std::path::Path;
use std::process::{Command, ExitCode};
use std::sync::Mutex;
use std::{env, fs, thread};

use case::{CODE, Case, DATA_BYTES, SENT};
use generated_side::Entries;
use rvjit::{Abi, Config, Convention, Target};
use types::{Generator, Ty};

const USAGE: &str = "usage: rvjit-interop DIRECTORY [SEED [ABI [CONVENTION]]]";
/// For GCC. Clang also gets those that GCC is known to get wrong.
const SIGNATURES: usize = 500;

/// Each ABI with its target.
const PROFILES: [(Abi, &str); 7] = [
    (Abi::Ilp32, "rv32imac"),
    (Abi::Ilp32f, "rv32imafc"),
    (Abi::Ilp32d, "rv32imafdc"),
    (Abi::Ilp32e, "rv32emc"),
    (Abi::Lp64, "rv64imac"),
    (Abi::Lp64f, "rv64imafc"),
    (Abi::Lp64d, "rv64imafdc"),
];

type Failure = Box<dyn std::error::Error>;

struct Options {
    seed: u64,
    /// A convention to check against itself, in place of the ABI's own.
    convention: Option<Convention>,
}

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let seed = arguments.get(1).map_or(Ok(1), |seed| seed.parse());
    let chosen = |abi: Abi| arguments.get(2).is_none_or(|name| name == abi.name());
    let profiles: Vec<_> = PROFILES.iter().filter(|profile| chosen(profile.0)).collect();
    let (Some(directory), Ok(seed), false) = (arguments.first(), seed, profiles.is_empty()) else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    let convention = arguments.get(3).map(|name| Convention::from_name(name).ok_or(name));
    let Ok(convention) =
        convention.transpose().inspect_err(|name| eprintln!("no convention {name}"))
    else {
        return ExitCode::from(2);
    };
    let options = Options { seed, convention };
    let (waiting, status) = (Mutex::new(profiles.into_iter()), Mutex::new(ExitCode::SUCCESS));
    let next = || waiting.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some(profile) = next() {
                    let directory = Path::new(directory).join(profile.0.name());
                    if let Err(failure) = check(profile, &options, &directory) {
                        eprintln!("{}, seed {seed}: {failure}", profile.0);
                        *status.lock().unwrap() = ExitCode::FAILURE;
                    }
                }
            });
        }
    });
    status.into_inner().unwrap()
}

/// The cases of one ABI, and the values to send.
struct Suite<'s> {
    abi: Abi,
    march: &'s str,
    directory: &'s Path,
    cases: Vec<Case>,
    /// How many bytes the values take.
    used: usize,
    sent: Vec<u8>,
}

/// What the generated functions are run against.
#[derive(Clone, Copy, PartialEq)]
enum Peer {
    Clang,
    Gcc,
    /// Each other, for a convention that no C compiler knows.
    Themselves,
}

fn suits_gcc(case: &Case, abi: Abi) -> bool {
    let word = abi.convention().pointer_size() as usize;
    let flattens = abi.convention().saved_float_size() > 0;
    // GCC 12 also pads the stack for an argument of size zero that is aligned to more than a word.
    // The psABI ignores such an argument, as clang does.
    let trips_gcc = |ty: &Ty| {
        (flattens && ty.trips_gcc_flattening()) || (ty.mask().is_empty() && ty.align() > word)
    };
    !case.values().any(|value| trips_gcc(&value.ty))
}

fn check(&(abi, march): &(Abi, &str), options: &Options, directory: &Path) -> Result<(), Failure> {
    let word = abi.convention().pointer_size() as usize;
    let random = fastrand::Rng::with_seed(options.seed.wrapping_mul(16).wrapping_add(abi as u64));
    let mut generator = Generator { random, word };
    let (mut cases, mut for_gcc, mut used) = (Vec::new(), 0, 0);
    while for_gcc < SIGNATURES {
        let case = Case::random(&mut generator, &mut used);
        for_gcc += usize::from(suits_gcc(&case, abi));
        cases.push(case);
    }
    let mut sent = vec![0; DATA_BYTES];
    for value in cases.iter().flat_map(Case::values) {
        for (byte, bits) in sent[value.offset..].iter_mut().zip(value.ty.mask()) {
            *byte = generator.random.u8(..) & if bits == 0 { 0xff } else { bits };
        }
        // A user's convention may widen it, which keeps every number but not the bits of a NaN.
        if options.convention.is_some() && value.ty.to_string() == "f32" {
            sent[value.offset + 3] &= !1;
        }
    }
    fs::create_dir_all(directory)?;
    let suite = Suite { abi, march, directory, cases, used, sent };
    if let Some(convention) = options.convention {
        return suite.run(convention, &[Peer::Themselves]);
    }
    suite.run(abi.convention(), &[Peer::Clang, Peer::Gcc])?;
    suite.run(abi.fast(), &[Peer::Themselves])?;
    suite.run(abi.preserve_most(), &[Peer::Themselves])
}

impl Suite<'_> {
    /// Half of the code is for a core with more than the ABI needs, such as wider float registers.
    fn configs(&self) -> Result<[Config; 2], Failure> {
        let richer = match self.abi {
            Abi::Ilp32e => "rv32emc_zba_zbb".to_owned(),
            _ => format!("{}gc_zba_zbb", &self.march[..4]),
        };
        let config = |march| Ok::<_, Failure>(Config::new(Target::parse(march)?).abi(self.abi));
        Ok([config(self.march)?, config(&richer)?.misaligned_access(true)])
    }

    fn run(&self, convention: Convention, peers: &[Peer]) -> Result<(), Failure> {
        let mut image = vec![0; SENT - CODE];
        let entries =
            generated_side::compile(&self.cases, convention, self.configs()?, &mut image)?;
        image.extend(&self.sent);
        fs::write(self.directory.join("image.bin"), image)?;
        for &peer in peers {
            let all = self.cases.iter().zip(&entries).filter_map(|(case, it)| Some((case, (*it)?)));
            let chosen: Vec<_> =
                all.filter(|(case, _)| peer != Peer::Gcc || suits_gcc(case, self.abi)).collect();
            let (name, least) = match peer {
                Peer::Clang => ("clang", self.cases.len()),
                Peer::Gcc => ("gcc", SIGNATURES),
                Peer::Themselves => ("itself", SIGNATURES / 4),
            };
            if chosen.len() < least {
                return Err(format!("{convention} places only {} signatures", chosen.len()).into());
            }
            let output = self.execute(&chosen, peer, name)?;
            self.compare(&chosen, &output, peer)
                .map_err(|it| format!("{convention}, {name}: {it}"))?;
            println!("{convention}: {} signatures agree with {name}, both ways", chosen.len());
        }
        Ok(())
    }

    fn execute(
        &self,
        cases: &[(&Case, Entries)],
        peer: Peer,
        name: &str,
    ) -> Result<Vec<u8>, Failure> {
        let Suite { abi, march, directory, .. } = *self;
        let word = abi.convention().pointer_size() as usize;
        let program = c_side::program(cases, self.used, word, peer != Peer::Themselves);
        fs::write(directory.join(format!("{name}.c")), program)?;
        let compiler = match peer {
            Peer::Gcc => "riscv64-unknown-elf-gcc".to_owned(),
            _ => format!("clang-22 --target=riscv{}", 8 * word),
        };
        let flags = "-O1 -w -ffreestanding -fno-strict-aliasing -mno-relax";
        run(directory, &format!("{compiler} -march={march} -mabi={abi} {flags} -c {name}.c"))?;
        run(directory, &format!("ld.lld-22 --section-start=.image={CODE:#x} {name}.o -o {name}"))?;
        run(directory, &format!("qemu-riscv{} ./{name}", 8 * word))
    }

    fn compare(&self, cases: &[(&Case, Entries)], output: &[u8], peer: Peer) -> Result<(), String> {
        if output.len() != 4 * self.used {
            return Err(format!("the program wrote {} bytes", output.len()));
        }
        let convention = self.abi.convention();
        let mut mismatches = Vec::new();
        for (direction, dump) in ["calling", "called"].into_iter().zip(output.chunks(2 * self.used))
        {
            let (sent_after, received) = dump.split_at(self.used);
            for (case, _) in cases {
                let stack = u32::from(received[case.stack_note]);
                let misaligned =
                    peer != Peer::Themselves && stack % convention.stack_alignment() != 0;
                let word = convention.pointer_size() as usize;
                let problem = mismatch(case, word, [&self.sent, sent_after, received]);
                let problem = problem.or(misaligned.then(|| "the stack is misaligned".to_owned()));
                mismatches.extend(problem.map(|problem| format!("{direction}: {case}: {problem}")));
            }
        }
        let count = mismatches.len();
        mismatches.sort_by_key(String::len);
        mismatches.truncate(4);
        if count == 0 {
            Ok(())
        } else {
            Err(format!("{count} calls went wrong:\n{}", mismatches.join("\n")))
        }
    }
}

fn mismatch(case: &Case, word: usize, [sent, sent_after, received]: [&[u8]; 3]) -> Option<String> {
    case.values().enumerate().find_map(|(index, value)| {
        let name = if index < case.params.len() {
            format!("argument {index}")
        } else {
            "the result".into()
        };
        let mut mask = value.ty.mask();
        let mut expected = sent[value.offset..][..mask.len()].to_vec();
        if sent_after[value.offset..][..mask.len()] != expected {
            return Some(format!("the sender's own {name} was changed"));
        }
        if let Some(signed) = value.narrow_integer(word) {
            let negative = signed && expected.last().is_some_and(|top| *top >= 0x80);
            expected.resize(word, if negative { 0xff } else { 0 });
            mask.resize(word, 0xff);
        }
        let found = &received[value.offset..][..mask.len()];
        let differs = (0..mask.len()).any(|at| mask[at] != 0 && found[at] != expected[at]);
        differs.then(|| format!("{name} was sent as {expected:02x?} and arrived as {found:02x?}"))
    })
}

/// Runs `command`, whose words are separated by spaces, and gives its output.
fn run(directory: &Path, command: &str) -> Result<Vec<u8>, Failure> {
    let mut timed = Command::new("timeout");
    let output = timed.arg("600").args(command.split(' ')).current_dir(directory).output()?;
    if !output.status.success() {
        let errors = String::from_utf8_lossy(&output.stderr);
        let (directory, status) = (directory.display(), output.status);
        return Err(format!("`{command}` in {directory} failed ({status})\n{errors:.2000}").into());
    }
    Ok(output.stdout)
}
