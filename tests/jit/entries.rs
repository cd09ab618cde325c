//! Entries from firmware: values, traps, nesting and interrupts.

use std::cell::Cell;
use std::rc::Rc;

use crate::*;
use rvjit::{Access, Condition, Place, TrapCode};

const ZERO: TrapCode = TrapCode::new(1);
const SEVEN: TrapCode = TrapCode::new(7);

#[test]
fn an_entry_passes_every_type_and_zero_extends_results() {
    let types = [Type::I32, Type::F64, Type::I64, Type::F32].repeat(3);
    let arguments =
        [0x8000_0001, (-2.5f64).to_bits(), 0x8765_4321_0fed_cba9, 0xbf80_0000].repeat(3);
    for march in ["rv32imac", "rv32ec", "rv32imafc", "rv64gc"] {
        let (mut bed, mut jit) = board_with(Config::new(march.parse().unwrap()), 8192);
        for index in 0..types.len() {
            let signature = Signature::new(&types, &types[index..=index]);
            let mut b = jit.function(&signature);
            let chosen = b.param(index);
            b.ret(&[chosen]);
            let done = b.finish().unwrap();
            let shared = jit.entry(&signature).unwrap().to(done.address());
            for entry in [shared, jit.entry_for(done.id(), &signature).unwrap()] {
                let mut values = arguments.clone();
                bed.call_entry(&entry, &mut values).unwrap();
                assert_eq!(values[0], arguments[index], "{march}, parameter {index}");
            }
        }
    }
}

#[test]
fn an_index_traps_from_its_limit_up() {
    let edges = [0, 1, 2047, 2048, 0x7fff_ffff, 0x8000_0000, 0x8000_0001, u32::MAX];
    for limit in edges {
        let (mut bed, mut jit) = board();
        let checked = function(&mut jit, |b, x| {
            b.trap_unless_below(x, limit, SEVEN);
            x
        });
        let entry = jit.entry_for(checked, &UNARY).unwrap();
        for index in edges {
            let trap = bed.call_entry(&entry, &mut [index.into()]).err();
            let code = trap.map(|stop| stop.trap_code().unwrap());
            assert_eq!(code, (index >= limit).then_some(SEVEN), "{index} against {limit}");
        }
    }
}

#[test]
fn a_trap_returns_to_the_innermost_entry() {
    let (mut bed, mut jit) = board();
    let inner = function(&mut jit, |b, x| {
        b.trap_unless(x, ZERO);
        x
    });
    let middle = function(&mut jit, twice(inner));
    let inner_entry = jit.entry_for(middle, &UNARY).unwrap();
    let firmware = bed.firmware(&UNARY, move |bed, arguments| {
        let mut values = [arguments[0]];
        Ok(vec![match bed.call_entry(&inner_entry, &mut values) {
            Ok(()) => values[0],
            Err(stop) => 1000 + u64::from(stop.trap_code().unwrap().get()),
        }])
    });
    // The second call and the last trap show that the outer entry is in force again.
    let outer = function(&mut jit, |b, x| {
        let first = call(b, Callee::Firmware(firmware), x);
        let zero = b.i32(0);
        let second = call(b, Callee::Firmware(firmware), zero);
        let seven = b.i32(7);
        let is_seven = b.compare(Condition::Eq, x, seven);
        b.trap_if(is_seven, SEVEN);
        b.add(first, second)
    });
    let entry = jit.entry_for(outer, &UNARY).unwrap();
    let mut enter = |x| {
        let mut values = [x];
        bed.call_entry(&entry, &mut values).map(|()| values[0]).map_err(|stop| stop.trap_code())
    };
    assert_eq!([5, 0, 7, 5].map(&mut enter), [Ok(1011), Ok(2002), Err(Some(SEVEN)), Ok(1011)]);
}

#[test]
fn runaway_recursion_and_loops_trap_and_the_firmware_goes_on() {
    let (mut bed, mut jit) = board();
    let recursive = jit.declare().unwrap();
    let recurse = |b: &mut Builder, x| {
        b.check_stack();
        twice(recursive)(b, x)
    };
    define(&mut jit, recursive, recurse).unwrap();
    let fuel = Address::new(bed.machine.load_data(&100u32.to_le_bytes()).unwrap());
    let endless = function(&mut jit, |b, x| {
        let (again, counter) = (b.label(), Place::new(b.address(fuel)).aligned());
        b.bind(again);
        b.consume_fuel(counter, 1);
        b.branch_if(x, again);
        b.load(Type::I32, Access::Whole, counter)
    });
    let [recursive, endless] = [recursive, endless].map(|id| jit.entry_for(id, &UNARY).unwrap());
    let mut values = [0];
    bed.call_entry(&endless, &mut values).unwrap();
    assert_eq!(values, [99]);
    for (entry, code) in [(recursive, TrapCode::STACK_OVERFLOW), (endless, TrapCode::OUT_OF_FUEL)] {
        assert_eq!(bed.call_entry(&entry, &mut [1]).unwrap_err().trap_code(), Some(code));
    }
}

#[test]
fn an_interrupt_may_enter_and_trap_at_any_instruction() {
    let (mut bed, mut jit) = board();
    let checked = function(&mut jit, |b, x| {
        b.trap_unless(x, ZERO);
        x
    });
    let guest = function(&mut jit, |b, x| {
        let doubled = twice(checked)(b, x);
        let less = plus(-6)(b, doubled);
        let again = twice(checked)(b, less);
        b.add(again, x)
    });
    let entry = jit.entry_for(guest, &UNARY).unwrap();
    let traps = Rc::new(Cell::new(0));
    let counted = traps.clone();
    let nothing = Signature::new(&[], &[]);
    let service = bed.firmware(&nothing, move |bed, _| {
        assert_eq!(bed.call_entry(&entry, &mut [0]).unwrap_err().trap_code(), Some(ZERO));
        counted.set(counted.get() + 1);
        Ok(Vec::new())
    });
    let convention = jit.config().get_abi().interrupt();
    let mut b = jit.function(&nothing.with_convention(convention));
    b.call(Callee::Firmware(service), &nothing, &[]);
    b.ret(&[]);
    let handler = b.finish().unwrap().address();

    for (x, expected) in [(5, Ok(13)), (3, Err(Some(ZERO)))] {
        let before = bed.machine.instructions();
        let _ = bed.call_entry(&entry, &mut [x]);
        for delay in 0..bed.machine.instructions() - before {
            let (mut values, before) = ([x], traps.get());
            bed.machine.interrupt_after(delay, handler.get());
            let outcome = bed.call_entry(&entry, &mut values).map_err(|stop| stop.trap_code());
            assert_eq!(
                (outcome.map(|()| values[0]), traps.get()),
                (expected, before + 1),
                "{delay}"
            );
        }
    }
}
