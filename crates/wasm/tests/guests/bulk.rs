use super::*;

const BYTES: usize = 200;

/// A memory of `BYTES` distinct bytes, and the given functions.
fn with_pattern(functions: &str) -> String {
    let data: String = (0..BYTES).map(|byte| format!("\\{byte:02x}")).collect();
    format!(r#"(memory {BYTES} (pagesize 1)) (data (i32.const 0) "{data}") {functions}"#)
}

/// Calls `name` on a fresh pattern, and compares the memory with what `model` makes of it.
fn check(guest: &mut Guest<'_>, name: &str, arguments: [usize; 3], model: impl Fn(&mut [u8])) {
    let mut expected: Vec<u8> = (0..BYTES as u8).collect();
    guest.bed.machine.write(guest.memory_address().get(), &expected).unwrap();
    call(guest, name, &arguments.map(|argument| argument as u64)).unwrap();
    model(&mut expected);
    assert_eq!(guest.memory(), expected, "{name}{arguments:?} on {}", guest.bed.config().target());
}

/// An export for any length, and one named after each constant length.
fn exports(instruction: &str, lengths: &[usize]) -> String {
    let function = |name: &str, length: &str| {
        format!(
            r#"(func (export "{name}") (param i32 i32 i32)
                 ({instruction} (local.get 0) (local.get 1) {length}))"#
        )
    };
    let constant = |length: &usize| function(&length.to_string(), &format!("(i32.const {length})"));
    with_pattern(
        &(function("any", "(local.get 2)") + &lengths.iter().map(constant).collect::<String>()),
    )
}

#[test]
fn copy_handles_every_overlap_and_alignment() {
    let lengths = [0, 1, 3, 4, 7, 8, 9, 16, 23, 32, 33, 70];
    for mut guest in guests(&exports("memory.copy", &lengths), BYTES) {
        for (to, from) in (0..81).map(|pair| (pair / 9, pair % 9)).chain([(0, 100), (101, 1)]) {
            for length in lengths {
                for name in ["any", &length.to_string()] {
                    let model = |memory: &mut [u8]| memory.copy_within(from..from + length, to);
                    check(&mut guest, name, [to, from, length], model);
                }
            }
        }
    }
}

#[test]
fn fill_uses_only_the_low_byte() {
    let lengths = [0, 1, 2, 4, 8, 9, 21, 128, 129];
    for mut guest in guests(&exports("memory.fill", &lengths), BYTES) {
        for to in 0..5 {
            for length in lengths {
                for name in ["any", &length.to_string()] {
                    let model = |memory: &mut [u8]| memory[to..to + length].fill(0xf0);
                    check(&mut guest, name, [to, 0x1234_56f0, length], model);
                }
            }
        }
    }
}

#[test]
fn a_range_that_ends_outside_writes_nothing() {
    let last = BYTES as u64;
    for mut guest in guests(&exports("memory.copy", &[8]), BYTES) {
        let before = guest.memory().to_vec();
        for (name, arguments) in [
            ("any", [last - 7, 0, 8]),
            ("any", [0, last - 7, 8]),
            ("any", [last + 1, 0, 0]),
            ("any", [1, 1, u32::MAX.into()]),
            ("8", [last - 7, 0, 0]),
            ("8", [0, last - 7, 0]),
        ] {
            assert_eq!(call(&mut guest, name, &arguments), Err(Trap::MemoryOutOfBounds));
        }
        assert_eq!(call(&mut guest, "any", &[last, last, 0]), Ok(vec![]));
        assert_eq!(guest.memory(), before);
    }
}

#[test]
fn init_reads_a_passive_segment_until_it_is_dropped() {
    let text = r#"(memory 8 (pagesize 1)) (data "abcdef")
        (func (export "init") (param i32 i32 i32)
          (memory.init 0 (local.get 0) (local.get 1) (local.get 2)))
        (func (export "drop") (data.drop 0))"#;
    for mut guest in guests(text, 8) {
        call(&mut guest, "init", &[1, 2, 4]).unwrap();
        assert_eq!(guest.memory(), b"\0cdef\0\0\0");
        assert_eq!(call(&mut guest, "init", &[0, 2, 5]), Err(Trap::MemoryOutOfBounds));
        call(&mut guest, "drop", &[]).unwrap();
        assert_eq!(call(&mut guest, "init", &[0, 0, 1]), Err(Trap::MemoryOutOfBounds));
    }
}
