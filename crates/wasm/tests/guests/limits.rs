//! The stack, fuel and the work of loading are bounded, whatever the module does.

use std::cell::Cell;
use std::rc::Rc;

use super::*;
use rvjit::{Address, CodeMemory, Entry, Jit, Signature, StoredCode, StoredError};
use rvjit_emulator::Register;
use rvjit_wasm::{Extern, Import, Problem, Region};

/// Calls `entry` as `Entry::call` does, with a limit of `bytes` below here. Gives the trap's code.
fn enter_with_limit(bed: &mut Testbed, entry: Entry, bytes: u64) -> u64 {
    let machine = &mut bed.machine;
    let (values, record) = (machine.allocate(8).unwrap(), machine.load_data(&[0; 20]).unwrap());
    machine.write_word(record + 8, machine.register(Register::SP) - bytes).unwrap();
    machine.call(entry.address().get(), &[values, record, entry.function().get()]).unwrap();
    machine.read_word(record + 12).unwrap()
}

#[test]
fn a_guest_that_recurses_through_an_import_keeps_to_the_first_limit() {
    let text =
        r#"(import "env" "again" (func $again)) (func (export "run") (call $again) (call $again))"#;
    let mut bed = board("rv32imac", false);
    let (entry, trapped) = (Rc::new(Cell::new(None)), Rc::new(Cell::new(0)));
    let shared = (entry.clone(), trapped.clone());
    let again = bed.firmware(&Signature::new(&[], &[]), move |bed, _| {
        if shared.1.get() == 0 {
            let code = enter_with_limit(bed, shared.0.get().unwrap(), 2048);
            shared.1.set(shared.1.get().max(code));
        }
        Ok(Vec::new())
    });
    let imports = |_: &Import<'_>| {
        Some(Extern::Function { address: again, params: &[], result: None, context: None })
    };
    let mut buffers = bed.buffers(4096, 8192).unwrap();
    let (mut jit, module) = (buffers.jit(), Module::parse(binary(text)).unwrap());
    let mut guest =
        Guest::new(bed, &mut jit, &module, 0, Options::new().imports(&imports)).unwrap();
    entry.set(Some(guest.instance().function("run").unwrap().entry(&mut jit).unwrap()));
    enter_with_limit(&mut guest.bed, entry.get().unwrap(), 2048);
    assert_eq!(trapped.get(), Trap::StackOverflow.code().get().into());
    assert!((1024..2048 + 256).contains(&guest.bed.machine.stack_used()));
}

#[test]
fn only_an_entry_on_its_own_stack_runs_far_below_the_limit_of_a_running_import() {
    let text = r#"(import "env" "wait" (func $wait))
        (func (export "run") (call $wait))
        (func $count (export "count") (param i32)
          (if (local.get 0) (then (call $count (i32.const 0)) (call $count (i32.const 0)))))
        (func (export "handle") (call $count (i32.const 1)) (call $count (i32.const 1)))"#;
    let mut bed = board("rv32imac", false);
    let (entries, codes) = (Rc::new(Cell::new(None::<[Entry; 2]>)), Rc::new(Cell::new(None)));
    let shared = (entries.clone(), codes.clone());
    let wait = bed.firmware(&Signature::new(&[], &[]), move |bed, _| {
        let interrupted = bed.machine.register(Register::SP);
        bed.machine.set_register(Register::SP, interrupted - 16384);
        shared.1.set(shared.0.get().map(|it| it.map(|entry| enter_with_limit(bed, entry, 2048))));
        bed.machine.set_register(Register::SP, interrupted);
        Ok(Vec::new())
    });
    let imports = |_: &Import<'_>| {
        Some(Extern::Function { address: wait, params: &[], result: None, context: None })
    };
    let mut buffers = bed.buffers(4096, 8192).unwrap();
    let (mut jit, module) = (buffers.jit(), Module::parse(binary(text)).unwrap());
    let mut guest =
        Guest::new(bed, &mut jit, &module, 0, Options::new().imports(&imports)).unwrap();
    let [run, handle] = ["run", "handle"].map(|name| guest.instance().function(name).unwrap());
    entries.set(Some(
        [handle.entry(&mut jit), handle.entry_on_own_stack(&mut jit)].map(Result::unwrap),
    ));
    assert_eq!(enter_with_limit(&mut guest.bed, run.entry(&mut jit).unwrap(), 2048), 0);
    assert_eq!(codes.get(), Some([Trap::StackOverflow.code().get().into(), 0]));
}

#[test]
fn a_unit_of_fuel_buys_a_bounded_amount_of_bulk_memory() {
    let text = r#"(memory 1)
        (func (export "copy") (loop (memory.copy (i32.const 0) (i32.const 1) (i32.const 2000)) (br 0)))
        (func (export "fill") (loop (memory.fill (i32.const 1) (i32.const 1) (i32.const 65535)) (br 0)))
        (func (export "grow") (loop (drop (memory.grow (i32.const 1))) (br 0)))"#;
    for name in ["copy", "fill", "grow"] {
        for bed in boards() {
            let mut guest =
                try_load(bed, binary(text), 64 * PAGE, Options::new().fuel(100)).unwrap();
            assert_eq!(call(&mut guest, name, &[]), Err(Trap::OutOfFuel));
            assert!(guest.bed.machine.instructions() < 100 * 256, "{name}");
        }
    }
}

#[test]
fn fuel_cannot_be_given_to_an_instance_that_counts_none() {
    let [mut guest, ..] = guests("(func)", 0);
    assert_eq!(guest.set_fuel(5), Err(Error::NoFuel));
}

#[test]
fn a_few_bytes_cannot_ask_for_much_work() {
    let many = " i32".repeat(1000);
    let table = format!(
        "(type $t (func (result{many}))) (func (type $t) (block (type $t) unreachable (br_table{} 0)))",
        " 0 1".repeat(500)
    );
    let params = format!("(type $t (func (param{many}))) {}", "(func (type $t))".repeat(100));
    let locals = format!("(func (local{}))", many.repeat(50)).repeat(10);
    for text in [table, params, locals] {
        let mut bed = board("rv32imac", false);
        let mut buffers = bed.buffers(1 << 20, 1 << 20).unwrap();
        let module = Module::parse(binary(&text)).unwrap();
        let outcome = Guest::new(bed, &mut buffers.jit(), &module, 0, Options::new()).err();
        assert!(
            matches!(outcome, Some(Error::Refused { problem: Problem::TooDense, .. })),
            "{outcome:?}"
        );
    }
}

fn lend<'a>(memory: &'a mut [u8], state: &'a mut [u8]) -> (Region<'a>, Region<'a>) {
    (Region::new(memory, Address::new(0x1000)), Region::new(state, Address::new(0x2000)))
}

#[test]
fn stored_code_is_stale_for_other_sizes_and_options() {
    const FLASH: Address = Address::new(0x2040_0000);
    let config = Config::new(Target::RV32IMAC);
    let module =
        Module::parse(binary("(memory 8 (pagesize 1)) (func (result i32) memory.size)")).unwrap();
    let (mut memory, mut state) = ([0; 32], vec![0; module.state_bytes()]);
    let [listed, others @ ..] =
        [(16, Options::new()), (32, Options::new()), (16, Options::new().fuel(1))].map(
            |(bytes, options)| {
                let (memory, state) = lend(&mut memory[..bytes], &mut state);
                let [low, high] = module.fingerprint(&memory, &state, &options);
                [low, high, Address::new(0x1000), Address::new(0x2000)]
            },
        );
    let mut store = |list: &[Address]| {
        let (mut code, mut workspace) = ([0; 512], [0; 4096]);
        let mut jit =
            Jit::storable(config, CodeMemory::staging(&mut code, FLASH), &mut workspace, list)
                .unwrap();
        let (memory, state) = lend(&mut memory[..16], &mut state);
        module.instantiate(&mut jit, memory, state, &Options::new())?;
        Ok(jit.seal().unwrap().to_vec())
    };
    assert_eq!(store(&listed[2..]), Err(Error::UnlistedFingerprint));
    let image = store(&listed).unwrap();
    assert!(StoredCode::open(&image, FLASH, &config, &listed).is_ok());
    for list in others {
        assert_eq!(StoredCode::open(&image, FLASH, &config, &list).err(), Some(StoredError::Stale));
    }
}

/// The build that stores an image and the one that opens it may differ, and no test can be both.
#[test]
fn a_fingerprint_is_64_bits_of_all_that_the_code_has_built_in() {
    let bytes = binary(r#"(import "env" "f" (func)) (table 1 funcref)"#);
    let address = Address::new(0x3000);
    let imports = |_: &Import<'_>| {
        Some(Extern::Function { address, params: &[], result: None, context: None })
    };
    let (mut memory, mut state) = ([0; 32], [0; 64]);
    let (memory, state) = lend(&mut memory, &mut state);
    let options = Options::new().imports(&imports);
    let halves = Module::parse(bytes).unwrap().fingerprint(&memory, &state, &options);

    let (no_window, no_context) = (u32::MAX.into(), u64::MAX);
    let regions = [0x1000, 32, 0x2000, no_window].map(u64::to_le_bytes);
    let [checked, fuel, positions] = [1, 0, 0];
    let [newer_proposals, element_bytes] = [1, 2 * size_of::<Address>() as u8];
    let settings = [checked, fuel, positions, newer_proposals, element_bytes];
    let import = [address.get(), no_context].map(u64::to_le_bytes);
    let all = [bytes, regions.as_flattened(), &settings, import.as_flattened()].concat();
    let fnv = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    let hash = all.iter().fold(0xcbf2_9ce4_8422_2325, fnv);
    assert_eq!(halves.map(Address::get), [hash & 0xffff_ffff, hash >> 32]);
}
