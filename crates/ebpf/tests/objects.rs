//! Object files on the emulator. `tests/conformance` runs clang's own, whose maps have BTF.

mod support;

use std::collections::{BTreeMap, BTreeSet};

use rvjit_ebpf::{
    Context, Error, FileProblem, Globals, Helper, MAX_LINE_BYTES, MAX_MAPS, MapError, MapProblem,
    Name, ObjectFile, Problem, StandardHelper, State, TrapKind,
};
use support::assemble::*;
use support::board::Board;
use support::loaded::Loaded;
use support::object::{ARRAY, File, HASH};

const TARGETS: [&str; 3] = ["rv32imac", "rv64imac", "rv32ec"];
const SECOND_HALF: Slot = [0; 8];
const CALL_LINKED: Slot = slot(0x85, 0, 1, 0, -1);
const SHIFT_LEFT: u8 = 0x60;

fn address(to: u8, addend: i32) -> Slot {
    slot(0x18, to, 0, 0, addend)
}

fn call(helper: i32) -> Slot {
    slot(0x85, 0, 0, 0, helper)
}

fn goto_register(register: u8) -> Slot {
    slot(0x0d, register, 0, 0, 0)
}

fn name(text: &str) -> Name {
    text.as_bytes().into()
}

fn on_each_target(file: &File, check: impl Fn(&mut Loaded)) {
    let bytes = file.bytes();
    for isa in TARGETS {
        check(&mut Loaded::new(Board::new(isa, false), &bytes).unwrap());
    }
}

fn run(loaded: &mut Loaded, name: &str, memory: &[u8]) -> Result<u64, TrapKind> {
    let program = loaded.compile(name).unwrap();
    loaded.board.run(&program, &mut memory.to_vec())
}

fn refusal(file: &File) -> Error {
    let bytes = file.bytes();
    Loaded::new(Board::new("rv32imac", false), &bytes)
        .and_then(|mut it| it.compile("run"))
        .unwrap_err()
}

/// Helper `helper` on the map `map`, with the key at byte 0 of the memory, the value at 4 and the
/// flags at 12. It gives the helper's result, or for a lookup that finds one, the value.
fn with_map_program(file: File, name: &str, helper: i32, hides_map: bool) -> File {
    let mut code = vec![reg(MOV, 2, 1), reg(MOV, 3, 1), imm(ADD, 3, 4), load(1, 4, 1, 12)];
    code.extend([address(1, 0), SECOND_HALF]);
    code.extend([store(8, 10, -8, 1), load(8, 1, 10, -8)].iter().filter(|_| hides_map));
    code.push(call(helper));
    code.extend([slot(0x15, 0, 0, 1, 0), load(8, 0, 0, 0)].iter().filter(|_| helper == 1));
    code.push(EXIT);
    file.function(".text", name, &code, &[(4, "map")])
}

fn map_file(kind: u32, capacity: u32) -> File {
    let file = File::new().map("before", [HASH, 3, 5, 7, 0]).map("map", [kind, 4, 8, capacity, 0]);
    [("lookup", 1, false), ("hidden", 1, true), ("update", 2, false), ("delete", 3, false)]
        .into_iter()
        .fold(file, |file, (name, helper, hides)| with_map_program(file, name, helper, hides))
}

fn request(key: u32, value: u64, flags: u8) -> Vec<u8> {
    [&key.to_le_bytes()[..], &value.to_le_bytes(), &[flags]].concat()
}

#[test]
fn a_program_is_chosen_by_name_and_calls_across_sections_and_into_the_firmware() {
    let file = File::new()
        .function(".text", "twice", &[reg(MOV, 0, 1), reg(ADD, 0, 1), EXIT], &[])
        .function(".text", "other", &[EXIT], &[])
        .function(
            "xdp",
            "run",
            &[CALL_LINKED, reg(MOV, 1, 0), CALL_LINKED, EXIT],
            &[(0, "sensor"), (2, "twice")],
        );
    assert_eq!(
        refusal(&file),
        Error::Refused { index: 0, problem: Problem::UnknownExtern(name("sensor")) }
    );
    on_each_target(&file, |loaded| {
        // Helpers that are only called by name may well share a number.
        for (helper, result) in [("decoy", 1), ("sensor", 21)] {
            let at = loaded.board.bed.firmware(&Helper::SIGNATURE, move |_, _| Ok(vec![result]));
            loaded.helpers.push(Helper::at(0, at).named(helper));
        }
        assert_eq!([run(loaded, "run", &[]), run(loaded, "xdp", &[])], [Ok(42); 2]);
        let ambiguous = FileProblem::NoSuchFunction(name(".text"));
        assert_eq!(loaded.compile(".text"), Err(Error::File(ambiguous)));
    });
}

#[test]
fn a_weak_function_is_null_unless_the_firmware_has_it() {
    let pointer = [address(0, 0), SECOND_HALF];
    let file = File::new()
        .function(".text", "test", &[&pointer[..], &[EXIT]].concat(), &[(0, "weak")])
        .function(".text", "direct", &[CALL_LINKED, EXIT], &[(0, "weak")])
        .function(
            ".text",
            "indirect",
            &[&pointer[..], &[slot(0x8d, 0, 0, 0, 0), EXIT]].concat(),
            &[(0, "weak")],
        )
        .function(".text", "trap", &[CALL_LINKED], &[(0, "__bpf_trap")]);
    on_each_target(&file, |loaded| {
        let calls = |loaded: &mut Loaded| ["direct", "indirect"].map(|name| run(loaded, name, &[]));
        assert_eq!(run(loaded, "test", &[]), Ok(0));
        assert_eq!(calls(loaded), [Err(TrapKind::UnknownHelper); 2]);
        assert_eq!(run(loaded, "trap", &[]), Err(TrapKind::Unreachable));
        let at = loaded.board.bed.firmware(&Helper::SIGNATURE, |_, _| Ok(vec![7]));
        loaded.helpers.push(Helper::at(1, at).named("weak"));
        assert_ne!(run(loaded, "test", &[]), Ok(0));
        assert_eq!(calls(loaded), [Ok(7); 2]);
    });
}

#[test]
fn variables_last_from_run_to_run_and_the_firmware_sees_them() {
    // total += *pointer, where `pointer` is a constant that holds the address of `step`.
    let code = [
        address(1, 0),
        SECOND_HALF,
        load(8, 1, 1, 0),
        load(1, 1, 1, 0),
        address(2, 0),
        SECOND_HALF,
        load(4, 0, 2, 0),
        reg(ADD, 0, 1),
        store(4, 2, 0, 0),
        EXIT,
    ];
    let file = File::new()
        .data(".bss", "padding", &[0; 40_000], &[])
        .data(".bss", "total", &[0; 4], &[])
        .data(".data", "step", &[9, 5], &[])
        .data(".rodata", "pointer", &1u64.to_le_bytes(), &[(0, "step")])
        .function(".text", "run", &code, &[(0, "pointer"), (4, "total")]);
    on_each_target(&file, |loaded| {
        assert_eq!([(); 2].map(|()| run(loaded, "run", &[])), [Ok(5), Ok(10)]);
        loaded.with_globals(|globals| {
            assert_eq!(globals.variable("total").unwrap(), [10, 0, 0, 0]);
            assert!(globals.variable("pointer").is_none() && globals.variable("run").is_none());
            globals.variable("step").unwrap()[1] = 100;
        });
        assert_eq!(run(loaded, "run", &[]), Ok(110));
        loaded.board.state = State::new();
        assert_eq!(run(loaded, "run", &[]), Err(TrapKind::NoGlobals));
    });
}

#[test]
fn constants_cannot_be_written_and_a_map_s_index_cannot_be_reached() {
    let hide = [store(8, 10, -8, 1), load(8, 1, 10, -8)];
    // The storage is `variable`, the map's value and `pointer`, of eight bytes each.
    for (symbol, offset, readable, writable) in [
        ("text", 0, true, false),
        ("text", 1 << 20, false, false),
        ("variable", -1, false, false),
        ("variable", 15, true, true),
        ("variable", 16, true, false),
        ("pointer", 7, true, false),
        ("pointer", 8, false, false),
        ("map", 0, false, false),
    ] {
        let ways = [
            vec![address(1, offset), SECOND_HALF],
            vec![address(1, 0), SECOND_HALF, imm(ADD, 2, offset), reg(ADD, 1, 2)],
            [&[address(1, offset), SECOND_HALF][..], &hide].concat(),
        ];
        for way in ways {
            let code = |access| [&way[..], &[access, EXIT]].concat();
            let file = File::new()
                .data(".data", "variable", &[0; 8], &[])
                .data(".rodata.str", "text", b"text", &[])
                .data(".rodata", "pointer", &[0; 8], &[(0, "text")])
                .map("map", [HASH, 4, 8, 1, 0])
                .function(".text", "read", &code(load(1, 0, 1, 0)), &[(0, symbol)])
                .function(".text", "write", &code(store(1, 1, 0, 0)), &[(0, symbol)]);
            on_each_target(&file, |loaded| {
                let outcomes = ["read", "write"].map(|name| run(loaded, name, &[]).err());
                let expected =
                    [readable, writable].map(|may| (!may).then_some(TrapKind::OutOfBounds));
                assert_eq!(outcomes, expected, "{symbol} + {offset} by {way:x?}");
            });
        }
    }
}

#[test]
fn a_hash_map_does_what_the_standard_library_s_does() {
    const CAPACITY: usize = 13;
    on_each_target(&map_file(HASH, CAPACITY as u32), |loaded| {
        let [lookup, update, delete] =
            ["lookup", "update", "delete"].map(|it| loaded.compile(it).unwrap());
        let (mut model, mut random, mut failures) = (BTreeMap::new(), 1u64, BTreeSet::new());
        for value in 1..1500u64 {
            random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let [key, flags, action] = [40, 50, 56].map(|shift| (random >> shift) as u32);
            let (key, flags) = ((key % 24) << 7, flags as u8 % 4);
            let (is_there, is_full) = (model.contains_key(&key), model.len() == CAPACITY);
            let (program, expected) = match action % 5 {
                0 => (&lookup, Ok(model.get(&key).copied().unwrap_or(0))),
                1 => (&delete, model.remove(&key).map(|_| 0).ok_or(2)),
                _ if flags == 3 => (&update, Err(22)),
                _ if flags == 1 && is_there => (&update, Err(17)),
                _ if flags == 2 && !is_there => (&update, Err(2)),
                _ if is_full && !is_there => (&update, Err(7)),
                _ => {
                    model.insert(key, value);
                    (&update, Ok(0))
                }
            };
            let expected = expected.unwrap_or_else(|errno: u64| {
                failures.insert(errno);
                errno.wrapping_neg()
            });
            assert_eq!(loaded.board.run(program, &mut request(key, value, flags)), Ok(expected));
        }
        assert_eq!(failures.len(), 4);
        loaded.with_globals(|globals| {
            let mut found = BTreeMap::new();
            globals.map("map").unwrap().for_each(|key, value| {
                let key = u32::from_le_bytes(key.try_into().unwrap());
                assert_eq!(found.insert(key, u64::from_le_bytes(value.try_into().unwrap())), None);
            });
            assert_eq!(found, model);
            globals.map("before").unwrap().for_each(|key, _| panic!("{key:?} is in the wrong map"));
        });
    });
}

#[test]
fn an_array_is_the_same_through_the_helper_and_without() {
    on_each_target(&map_file(ARRAY, 3), |loaded| {
        for (name, key, flags, result) in [
            ("update", 2, 0, 0i64),
            ("update", 2, 1, -17),
            ("update", 3, 0, -7),
            ("delete", 2, 0, -22),
        ] {
            assert_eq!(run(loaded, name, &request(key, 77, flags)), Ok(result as u64));
        }
        loaded.with_globals(|it| it.map("map").unwrap().insert(&[0; 4], &[1; 8])).unwrap();
        for name in ["lookup", "hidden"] {
            let values =
                [0, 2, 3, 1 << 29, u32::MAX].map(|key| run(loaded, name, &request(key, 0, 0)));
            assert_eq!(values, [0x0101_0101_0101_0101, 77, 0, 0, 0].map(Ok));
        }
        // A lookup in a known array calls nothing.
        loaded.helpers[0] = StandardHelper::MapLookup.at(rvjit::Address::new(0x100));
        assert_eq!(run(loaded, "lookup", &request(2, 0, 0)), Ok(77));
    });
}

#[test]
fn every_value_of_any_size_can_be_updated_atomically() {
    const ATOMIC_ADD: [u8; 2] = [0xc3, 0xdb];
    for (kind, size) in [HASH, ARRAY].into_iter().flat_map(|kind| (4..14).map(move |it| (kind, it)))
    {
        let add = slot(ATOMIC_ADD[usize::from(size >= 8)], 0, 1, 0, 0);
        let code = [
            reg(MOV, 2, 1),
            address(1, 0),
            SECOND_HALF,
            call(1),
            imm(MOV, 1, 1),
            add,
            imm(MOV, 0, 0),
            EXIT,
        ];
        let file = File::new().map("map", [kind, 4, size, 4, 0]);
        on_each_target(&file.function(".text", "run", &code, &[(1, "map")]), |loaded| {
            let keys = [0, 1, 2, 3].map(u32::to_le_bytes);
            let mut value = vec![7; size as usize];
            for key in &keys {
                loaded.with_globals(|it| it.map("map").unwrap().insert(key, &value)).unwrap();
            }
            assert_eq!(keys.map(|key| run(loaded, "run", &key)), [Ok(0); 4], "{size} bytes");
            value[0] += 1;
            for key in &keys {
                loaded
                    .with_globals(|it| assert_eq!(it.map("map").unwrap().get(key), Some(&*value)));
            }
        });
    }
}

#[test]
fn a_helper_traps_on_a_pointer_or_a_map_that_the_program_lacks() {
    for (kind, helper, spoil) in [HASH, ARRAY].into_iter().flat_map(|kind| {
        let spoiled = [imm(ADD, 1, 1), imm(MOV, 1, 0), imm(ADD, 2, 5), imm(MOV, 2, 0)];
        let all =
            [1, 2, 3].into_iter().flat_map(move |helper| spoiled.map(|it| (kind, helper, it)));
        all.chain([(kind, 2, imm(ADD, 3, 1))])
    }) {
        let code =
            [reg(MOV, 2, 1), reg(MOV, 3, 1), address(1, 0), SECOND_HALF, spoil, call(helper), EXIT];
        let file = File::new().map("map", [kind, 4, 8, 1, 0]).function(
            ".text",
            "run",
            &code,
            &[(2, "map")],
        );
        on_each_target(&file, |loaded| {
            assert_eq!(
                run(loaded, "run", &[0; 8]),
                Err(TrapKind::OutOfBounds),
                "{helper} {spoil:x?}"
            );
        });
    }
}

#[test]
fn a_helper_s_work_costs_fuel() {
    // Counts its updates of a 4 KiB value in `rounds`, for ever.
    let code = [
        address(1, 0),
        SECOND_HALF,
        address(2, 0),
        SECOND_HALF,
        reg(MOV, 3, 2),
        call(2),
        address(1, 0),
        SECOND_HALF,
        load(1, 2, 1, 0),
        imm(ADD, 2, 1),
        store(1, 1, 0, 2),
        slot(0x05, 0, 0, -12, 0),
    ];
    let file = File::new()
        .map("map", [ARRAY, 4, 4096, 1, 0])
        .data(".bss", "zeros", &[0; 4096], &[])
        .data(".bss", "rounds", &[0], &[])
        .function(".text", "run", &code, &[(0, "map"), (2, "zeros"), (6, "rounds")]);
    on_each_target(&file, |loaded| {
        loaded.board.state.set_fuel(2500);
        assert_eq!(run(loaded, "run", &[]), Err(TrapKind::OutOfFuel));
        assert_eq!(loaded.with_globals(|it| it.variable("rounds").unwrap()[0]), 3);
    });
}

#[test]
fn the_firmware_keeps_its_maps_in_a_context() {
    let bytes =
        File::new().map("hash", [HASH, 1, 2, 2, 0]).map("array", [ARRAY, 4, 1, 2, 0]).bytes();
    let file = ObjectFile::parse(&bytes).unwrap();
    let (needed, mut stack) = (file.storage_bytes(), [0; 64]);
    let mut storage = vec![u64::MAX; needed / 8];
    assert_eq!(
        Globals::new(&file, &mut storage[1..]).unwrap_err(),
        Error::StorageTooSmall { needed }
    );
    let mut context = Context::new(&mut stack);
    assert!(context.globals().is_none());
    context.set_globals(Globals::new(&file, &mut storage).unwrap());

    let mut globals = context.globals().unwrap();
    let mut hash = globals.map("hash").unwrap();
    assert_eq!(
        [b"a", b"b", b"a", b"c"].map(|key| hash.insert(key, b"12")),
        [Ok(()), Ok(()), Ok(()), Err(MapError::Full)]
    );
    assert_eq!([hash.insert(b"ab", b"12"), hash.insert(b"a", b"1")], [Err(MapError::Invalid); 2]);
    assert_eq!([b"a"; 2].map(|key| hash.remove(key)), [Ok(()), Err(MapError::Absent)]);
    assert_eq!(hash.insert(b"c", b"34"), Ok(()));

    let mut globals = context.globals().unwrap();
    let hash = globals.map("hash").unwrap();
    assert_eq!([b"a", b"b", b"c"].map(|key| hash.get(key)), [None, Some(&b"12"[..]), Some(b"34")]);
    let mut entries = Vec::new();
    globals.map("array").unwrap().for_each(|key, value| entries.push([key, value].concat()));
    assert_eq!(entries, [[0, 0, 0, 0, 0], [1, 0, 0, 0, 0]]);
    assert!(globals.map("missing").is_none());
}

#[test]
fn printing_refuses_what_linux_does_and_cuts_long_lines() {
    let long = format!("{:MAX_LINE_BYTES$}", 0);
    // The arguments are the format itself, -2 and zero.
    let code = [reg(MOV, 3, 1), imm(MOV, 4, -2), call(6), EXIT];
    on_each_target(&File::new().function(".text", "run", &code, &[]), |loaded| {
        for (format, line) in [
            ("%s %d%s|\0", Some("%s %d%s| -2|")),
            ("%pI4 %lu\0", Some("37.112.73.52 18446744073709551614")),
            ("%p\0", Some("0000000200000000")),
            ("%99999999999999999999d%d\0", Some(&long)),
            ("%d%d%d%d\0", None),
            ("%n\0", None),
            ("%pK\0", None),
            ("%\0", None),
            ("no end", None),
        ] {
            let result = run(loaded, "run", format.as_bytes());
            assert_eq!(result, Ok(line.map_or(-22i64 as u64, |it| it.len() as u64)), "{format}");
            assert_eq!(loaded.log.take(), Vec::from_iter(line.map(str::as_bytes)), "{format}");
        }
    });
}

/// Goes through `table` by the memory's first byte. Case `n` is at `first_case + 2 * n`, and gives
/// byte `n` of the memory.
fn switch(between: &[Slot]) -> (Vec<Slot>, u64) {
    let mut code =
        vec![load(1, 2, 1, 0), imm(SHIFT_LEFT, 2, 3), address(3, 0), SECOND_HALF, reg(ADD, 3, 2)];
    code.extend([&[load(8, 2, 3, 0)], between, &[goto_register(2)]].concat());
    let first_case = code.len() as u64;
    (0..3).for_each(|case| code.extend([load(1, 0, 1, case), EXIT]));
    (code, first_case)
}

#[test]
fn gotox_goes_only_to_labels() {
    let through_the_stack = [store(8, 10, -8, 2), load(8, 2, 10, -8)];
    for between in [&[][..], &[imm(MOV, 0, 1)], &through_the_stack] {
        let (code, first) = switch(between);
        // The last three are inside an instruction, in another function, and past the section.
        let cases = [first + 4, first + 2, first + 4, 3, code.len() as u64, 1 << 32];
        let file = File::new()
            .table("table", &cases)
            .table("next", &[first])
            .function(".text", "run", &code, &[(2, "table")])
            .function(".text", "other", &[EXIT], &[]);
        on_each_target(&file, |loaded| {
            let results = [0, 1, 2].map(|case| run(loaded, "run", &[case, 11, 22]));
            assert_eq!(results, [Ok(22), Ok(11), Ok(22)]);
            for case in 3..7 {
                assert_eq!(run(loaded, "run", &[case, 0, 0]), Err(TrapKind::BadJump), "{case}");
            }
        });
    }
    let (code, first) = switch(&[imm(ADD, 2, 1)]);
    let file = File::new().table("table", &[first, first + 2]).function(
        ".text",
        "run",
        &code,
        &[(2, "table")],
    );
    on_each_target(&file, |loaded| assert_eq!(run(loaded, "run", &[0]), Err(TrapKind::BadJump)));
}

#[test]
fn a_loop_through_gotox_runs_out_of_fuel() {
    for between in [&[][..], &[imm(ADD, 2, 0)]] {
        let (code, _) = switch(between);
        let file =
            File::new().table("table", &[0]).function(".text", "run", &code, &[(2, "table")]);
        on_each_target(&file, |loaded| {
            loaded.board.state.set_fuel(1000);
            assert_eq!(run(loaded, "run", &[0]), Err(TrapKind::OutOfFuel));
        });
    }
}

#[test]
fn cases_that_know_different_things_each_get_their_own() {
    // Another path comes to the second case, with a number in `r1` and no memory proven.
    let code = [
        slot(0x55, 2, 0, 2, 1),
        imm(MOV, 1, 5),
        slot(0x05, 0, 0, 9, 0),
        load(1, 2, 1, 0),
        imm(SHIFT_LEFT, 2, 3),
        address(3, 0),
        SECOND_HALF,
        reg(ADD, 3, 2),
        load(8, 2, 3, 0),
        goto_register(2),
        load(1, 0, 1, 1),
        EXIT,
        reg(MOV, 0, 1),
        EXIT,
    ];
    let file =
        File::new().table("table", &[10, 12, 12]).function(".text", "run", &code, &[(5, "table")]);
    on_each_target(&file, |loaded| {
        let results =
            [&[0, 9][..], &[1, 9], &[2, 9], &[0]].map(|memory| run(loaded, "run", memory));
        assert_eq!(results, [9, 2 << 32, 2 << 32, 5].map(Ok));
    });
}

/// A chain of jumps back, too long to settle, comes to the label with less memory proven.
#[test]
fn a_label_that_no_gotox_leads_to_forgets_facts_that_never_settle() {
    const LINKS: i16 = 14;
    let mut code = vec![
        address(9, 0),
        SECOND_HALF,
        slot(0xa5, 2, 0, 5 + LINKS, 48),
        load(8, 0, 1, 40),
        imm(MOV, 0, 0),
        load(8, 0, 1, 40),
        EXIT,
        imm(MOV, 6, 7),
        slot(0x05, 0, 0, -5, 0),
        slot(0x05, 0, 0, -3, 0),
    ];
    code.extend((1..LINKS).map(|_| slot(0x05, 0, 0, -2, 0)));
    let file = File::new().table("table", &[5]).function(".text", "run", &code, &[(0, "table")]);
    on_each_target(&file, |loaded| {
        assert_eq!(run(loaded, "run", &[1; 48]), Ok(0x0101_0101_0101_0101));
        assert_eq!(run(loaded, "run", &[1; 4]), Err(TrapKind::OutOfBounds));
    });
}

#[test]
fn what_is_left_out_is_refused_by_name() {
    let takes = |symbol| {
        let code = [EXIT, address(0, 0), SECOND_HALF, EXIT];
        File::new().function(".text", "callback", &[EXIT], &[]).function(
            "xdp",
            "run",
            &code,
            &[(1, symbol)],
        )
    };
    let refused = |problem| Error::Refused { index: 1, problem };
    let map = |numbers| File::new().map("events", numbers);
    let bad_map = |problem| Error::File(FileProblem::Map(name("events"), problem));
    let function_address = Problem::FunctionAddress(name("callback"));
    for (file, error, words) in [
        (takes("jiffies"), refused(Problem::UnknownVariable(name("jiffies"))), "`jiffies`"),
        (takes("callback"), refused(function_address), "`callback`"),
        (
            takes("table").data(".data", "table", &[0; 8], &[(0, "callback")]),
            Error::File(FileProblem::Initializer(function_address)),
            "`callback`",
        ),
        (
            map([27, 0, 0, 4096, 0]),
            bad_map(MapProblem::Type(27)),
            "`events` is a BPF_MAP_TYPE_RINGBUF",
        ),
        (map([HASH, 4, 4, 1, 0x81]), bad_map(MapProblem::Flags(0x80)), "`map_flags` 0x80"),
        (map([ARRAY, 8, 4, 1, 0]), bad_map(MapProblem::Sizes), "4 bytes"),
        (map([HASH, 4, 4, 0, 0]), bad_map(MapProblem::Sizes), "`max_entries`"),
        (File::new().data(".maps", "events", &[0; 32], &[]), bad_map(MapProblem::NoTypes), "-g"),
        (map([HASH, 4, 1 << 16, 1 << 16, 0]), Error::File(FileProblem::TooMuchStorage), "256 MiB"),
        (map([HASH, u32::MAX, 1, 1, 0]), Error::File(FileProblem::TooMuchStorage), "256 MiB"),
    ] {
        assert_eq!(refusal(&file), error);
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn the_last_map_that_is_allowed_works() {
    let maps = |count| {
        (1..count).fold(File::new(), |file, n| file.map(&format!("m{n}"), [ARRAY, 4, 1, 1, 0]))
    };
    let file =
        |count| with_map_program(maps(count).map("map", [ARRAY, 4, 8, 2, 0]), "run", 1, false);
    on_each_target(&file(MAX_MAPS), |loaded| {
        loaded.with_globals(|it| it.map("map").unwrap().insert(&[1, 0, 0, 0], &[3; 8])).unwrap();
        assert_eq!(run(loaded, "run", &request(1, 0, 0)), Ok(0x0303_0303_0303_0303));
    });
    assert_eq!(refusal(&file(MAX_MAPS + 1)), Error::File(FileProblem::TooManyMaps));
}

#[test]
fn damaged_files_are_refused_or_stay_in_bounds() {
    let (code, first) = switch(&[]);
    let whole = map_file(HASH, 4)
        .table("table", &[first])
        .data(".rodata", "pointer", &[0; 8], &[(0, "map")])
        .function("xdp", "run", &code, &[(2, "table")])
        .bytes();
    assert!((0..whole.len()).all(|len| ObjectFile::parse(&whole[..len]).is_err()));
    let mut ran = 0;
    for at in 0..whole.len() {
        let mut bytes = whole.clone();
        bytes[at] ^= [0x01, 0x08, 0xff][at % 3];
        if ObjectFile::parse(&bytes).is_ok_and(|file| file.storage_bytes() < 1 << 20) {
            let mut loaded = Loaded::new(Board::new("rv32imac", false), &bytes).unwrap();
            loaded.board.state.set_fuel(1000);
            for program in ["run", "update"].map(|name| loaded.compile(name)).iter().flatten() {
                // A stray access would be a fault, on which `run` panics.
                ran += usize::from(loaded.board.run(program, &mut request(0, 0, 0)).is_ok());
            }
        }
    }
    assert!(ran > whole.len(), "{ran}");
}
