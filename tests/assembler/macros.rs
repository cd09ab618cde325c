//! Macros, conditionals and included files: their mistakes, their limits and their memory.

use crate::*;

const MACROS: &str = include_str!("programs/macros.s");

fn with_files(source: &str, files: &[(&str, &str)]) -> Result<String, TextError> {
    let (mut code, mut scratch) = ([0; 256], [0; 2048]);
    let mut memory = CodeMemory::staging(&mut code, Address::new(START));
    let files = |name: &str| files.iter().find(|(known, _)| *known == name).map(|&(_, text)| text);
    let assembler = TextAssembler::new(Target::RV32IMC);
    Ok(hex(assembler.assemble_with_files(source, &files, &mut memory, &mut scratch)?.bytes()))
}

fn scratch_words(source: &str, lent: usize) -> Result<(Vec<u8>, usize), TextError> {
    let (mut code, mut scratch) = (vec![0; 1 << 18], vec![u32::MAX; lent]);
    let mut memory = CodeMemory::staging(&mut code, Address::new(START));
    let program =
        TextAssembler::new(Target::RV32IMC).assemble(source, &mut memory, &mut scratch)?;
    Ok((program.bytes().to_vec(), program.scratch_words()))
}

#[test]
fn the_way_macros_were_saved_changes_nothing() {
    let expected = assemble("rv32imc", MACROS).unwrap();
    for variant in [
        MACROS.replace('\n', "\r\n"),
        MACROS.replace('\n', "\r"),
        MACROS.replace('\n', " # it's a \"comment\n"),
        MACROS.replace('\n', " /* .endm */\n\n"),
        MACROS.replace("    ", "\u{a0}"),
        MACROS.replace(".macro", ".MACRO").replace(".endm", ".ENDM").replace("bump a", "BUMP a"),
    ] {
        assert_eq!(assemble("rv32imc", &variant).as_ref(), Ok(&expected), "{variant}");
    }
}

#[test]
fn an_included_file_brings_symbols_macros_sections_and_other_files() {
    let files = [
        ("chip.inc", "\u{feff}.ifndef PORT\r\nPORT = 5\r\n.include \"lib/boot.inc\"\r\n.endif"),
        (
            "lib/boot.inc",
            ".macro out v; li a0, \\v; .endm; .pushsection .init; boot: nop; .popsection",
        ),
    ];
    let source = ".include \"chip.inc\"; .include \"chip.inc\"; out PORT; j boot";
    assert_eq!(with_files(source, &files).unwrap(), "01001545f5bf");
}

#[test]
fn a_label_that_a_macro_pieces_together_can_be_looked_up() {
    let source = ".irp n, 1, 2; handler_\\n: nop; .endr";
    let (mut code, mut scratch) = ([0; 16], [0; 64]);
    let mut memory = CodeMemory::staging(&mut code, Address::new(START));
    let assembler = TextAssembler::new(Target::RV32I);
    let program = assembler.assemble(source, &mut memory, &mut scratch).unwrap();
    assert_eq!(program.symbol("handler_2"), Some(Address::new(START + 4)));
}

#[test]
fn a_mistake_is_traced_through_macros_and_files() {
    let files = [
        ("a.inc", "nop\n.macro far to\n nop\n j \\to\\()_end\n.endm\n.if BAD\n far y\n.endif"),
        ("self.inc", ".include \"self.inc\""),
    ];
    let within = "is not defined (in line 2 of the macro `far`)";
    for (source, expected) in [
        ("BAD = 0\n.include \"a.inc\"\n  far x\nnop", format!("3:3: `x_end` {within}")),
        (
            "BAD = 1\n.include \"a.inc\"",
            format!("2:1: `y_end` {within} (in line 7 of the file `a.inc`)"),
        ),
        (".include \"b.inc\"", "1:11: `b.inc` is not a file that can be included".into()),
        ("nop\n.irp r, a0, a9\nmv \\r, a0\n.endr", "2:1: expected a register, found `a9`".into()),
    ] {
        assert_eq!(with_files(source, &files).unwrap_err().to_string(), expected);
    }
    let endless = with_files(".include \"self.inc\"", &files).unwrap_err().to_string();
    assert!(endless.contains("100 levels"), "{endless}");
}

#[test]
fn misuse_and_excess_are_refused_by_name() {
    let parameters: String = (0..33).map(|n| format!(" p{n}")).collect();
    let many = format!(".macro m{parameters}; .endm");
    let deep = ".if 1;".repeat(32);
    for (source, place, words) in [
        (".macro m", "1:1", "no partner"),
        (".endm", "1:1", "no partner"),
        (".exitm", "1:1", "no partner"),
        (".macro m; .rept 2; .exitm; .endr; .endm; m", "1:42", "`.endr` first"),
        (".macro m a; .endm; m 1 /* nop\nnop", "1:24", "no closing `*/`"),
        (".irp x, 1 /* nop\n.endr", "1:1", "no partner"),
        (".macro m; .endm; .macro M; .endm", "1:25", "already defined"),
        (".macro m a, a; .endm", "1:13", "already defined"),
        (".macro m a:rest; .endm", "1:12", "`req` or `vararg`"),
        (".macro m a:vararg, b; .endm", "1:20", "no parameter after"),
        (".macro m a; .endm; m 1, 2", "1:25", "no more arguments"),
        (".macro m a; .endm; m b=2", "1:22", "`b` is not a parameter"),
        (".macro m a, b:req; .endm; m 1", "1:27", "requires argument 2"),
        ("m; .macro m; .endm", "1:1", "not an instruction"),
        (".purgem m", "1:9", "not defined"),
        (".macro m; m; .endm; m", "1:21", "100 levels"),
        (".macro m a; m \\a\\a; .endm; .irp x, 1; .endr; m m", "1:46", "scratch is full"),
        (".macro m n; .if \\n; m \\n-1; m \\n-1; .endif; .endm; m 40", "1:52", "at most 16 MiB"),
        (&many, "1:128", "at most 32 parameters"),
        (".macro m; .if 1; .endm; m; .endif", "1:25", "`.if` has no partner"),
        (".macro m; .endr; .endm; .rept 2; m; .endr", "1:34", "`.endr` has no partner"),
        (".irp x, 1; nop", "1:1", "no partner"),
        ("nop; .if 1; .if 0; .endif", "1:6", "no partner"),
        (".if 0; nop", "1:1", "no partner"),
        (".else", "1:1", "no partner"),
        (".if 0; .else; .else; .endif", "1:15", "no partner"),
        (".if 1; .else; .elseif 1; .endif", "1:15", "no partner"),
        (".if later; .endif; later = 1", "1:5", "known at this point"),
        (".iffy 1", "1:1", "not a directive"),
        (&deep, "1:187", "31 levels"),
        (".if 1; .error \"too big\"; .endif", "1:16", "reports an error: `too big`"),
        ("x = 1; .equiv x, 2", "1:15", "already defined"),
    ] {
        let message = assemble("rv32imc", source).expect_err(source).to_string();
        let is_right = message.starts_with(&format!("{place}: ")) && message.contains(words);
        assert!(is_right, "{source:.60}: {message}");
    }
}

#[test]
fn too_little_scratch_is_reported_and_never_gives_other_bytes() {
    for source in [MACROS, include_str!("programs/data.s")] {
        let (expected, needed) = scratch_words(source, 1 << 16).unwrap();
        assert_eq!(scratch_words(source, needed).unwrap().0, expected);
        for lent in 0..needed {
            match scratch_words(source, lent) {
                Ok((bytes, _)) => assert_eq!(bytes, expected, "{lent} words"),
                Err(error) => {
                    assert_eq!(error.assembler_error(), Some(Error::ScratchFull), "{lent}")
                }
            }
        }
    }
}

#[test]
fn using_a_macro_more_often_takes_no_more_scratch() {
    let words = |uses| {
        let source = format!(".macro m r; addi \\r, \\r, 1; .endm; .rept {uses}; m a0; .endr");
        scratch_words(&source, 1 << 10).unwrap().1
    };
    assert_eq!(words(10_000), words(1));
}

#[test]
fn a_short_source_can_make_many_labels() {
    let source =
        ".macro m; j .L\\@; unimp; .L\\@: addi a0, a0, 1; .endm; .rept 30000; m; .endr; ret";
    assert_eq!(run("rv32imc", &scratch_words(source, 1 << 20).unwrap().0, &[0]), 30_000);
}
