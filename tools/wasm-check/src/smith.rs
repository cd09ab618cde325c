//! Random modules from `wasm-smith`, run on the emulator and in `wasmi`.

use crate::export::export_global;
use crate::leaves::add_leaves;
use crate::profile::{self, PROFILES, Profile};
use arbitrary::Unstructured;
use fastrand::Rng;
use rvjit_wasm::emulated::{Guest, Stop};
use rvjit_wasm::{Error, Module, Options, Problem, Trap};
use std::path::PathBuf;
use wasm_smith::MemoryOffsetChoices;
use wasmi::{Extern, TrapCode, Val, ValType};

const MEMORY_BYTES: u64 = 3 << 16;
/// Calls and loop iterations after which a module stops itself.
const FUEL: u32 = 400;
/// The global that counts them. It is refilled for each call, or one endless loop would make all
/// later calls trap on entry.
const FUEL_EXPORT: &str = "fuel of wasm-smith";

/// Compares `count` modules that both sides run, and says whether all agreed.
pub fn run(count: u64, first_seed: u64) -> bool {
    let (mut compared, mut calls, mut failed) = (0, Calls::default(), 0);
    let mut seed = first_seed;
    while compared < count && failed < 20 {
        let mut rng = Rng::with_seed(seed);
        let profile = PROFILES[rng.usize(..PROFILES.len())];
        let profile = if seed.is_multiple_of(3) { profile.cramped() } else { profile };
        let bytes = perhaps_with_leaves(generate(&mut rng, 600), &mut rng).leak();
        match compare(bytes, profile, &mut rng, &mut calls) {
            Ok(ran) => compared += u64::from(ran),
            Err(difference) => {
                let path = keep(&format!("smith-{seed}"), bytes);
                println!("seed {seed} on {profile}: {difference} ({})", path.display());
                compared += 1;
                failed += 1;
            }
        }
        seed += 1;
    }
    println!(
        "{compared} modules from seeds {first_seed}..{seed}: {} calls returned, {} trapped, \
         {failed} mismatches",
        calls.returned, calls.trapped
    );
    failed == 0
}

#[derive(Default)]
struct Calls {
    returned: u64,
    trapped: u64,
}

/// Saves a module that failed, for `rvjit run`.
pub fn keep(name: &str, bytes: &[u8]) -> PathBuf {
    let path = std::env::temp_dir().join(format!("rvjit-{name}.wasm"));
    std::fs::write(&path, bytes).expect("the temporary directory is writable");
    path
}

/// A module that ends by itself, with up to `max_instructions` in each function.
pub fn generate(rng: &mut Rng, max_instructions: usize) -> Vec<u8> {
    let is_newer = rng.u8(..4) != 0;
    let config = wasm_smith::Config {
        bulk_memory_enabled: is_newer || rng.bool(),
        max_tables: if is_newer { 3 } else { 1 },
        table_max_size_required: true,
        max_element_segments: 4,
        custom_page_sizes_enabled: rng.bool(),
        disallow_traps: rng.bool(),
        canonicalize_nans: true,
        export_everything: true,
        max_imports: 0,
        min_types: 1,
        max_types: 12,
        min_funcs: 5,
        max_funcs: 8,
        max_globals: 12,
        max_data_segments: 3,
        max_instructions,
        max_table_elements: 20,
        max_memory32_bytes: MEMORY_BYTES,
        memory_max_size_required: true,
        memory_offset_choices: MemoryOffsetChoices(97, 2, 1),
        min_uleb_size: rng.u8(1..=5),
        compact_imports_enabled: false,
        exceptions_enabled: false,
        extended_const_enabled: is_newer,
        gc_enabled: false,
        memory64_enabled: false,
        reference_types_enabled: is_newer,
        relaxed_simd_enabled: false,
        simd_enabled: false,
        tail_call_enabled: is_newer,
        threads_enabled: false,
        wide_arithmetic_enabled: false,
        ..Default::default()
    };
    let noise: Vec<u8> = (0..16_384).map(|_| rng.u8(..)).collect();
    let mut module = wasm_smith::Module::new(config, &mut Unstructured::new(&noise))
        .expect("wasm-smith makes a module from any bytes");
    let fuel = module.ensure_termination(FUEL).expect("the function bodies are generated");
    export_global(&module.to_bytes(), fuel, FUEL_EXPORT)
}

/// Calls break up the runs of instructions that patterns match, so half the modules get none.
fn perhaps_with_leaves(module: Vec<u8>, rng: &mut Rng) -> Vec<u8> {
    if rng.bool() {
        return module;
    }
    let (module, checksum) = add_leaves(&module, rng);
    export_global(&module, checksum, "checksum of leaves")
}

/// `Ok(false)` means that both sides agree that the module cannot be run.
fn compare(
    bytes: &'static [u8],
    profile: Profile,
    rng: &mut Rng,
    calls: &mut Calls,
) -> Result<bool, String> {
    let mut config = wasmi::Config::default();
    config.wasm_custom_page_sizes(true);
    let engine = wasmi::Engine::new(&config);
    let mut store = wasmi::Store::new(&engine, ());
    let module = wasmi::Module::new(&engine, bytes).map_err(|error| format!("wasmi: {error}"))?;
    let reference = wasmi::Instance::new(&mut store, &module, &[]);

    // Plenty of fuel changes nothing but the code.
    let options = if rng.bool() { Options::new().fuel(u32::MAX) } else { Options::new() };
    let guest = Module::parse(bytes).and_then(|module| {
        profile::load_for(profile, profile.testbed(), &module, MEMORY_BYTES as usize, options)
    });
    let mut guest = match guest {
        Ok(guest) => guest,
        Err(Error::Refused {
            problem: Problem::DataOutOfBounds | Problem::ElementsOutOfBounds,
            ..
        }) if reference.is_err() => return Ok(false),
        Err(error) => return Err(error.to_string()),
    };
    let reference = match (guest.start(), reference) {
        (Ok(()), Ok(reference)) => reference,
        (Err(Stop::Trap(trap, _)), Err(error)) if same_trap(trap, &error) => return Ok(false),
        (ours, theirs) => return Err(format!("start: {ours:?}, wasmi {:?}", theirs.err())),
    };

    let exports: Vec<(String, Extern)> =
        reference.exports(&store).map(|one| (one.name().into(), one.into_extern())).collect();
    let their_fuel = reference.get_global(&store, FUEL_EXPORT).expect("it was exported");
    // Only an imported global's address depends on the state.
    let blank_state = vec![0; Module::parse(bytes).expect("it was loaded").state_bytes()];
    let our_fuel = guest.instance().global(FUEL_EXPORT, &blank_state).expect("it was exported");
    let our_fuel = our_fuel.address.get();
    for (name, export) in &exports {
        let Extern::Func(function) = export else { continue };
        their_fuel.set(&mut store, Val::I32(FUEL as i32)).expect("it is a mutable i32");
        guest.bed.machine.write(our_fuel, &FUEL.to_le_bytes()).expect("the state is mapped");
        let ty = function.ty(&store);
        let arguments: Vec<Val> = ty.params().iter().map(|&ty| argument(ty, rng)).collect();
        let mut results = vec![Val::I32(0); ty.results().len()];
        let expected = function.call(&mut store, &arguments, &mut results);
        let arguments: Vec<u64> = arguments.iter().map(bits).collect();
        let results: Vec<u64> = results.iter().map(bits).collect();
        let ours = guest.call(name, &arguments);
        let ours = ours.map(|all| all.iter().zip(ty.results()).map(comparable).collect::<Vec<_>>());
        match (ours, expected) {
            (Ok(ours), Ok(())) if ours == results => calls.returned += 1,
            (Err(Stop::Trap(trap, _)), Err(error)) if same_trap(trap, &error) => calls.trapped += 1,
            (ours, theirs) => {
                let theirs = theirs.map(|()| results);
                return Err(format!("{name:?}{arguments:x?}: {ours:x?}, wasmi {theirs:x?}"));
            }
        }
        compare_state(&guest, &exports, &store)
            .map_err(|what| format!("after {name:?}: {what}"))?;
    }
    Ok(true)
}

fn compare_state(
    guest: &Guest<'_>,
    exports: &[(String, Extern)],
    store: &wasmi::Store<()>,
) -> Result<(), String> {
    for (name, export) in exports {
        match export {
            Extern::Global(global) => {
                let ours = guest.global(name);
                let ours = ours.map(|it| comparable((&it, &global.ty(store).content())));
                if ours != Some(bits(&global.get(store))) {
                    return Err(format!("global {name:?} differs"));
                }
            }
            Extern::Memory(memory) if guest.memory() != memory.data(store) => {
                return Err("memory differs".into());
            }
            _ => {}
        }
    }
    Ok(())
}

fn argument(ty: ValType, rng: &mut Rng) -> Val {
    let (integer, float) = match rng.u8(..4) {
        0 => (rng.i64(..), f64::from_bits(rng.u64(..))),
        1 => (rng.i64(-2..=2), f64::from(rng.i8(-2..=2))),
        _ => (rng.i64(0..70_000), (rng.f64() - 0.5) * 1e4),
    };
    match ty {
        ValType::I32 => Val::I32(integer as i32),
        ValType::I64 => Val::I64(integer),
        ValType::F32 => Val::F32((float as f32).into()),
        ValType::F64 => Val::F64(float.into()),
        reference => Val::default_for_ty(reference),
    }
}

/// Of a reference, only whether it is null can be compared.
fn comparable((&bits, ty): (&u64, &ValType)) -> u64 {
    if ty.is_ref() { (bits != 0).into() } else { bits }
}

fn bits(value: &Val) -> u64 {
    match value {
        Val::I32(value) => u64::from(*value as u32),
        Val::I64(value) => *value as u64,
        Val::F32(value) => value.to_bits().into(),
        Val::F64(value) => value.to_bits(),
        Val::FuncRef(function) => (!function.is_null()).into(),
        Val::ExternRef(reference) => (!reference.is_null()).into(),
        other => panic!("{other:?} is not a number"),
    }
}

fn same_trap(ours: Trap, theirs: &wasmi::Error) -> bool {
    theirs.as_trap_code()
        == Some(match ours {
            Trap::Unreachable => TrapCode::UnreachableCodeReached,
            Trap::MemoryOutOfBounds => TrapCode::MemoryOutOfBounds,
            Trap::DivideByZero => TrapCode::IntegerDivisionByZero,
            Trap::IntegerOverflow => TrapCode::IntegerOverflow,
            Trap::InvalidConversion => TrapCode::BadConversionToInteger,
            Trap::UndefinedElement | Trap::TableOutOfBounds => TrapCode::TableOutOfBounds,
            Trap::UninitializedElement => TrapCode::IndirectCallToNull,
            Trap::IndirectCallTypeMismatch => TrapCode::BadSignature,
            _ => return false,
        })
}
