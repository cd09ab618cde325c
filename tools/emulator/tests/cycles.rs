//! The cycle model against loops that were timed on Hazard3's own Verilog.

use rvjit_emulator::{CallRules, Cycles, Machine, Register};

/// Each body, followed by `addi t0, t0, -1; bnez t0, BODY`, as clang 22 assembles it. Then the
/// instructions and the cycles of one trip in the steady state.
const LOOPS: &[(&str, u64, u64)] = &[
    // addi a0, a0, 1; xor a1, a1, a0; slli a2, a1, 3
    ("0505a98d13963500fd12e39b02fe", 5, 5),
    // lw a0, 0(a5); addi a1, a1, 1
    ("88438505fd12e39d02fe", 4, 4),
    // lw a0, 0(a5); add a1, a1, a0
    ("8843aa95fd12e39d02fe", 4, 5),
    // lw a0, 0(a5); addi a2, a2, 1; add a1, a1, a0
    ("88430506aa95fd12e39c02fe", 5, 5),
    // lw a0, 0(a5); sw a0, 4(a5)
    ("8843c8c3fd12e39d02fe", 4, 4),
    // lw a0, 0(a5); lw a1, 0(a0)
    ("88430c41fd12e39d02fe", 4, 5),
    // lw a0, 0(a5); beqz a0, 1f; addi a1, a1, 1; 1:
    ("884311c18505fd12e39c02fe", 5, 6),
    // mul a0, a3, a4; add a1, a1, a0
    ("3385e602aa95fd12e39c02fe", 4, 4),
    // mulhu a0, a3, a4; add a1, a1, a0
    ("33b5e602aa95fd12e39c02fe", 4, 4),
    // divu a0, a3, a4
    ("33d5e602fd12e39d02fe", 3, 21),
    // rem a0, a3, a4
    ("33e5e602fd12e39d02fe", 3, 21),
    // beqz a3, 1f; addi a1, a1, 1; 1:
    ("91c28505fd12e39d02fe", 4, 4),
    // bnez a3, 1f; addi a1, a1, 1; 1: xori a2, a2, 1
    ("91e2850513461600fd12e39b02fe", 4, 5),
    // bnez a3, 1f; addi a1, a1, 1; addi a1, a1, 1; 1: xori a2, a2, 1
    ("99e28505850513461600fd12e39a02fe", 4, 6),
    // bnez a3, 1f; addi a1, a1, 1; addi a1, a1, 1; 1: addi a2, a2, 1
    ("99e2850585050506fd12e39b02fe", 4, 5),
    // j 1f; nop; 1: xori a2, a2, 1
    ("11a0010013461600fd12e39b02fe", 4, 5),
    // jal 2f; j 1f; 2: addi a1, a1, 1; ret; 1: xori a2, a2, 1
    ("112019a08505828013461600fd12e39902fe", 7, 10),
    // li a0, 4; nop; 1: addi a1, a1, 1; addi a0, a0, -1; bnez a0, 1b
    ("1145010085057d1575fdfd12e39a02fe", 16, 19),
    // li a0, 4; nop; 1: addi a0, a0, -1; beqz a0, 2f; addi a1, a1, 1; j 1b; 2:
    ("114501007d1519c18505edbffd12e39902fe", 18, 23),
    // li a0, 4; 1: xori a1, a1, 1; addi a0, a0, -1; bnez a0, 1b
    ("114593c515007d156dfdfd12e39a02fe", 15, 19),
    // amoadd.w a0, zero, (a5)
    ("2fa50700fd12e39d02fe", 3, 6),
    // cm.push {ra, s0}, -16; cm.pop {ra, s0}, 16
    ("52b852bafd12e39d02fe", 4, 8),
];

/// `jr t1`, since some bodies overwrite `ra`.
const LEAVE: [u8; 2] = [0x02, 0x83];
const T0: Register = Register::x(5);

/// A machine that has run `hex` for `trips`.
fn after(hex: &str, trips: u64) -> Machine {
    let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
    let code: Vec<u8> = (0..hex.len()).step_by(2).map(byte).chain(LEAVE).collect();
    let mut machine = Machine::new("rv32imac_zcmp".parse().unwrap());
    machine.set_call_rules(CallRules::NONE);
    let body = machine.load_code(&code).unwrap();
    let start = machine.load_code(&[0x06, 0x83, 0x02, 0x88]).unwrap(); // mv t1, ra; jr a6
    let word = machine.allocate(8).unwrap();
    machine.write_word(word, word).unwrap();
    machine.set_register(T0, trips);
    machine.call(start, &[0, 0, 0, 1000, 7, word, body]).unwrap();
    machine
}

#[test]
fn each_loop_takes_what_it_does_on_the_verilog() {
    for &(hex, instructions, cycles) in LOOPS {
        let (short, long) = (after(hex, 10), after(hex, 11));
        let trip = (long.instructions() - short.instructions(), long.cycles() - short.cycles());
        assert_eq!(trip, (instructions, cycles), "{hex}");
    }
}

#[test]
fn the_profile_and_mcycle_agree_with_the_total() {
    const MCYCLE: u16 = 0xb00;
    for &(hex, ..) in LOOPS {
        let machine = after(hex, 10);
        let all: Cycles = machine.profile().into_iter().map(|(_, spent)| spent).sum();
        assert_eq!((all.instructions, all.total()), (machine.instructions(), machine.cycles()));
        assert_eq!(machine.csr(MCYCLE), Some(machine.cycles()));
    }
}
