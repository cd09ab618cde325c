//! A seeded generator of valid modules that end by themselves, as text.
//!
//! A function calls only those before it, and every loop has a counter that nothing else assigns.

mod body;
mod control;
mod declarations;
mod memory;
mod mix;
mod statements;
mod values;

use body::Body;
use declarations::declarations;
use fastrand::Rng;
use rvjit::Type::{self, F32, F64, I32, I64};

/// The exports that every module has, both from `i32` to `i32`. The import calls the first.
pub const CALLBACK: &str = "callback";
pub const MAIN: &str = "main";
/// A comment that stands wherever a unit of fuel is used.
pub const USE_FUEL: &str = "(;fuel;)";

const PAGE_BYTES: u32 = 1 << 16;
const MEMORY_SIZES: [u32; 7] = [2048, 5000, 8191, 8192, 20_000, PAGE_BYTES, PAGE_BYTES];
const FAR_OFFSETS: [u32; 6] = [32, 1000, 2024, 2040, 4088, 16_380];
const TYPE_MIXES: [&[Type]; 4] = [&[I32], &[I32, I32, I64], &[I32, I64], &[I32, I64, F32, F64]];

pub struct Case {
    pub text: String,
    pub exports: Vec<String>,
    /// What the memory can grow to.
    pub memory_bytes: usize,
    /// Whether only calls and loops use fuel, so that `USE_FUEL` accounts for all of it.
    pub is_metered: bool,
}

/// What the functions of a module have in common.
struct Plan {
    types: &'static [Type],
    memory_bytes: u32,
    most_memory_bytes: u32,
    page_bytes: u32,
    /// An offset that may be out of an instruction's reach.
    far_offset: u32,
    is_metered: bool,
    hint_chance: f32,
    misalignment_chance: f32,
    /// Of leaving out what keeps an operation from trapping.
    risk: f32,
}

#[derive(Clone, Default)]
struct Signature {
    params: Vec<Type>,
    results: Vec<Type>,
}

struct Function {
    name: String,
    signature: Signature,
    is_exported: bool,
}

pub fn generate(rng: &mut Rng) -> Case {
    let plan = Plan::random(rng);
    let unary = |name: &str, is_exported| Function {
        name: name.into(),
        signature: Signature { params: vec![I32], results: vec![I32] },
        is_exported,
    };
    let mut functions = vec![unary(CALLBACK, true), unary("host", false)];
    let mut bodies = vec![Body::new(&plan, &[], rng).function(&functions[0])];
    let (leaves, others) = (rng.usize(..5), rng.usize(..4));
    for index in 0..=leaves + others {
        let is_leaf = index < leaves;
        let is_last = index == leaves + others;
        let function = if is_last { unary(MAIN, true) } else { plan.function(index, is_leaf, rng) };
        let body = Body::new(&plan, &functions, rng);
        bodies.push(if is_leaf { body.leaf(&function) } else { body.function(&function) });
        functions.push(function);
    }
    // So that calls go both forward and back.
    rng.shuffle(&mut bodies);
    Case {
        text: declarations(&plan, &functions, rng) + &bodies.join("\n"),
        exports: functions.into_iter().filter(|it| it.is_exported).map(|it| it.name).collect(),
        memory_bytes: plan.most_memory_bytes as usize,
        is_metered: plan.is_metered,
    }
}

impl Plan {
    fn random(rng: &mut Rng) -> Self {
        let memory_bytes = pick(rng, &MEMORY_SIZES);
        Self {
            types: pick(rng, &TYPE_MIXES),
            memory_bytes,
            most_memory_bytes: memory_bytes * pick(rng, &[1, 2, 4]),
            page_bytes: if memory_bytes == PAGE_BYTES { PAGE_BYTES } else { 1 },
            far_offset: pick(rng, &FAR_OFFSETS).min((memory_bytes / 2) & !3),
            is_metered: rng.u8(..4) == 0,
            hint_chance: pick(rng, &[0.0, 0.0, 0.15, 0.5, 1.0]),
            misalignment_chance: pick(rng, &[0.0, 0.05, 0.3, 0.8]),
            risk: pick(rng, &[0.0, 0.0, 0.002, 0.01, 0.04]),
        }
    }

    fn function(&self, index: usize, is_leaf: bool, rng: &mut Rng) -> Function {
        let (params, results) = if !is_leaf && rng.u8(..6) == 0 { (20, 6) } else { (4, 2) };
        // Equal results allow tail calls.
        let results = if rng.bool() { vec![I32] } else { self.types(results, rng) };
        let signature = Signature { params: self.types(params, rng), results };
        Function { name: format!("f{index}"), signature, is_exported: !is_leaf && rng.bool() }
    }

    fn types(&self, most: usize, rng: &mut Rng) -> Vec<Type> {
        (0..rng.usize(..=most)).map(|_| pick(rng, self.types)).collect()
    }
}

impl std::fmt::Display for Signature {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "(param {}) (result {})", join(&self.params), join(&self.results))
    }
}

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

fn join(parts: impl IntoIterator<Item: ToString>) -> String {
    parts.into_iter().map(|it| it.to_string()).collect::<Vec<_>>().join(" ")
}
