//! Random modules from `wasm-smith`, run on the emulator and in `wasmi`.

use crate::campaign::{self, Calls, Mismatch};
use crate::export::export_global;
use crate::leaves::add_leaves;
use crate::profile::{self, PROFILES, Profile};
use crate::reference::{self, Reference, same_trap};
use arbitrary::Unstructured;
use fastrand::Rng;
use rvjit_wasm::emulated::Stop;
use rvjit_wasm::{Error, Module, Options, Problem};
use wasm_smith::MemoryOffsetChoices;
use wasmi::{Linker, Val};

const MEMORY_BYTES: u64 = 3 << 16;
/// Calls and loop iterations after which a module stops itself.
const FUEL: u32 = 400;
/// The global that counts them. It is refilled for each call, or one endless loop would make all
/// later calls trap on entry.
const FUEL_EXPORT: &str = "fuel of wasm-smith";

/// Compares `count` modules that both sides run, and says whether all agreed.
pub fn run(count: u64, first_seed: u64) -> bool {
    campaign::run("smith", count, first_seed, |seed, calls| {
        let mut rng = Rng::with_seed(seed);
        let profile = PROFILES[rng.usize(..PROFILES.len())];
        let profile = if seed.is_multiple_of(3) { profile.cramped() } else { profile };
        let module = perhaps_with_leaves(generate(&mut rng, 600), &mut rng).leak();
        let compared = compare(module, profile, &mut rng, calls);
        compared.map_err(|difference| Mismatch { module, profile, difference })
    })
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
    let module = reference::validate(bytes)?;
    let reference = Reference::start(&module, &Linker::new(module.engine()));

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
    let mut reference = match (guest.start(), reference) {
        (Ok(()), Ok(reference)) => reference,
        (Err(Stop::Trap(trap, _)), Err(error)) if same_trap(trap, &error) => return Ok(false),
        (ours, theirs) => return Err(format!("start: {ours:?}, wasmi {:?}", theirs.err())),
    };

    let their_fuel = reference.instance.get_global(&reference.store, FUEL_EXPORT);
    let their_fuel = their_fuel.expect("it was exported");
    // Only an imported global's address depends on the state.
    let blank_state = vec![0; Module::parse(bytes).expect("it was loaded").state_bytes()];
    let our_fuel = guest.instance().global(FUEL_EXPORT, &blank_state).expect("it was exported");
    let our_fuel = our_fuel.address.get();
    for name in reference.exported_functions() {
        their_fuel.set(&mut reference.store, Val::I32(FUEL as i32)).expect("it is a mutable i32");
        guest.bed.machine.write(our_fuel, &FUEL.to_le_bytes()).expect("the state is mapped");
        let call = reference.call(&name, rng);
        reference.compare(&mut guest, &call, calls)?;
    }
    Ok(true)
}
