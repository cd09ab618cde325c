//! A memory of which only a part is backed.

use super::*;
use rvjit_wasm::Problem;

const START: u64 = 0xf_c000;
const BYTES: u64 = 0x8000;
const END: u64 = START + BYTES;

fn windowed(
    text: &str,
    start: u64,
    bytes: u64,
) -> impl Iterator<Item = Result<Guest<'static>, Error>> {
    let (module, options) = (binary(text), Options::new().window(start as u32));
    let beds = boards().into_iter().chain([board("rv32imac", false)]);
    beds.map(move |bed| try_load(bed, module, bytes as usize, options))
}

#[test]
fn an_access_works_exactly_if_all_its_bytes_are_in_the_window() {
    let offsets = [0, 4, 2000, 70_000, START - 4, START, START + 8, END - 4, END, 0xffff_fff0];
    let kinds = [
        ("i64.load8_u", "i64.store8", 1),
        ("i64.load32_u", "i64.store32", 4),
        ("i64.load", "i64.store", 8),
    ];
    let functions = offsets.iter().flat_map(|offset| {
        kinds.map(|(load, store, width)| {
            format!(
                r#"(func (export "{offset} {width}") (param i32 i64) (result i64)
                  ({store} offset={offset} (local.get 0) (local.get 1))
                  ({load} offset={offset} (local.get 0)))"#
            )
        })
    });
    for guest in windowed(&format!("(memory 17) {}", functions.collect::<String>()), START, BYTES) {
        let mut guest = guest.unwrap();
        for (offset, width) in offsets.iter().flat_map(|&offset| kinds.map(|kind| (offset, kind.2)))
        {
            let edges = (START - 9..START + 5).chain(END - 9..END + 2).chain([0, 17 << 16]);
            // An address that is below its offset stands for a sum that is 4 GiB higher.
            for address in edges.map(|at| u64::from(at.wrapping_sub(offset) as u32)) {
                let (at, value) = (address + offset, (address + 77) & 0xff);
                let found = call(&mut guest, &format!("{offset} {width}"), &[address, value]);
                if at >= START && at + width <= END {
                    assert_eq!(found, Ok(vec![value]), "{address:#x} + {offset:#x}");
                    assert_eq!(guest.memory()[(at - START) as usize], value as u8);
                } else {
                    assert_eq!(found, Err(Trap::OutsideWindow), "{address:#x} + {offset:#x}");
                }
            }
        }
    }
}

#[test]
fn bulk_operations_keep_to_the_window_unless_they_are_empty() {
    let text = r#"(memory 17) (data (i32.const 0x100000) "abcd") (data $late "wxyz")
        (func (export "fill") (param i32 i32) (memory.fill (local.get 0) (i32.const 1) (local.get 1)))
        (func (export "copy") (param i32 i32) (memory.copy (local.get 0) (i32.const 0x100000) (local.get 1)))
        (func (export "from") (param i32 i32) (memory.copy (i32.const 0x100010) (local.get 0) (local.get 1)))
        (func (export "init") (param i32 i32) (memory.init $late (local.get 0) (i32.const 0) (local.get 1)))
        (func (export "short") (param i32) (memory.copy (local.get 0) (i32.const 0x100000) (i32.const 4)))"#;
    for guest in windowed(text, START, BYTES) {
        let mut guest = guest.unwrap();
        for (name, written) in
            [("fill", b"\x01\x01\x01\x01"), ("copy", b"abcd"), ("from", b"abcd"), ("init", b"wxyz")]
        {
            for (at, length, fits) in [
                (START, 4, true),
                (END - 4, 4, true),
                (START - 1, 4, false),
                (END - 3, 4, false),
                (1, 0, true),
                (17 << 16, 0, true),
                ((17 << 16) + 1, 0, false),
            ] {
                let expected = if fits { Ok(vec![]) } else { Err(Trap::OutsideWindow) };
                assert_eq!(call(&mut guest, name, &[at, length]), expected, "{name} {at:#x}");
            }
            assert_eq!(&guest.memory()[..4], written, "{name}");
        }
        assert_eq!(call(&mut guest, "short", &[START - 1]), Err(Trap::OutsideWindow));
        assert_eq!(&guest.memory()[..4], b"wxyz");
        call(&mut guest, "short", &[START]).unwrap();
        assert_eq!(&guest.memory()[..4], b"abcd");
    }
}

#[test]
fn the_guest_sees_its_declared_size_and_grows_only_within_the_window() {
    let text = r#"(memory 17) (func (export "size") (result i32) memory.size)
        (func (export "grow") (param i32) (result i32) (memory.grow (local.get 0)))
        (func (export "load") (param i32) (result i32) (i32.load8_u (local.get 0)))"#;
    let failed = Ok(vec![u32::MAX.into()]);
    for (start, bytes, most) in [(0, BYTES, 17), (START, BYTES, 17), (START, 0x2_4000 + 100, 18)] {
        for guest in windowed(text, start, bytes) {
            let mut guest = guest.unwrap();
            assert_eq!(call(&mut guest, "load", &[17 << 16]), Err(Trap::OutsideWindow));
            assert_eq!(call(&mut guest, "grow", &[most - 16]), failed);
            assert_eq!(call(&mut guest, "grow", &[most - 17]), Ok(vec![17]));
            assert_eq!(call(&mut guest, "size", &[]), Ok(vec![most]));
            assert_eq!(call(&mut guest, "load", &[(most << 16) - 1]).is_ok(), most == 18);
        }
    }
}

#[test]
fn a_window_that_misses_the_data_or_the_memory_is_refused() {
    let text = r#"(memory 17) (data (i32.const 0x100000) "abcd")"#;
    let refusal = |start, bytes| windowed(text, start, bytes).next().unwrap().err();
    for (start, bytes) in [(0x10_0008, BYTES), (0, 0x10_0003)] {
        assert!(matches!(
            refusal(start, bytes),
            Some(Error::Refused { problem: Problem::DataOutsideWindow, .. })
        ));
    }
    assert_eq!(refusal(0x10_0000, 4), None);
    assert_eq!([refusal(4, BYTES), refusal(18 << 16, BYTES)], [Some(Error::MisplacedWindow); 2]);
}

#[test]
fn the_suggested_start_is_below_both_the_stack_and_the_data() {
    let start = |stack: u32, data: u32| {
        let text = format!(
            r#"(memory 256) (global (mut i32) (i32.const {stack})) (data (i32.const {data}) "a")"#
        );
        Module::parse(binary(&text)).unwrap().window_start(5000)
    };
    assert_eq!(
        [start(1 << 20, 1 << 20), start(70_000, 1024), start(4096, 4096)],
        [(1 << 20) - 5120, 1024, 0]
    );
    assert_eq!(Module::parse(binary("(memory 1)")).unwrap().window_start(0), 0);
}
