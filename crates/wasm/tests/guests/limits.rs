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
