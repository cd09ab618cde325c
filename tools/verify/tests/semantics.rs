//! The spec's semantics, on which `rvjit prove` rests, against what was written apart from them:
//! operations against the interpreter, and instructions against the emulator and public vectors.

#[path = "../src/interpret/arithmetic.rs"]
mod interpreter;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use fastrand::Rng;
use rvjit::{Atomic, Binary, Condition, Unary};
use rvjit_build::isa::{ImmediateKind, Instruction, Isa, OperandType};
use rvjit_build::prove::{Effects, Trials, with_everything};
use rvjit_build::tablegen::{Reader, Records};
use rvjit_build::{CargoFeatures, Diagnostics};
use rvjit_emulator::{Machine, Register};

static RECORDS: LazyLock<Records> = LazyLock::new(|| {
    let spec = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../spec");
    let reader = Reader::new().file(spec.join("riscv.td")).include_directory(spec);
    with_everything(reader).read().records.unwrap()
});

fn with_semantics(test: impl for<'a> FnOnce(&'a Isa<'a>, &Trials<'a>)) {
    let isa = Isa::read(&RECORDS, &CargoFeatures::all(), &mut Diagnostics::new());
    test(&isa, &Trials::new(&RECORDS, &isa).unwrap());
}

/// Bits that are often at an edge, as an integer or as a float.
fn bits(random: &mut Rng, width: u32) -> u64 {
    let floats = [
        0.0,
        0.5,
        1.5,
        2147483648.0,
        4294967296.0,
        9.223372036854776e18,
        2e19,
        f64::INFINITY,
        f64::NAN,
    ];
    let float = random.choice(floats).unwrap() * if random.bool() { 1.0 } else { -1.0 };
    let bits = match random.u8(..10) {
        0 => random.i64(-2..=2) as u64,
        1 => (1u64 << (width - 1)).wrapping_add_signed(random.i64(-1..=1)),
        2 => (1u64 << random.u32(..width)).wrapping_add_signed(random.i64(-1..=1)),
        3 if width == 32 => (float as f32).to_bits().into(),
        3 => float.to_bits(),
        // Floats that have both a whole part and a fraction, which is often a half.
        4 | 5 => {
            let float =
                (random.i64(..) >> random.u32(..64)) as f64 / f64::from(1 << random.u32(..9));
            if width == 32 { (float as f32).to_bits().into() } else { float.to_bits() }
        }
        _ => random.u64(..),
    };
    bits & u64::MAX >> (64 - width)
}

/// What memory holds at first.
fn byte_at(address: u64) -> u8 {
    (address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8
}

#[test]
fn operations_agree_with_the_interpreter() {
    type Meaning = Box<dyn Fn(u64, u64, u32) -> u64>;
    let unary = Unary::ALL.iter().map(|&op| {
        (op.name(), Box::new(move |a, _, width| interpreter::unary(op, a, width)) as Meaning)
    });
    let binary = Binary::ALL.iter().map(|&op| {
        (op.name(), Box::new(move |a, b, width| interpreter::binary(op, a, b, width)) as Meaning)
    });
    let tests = Condition::ALL.iter().map(|&op| {
        (
            op.name(),
            Box::new(move |a, b, width| interpreter::compare(op, a, b, width).into()) as Meaning,
        )
    });
    let (mut random, mut unstated) = (Rng::with_seed(1), Vec::new());
    with_semantics(|_, trials| {
        for (name, meaning) in unary.chain(binary).chain(tests) {
            // The builder turns the other conditions round.
            let Some(record) = RECORDS.get(name) else { continue };
            if !trials.has(name) {
                unstated.push(name);
                continue;
            }
            for ty in record.defs("Types").unwrap() {
                let width = ty.int_as("Size").unwrap();
                for _ in 0..200 {
                    let a = bits(&mut random, width);
                    let b = if random.u8(..8) == 0 { a } else { bits(&mut random, width) };
                    let found =
                        trials.operation(name, ty.name(), &[a, b], &byte_at).unwrap().unwrap();
                    assert_eq!(
                        found.value,
                        Some(meaning(a, b, width)),
                        "{name} {ty} {a:#x} {b:#x}"
                    );
                }
            }
        }
    });
    assert_eq!(unstated, [""; 0]);
}

#[test]
fn fused_and_rounding_operations_agree_with_the_interpreter() {
    use rvjit::Rounding::*;
    let mut random = Rng::with_seed(4);
    with_semantics(|_, trials| {
        for width in [32, 64] {
            let stated = |name, operands: &[u64]| {
                let found = trials.operation(name, &format!("f{width}"), operands, &byte_at);
                found.unwrap().unwrap().value.unwrap()
            };
            for _ in 0..100 {
                let operands @ [a, ..] = [(); 3].map(|()| bits(&mut random, width));
                assert_eq!(stated("f_mul_add", &operands), interpreter::mul_add(operands, width));
                for (mode, rounding) in (0..).zip([Nearest, Trunc, Floor, Ceil]) {
                    let whole = interpreter::unary(interpreter::to_whole(rounding), a, width);
                    let expected = interpreter::unary(Unary::FToS64, whole, width);
                    assert_eq!(stated("f_convert_s64", &[a, mode]), expected, "{a:#x} {mode}");
                }
            }
        }
    });
}

#[test]
fn atomics_agree_with_the_interpreter() {
    use Atomic::*;
    let all = [
        (Swap, "swap"),
        (Add, "add"),
        (And, "and"),
        (Or, "or"),
        (Xor, "xor"),
        (MinS, "min_s"),
        (MinU, "min_u"),
        (MaxS, "max_s"),
        (MaxU, "max_u"),
    ];
    let mut random = Rng::with_seed(2);
    with_semantics(|_, trials| {
        for ((op, name), width) in all.into_iter().flat_map(|op| [(op, 32), (op, 64)]) {
            for _ in 0..40 {
                let (old, operand) = (bits(&mut random, width), bits(&mut random, width));
                let memory = |address| old.to_le_bytes()[address as usize];
                let found = trials.operation(
                    &format!("atomic_{name}"),
                    &format!("i{width}"),
                    &[0, operand],
                    &memory,
                );
                let new = interpreter::atomic(op, old, operand, width).to_le_bytes();
                let stores = (0..u64::from(width) / 8).zip(new).collect();
                let expected = Effects { value: Some(old), stores, ..Effects::default() };
                assert_eq!(found.unwrap(), Some(expected), "{name} {old:#x} {operand:#x}");
            }
        }
    });
}

const DATA: u64 = 0x4000_0000;
const DATA_BYTES: u64 = 0x2000;
const EXTENSIONS: &str = "imafdc_zfa_zcb_zicond_zihintpause_zihintntl_zba_zbb_zbc_zbs_zbkb_zbkx_zknd_zkne_zknh_zksed_zksh";

/// One run of one instruction, with operands picked at random.
struct Trial {
    word: u32,
    inputs: Vec<u64>,
    output: Option<(Register, Vec<Register>, u32)>,
    /// The registers to set, each with its value.
    registers: Vec<(Register, u64)>,
}

fn register(index: u8) -> Register {
    if index < 32 { Register::x(index.into()) } else { Register::f(index.into()) }
}

impl Trial {
    /// Each `round` takes the next value of a keyword.
    fn new(
        isa: &Isa<'_>,
        instruction: &Instruction<'_>,
        xlen: u32,
        round: i64,
        random: &mut Rng,
    ) -> Trial {
        let mut trial = Trial {
            word: instruction.bits,
            inputs: Vec::new(),
            output: None,
            registers: Vec::new(),
        };
        let (mut values, mut taken) = (Vec::new(), vec![0, 1]);
        let is_to_integer =
            ["fcvt.w", "fcvt.l"].iter().any(|it| instruction.mnemonic.starts_with(it));
        let is_access = instruction.flags.may_load || instruction.flags.may_store;
        for operand in &instruction.operands {
            let (encoded, value) = match operand.ty {
                OperandType::Register(class) => {
                    let class = &isa.classes[class];
                    let index = *class
                        .members
                        .iter()
                        .find(|&index| !taken.contains(&(index & !(class.span - 1))))
                        .unwrap();
                    taken.extend([index, index | 1]);
                    let width = class.types[0][1..].parse().unwrap_or(xlen);
                    let value = match operand.name {
                        "rs1" if is_access => DATA + DATA_BYTES / 2,
                        _ if class.name == "SP" => bits(random, width) & !15,
                        _ => bits(random, width),
                    };
                    let parts = [register(index), register(index + class.span - 1)];
                    match (class.span, index >= 32 && width == 32) {
                        (2, _) => {
                            trial.registers.extend([(parts[0], value), (parts[1], value >> 32)])
                        }
                        (_, is_boxed) => trial.registers.push((
                            parts[0],
                            if is_boxed { value | u64::MAX << 32 } else { value },
                        )),
                    }
                    if operand.is_output {
                        trial.output =
                            Some((parts[0], parts[1..class.span.into()].to_vec(), width));
                    }
                    (i64::from(index & 31), value)
                }
                OperandType::Immediate(kind) => {
                    let kind = &isa.immediates[kind];
                    let mut values = std::iter::repeat_with(|| random.i64(kind.range(xlen == 64)));
                    let is_usable = |&value: &i64| {
                        kind.accepts(value, xlen == 64)
                            && (kind.kind != ImmediateKind::PcRelative || value.abs() > 4)
                    };
                    let value = values.find(is_usable).unwrap();
                    (value, value as u64)
                }
                // A rounding mode, a set of accesses or a constant.
                OperandType::Keyword(kind) => {
                    let value = match isa.keywords[kind].width {
                        3 if instruction.mnemonic.contains("round") || is_to_integer => round % 4,
                        3 => 0,
                        4 => 15,
                        _ => round % 32,
                    };
                    (value, value as u64)
                }
            };
            trial.word |= operand.field.insert(encoded);
            values.push(value);
        }
        trial.inputs = instruction.ins.iter().map(|&input| values[input]).collect();
        trial
    }

    /// Checks that `machine` does what is `expected` of the instruction at `address`.
    fn check(
        &self,
        machine: &mut Machine,
        address: u64,
        size: u8,
        expected: &Effects,
    ) -> Result<(), String> {
        let mut memory = machine.read(DATA, DATA_BYTES as usize).unwrap().to_vec();
        expected.stores.iter().for_each(|&(at, byte)| memory[(at - DATA) as usize] = byte);
        self.registers.iter().for_each(|&(register, value)| machine.set_register(register, value));
        let stop = machine.enter(address).unwrap_err();
        let value = self.output.as_ref().map(|(low, high, width)| {
            let whole = high
                .iter()
                .fold(machine.register(*low), |low, &high| low | machine.register(high) << 32);
            whole & u64::MAX >> (64 - width)
        });
        let written = expected.written.map(|(index, _)| (index, machine.register(register(index))));
        let found = Effects {
            value,
            written,
            stores: expected.stores.clone(),
            jump: (stop.pc != address + u64::from(size)).then_some(stop.pc),
        };
        let stores_alike = machine.read(DATA, DATA_BYTES as usize).unwrap() == memory;
        if found == *expected && stores_alike {
            Ok(())
        } else {
            Err(format!("the emulator has {found:x?} at {stop}"))
        }
    }
}

#[test]
fn instructions_agree_with_the_emulator() {
    let (mut random, mut untested) = (Rng::with_seed(3), BTreeSet::new());
    let data: Vec<_> = (DATA..DATA + DATA_BYTES).map(byte_at).collect();
    with_semantics(|isa, trials| {
        untested.extend(
            isa.instructions.iter().filter(|it| trials.has(it.name)).map(|it| it.name.to_owned()),
        );
        let mut failures = Vec::new();
        for (xlen, extensions) in [32, 64].into_iter().flat_map(|xlen| {
            let in_integers = if xlen == 32 { "ic_zdinx_zclsd" } else { "i_zdinx" };
            [EXTENSIONS, in_integers, "ic_zp052b", "ic_zp054b", "ic_zp095b"].map(|it| (xlen, it))
        }) {
            let name = format!("rv{xlen}{extensions}");
            let features = isa.parse_target(&name).unwrap();
            let usual = isa.parse_target(&format!("rv{xlen}{EXTENSIONS}")).unwrap();
            let is_wanted = |it: &&Instruction<'_>| {
                trials.has(it.name)
                    && it.condition.holds(features)
                    && extensions.contains("_zp") == it.record.is_a("PackedInst")
                    && !(extensions.contains("zdinx") && it.condition.holds(usual))
            };
            for instruction in isa.instructions.iter().filter(is_wanted) {
                let mut machine = Machine::with_stack(name.parse().unwrap(), 64);
                machine.set_instruction_limit(1);
                machine.set_misaligned_access(true);
                machine.map(DATA, DATA_BYTES).unwrap();
                // Zfinx has the semantics of F, so only its registers are new.
                let is_slow = instruction.record.is_a("PackedInst")
                    || instruction.sched == "SchedCrypto"
                    || extensions.contains("zdinx");
                for round in 0..if is_slow { 6 } else { 40 } {
                    let trial = Trial::new(isa, instruction, xlen, round, &mut random);
                    if !machine.isa().accepts(trial.word)
                        || NEED_MORE_THAN_ONE_STEP.iter().any(|it| instruction.name.starts_with(it))
                    {
                        break;
                    }
                    let code =
                        [&trial.word.to_le_bytes()[..instruction.size.into()], &[0; 4]].concat();
                    let address = machine.load_code(&code).unwrap();
                    machine.write(DATA, &data).unwrap();
                    let stated = trials.instruction(
                        instruction,
                        xlen == 64,
                        address,
                        &trial.inputs,
                        &byte_at,
                    );
                    let Some(expected) = stated.unwrap() else { continue };
                    untested.remove(instruction.name);
                    if let Err(found) =
                        trial.check(&mut machine, address, instruction.size, &expected)
                    {
                        failures.push(format!(
                            "{} on RV{xlen} with {:x?}: {expected:x?}, but {found}",
                            instruction.name, trial.inputs
                        ));
                        break;
                    }
                }
            }
        }
        assert!(failures.is_empty(), "{}", failures.join("\n"));
        // The public vectors cover the packed instructions that the emulator lacks.
        untested.retain(|name| !isa.instruction(name).unwrap().record.is_a("PackedInst"));
    });
    assert_eq!(Vec::from_iter(untested), NEED_MORE_THAN_ONE_STEP);
}

/// A fault restores the stack pointer, and a store-conditional fails without its load.
const NEED_MORE_THAN_ONE_STEP: [&str; 3] = ["C_ADDI16SP", "SC_D_RL", "SC_W_RL"];

#[test]
#[ignore = "it reads the shared vectors; `tests/conformance proofs` runs it"]
fn packed_instructions_agree_with_the_public_vectors() {
    let shared = std::env::var("RVJIT_SHARED").unwrap();
    with_semantics(|isa, trials| {
        let packed = || {
            isa.instructions.iter().filter(|it| it.record.is_a("PackedInst") && trials.has(it.name))
        };
        let (mut untested, mut failures) =
            (BTreeSet::from_iter(packed().map(|it| it.mnemonic)), Vec::new());
        for xlen in [32, 64] {
            let features = isa.parse_target(&format!("rv{xlen}i_zp095b")).unwrap();
            let here: std::collections::HashMap<_, _> = packed()
                .filter(|it| it.condition.holds(features))
                .map(|it| (it.mnemonic, it))
                .collect();
            let text =
                std::fs::read_to_string(format!("{shared}/packed-simd/vectors-rv{xlen}.tsv"))
                    .unwrap();
            let rows: Vec<Vec<_>> = text.lines().map(|line| line.split('\t').collect()).collect();
            for row in &rows[1..] {
                let Some(instruction) = here.get(row[0]) else { continue };
                let cell = |column: &str| {
                    let text = row[rows[0].iter().position(|&it| it == column).unwrap()];
                    u64::from_str_radix(text, if column == "imm" { 10 } else { 16 }).unwrap()
                };
                let inputs =
                    instruction.ins.iter().map(|&input| match instruction.operands[input].name {
                        "rd" => cell("rd_in"),
                        name => cell(name),
                    });
                let found = trials.instruction(
                    instruction,
                    xlen == 64,
                    0,
                    &Vec::from_iter(inputs),
                    &byte_at,
                );
                untested.remove(instruction.mnemonic);
                let found = found.unwrap().unwrap().value;
                if found != Some(cell("rd_out")) {
                    failures.push(format!("RV{xlen} {row:?}: {found:x?}"));
                }
            }
        }
        assert!(failures.is_empty(), "{}", failures.join("\n"));
        assert_eq!(untested, BTreeSet::new());
    });
}
