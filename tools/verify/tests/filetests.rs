//! The files in `tests/filetests`, whose comments `docs/ir.md` describes.

use rvjit_ir::listing::{Code, assembly};
use rvjit_verify::{Case, Profile, Rig, Verdict, check, directives};
use std::{fs, path::PathBuf};

/// Everything from here to the end of a file is generated.
const LISTINGS: &str = "\n; ==== ";

fn files() -> Vec<(PathBuf, String)> {
    let entries =
        fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/filetests")).unwrap();
    let paths = entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|kind| kind == "ir"));
    let files: Vec<_> = paths
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap().replace('\r', "")))
        .collect();
    assert!(!files.is_empty());
    files
}

#[test]
fn calls_give_their_results_on_every_profile() {
    let mut failures = Vec::new();
    for (path, text) in files() {
        let name = path.file_name().unwrap().to_string_lossy();
        let (case, expected) = Case::parse(&name, &text).unwrap_or_else(|error| panic!("{error}"));
        assert!(!case.calls.is_empty(), "{name} runs nothing");
        let only: Vec<_> = directives(&text, "only").map(Profile::named).collect();
        for profile in if only.is_empty() { Profile::all() } else { only } {
            let verdict = check(&case, &profile);
            let Verdict::Agrees(outcomes) = verdict else {
                failures.push(format!("{name}, {profile}: {verdict:?}"));
                continue;
            };
            for ((outcome, expected), line) in
                outcomes.iter().zip(&expected).zip(directives(&text, "run"))
            {
                if expected.as_ref().is_some_and(|expected| expected != outcome) {
                    failures.push(format!("{name}, {profile}: `{line}` gives {outcome}"));
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn listing(case: &Case, profile: &Profile) -> String {
    let mut rig = Rig::new(&case.module, profile);
    let mut buffers = rig.bed.buffers(1 << 16, 1 << 16).unwrap();
    let mut jit = buffers.jit();
    rig.compile(&mut jit).unwrap();
    let names = case.module.functions.iter().map(|function| function.name.clone());
    let functions: Vec<_> = names.zip(rig.links.functions).collect();
    let names = case.module.firmware.iter().map(|firmware| firmware.name.clone());
    let firmware: Vec<_> = names.zip(rig.links.firmware).collect();
    assembly(&Code { jit: &jit, functions: &functions, firmware: &firmware })
}

#[test]
fn listings_are_up_to_date() {
    let mut stale = Vec::new();
    for (path, text) in files() {
        let name = path.file_name().unwrap().to_string_lossy();
        let (case, _) = Case::parse(&name, &text).unwrap_or_else(|error| panic!("{error}"));
        let mut fresh = text.split(LISTINGS).next().unwrap().to_owned();
        for profile in directives(&text, "show").map(Profile::named) {
            fresh += &format!("{LISTINGS}{profile}\n");
            fresh.extend(
                listing(&case, &profile)
                    .lines()
                    .map(|line| format!("; {line}").trim_end().to_owned() + "\n"),
            );
        }
        if std::env::var_os("RVJIT_BLESS").is_some() {
            fs::write(&path, &fresh).unwrap();
        } else if fresh != text {
            let line = fresh.lines().zip(text.lines()).take_while(|(new, old)| new == old).count();
            stale.push(format!(
                "{name}:{}: now `{}`",
                line + 1,
                fresh.lines().nth(line).unwrap_or_default()
            ));
        }
    }
    assert!(
        stale.is_empty(),
        "{}\nrun this test with RVJIT_BLESS=1 and read the diff",
        stale.join("\n")
    );
}
