//! `rvjit compile` and `rvjit run` on `.ir` text, as a user meets them.

mod support;

const MANUAL: &str = include_str!("../../../docs/ir.md");

/// The example at the top of the manual's page.
fn sum() -> String {
    MANUAL.replace('\r', "").split("```").nth(1).unwrap().strip_prefix("ir\n").unwrap().into()
}

/// The exit status, standard output and standard error, with `text` as the `.ir` file.
fn rvjit(arguments: &str, text: &str) -> (i32, String, String) {
    let (command, rest) = arguments.split_once(' ').unwrap_or((arguments, ""));
    let arguments = [command, "-", "--format", "ir"].into_iter().chain(rest.split_whitespace());
    support::run(arguments, text.as_bytes())
}

#[track_caller]
fn assert_fails(arguments: &str, text: &str, status: i32, phrases: &[&str]) {
    let (actual, output, errors) = rvjit(arguments, text);
    assert_eq!((actual, output.as_str()), (status, ""), "{errors}");
    assert!(
        phrases.iter().all(|phrase| errors.contains(phrase)),
        "wanted {phrases:?} in:\n{errors}"
    );
}

#[test]
fn the_manuals_example_runs_on_any_target() {
    for options in
        ["", "--march rv32ec --strict-align", "--march rv64gc --abi lp64", "--address 0x20000000"]
    {
        assert_eq!(rvjit(&format!("run 4 {options}"), &sum()), (0, "0xa\n".into(), String::new()));
    }
}

#[test]
fn line_endings_tabs_and_a_byte_order_mark_change_nothing() {
    let awkward = format!("\u{feff}{}", sum().trim_end().replace('\n', "\r\n").replace(' ', "\t"));
    assert_eq!(rvjit("compile", &awkward), rvjit("compile", &sum()));
}

#[test]
fn results_are_bits_at_their_types_width() {
    let text = "version 1\nfunction same(%a: i32, %b: i64, %c: f32) -> i32, i64, f32 convention fast {\nreturn %a, %b, %c\n}";
    for march in ["rv32imac", "rv64gc"] {
        let (_, output, errors) =
            rvjit(&format!("run --invoke same -1 0x10 -1.5 --march {march}"), text);
        assert_eq!(output, "0xffffffff\n0x10\n0xbfc00000\n", "{errors}");
    }
}

#[test]
fn firmware_calls_are_shown_and_named() {
    let text = "version 1\nfirmware log(i32, i64) at 0x42001000\nfunction run() {\ncall log(1, -1)\nreturn\n}";
    assert_eq!(rvjit("run", text), (0, String::new(), "log(0x1, 0xffffffffffffffff)\n".into()));
    assert!(rvjit("compile", text).1.contains("# log"));
}

#[test]
fn a_call_reaches_firmware_at_any_distance() {
    const CODE: i64 = 0x9000_0000;
    // Each form of call ends at one of these distances.
    let edges = [1 << 18, 1 << 20, (1 << 31) - (1 << 20), 1 << 31];
    let around = edges.iter().flat_map(|edge| [edge - 4, *edge, edge + 4]);
    for distance in around.flat_map(|distance| [distance, -distance]) {
        for (isa, mask) in [("rv32imac", 0xffff_ffff), ("rv64imac", -1)] {
            let at = (CODE + distance) & mask;
            let text = format!(
                "version 1\nfirmware log(i32) at {at:#x}\nfunction run() {{\ncall log(1)\nreturn\n}}"
            );
            let outcome =
                rvjit(&format!("run --march {isa} --address {CODE:#x} --code-memory 4096"), &text);
            assert_eq!(outcome, (0, String::new(), "log(0x1)\n".into()), "{at:#x} on {isa}");
        }
    }
}

#[test]
fn each_kind_of_failure_has_its_status() {
    assert_fails("run 9", &sum(), 3, &["trap", "`run`", "<stdin>:10"]);
    assert_fails(
        "run --limit 1000",
        "version 1\nfunction run() {\nspin:\njump spin\n}",
        3,
        &["limit"],
    );
    assert_fails("run", &sum(), 2, &["takes (i32)"]);
    assert_fails("run 4294967296", &sum(), 2, &["range"]);
    assert_fails("run 1 --abi lp64", &sum(), 2, &["ilp32"]);
    assert_fails("run 1 --invoke sum", &sum(), 1, &["no function `sum`", "run"]);
    assert_fails(
        "compile --workspace 64",
        &sum(),
        1,
        &["workspace", "it compiles with --workspace"],
    );
}

#[test]
fn mistakes_are_shown_at_their_place() {
    let wrong =
        |from, to, phrases: &[&str]| assert_fails("compile", &sum().replace(from, to), 1, phrases);
    wrong("version 1", "", &["`version 1`"]);
    wrong("version 1", "version 2", &["<stdin>:1:9", "only version 1"]);
    wrong("add $i", "addd $i", &["<stdin>:15:10", "^^^^", "did you mean `add`?"]);
    wrong("%more, next", "%more, nxet", &["did you mean `next`?"]);
    wrong("$sum, %byte", "$sum, byte", &["did you mean `%byte`?"]);
    wrong("%more = ", "%byte = ", &["defined twice", "$variable"]);
    wrong("%count, 8", "%count, 0x100000000", &["the range is"]);
    wrong("%too_many, 1", "%too_many, 0", &["<stdin>:10:", "from 1 to 255"]);
    wrong("return $sum", "trap 256", &["from 1 to 255"]);
    wrong("load i32", "load i64", &["<stdin>:14:5", "`add`", "the operands are i32, i64"]);
    wrong("    return $sum\n", "", &["<stdin>:6:10", "end"]);
    wrong("\n}", "", &["no closing"]);

    let (_, _, errors) = rvjit("compile", &sum().replace("gt_u", "gt").replace("lt_u", "lt"));
    assert_eq!(
        errors.matches("error:").count(),
        2,
        "one for each mistake, none for their consequences:\n{errors}"
    );
}

#[test]
fn no_damage_to_a_file_makes_the_reader_panic() {
    let text = sum();
    let mut refused = 0;
    for at in 0..text.len() {
        for (inserted, skipped) in
            [("", 1), ("", 7), ("é", 0), ("\n", 0), (":", 1), ("-", 0), ("%", 1), ("}", 0)]
        {
            let damaged = format!(
                "{}{inserted}{}",
                &text[..at],
                text.get(at + skipped..).unwrap_or_default()
            );
            match rvjit_cli::ir::parse(&damaged) {
                Ok(module) => {
                    assert!(rvjit_cli::ir::parse(&module.to_string()).is_ok(), "{damaged}")
                }
                Err(errors) => {
                    refused += usize::from(
                        rvjit_cli::ir::render(&errors, "f", &damaged, false).contains("f:"),
                    )
                }
            }
        }
    }
    assert!(refused > text.len(), "{refused}");
}

#[test]
fn the_profile_counts_each_instruction() {
    let (status, output, _) = rvjit("run 7 --profile", &sum());
    assert!(status == 0 && output.starts_with("0x1c\n"), "{output}");
    let load = output.lines().find(|line| line.contains("lbu")).unwrap();
    assert_eq!(load.split_whitespace().next(), Some("7"), "{output}");
}

/// The first number of the line that ends in `name`.
#[track_caller]
fn figure(output: &str, name: &str) -> u64 {
    let line = output.lines().find(|line| line.ends_with(name)).expect(output);
    line.split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
fn the_summary_accounts_for_every_cycle() {
    let (_, output, _) = rvjit("run 7 --cycles --profile", &sum());
    let cycles = output.lines().find_map(|line| line.strip_prefix("cycles ")).unwrap();
    let shares = output.lines().filter(|line| line.contains('%'));
    let all: u64 = shares.map(|line| figure(line, "")).sum();
    assert_eq!(all.to_string(), cycles, "{output}");
    // The example's one guard is a comparison of its count, outside the loop.
    assert!((1..=3).contains(&figure(&output, "guards")), "{output}");
    assert!(figure(&output, "the rest") >= 7 * 3, "{output}");
}

#[test]
fn alignment_is_strict_unless_the_core_is_said_to_allow_more() {
    let module = wat::parse_str(
        r#"(module (memory 1) (data (i32.const 1) "abcd")
            (func (export "run") (param i32) (result i32) (i32.load (local.get 0))))"#,
    )
    .unwrap();
    let output = |command: &str| {
        let arguments = command.split(' ').chain(["--format", "wasm"]);
        let (status, output, errors) = support::run(arguments, &module);
        assert_eq!(status, 0, "{errors}");
        output
    };
    assert_eq!(output("compile -"), output("compile - --strict-align"));
    assert_ne!(output("compile -"), output("compile - --misaligned"));
    for command in ["run - 1", "run - 1 --misaligned"] {
        assert_eq!(output(command), "0x64636261\n");
    }
}

#[test]
fn the_manuals_dumps_are_what_the_command_prints() {
    let manual = include_str!("../../../docs/architecture.md").replace('\r', "");
    let block = |tag: &str| {
        let mut blocks = manual.split("```").filter_map(|it| it.split_once('\n'));
        blocks.find(|(name, _)| *name == tag).unwrap().1.to_string()
    };
    for stage in ["records", "liveness", "demand"] {
        let printed = rvjit(&format!("compile --dump {stage}"), &block("ir"));
        assert_eq!(printed, (0, block(stage), String::new()));
    }
}
