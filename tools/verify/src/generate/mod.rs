//! A seeded generator of well-formed modules whose behaviour is defined.
//!
//! Each function draws its own mix of types and statements, with many left out, because a bug
//! that needs ten copies in a row never shows in a uniform mix. A function calls only itself and
//! those of a higher rank, and ranks are not the order of compilation, so calls go both ways.

mod arithmetic;
mod calls;
mod dynamic;
mod flow;
mod function;
mod memory;
mod sandbox;
mod scope;
mod sweeps;

use crate::edges::{NUMBER_TYPES, interesting};
use crate::{Call, Case, Profile};
use fastrand::Rng;
use rvjit::{Type, abi::Placer};
use rvjit_ir::{Convention, Data, Firmware, Function, Module, Prototype};

/// How many times each module's entry is called.
const CALLS: usize = 3;

/// The case that `seed` stands for on `profile`.
pub fn generate(seed: u64, profile: &Profile) -> Case {
    let rng = &mut Rng::with_seed(seed);
    let types = random_types(rng);
    let mut module = Module { data: random_data(rng), ..Module::default() };
    for index in 0..rng.u8(..3) {
        let mut prototype = random_prototype(rng, profile, &types, false);
        prototype.results.truncate(1);
        module.firmware.push(Firmware { name: format!("host{index}"), prototype, address: None });
    }

    let callable_firmware = module.firmware.len();
    dynamic::add_firmware(&mut module);

    let sandbox = (rng.u8(..3) == 0).then(|| sandbox::random(rng, &mut module));
    let root_list = (rng.u8(..4) == 0).then(|| dynamic::add_root_list(&mut module));
    let mut ranks: Vec<usize> = (0..[1, 1, 2, 3, 4][rng.usize(..5)]).collect();
    rng.shuffle(&mut ranks);
    let shared = random_prototype(rng, profile, &types, true);
    // Functions without the sandbox have every convention, and lose its registers.
    let sandboxes: Vec<_> =
        ranks.iter().map(|&rank| sandbox.filter(|_| rank == 0 || rng.u8(..4) != 0)).collect();
    for (&rank, sandbox) in ranks.iter().zip(&sandboxes) {
        // Equal prototypes allow tail calls, and calls through a choice of pointers.
        let mut prototype =
            if rng.bool() { shared.clone() } else { random_prototype(rng, profile, &types, true) };
        if rank == 0 {
            prototype.params.retain(|&ty| ty != Type::Ptr);
        }
        if sandbox.is_some() {
            prototype.results.truncate(1);
            let is_inner = rank != 0 && rng.u8(..4) != 0;
            prototype.convention = if is_inner { Convention::InSandbox } else { Convention::C };
        }
        module.functions.push(Function {
            name: format!("f{rank}"),
            prototype,
            ..Function::default()
        });
    }
    for (index, &rank) in ranks.iter().enumerate() {
        let sandbox = sandboxes[index];
        let may_call = |other: usize| {
            sandbox.is_some()
                || module.functions[other].prototype.convention != Convention::InSandbox
        };
        let callees =
            (0..ranks.len()).filter(|&other| ranks[other] > rank && may_call(other)).collect();
        let plan = function::Plan {
            module: &module,
            profile,
            index,
            is_entry: rank == 0,
            callees,
            callable_firmware,
            root_list,
            types: &types,
            sandbox,
        };
        module.functions[index] = function::generate(plan, rng.fork());
    }

    let function = ranks.iter().position(|&rank| rank == 0).unwrap_or_default();
    let params = &module.functions[function].prototype.params;
    let calls = (0..CALLS)
        .map(|_| Call {
            function,
            arguments: params.iter().map(|&ty| interesting(rng, ty)).collect(),
        })
        .collect();
    Case { module, calls }
}

/// The types to draw from, where repetition is weight.
fn random_types(rng: &mut Rng) -> Vec<Type> {
    let mut types = vec![Type::I32; rng.usize(1..4)];
    for ty in NUMBER_TYPES {
        types.extend(std::iter::repeat_n(ty, [0, 0, 0, 1, 1, 4][rng.usize(..6)]));
    }
    types
}

fn random_data(rng: &mut Rng) -> Vec<Data> {
    let mut memory = Vec::new();
    while memory.len() < memory::INPUT_BYTES {
        let ty = NUMBER_TYPES[rng.usize(..4)];
        let size = if matches!(ty, Type::I32 | Type::F32) { 4 } else { 8 };
        let bits = if rng.bool() { rng.u64(..) } else { interesting(rng, ty) };
        memory.extend(&bits.to_le_bytes()[..size]);
    }
    memory.resize(memory::MEMORY_BYTES, 0);
    let data = |name: &str, bytes| Data { name: name.into(), bytes };
    vec![data("memory", memory), data("control", memory::control_bytes(rng))]
}

fn random_prototype(
    rng: &mut Rng,
    profile: &Profile,
    types: &[Type],
    generated: bool,
) -> Prototype {
    let pick = |rng: &mut Rng| types[rng.usize(..types.len())];
    let mut params: Vec<_> = (0..[0, 1, 2, 2, 3, 4, 6, 8, 9, 12, 22][rng.usize(..11)])
        .map(|_| if generated && rng.u8(..8) == 0 { Type::Ptr } else { pick(rng) })
        .collect();
    let convention = match rng.u8(..12) {
        0..=3 if generated => Convention::Fast,
        4 if generated => Convention::PreserveMost,
        _ => Convention::C,
    };
    if convention == Convention::Fast {
        // It passes nothing on the stack.
        let config = profile.config();
        let mut placer = Placer::arguments(config.get_abi().fast(), config.target());
        params = params.into_iter().take_while(|&ty| placer.place(ty).is_some()).collect();
    }
    let most = if convention == Convention::Fast { 3 } else { 1 };
    let results = (0..rng.usize(..=most).max(rng.usize(..2))).map(|_| pick(rng)).collect();
    Prototype { params, results, convention }
}
