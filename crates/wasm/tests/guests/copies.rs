//! Copies on a core that traps on misaligned access, in a memory that is large enough for shared guards.

use super::*;

fn strict(functions: &str) -> Guest<'static> {
    let text = format!("(memory 1) {functions}");
    try_load(board("rv32imac", false), binary(&text), 2 * PAGE, Options::new()).unwrap()
}

/// Runs a copy on a fresh pattern at both ends of the memory, and gives the instructions that it took.
fn check(guest: &mut Guest<'_>, name: &str, [to, from, length]: [u32; 3]) -> u64 {
    let mut expected: Vec<u8> = (0..PAGE).map(|at| (at % 251) as u8).collect();
    guest.bed.machine.write(guest.memory_address().get(), &expected).unwrap();
    let before = guest.bed.machine.instructions();
    let outcome = call(guest, name, &[to, from, length].map(u64::from));
    let [to, from, length] = [to, from, length].map(|it| it as usize);
    let fits = to.max(from) + length <= PAGE;
    if fits {
        expected.copy_within(from..from + length, to);
    }
    let context = format!("{name}({to}, {from}, {length})");
    assert_eq!(outcome.err(), (!fits).then_some(Trap::MemoryOutOfBounds), "{context}");
    assert!(guest.memory() == expected, "{context}");
    guest.bed.machine.instructions() - before
}

const END: u32 = PAGE as u32;
const COPY: &str = r#"(func (export "copy") (param i32 i32 i32)
    (memory.copy (local.get 0) (local.get 1) (local.get 2)))"#;

#[test]
fn a_block_is_copied_between_any_two_alignments() {
    let mut guest = strict(COPY);
    for length in [0, 5, 13, 14, 15, 17, 18, 21, 22, 40, 67] {
        for (to, from) in (0..36).map(|pair| (pair / 6, pair % 6)) {
            check(&mut guest, "copy", [to, from, length]);
            check(&mut guest, "copy", [to, END + 1 - length - from, length]);
        }
    }
    assert!(check(&mut guest, "copy", [0, 4001, 4000]) < 2 * 4000);
}

#[test]
fn a_loaded_number_that_is_stored_again_moves_whole_or_not_at_all() {
    for (load, store, length) in [
        ("i64.load", "i64.store", 8),
        ("f64.load", "f64.store", 8),
        ("i32.load", "i32.store", 4),
        ("i64.load32_s", "i64.store32", 4),
        ("i32.load16_s", "i32.store16", 2),
    ] {
        for align in [1, 2, 4].into_iter().filter(|&align| align <= length) {
            let mut guest = strict(&format!(
                r#"(func (export "move") (param i32 i32 i32)
                     ({store} align={align} (local.get 0) ({load} align={align} (local.get 1))))"#
            ));
            let places = [0, 1, 4, 6, END - length - 1, END - length, END - 1, u32::MAX - 1];
            for (to, from) in places.into_iter().flat_map(|to| places.map(|from| (to, from))) {
                check(&mut guest, "move", [to, from, length]);
            }
        }
    }
}

#[test]
fn eight_bytes_at_a_multiple_of_four_move_as_two_words() {
    let cost = |align: u32| {
        let mut guest = strict(&format!(
            r#"(func (export "move") (param i32 i32 i32)
                 (i64.store align={align} (local.get 0) (i64.load align={align} (local.get 1))))"#
        ));
        check(&mut guest, "move", [4, 20, 8])
    };
    assert_eq!(cost(4), cost(8));
    assert!(cost(1) <= cost(8) + 12, "each byte takes one load and one store");
}
