//! The long run of the differential test.

use clap::{Arg, ArgAction, Command, value_parser};
use rvjit_verify::{Profile, Tally, generate, profile_of, run_seed};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

fn command() -> Command {
    let number = |name: &'static str, default, help| {
        Arg::new(name)
            .long(name)
            .value_name("N")
            .default_value(default)
            .value_parser(value_parser!(u64))
            .help(help)
    };
    Command::new("rvjit-verify")
        .about("Compare random compiled functions with the interpreter")
        .args([
            number("functions", "1000000", "Stop once this many functions agree"),
            number("seed", "0", "The first seed"),
            number("failures", "1", "Stop after this many failures"),
            Arg::new("profile")
                .long("profile")
                .value_name("PROFILE")
                .action(ArgAction::Append)
                .value_parser(|text: &str| text.parse::<Profile>())
                .help("Use only these profiles, such as \"rv32imac strict scarce\""),
            Arg::new("coverage")
                .long("coverage")
                .action(ArgAction::SetTrue)
                .help("List the patterns and expansions that never fired"),
            Arg::new("run-only")
                .long("run-only")
                .action(ArgAction::SetTrue)
                .conflicts_with("coverage")
                .help("Leave out the allocation checker, for speed"),
            Arg::new("out")
                .long("out")
                .value_name("DIR")
                .default_value("target/failures")
                .value_parser(value_parser!(PathBuf))
                .help("Where each failure goes, shrunk to a file test"),
            Arg::new("keep")
                .long("keep")
                .value_name("DIR")
                .value_parser(value_parser!(PathBuf))
                .help("Write every case here as a file test, whether or not it fails"),
        ])
}

fn main() -> std::io::Result<ExitCode> {
    let matches = command().get_matches();
    let number = |name| *matches.get_one::<u64>(name).expect("it has a default");
    let out: &PathBuf = matches.get_one("out").expect("it has a default");
    let mut profiles =
        matches.get_many("profile").map_or_else(Profile::all, |chosen| chosen.cloned().collect());

    if matches.get_flag("run-only") {
        profiles = profiles.into_iter().map(Profile::untraced).collect();
    }

    let (start, mut tally, mut failures) = (Instant::now(), Tally::default(), 0);
    let mut seed = number("seed");
    while tally.functions < number("functions") && failures < number("failures") {
        if let Some(kept) = matches.get_one::<PathBuf>("keep") {
            let profile = profile_of(seed, &profiles);
            let text = format!("; only: {profile}\n{}", generate(seed, profile));
            std::fs::create_dir_all(kept)?;
            std::fs::write(kept.join(format!("seed_{seed}.ir")), text)?;
        }
        if let Err(finding) = run_seed(seed, &profiles, &mut tally) {
            // Shrinking repeats a panic many times over, and once is enough to read.
            let hook = std::panic::take_hook();
            std::panic::set_hook(Box::new(|_| {}));
            let finding = finding.shrunk();
            std::panic::set_hook(hook);
            let path = out.join(format!("seed_{seed}.ir"));
            std::fs::create_dir_all(out)?;
            std::fs::write(&path, finding.to_string())?;
            println!("{}: on {}, {}", path.display(), finding.profile, finding.problem);
            failures += 1;
        }
        seed = seed.wrapping_add(1);
    }
    if matches.get_flag("coverage") {
        tally.coverage.missing().iter().for_each(|row| println!("never fired: {row}"));
    }
    println!("{tally}; {failures} failed; {:.0?}; the next seed is {seed}", start.elapsed());
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
