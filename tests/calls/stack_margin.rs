//! Code that checks its stack passes the limit by no more than the manual says.

use super::*;

const MARGIN: usize = 256;

/// How far past the stack limit a `try_call` writes, at worst, if its callee takes pointers as
/// `inner` says and holds `live` values at once.
fn overrun_of_try_call(march: &str, inner: &Signature, live: i32) -> usize {
    const OUTER: Signature = Signature::new(&[], &[Ptr]);
    const ROOM: usize = 4096;
    const PAINT: u8 = 0xa5;
    let mut board = Board::new(march);
    let data = board.bed.machine.allocate(1024).unwrap();
    let leaf = board.compile(inner, |b| {
        b.check_stack();
        let data = b.constant(Ptr, data);
        let place = |index| Place::new(data).offset(8 * index).volatile();
        let held: Vec<_> = (0..live).map(|it| b.load(Ptr, Access::Whole, place(it))).collect();
        held.into_iter().for_each(|it| b.store(Access::Whole, place(0), it));
        b.ret(&[]);
    });
    let thunk = board.jit.entry(inner).unwrap().id();
    let mut b = board.jit.function(&OUTER);
    b.check_stack();
    let (leaf, data, limit) = (b.address(leaf), b.constant(Ptr, data), b.stack_limit());
    let count = inner.c_signature().map_or(inner.params().len(), |it| it.params().len());
    b.try_call(thunk, leaf, inner, &vec![data; count]);
    b.ret(&[limit]);
    let outer = b.finish().unwrap().id();
    let entry = board.jit.entry_for(outer, &OUTER).unwrap();

    let mut limit = [0];
    board.bed.call_entry_within(&entry, &mut limit, ROOM).unwrap();
    let top = limit[0] + ROOM as u64;
    let overrun = |bytes: usize| {
        let bottom = top - (bytes + ROOM) as u64;
        board.bed.machine.write(bottom, &[PAINT; ROOM]).unwrap();
        if let Err(stop) = board.bed.call_entry_within(&entry, &mut [0], bytes) {
            assert_eq!(stop.trap_code(), Some(TrapCode::STACK_OVERFLOW), "{stop}");
        }
        let below = board.bed.machine.read(bottom, ROOM).unwrap();
        below.iter().position(|&byte| byte != PAINT).map_or(0, |at| ROOM - at)
    };
    // The entry's own frame comes first.
    (128..2048).step_by(16).map(overrun).max().unwrap()
}

#[test]
fn a_try_call_counts_its_thunks_frame() {
    for march in ["rv32imac", "rv64gc"] {
        for (count, live) in [(0, 0), (0, 40), (0, 46), (0, 74), (12, 0), (24, 0), (60, 0)] {
            let bytes = overrun_of_try_call(march, &Signature::new(&vec![Ptr; count], &[]), live);
            assert!(bytes <= MARGIN, "{march}, {count} arguments, {live} values: {bytes} bytes");
        }
    }
}

#[test]
fn a_try_call_counts_the_structs_that_its_thunk_copies() {
    const LARGE: CType = CType::structure(&[CType::I32; 200]);
    let inner = Signature::c(&const { CSignature::new(&[LARGE], None) });
    for march in ["rv32imac", "rv64gc"] {
        let bytes = overrun_of_try_call(march, &inner, 0);
        assert!(bytes <= MARGIN, "{march}: {bytes} bytes");
    }
}
