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
use rvjit::Abi;
use types::Generator;

const USAGE: &str = "usage: rvjit-interop DIRECTORY [SEED [ABI]]";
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

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let seed = arguments.get(1).map_or(Ok(1), |seed| seed.parse());
    let chosen = |abi: Abi| arguments.get(2).is_none_or(|name| name == abi.name());
    let profiles: Vec<_> = PROFILES.iter().filter(|profile| chosen(profile.0)).collect();
    let (Some(directory), Ok(seed), false) = (arguments.first(), seed, profiles.is_empty()) else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    let (waiting, status) = (Mutex::new(profiles.into_iter()), Mutex::new(ExitCode::SUCCESS));
    let next = || waiting.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some(profile) = next() {
                    let directory = Path::new(directory).join(profile.0.name());
                    if let Err(failure) = check(profile, seed, &directory) {
                        eprintln!("{}, seed {seed}: {failure}", profile.0);
                        *status.lock().unwrap() = ExitCode::FAILURE;
                    }
                }
            });
        }
    });
    status.into_inner().unwrap()
}

fn check(&(abi, march): &(Abi, &str), seed: u64, directory: &Path) -> Result<(), Failure> {
    let word = abi.convention().pointer_size() as usize;
    let random = fastrand::Rng::with_seed(seed.wrapping_mul(16).wrapping_add(abi as u64));
    let mut generator = Generator { random, word };
    let flattens = abi.convention().saved_float_size() > 0;
    let suits_gcc =
        |case: &Case| !flattens || !case.values().any(|it| it.ty.trips_gcc_flattening());
    let (mut cases, mut for_gcc, mut used) = (Vec::new(), 0, 0);
    while for_gcc < SIGNATURES {
        let case = Case::random(&mut generator, &mut used);
        for_gcc += usize::from(suits_gcc(&case));
        cases.push(case);
    }
    let mut sent = vec![0; DATA_BYTES];
    for value in cases.iter().flat_map(Case::values) {
        for (byte, bits) in sent[value.offset..].iter_mut().zip(value.ty.mask()) {
            *byte = generator.random.u8(..) & if bits == 0 { 0xff } else { bits };
        }
    }

    let mut image = vec![0; SENT - CODE];
    let entries = generated_side::compile(&cases, abi, march, &mut image)?;
    image.extend(&sent);
    fs::create_dir_all(directory)?;
    fs::write(directory.join("image.bin"), image)?;

    let clang = ["clang-22", if word == 4 { "--target=riscv32" } else { "--target=riscv64" }];
    for (name, compiler) in [("clang", &clang[..]), ("gcc", &["riscv64-unknown-elf-gcc"])] {
        let all = cases.iter().zip(entries.iter().copied());
        let chosen: Vec<_> = all.filter(|(case, _)| name != "gcc" || suits_gcc(case)).collect();
        fs::write(directory.join(format!("{name}.c")), c_side::program(&chosen, used, word))?;
        let flags = "-O1 -w -ffreestanding -fno-strict-aliasing -mno-relax";
        let compiler = compiler.join(" ");
        run(directory, &format!("{compiler} -march={march} -mabi={abi} {flags} -c {name}.c"))?;
        run(directory, &format!("ld.lld-22 --section-start=.image={CODE:#x} {name}.o -o {name}"))?;
        let output = run(directory, &format!("qemu-riscv{} ./{name}", 8 * word))?;
        if output.len() != 4 * used {
            return Err(format!("the program from {name} wrote {} bytes", output.len()).into());
        }

        let directions = [format!("calling {name}"), format!("called by {name}")];
        let mut mismatches = Vec::new();
        for (index, (direction, dump)) in directions.iter().zip(output.chunks(2 * used)).enumerate()
        {
            let (sent_after, received) = dump.split_at(used);
            for (case, _) in &chosen {
                let stack = u32::from(received[case.stack_note]);
                let misaligned = index == 0 && stack % abi.convention().stack_alignment() != 0;
                let problem = mismatch(case, word, [&sent, sent_after, received]);
                let problem = problem.or(misaligned.then(|| "the stack is misaligned".to_owned()));
                mismatches.extend(problem.map(|problem| format!("{direction}: {case}: {problem}")));
            }
        }
        if !mismatches.is_empty() {
            let count = mismatches.len();
            mismatches.sort_by_key(String::len);
            mismatches.truncate(4);
            return Err(format!("{count} calls went wrong:\n{}", mismatches.join("\n")).into());
        }
        println!("{abi}: {} signatures agree with {name} in both directions", chosen.len());
    }
    Ok(())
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
