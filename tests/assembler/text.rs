//! Assembly text: what it means, the ways people save it, and what is refused.

use rvjit::asm::TextAssembler;
use rvjit::isa::Disassembly;
use rvjit::{Address, CodeMemory};

use crate::{Random, START, assemble, hex, machine, run, target};

/// Each with the bytes that `tests/conformance assembly-programs` has recorded.
const PROGRAMS: [(&str, &str); 3] = [
    (include_str!("programs/syntax.s"), include_str!("programs/syntax.hex")),
    (include_str!("programs/macros.s"), include_str!("programs/macros.hex")),
    (include_str!("programs/data.s"), include_str!("programs/data.hex")),
];

#[test]
fn a_program_gives_the_bytes_that_llvm_does() {
    for (source, bytes) in PROGRAMS {
        let expected: String = bytes.split_whitespace().collect();
        assert_eq!(hex(&assemble("rv32imafc", source).unwrap()), expected);
    }
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    let plain = "top: addi a0, a0, 1 # one more\ncsrr a1, mstatus\n.word 0xab\nbnez a0, top\n";
    let expected = assemble("rv32imc", plain).unwrap();
    for variant in [
        plain.replace('\n', "\r\n"),
        plain.replace('\n', "\r"),
        format!("\u{feff}{plain}"),
        plain.replace(' ', "\t"),
        plain.replace(' ', "\u{a0}"),
        plain.replace(", ", ","),
        plain.to_uppercase(),
        plain.trim_end().to_owned(),
        plain.replace("one more", "größer \"'"),
    ] {
        assert_eq!(assemble("rv32imc", &variant).as_ref(), Ok(&expected), "{variant:?}");
    }
    assert_eq!(assemble("rv32imc", ""), Ok(Vec::new()));
}

#[test]
fn symbols_may_be_used_before_they_are_known() {
    let source = "
        li a0, twice; addi a0, a0, SMALL; la a1, PORT; add a0, a0, a1; ret
        twice = length * 2
        length = 2f - 1f
        .data
        1: .ascii \"abc\"; .align 3; 2:
        .equ SMALL, 100; .equ PORT, 0x1000";
    for isa in ["rv32imc", "rv64i"] {
        let code = assemble(isa, source).unwrap();
        let length = code.len() - code.windows(3).position(|bytes| bytes == b"abc").unwrap();
        assert_eq!(run(isa, &code, &[]), 2 * length as u64 + 100 + 0x1000);
    }
}

#[test]
fn a_jump_reaches_a_symbol_that_is_set_later() {
    let number = format!(".set goal, {}", START + 0x100 + 4);
    let settings = [
        ".set goal, base + 4",
        ".set goal, other; .set other, third + 2; .set third, base + 2",
        ".set other, base + 4; .set goal, other; .set goal, base",
        &number,
    ];
    for jump in ["j", "jal t0,", "call t0,", "tail", "beqz a0,"] {
        for (setting, isa) in settings.iter().flat_map(|it| [(it, "rv32imc"), (it, "rv64i")]) {
            let source =
                format!("{jump} goal; ret; .balign 256; base: .word 0; li a0, 7; ret; {setting}");
            let code = assemble(isa, &source).unwrap_or_else(|error| panic!("{source}: {error}"));
            assert_eq!(run(isa, &code, &[0]), 7, "{source}");
        }
    }
}

#[test]
fn a_jump_reaches_the_firmware_by_a_name_that_is_set_later() {
    let externals = |name: &str| (name == "print").then_some(Address::new(0x4200_0000));
    let [early, late] =
        [".set f, print; call f; j f", "call f; j f; .set f, print"].map(|source| {
            let (mut code, mut scratch) = ([0; 64], [0; 64]);
            let mut memory = CodeMemory::staging(&mut code, Address::new(START));
            let assembler = TextAssembler::new(target("rv32imc")).externals(&externals);
            assembler.assemble(source, &mut memory, &mut scratch).unwrap().bytes().to_vec()
        });
    assert_eq!(late, early);
}

#[test]
fn text_calls_the_firmware_by_name_and_names_its_entry_points() {
    let source = "unused: ret; entry: mv t2, ra; call twice; jal twice; mv ra, t2; j twice";
    let externals = |name: &str| (name == "twice").then_some(Address::new(0x4200_0000));
    let (mut code, mut scratch) = ([0; 64], [0; 64]);
    let mut memory = CodeMemory::staging(&mut code, Address::new(START));
    let assembler = TextAssembler::new(target("rv32imc")).externals(&externals);
    let program = assembler.assemble(source, &mut memory, &mut scratch).unwrap();
    let mut machine = machine("rv32imc", program.bytes());
    machine.load_code_at(0x4200_0000, &assemble("rv32i", "add a0, a0, a0; ret").unwrap()).unwrap();
    assert_eq!(machine.call(program.symbol("entry").unwrap().get(), &[1]).unwrap(), 8);
    assert_eq!(program.symbol("missing"), None);
}

#[test]
fn common_symbols_are_zeroed_aligned_and_out_of_the_way() {
    let source = "la a1, b; .comm a, 1, 1; .comm b, 4, 16; lw a0, (a1); andi a1, a1, 15
                  or a0, a0, a1; ret";
    let code = assemble("rv32imc", source).unwrap();
    assert_eq!((code.len(), run("rv32imc", &code, &[7])), (36, 0));
}

#[test]
fn thousands_of_labels_keep_their_places() {
    let block = |n| format!("l{n}: addi a0, a0, 1; j 1f; .word l{n}; 1: j l{}\n", n + 1);
    let source: String = (0..2000).map(block).chain(["l2000: ret".to_owned()]).collect();
    assert_eq!(run("rv32imc", &assemble("rv32imc", &source).unwrap(), &[0]), 2000);
}

#[test]
fn a_mistake_is_reported_with_its_place_and_cause() {
    let deep = format!("li a0, {}1", "(".repeat(1000));
    for (source, place, words) in [
        ("nop\r\n  frob a0", "2:3", "`frob` is not an instruction"),
        ("addi a0, a0, 2048", "1:14", "2047"),
        ("addi a0, a0, 0x100000001", "1:14", "2047"),
        ("addi a0, a0, far\nfar = 5000", "1:14", "2047"),
        ("addi a0, a0, a1", "1:14", "expected a number or a symbol, found `a1`"),
        ("addi a0 a0, 1", "1:9", "expected `,`"),
        ("add a0, a1", "1:11", "found the end of the statement"),
        ("add a0, a1, a2, a3", "1:15", "expected the end"),
        ("add a0, x32, a1", "1:9", "expected a register"),
        ("lw a0, 4", "1:9", "expected `(`"),
        ("andn a0, a0, a0", "1:1", "bb"),
        ("li a0, 0x100000000", "1:8", "4294967295"),
        ("li a0, 99999999999999999999", "1:8", "64 bits"),
        ("li a0, 09", "1:8", "octal"),
        ("li a0, 1 << 64", "1:8", "64 bits"),
        ("li a0, 1 / 0", "1:8", "divides by zero"),
        (&deep, "1:33", "nested too deeply"),
        ("lui a0, %hi(0x100000000)", "1:9", "4294967295"),
        ("beq a0, a1, 4096", "1:13", "4094"),
        ("c.beqz a0, 1f; .zero 300; 1:", "1:12", "254"),
        ("nop; j nowhere", "1:8", "`nowhere` is not defined"),
        (".word nowhere", "1:7", "`nowhere` is not defined"),
        ("j 1b; 1:", "1:3", "`1b` is not defined"),
        ("1: j 1f", "1:6", "`1f` is not defined"),
        ("j odd; .byte 1; odd:", "1:3", "odd address"),
        ("x: nop\nx: nop", "2:1", "`x` is already defined"),
        ("a = b + 1; b = a * 2; .word a", "1:5", "depends on itself"),
        ("1: nop; addi a0, a0, %pcrel_lo(1b)", "1:22", "%pcrel_hi"),
        ("x: sw t1, x, t1", "1:14", "another register"),
        ("csrr a0, mstatuss", "1:10", "CSR"),
        (".byte 256", "1:7", "from -128 to 255"),
        (".half x; x:", "1:7", "65535"),
        (".zero x; x:", "1:7", "constant"),
        ("j x; .set x, y", "1:14", "defined"),
        ("j x; .set x, y; .set y, x", "1:14", "constant"),
        ("j x; a: nop; b: .if b - a; .endif; .set x, a + 2", "1:3", "constant"),
        (".balign 3", "1:9", "power of two"),
        (".ascii \"abc", "1:12", "closing quote"),
        (".ascii \"\\q\"", "1:9", "escape"),
        ("nop\n/* nop", "2:1", "no closing `*/`"),
        (".org 8", "1:1", "not a directive"),
        ("li a0, 1UU", "1:8", "not a number"),
        (".float 1e39", "1:8", "too large"),
        (".popsection", "1:1", "no partner"),
        (".pushsection .text, 1", "1:14", "not supported"),
        (".option arch, +zicrs", "1:16", "did you mean `zicsr`?"),
        (".option arch, rv64i", "1:15", "the target's width"),
        (".option arch, -m, -zmmul; mul a0, a0, a0", "1:27", "needs `zmmul`"),
        (".option pop", "1:9", "no partner"),
        (".rept 2; nop", "1:1", "no partner"),
        (".rept 1000000000; .endr", "1:1", "at most"),
        (".insn r OP, 8, 0, a0, a0, a0", "1:13", "from 0 to 7"),
    ] {
        let message = assemble("rv32imc", source).expect_err(source).to_string();
        let is_right = message.starts_with(&format!("{place}: ")) && message.contains(words);
        assert!(is_right, "{source:.40}: {message}");
    }
}

#[test]
fn an_address_that_lui_or_auipc_cannot_form_on_rv64_is_refused() {
    let call = |distance: u64| format!(".option norelax; call {}", START + distance);
    assert!(assemble("rv64i", &call(0x7fff_f7fe)).is_ok());
    assert!(assemble("rv64i", &call(0x7fff_f800)).is_err());
    assert!(assemble("rv32i", &call(0x7fff_f800)).is_ok());
    assert!(assemble("rv64i", "x: lui a0, %hi(x + 0x40000000)").is_err());
}

#[test]
fn a_disassembly_of_any_bytes_assembles_to_those_bytes() {
    for (seed, isa) in (0..).zip(["rv32imafc_zbb_zcb", "rv64gc_zba", "rv32ec_zcmp", "rv32i"]) {
        let mut random = Random::new(seed);
        let bytes: Vec<u8> = (0..8001).map(|_| random.below(256) as u8).collect();
        let text = Disassembly::new(&bytes, &target(isa)).to_string();
        assert!(assemble(isa, &text).unwrap() == bytes, "{isa}");
    }
}

#[test]
fn damaged_text_is_assembled_or_refused_at_a_place_within_it() {
    for seed in 0..1200 {
        let characters: Vec<char> = PROGRAMS[seed as usize % PROGRAMS.len()].0.chars().collect();
        let (mut random, mut damaged) = (Random::new(seed), characters.clone());
        for _ in 0..=random.below(3) {
            let at = random.below(damaged.len());
            match random.below(3) {
                0 => damaged[at] = characters[random.below(characters.len())],
                1 => damaged.insert(at, characters[random.below(characters.len())]),
                _ => _ = damaged.drain(at..damaged.len().min(at + random.below(30))),
            }
        }
        let source: String = damaged.into_iter().collect();
        if let Err(error) = assemble("rv32imafc", &source) {
            assert!(source.get(error.span()).is_some(), "seed {seed}: {error}");
        }
    }
}

#[test]
fn a_pair_of_a_symbol_is_reached_as_a_word_of_it_is() {
    let pairs = assemble("rv32i_zilsd", "ld a0, x\nsd a0, x, t0\nx: .word 1, 2").unwrap();
    let spelt_out = "auipc a0, 0\nld a0, 16(a0)\nauipc t0, 0\nsd a0, 8(t0)\n.word 1, 2";
    assert_eq!(pairs, assemble("rv32i_zilsd", spelt_out).unwrap());
}

#[test]
fn a_distance_is_known_wherever_its_labels_are() {
    for before in [0, 4092, 8190] {
        let source =
            format!(".space {before}\na: .space 5000\nb:\n.if b - a == 5000\n.byte 7\n.endif");
        assert_eq!(assemble("rv32i", &source).unwrap().get(before + 5000), Some(&7));
    }
}

#[test]
fn a_symbol_may_look_like_a_register_that_has_another_name_too() {
    let source = ".set S1, 4\nmv X9, a0\nli a0, S1\n.data\n.word 1";
    let plain = assemble("rv32i", "mv s1, a0\nli a0, 4\n.data\n.word 1").unwrap();
    assert_eq!(assemble("rv32i", source), Ok(plain));
}

#[test]
fn a_section_is_kept_whose_name_only_starts_like_a_debuggers() {
    assert_eq!(assemble("rv32i", ".section .stable\n.word 1"), Ok(vec![1, 0, 0, 0]));
    assert_eq!(assemble("rv32i", ".section .stabstr\n.word 1"), Ok(Vec::new()));
}
