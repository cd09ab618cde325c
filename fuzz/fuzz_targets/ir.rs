//! Text is refused with errors that can be drawn, or prints as text that reads back. If the
//! compiler accepts it too, its `; run:` calls do what the interpreter says.

#![no_main]

use libfuzzer_sys::fuzz_target;
use rvjit_fuzz::choose;
use rvjit_ir::{self as ir, Diagnostic};
use rvjit_verify::{Case, Problem, Profile, Verdict, check, directives};
use std::sync::LazyLock;

/// Copying more data than this for each call would take all the time.
const MOST_DATA_BYTES: usize = 1 << 17;

static PROFILES: LazyLock<Vec<Profile>> = LazyLock::new(Profile::all);

fuzz_target!(|input: &[u8]| {
    let text = String::from_utf8_lossy(input);
    let draw = |errors: &[Diagnostic]| ir::render(errors, "fuzz.ir", &text, false);
    let module = match ir::parse(&text) {
        Ok(module) => module,
        Err(errors) => return assert!(draw(&errors).starts_with("error")),
    };
    if module.data.iter().map(|data| data.bytes.len()).sum::<usize>() > MOST_DATA_BYTES {
        return;
    }
    let printed = module.to_string();
    let again = ir::parse(&printed).unwrap_or_else(|errors| panic!("{errors:?} in\n{printed}"));
    assert_eq!(again.to_string(), printed);

    let calls = Case::parse("fuzz.ir", &text).map_or(Vec::new(), |(case, _)| case.calls);
    let case = Case { module, calls };
    let named = directives(&text, "only")
        .find_map(|name| PROFILES.iter().find(|profile| profile.to_string() == name));
    let profile = named.unwrap_or(choose(input, &PROFILES));
    match check(&case, profile) {
        Verdict::Agrees(_) => {}
        Verdict::Undefined(why) => assert!(!why.is_ill_formed(), "{profile} accepts {why:?}"),
        Verdict::Fails(Problem::Refused(refusal)) => {
            assert!(draw(&[refusal.diagnostic(&case.module)]).starts_with("error"));
        }
        Verdict::Fails(problem) => panic!("on {profile}: {problem}"),
    }
});
