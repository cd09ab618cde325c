//! What the machine refuses, and how it meets the host. What each instruction computes is compared
//! with QEMU by `tests/conformance`. The words here are llvm-mc's.

use rvjit_emulator::{CallRules, Cause, Fault, Isa, IsaError, Machine, MapError, Register};
use std::cell::Cell;
use std::rc::Rc;

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn load(isa: &str, words: &[u32]) -> (Machine, u64) {
    let mut machine = Machine::new(isa.parse().unwrap());
    let function = machine.load_code(&bytes(words)).unwrap();
    (machine, function)
}

fn cause(outcome: Result<u64, Fault>) -> Cause {
    outcome.unwrap_err().cause
}

fn changed_register(outcome: Result<u64, Fault>) -> String {
    match cause(outcome) {
        Cause::RegisterNotPreserved { register, .. } => register.to_string(),
        other => panic!("{other}"),
    }
}

const RETURN_ONE: &[u32] = &[
    0x0010_0513, // li a0, 1
    0x0000_8067, // ret
];
const RETURN_TWO: &[u32] = &[
    0x0020_0513, // li a0, 2
    0x0000_8067, // ret
];
/// Calls `a1`, and returns what it leaves in `a0`.
const CALL_A1: &[u32] = &[
    0xff01_0113, // addi sp, sp, -16
    0x0011_2623, // sw ra, 12(sp)
    0x0005_80e7, // jalr a1
    0x00c1_2083, // lw ra, 12(sp)
    0x0101_0113, // addi sp, sp, 16
    0x0000_8067, // ret
];

#[test]
fn isa_strings_are_read_as_compilers_write_them() {
    let isa = |text: &str| text.parse::<Isa>();
    assert_eq!(isa("RV64GC"), isa("rv64i2p1_m2p0_a_f_d2_c_zicsr2p0_zifencei"));
    assert_eq!(isa("rv32imacb"), isa("rv32imac_zba1p0_zbb_zbs_xcvalu"));
    assert_eq!(isa("rv32"), Err(IsaError::Base));
    assert_eq!(isa("rv32iv"), Err(IsaError::Extension("v".into())));
    assert_eq!(isa("rv32ié"), Err(IsaError::Extension("é".into())));
    assert!(matches!(isa("rv32gc_zcmp"), Err(IsaError::Conflict(..))));
}

#[test]
fn reserved_and_foreign_encodings_are_illegal() {
    for (isa, word, what) in [
        ("rv32imac", 0x6101, "c.addi16sp sp, 0"),
        ("rv32imac", 0x6401, "c.lui s0, 0"),
        ("rv32imac", 0x0000, "zeros"),
        ("rv32imac", 0x03f5_1513, "slli a0, a0, 63"),
        ("rv32i_zbs", 0x2a15_1513, "bseti a0, a0, 33"),
        ("rv32i_zmmul", 0x02b5_4533, "div a0, a0, a1"),
        ("rv32ec", 0x0010_0813, "li a6, 1"),
        ("rv32ima", 0x8082, "c.jr ra"),
    ] {
        let (mut machine, function) = load(isa, &[word]);
        assert_eq!(cause(machine.call(function, &[])), Cause::IllegalInstruction(word), "{what}");
    }
}

#[test]
fn rewritten_code_runs_only_once_published() {
    let mut machine = Machine::new("rv32imc".parse().unwrap());
    let (run, write) = (0x4038_0000, 0x3fc8_0000);
    machine.map_code(run, Some(write), 64).unwrap();
    machine.write(write, &bytes(RETURN_ONE)).unwrap();
    assert_eq!(cause(machine.call(run, &[])), Cause::UnpublishedCode);
    machine.publish(run, 8).unwrap();
    assert_eq!(machine.call(run, &[]), Ok(1));
    assert!(matches!(cause(machine.call(write, &[])), Cause::NotExecutable(_)));

    // Only the instruction's second half changes.
    machine.write(write, &bytes(RETURN_TWO)).unwrap();
    assert_eq!(cause(machine.call(run, &[])), Cause::StaleCode);
    machine.publish(run + 2, 2).unwrap();
    assert_eq!(machine.call(run, &[]), Ok(2));

    machine.publisher().publish(run, &bytes(RETURN_ONE));
    assert_eq!(machine.call(run, &[]), Ok(1));
}

#[test]
fn a_guest_that_writes_code_needs_fence_i_and_the_write_address() {
    let (mut machine, patch) = load(
        "rv32i",
        &[
            0x00b5_2023, // sw a1, 0(a0)
            0x0006_8463, // beqz a3, 8
            0x0000_100f, // fence.i
            0x0006_0067, // jr a2
        ],
    );
    let (run, write, two) = (0x1000, 0x2000, RETURN_TWO[0].into());
    machine.map_code(run, Some(write), 8).unwrap();
    machine.publisher().publish(run, &bytes(RETURN_ONE));
    assert_eq!(cause(machine.call(patch, &[run, two, run, 1])), Cause::Store(run));
    assert_eq!(cause(machine.call(patch, &[write, two, run, 0])), Cause::StaleCode);
    assert_eq!(machine.call(patch, &[write, two, run, 1]), Ok(2));
}

#[test]
fn loads_must_be_mapped_and_aligned_unless_allowed() {
    let (mut machine, read) = load(
        "rv64i",
        &[
            0x0005_2503, // lw a0, 0(a0)
            0x0000_8067, // ret
        ],
    );
    let data = machine.load_data(&[0, 1, 2, 3, 4, 5]).unwrap();
    assert_eq!(cause(machine.call(read, &[data + 1])), Cause::Misaligned(data + 1));
    machine.set_misaligned_access(true);
    assert_eq!(machine.call(read, &[data + 1]), Ok(0x0403_0201));
    for outside in [data - 1, data + 3, data & 0xffff_ffff, u64::MAX] {
        assert_eq!(cause(machine.call(read, &[outside])), Cause::Load(outside));
    }
    assert_eq!(machine.map(data + 5, 1), Err(MapError::Overlap { address: data + 5 }));
    assert_eq!(machine.allocate(u64::MAX), Err(MapError::OutOfRange { size: u64::MAX }));
}

#[test]
fn the_stack_is_guarded() {
    let (mut machine, red_zone) = load(
        "rv32i",
        &[
            0xfea1_2e23, // sw a0, -4(sp)
            0x0000_8067, // ret
        ],
    );
    let top = machine.stack().end;
    assert_eq!(cause(machine.call(red_zone, &[])), Cause::BelowStackPointer(top - 4));

    let (mut machine, endless) = load(
        "rv32i",
        &[
            0xff01_0113, // addi sp, sp, -16
            0x0011_2023, // sw ra, 0(sp)
            0xff9f_f0ef, // jal -8
        ],
    );
    assert_eq!(cause(machine.call(endless, &[])), Cause::StackOverflow);
    assert_eq!((machine.stack_used(), machine.register(Register::SP)), (64 * 1024, top));
}

#[test]
fn calls_need_an_aligned_stack() {
    let code = &[
        0xffc1_0113, // addi sp, sp, -4
        0x0011_2023, // sw ra, 0(sp)
        0x00c0_00ef, // jal 12
        0x0001_2083, // lw ra, 0(sp)
        0x0041_0113, // addi sp, sp, 4
        0x0000_8067, // ret
    ];
    let (mut machine, function) = load("rv32i", code);
    assert!(matches!(cause(machine.call(function, &[])), Cause::MisalignedStack(_)));
    let (mut machine, function) = load("rv32e", code);
    assert_eq!(machine.call(function, &[5]), Ok(5));
}

#[test]
fn callees_must_restore_what_their_convention_saves() {
    for (code, name) in [
        (
            &[
                0x0014_8493, // addi s1, s1, 1
                0x0000_8067, // ret
            ],
            "s1",
        ),
        (
            &[
                0xff01_0113, // addi sp, sp, -16
                0x0000_8067, // ret
            ],
            "sp",
        ),
        (
            &[
                0x0000_0193, // li gp, 0
                0x0000_8067, // ret
            ],
            "gp",
        ),
        (
            &[
                0xf000_0953, // fmv.w.x fs2, zero
                0x0000_8067, // ret
            ],
            "fs2",
        ),
    ] {
        let (mut machine, caller) = load("rv32g", CALL_A1);
        let callee = machine.load_code(&bytes(code)).unwrap();
        assert_eq!(changed_register(machine.call(caller, &[0, callee])), name);
    }

    let (mut machine, function) = load(
        "rv32i",
        &[
            0x0014_8493, // addi s1, s1, 1
            0x0012_8293, // addi t0, t0, 1
            0x0000_8067, // ret
        ],
    );
    let mut rules = machine.call_rules();
    rules.pinned = Register::x(9).bit();
    machine.set_call_rules(rules);
    assert_eq!(machine.call(function, &[3]), Ok(3));
    rules.saved |= Register::x(5).bit();
    machine.set_call_rules_at(function, rules);
    assert_eq!(changed_register(machine.call(function, &[])), "t0");
    machine.set_call_rules_at(function, CallRules::NONE);
    assert_eq!(machine.call(function, &[3]), Ok(3));
}

#[test]
fn a_trap_may_unwind_past_frames() {
    let (mut machine, entry) = load(
        "rv32i",
        &[
            0xff01_0113, // addi sp, sp, -16
            0x0011_2623, // sw ra, 12(sp)
            0x0081_2423, // sw s0, 8(sp)
            0x0001_0413, // mv s0, sp
            0x0180_00ef, // jal 24
            0x0004_0113, // mv sp, s0
            0x0081_2403, // lw s0, 8(sp)
            0x00c1_2083, // lw ra, 12(sp)
            0x0101_0113, // addi sp, sp, 16
            0x0000_8067, // ret
            0xfe01_0113, // addi sp, sp, -32
            0x0040_00ef, // jal 4
            0x0070_0513, // li a0, 7
            0xfe1f_f06f, // j -32
        ],
    );
    let caller = machine.load_code(&bytes(CALL_A1)).unwrap();
    assert_eq!(machine.call(caller, &[0, entry]), Ok(7));
}

#[test]
fn a_host_function_leaves_junk_in_what_it_need_not_keep() {
    let (mut machine, caller) = load("rv32i", CALL_A1);
    let silent = machine.host_function(|_| Ok(()));
    assert_ne!(machine.call(caller, &[5, silent]), Ok(5));
    let long = machine.host_function(|machine| Ok(machine.argument(9)? << 32 | 6));
    assert_eq!(machine.call(long, &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]), Ok(6));
    assert_eq!(machine.register(Register::A1), 9);
    let refusing = machine.host_function(|machine| Err::<(), _>(machine.fault("no")));
    assert_eq!(cause(machine.call(caller, &[0, refusing])), Cause::Host("no".into()));
}

#[test]
fn host_and_guest_may_enter_each_other() {
    let (mut machine, caller) = load("rv32i", CALL_A1);
    let sum_down = machine.host_function(move |machine| {
        let (n, itself) = (machine.argument(0)?, machine.argument(1)?);
        Ok(if n == 0 { 0 } else { n + machine.call(caller, &[n - 1, itself])? } as u32)
    });
    assert_eq!(
        machine.call(caller, &[100_000, sum_down]).map_err(|fault| fault.cause),
        Err(Cause::NestedTooDeeply(256))
    );
    assert_eq!(machine.call(caller, &[100, sum_down]), Ok(5050));
}

const COUNT_DOWN: &[u32] = &[
    0xfff5_0513, // addi a0, a0, -1
    0xfe05_1ee3, // bnez a0, -4
    0x0000_8067, // ret
];

#[test]
fn instructions_are_counted_and_limited() {
    let (mut machine, function) = load("rv32i", COUNT_DOWN);
    machine.set_instruction_limit(21);
    assert_eq!(machine.call(function, &[10]), Ok(0));
    assert_eq!(machine.instructions(), 21);
    assert_eq!(machine.execution_counts(), [(function, 10), (function + 4, 10), (function + 8, 1)]);
    assert_eq!(machine.call(function, &[10]), Ok(0));
    assert_eq!(cause(machine.call(function, &[11])), Cause::InstructionLimit);
}

#[test]
fn an_interrupt_handler_must_preserve_everything() {
    let (mut machine, function) = load("rv32i", COUNT_DOWN);
    let seen = Rc::new(Cell::new(0));
    let recorder = seen.clone();
    machine.custom_instruction(!0, 0x0b, move |machine, _| {
        recorder.set(machine.register(Register::A0));
        Ok(())
    });
    let careful = machine
        .load_code(&bytes(&[
            0x0000_000b, // .word 0x0b
            0x3020_0073, // mret
        ]))
        .unwrap();
    machine.interrupt_after(6, careful);
    assert_eq!((machine.call(function, &[10]), seen.get()), (Ok(0), 7));

    let careless = machine
        .load_code(&bytes(&[
            0x001e_0e13, // addi t3, t3, 1
            0x3020_0073, // mret
        ]))
        .unwrap();
    machine.interrupt_after(6, careless);
    assert_eq!(changed_register(machine.call(function, &[10])), "t3");
}

#[test]
fn floats_round_by_mode_and_need_their_box() {
    let (mut machine, divide) = load(
        "rv64g",
        &[
            0xf205_0553, // fmv.d.x fa0, a0
            0xf005_85d3, // fmv.w.x fa1, a1
            0x0026_1073, // fsrm a2
            0x18b5_7553, // fdiv.s fa0, fa0, fa1
            0xe005_0553, // fmv.x.w a0, fa0
            0x0000_8067, // ret
        ],
    );
    let (one, three, boxed) = (0x3f80_0000, 0x4040_0000, u64::MAX << 32);
    assert_eq!(machine.call(divide, &[boxed | one, three, 0]), Ok((1f32 / 3.0).to_bits().into()));
    assert_eq!(machine.call(divide, &[boxed | one, three, 1]), Ok(0x3eaa_aaaa));
    assert_eq!(machine.call(divide, &[one, three, 0]), Ok(0x7fc0_0000));
    assert!(matches!(cause(machine.call(divide, &[one, three, 5])), Cause::IllegalInstruction(_)));
}
