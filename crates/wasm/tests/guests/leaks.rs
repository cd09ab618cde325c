//! All that is lent holds a marker, and no guest can read it.

use std::cell::Cell;
use std::rc::Rc;

use super::*;
use rvjit::{Address, Callee, Entry, Signature};
use rvjit_wasm::Region;

const MARKER: u8 = 0xee;
const CAPACITY: usize = 256;

/// `sum` ors together all that the guest can see.
const PRYING: &str = r#"
    (memory 64 (pagesize 1)) (global $unset (mut i64) (i64.const 0)) (table 2 funcref)
    (func $grow (export "grow") (param i32) (result i32)
      (if (result i32) (local.get 0)
        (then (i32.add (call $grow (i32.sub (local.get 0) (i32.const 1))) (i32.const 1)))
        (else (memory.grow (i32.const 64)))))
    (func (export "sum") (param i32) (result i32) (local $at i32) (local $sum i32) (local $unset i64)
      (loop
        (local.set $sum (i32.or (local.get $sum) (i32.load8_u (local.get $at))))
        (br_if 0 (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 1))) (memory.size))))
      (i32.or (local.get $sum) (i64.ne (global.get $unset) (local.get $unset))))"#;

struct Marked {
    bed: Testbed,
    grow: Entry,
    sum: Entry,
    /// An interrupt handler that adds `sum` to `seen`.
    handler: Address,
    seen: Rc<Cell<u64>>,
}

fn marked(isa: &str) -> Marked {
    let mut bed = Testbed::with_stack(Config::new(isa.parse().unwrap()), 2048).unwrap();
    let mut buffers = bed.buffers(8192, 16 << 10).unwrap();
    buffers.split().1.fill(MARKER);
    let (mut jit, module) = (buffers.jit(), Module::parse(binary(PRYING)).unwrap());
    let mut lent = [vec![MARKER; CAPACITY], vec![MARKER; module.state_bytes()]];
    let addresses = lent.each_ref().map(|bytes| bed.machine.load_data(bytes).unwrap());
    let [memory, state] = &mut lent;
    let (memory, state) = (
        Region::new(memory, Address::new(addresses[0])),
        Region::new(state, Address::new(addresses[1])),
    );
    let instance = module.instantiate(&mut jit, memory, state, &Options::new()).unwrap();
    for (address, bytes) in addresses.into_iter().zip(&lent) {
        bed.machine.write(address, bytes).unwrap();
    }
    let [grow, sum] =
        ["grow", "sum"].map(|name| instance.function(name).unwrap().entry(&mut jit).unwrap());

    let (nothing, seen) = (Signature::new(&[], &[]), Rc::new(Cell::new(0)));
    let shared = seen.clone();
    let service = bed.firmware(&nothing, move |bed, _| {
        shared.set(shared.get() | enter(bed, sum, 0).unwrap());
        Ok(Vec::new())
    });
    let convention = jit.config().get_abi().interrupt();
    let mut b = jit.function(&nothing.with_convention(convention));
    b.call(Callee::Firmware(service), &nothing, &[]);
    b.ret(&[]);
    Marked { handler: b.finish().unwrap().address(), bed, grow, sum, seen }
}

/// The result, or `None` if the stack ran out.
fn enter(bed: &mut Testbed, entry: Entry, argument: u64) -> Option<u64> {
    let mut values = [argument];
    let stop = bed.call_entry(&entry, &mut values).err();
    assert!(
        stop.as_ref().is_none_or(|it| it.trap_code() == Some(Trap::StackOverflow.code())),
        "{stop:?}"
    );
    stop.is_none().then_some(values[0])
}

#[test]
fn a_stack_trap_while_growing_leaves_nothing_to_read() {
    for isa in ["rv32ic", "rv32imac", "rv64gc"] {
        let outcomes: Vec<_> = (0..80)
            .map(|depth| {
                let Marked { mut bed, grow, sum, .. } = marked(isa);
                let grown = enter(&mut bed, grow, depth);
                assert_eq!(enter(&mut bed, sum, 0), Some(0), "{isa}, {depth} deep");
                grown.is_some()
            })
            .collect();
        assert!(outcomes.contains(&true) && outcomes.contains(&false), "{isa}");
    }
}

#[test]
fn an_interrupt_while_growing_finds_nothing_to_read() {
    let Marked { mut bed, grow, .. } = marked("rv32imac");
    enter(&mut bed, grow, 0).unwrap();
    for delay in 0..bed.machine.instructions() {
        let Marked { mut bed, grow, handler, seen, .. } = marked("rv32imac");
        bed.machine.interrupt_after(delay, handler.get());
        assert_eq!((enter(&mut bed, grow, 0), seen.get()), (Some(64), 0), "after {delay}");
    }
}
