//! Random loops of packed-SIMD calls with few registers, against a model of each builtin. They
//! exercise destinations that are also read, and register pairs.

use fastrand::Rng;
use rvjit::{
    Access, Builder, Builtin, Callee, Condition, Config, Place, Reg, Signature, Type, Value,
};
use rvjit_emulator::Testbed;

use crate::config;

const SEEDS: u64 = 150;
const ROUNDS: i32 = 3;
const SIGNATURE: Signature = Signature::new(&[Type::I64], &[Type::I64]);
const CALLBACK: Signature = Signature::new(&[], &[]);

/// A builtin on RV32. The arguments are zero-extended, and the result may have too many bits.
type Model = fn([u64; 3]) -> u64;

fn byte(word: u64, index: u32) -> i64 {
    i64::from((word >> (8 * index)) as i8)
}

fn bytes(lane: impl Fn(u32) -> i64) -> u64 {
    (0..4).map(|index| u64::from(lane(index) as u8) << (8 * index)).sum()
}

fn product(a: u64, b: u64) -> u64 {
    (i64::from(a as i32) * i64::from(b as i32)) as u64
}

const MODELS: [(Builtin, Model); 12] = [
    (Builtin::ADD8, |[a, b, _]| bytes(|i| byte(a, i) + byte(b, i))),
    (Builtin::KADD8, |[a, b, _]| bytes(|i| (byte(a, i) + byte(b, i)).clamp(-128, 127))),
    (Builtin::KSLLW, |[a, n, _]| {
        (i64::from(a as i32) << (n & 31)).clamp(i32::MIN.into(), i32::MAX.into()) as u64
    }),
    (Builtin::SMAQA, |[sum, a, b]| {
        sum.wrapping_add((0..4).map(|i| byte(a, i) * byte(b, i)).sum::<i64>() as u64)
    }),
    (Builtin::ADD64, |[a, b, _]| a.wrapping_add(b)),
    (Builtin::SUB64, |[a, b, _]| a.wrapping_sub(b)),
    // These have no expansion.
    (Builtin::INSB, |[old, a, n]| old & !(0xff << (8 * n)) | (a & 0xff) << (8 * n)),
    (Builtin::BPICK, |[a, b, mask]| a & mask | b & !mask),
    (Builtin::MULSR64, |[a, b, _]| product(a, b)),
    (Builtin::SMAR64, |[sum, a, b]| sum.wrapping_add(product(a, b))),
    (Builtin::SMAL, |[sum, a, _]| {
        sum.wrapping_add((i64::from(a as i16) * i64::from((a >> 16) as i16)) as u64)
    }),
    (Builtin::WEXT, |[a, n, _]| a >> (n & 31)),
];

fn narrowed(ty: Type, bits: u64) -> u64 {
    if ty == Type::I32 { u64::from(bits as u32) } else { bits }
}

#[derive(Clone, Copy)]
enum Source {
    Variable(usize),
    Constant(u64),
}

struct Step {
    builtin: Builtin,
    model: Model,
    sources: Vec<(Type, Source)>,
    to: usize,
    /// What comes before it: 0 is a label, 1 a call, and anything else nothing.
    prelude: u8,
}

/// Even variables are `i32`, and odd ones `i64`.
fn type_of(variable: usize) -> Type {
    [Type::I32, Type::I64][variable % 2]
}

fn random_steps(rng: &mut Rng, config: &Config, variables: usize) -> Vec<Step> {
    let target = config.target();
    let usable = MODELS
        .iter()
        .filter(|(builtin, _)| builtin.is_native(target) || builtin.is_portable(target));
    let usable: Vec<_> = usable.collect();
    let variable = |rng: &mut Rng, ty| rng.usize(..variables) & !1 | usize::from(ty == Type::I64);
    let mut steps = Vec::new();
    for _ in 0..rng.usize(1..30) {
        let &(builtin, model) = usable[rng.usize(..usable.len())];
        let prototype = builtin.prototype(target);
        let sources = prototype.params().iter().map(|param| {
            let source = match (param.range(), rng.u8(..16)) {
                (Some(range), _) => Source::Constant(rng.i32(range) as u64),
                (None, 0) => Source::Constant(rng.i64(-2..3) as u64),
                (None, 1) => Source::Constant(rng.u64(..)),
                _ => Source::Variable(variable(rng, param.ty())),
            };
            (param.ty(), source)
        });
        let sources = sources.collect();
        let to = variable(rng, prototype.result().unwrap());
        steps.push(Step { builtin, model, sources, to, prelude: rng.u8(..14) });
    }
    steps
}

const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

fn expected(steps: &[Step], variables: usize, input: u64) -> u64 {
    let start =
        |index| narrowed(type_of(index), input.wrapping_mul(MIXER.rotate_left(index as u32)));
    let mut state: Vec<_> = (0..variables).map(start).collect();
    for step in (0..ROUNDS).flat_map(|_| steps) {
        let mut arguments = [0; 3];
        for (argument, &(ty, source)) in arguments.iter_mut().zip(&step.sources) {
            *argument = match source {
                Source::Variable(index) => state[index],
                Source::Constant(bits) => narrowed(ty, bits),
            };
        }
        state[step.to] = narrowed(type_of(step.to), (step.model)(arguments));
    }
    state.iter().fold(0, |hash, &value| (hash ^ value).wrapping_mul(MIXER))
}

fn build(b: &mut Builder, steps: &[Step], variables: usize, callback: Callee) -> Value {
    let variables: Vec<_> = (0..variables).map(|index| b.variable(type_of(index))).collect();
    for (index, &variable) in variables.iter().enumerate() {
        let (input, factor) = (b.param(0), b.i64(MIXER.rotate_left(index as u32) as i64));
        let wide = b.mul(input, factor);
        let start =
            if variable.ty() == Type::I32 { b.unary(rvjit::Unary::ToI32, wide) } else { wide };
        b.set(variable, start);
    }
    let (round, again) = (b.variable(Type::I32), b.label());
    b.bind(again);
    for step in steps {
        let value = |&(ty, source): &(Type, Source)| match source {
            Source::Variable(index) => b.get(variables[index]),
            Source::Constant(bits) => b.constant(ty, bits),
        };
        let arguments: Vec<_> = step.sources.iter().map(value).collect();
        if step.prelude == 0 {
            let label = b.label();
            b.bind(label);
        } else if step.prelude == 1 {
            b.call(callback, &CALLBACK, &[]);
        }
        let result = b.builtin(step.builtin, &arguments).unwrap().unwrap();
        b.set(variables[step.to], result);
    }
    let (old, one, rounds) = (b.get(round), b.i32(1), b.i32(ROUNDS));
    let new = b.add(old, one);
    b.set(round, new);
    b.branch_compare(Condition::LtS, new, rounds, again);
    variables.iter().fold(b.i64(0), |hash, &variable| {
        let (value, mixer) = (b.get(variable), b.i64(MIXER as i64));
        let wide = b.unary(rvjit::Unary::ZextI64, value);
        let mixed = b.xor(hash, wide);
        b.mul(mixed, mixer)
    })
}

/// A configuration that leaves the allocator only `free`, of the registers that can be reserved.
fn leaving(isa: &str, free: &[&str]) -> Config {
    let others =
        "t0 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 t3 t4 t5 t6".split(' ');
    others
        .filter(|name| !free.contains(name))
        .fold(config(isa), |config, name| config.reserve(Reg::by_name(name).unwrap()))
}

#[test]
fn calls_under_pressure_give_the_models_results() {
    let configs = [
        config("rv32imac_zp095b"),
        config("rv32emc_zp052b"),
        leaving("rv32imac_zp054b", &["a0", "a1", "a2", "a3"]),
        leaving("rv32imac_zp095b", &["a0", "a1", "a3", "a4", "s2", "s3"]),
        leaving("rv32imac", &["a0", "a1", "a2", "a3"]).portable_builtins(true),
    ];
    for (seed, config) in (0..SEEDS).flat_map(|seed| configs.map(|config| (seed, config))) {
        let rng = &mut Rng::with_seed(seed);
        let (variables, input) = (2 * rng.usize(1..14), rng.u64(..));
        let steps = random_steps(rng, &config, variables);
        let mut bed = Testbed::with_stack(config, 8 << 10).unwrap();
        let callback = Callee::Firmware(bed.firmware(&CALLBACK, |_, _| Ok(Vec::new())));
        let mut buffers = bed.buffers(32 << 10, 64 << 10).unwrap();
        let mut jit = buffers.jit();
        let mut builder = jit.function(&SIGNATURE);
        let hash = build(&mut builder, &steps, variables, callback);
        builder.ret(&[hash]);
        let case = format!(
            "seed {seed} on {} without {:#x}",
            config.target(),
            config.reserved_registers()
        );
        let function = builder.finish().unwrap_or_else(|error| panic!("{case}: {error}"));
        let results = bed.call(function.address(), &SIGNATURE, &[input]);
        let results = results.unwrap_or_else(|stop| panic!("{case}: {stop}"));
        assert_eq!(results, [expected(&steps, variables, input)], "{case}");
    }
}

#[test]
fn a_pair_with_no_pair_of_registers_left_is_refused() {
    let config = leaving("rv32imac_zp095b", &["a0", "a2", "a4", "a6"]);
    let outcome = crate::compile(config, &[Type::Ptr], |builder, params| {
        let product = builder.builtin(Builtin::MULSR64, &[params[0], params[0]]).unwrap().unwrap();
        builder.store(Access::Whole, Place::new(params[0]).aligned(), product);
    });
    assert_eq!(outcome, Err(rvjit::Error::TooFewRegisters));
}
