//! What the conventions besides C promise, frames, and what is refused.

use super::*;

#[test]
fn up_to_eight_results_come_back_in_every_convention() {
    let all = [I32, F64, I64, F32, I64, I64, F64, I64];
    for (march, count) in TARGETS.into_iter().flat_map(|march| (0..=8).map(move |n| (march, n))) {
        let mut board = Board::new(march);
        let bits = |index: usize| {
            (index as u64 + 1) * [0x0101, 0x0101_0000_0101][all[index].size(false) as usize / 8]
        };
        for convention in [board.abi.convention(), board.abi.fast(), board.abi.preserve_most()] {
            let signature = Signature::new(&[I32], &all[..count]).with_convention(convention);
            let source = board.compile(&signature, |b| {
                let mut results: Vec<_> = (0..count).map(|n| b.constant(all[n], bits(n))).collect();
                results.iter_mut().take(1).for_each(|first| *first = b.param(0));
                b.ret(&results);
            });
            let relay = board.compile(&signature, |b| {
                let argument = b.param(0);
                b.tail_call(Callee::Firmware(source), &signature, &[argument]);
            });
            let out = board.bed.machine.load_data(&[0; 64]).unwrap();
            board.run(&Signature::new(&[Ptr], &[]), &[out], |b| {
                let first = b.constant(I32, bits(0));
                for (n, &value) in
                    b.call(Callee::Firmware(relay), &signature, &[first]).iter().enumerate()
                {
                    let place = Place::new(b.param(0)).offset(8 * n as i32).aligned();
                    b.store(Access::Whole, place, value);
                }
                b.ret(&[]);
            });
            let expected: Vec<_> = (0..count).flat_map(|n| bits(n).to_le_bytes()).collect();
            assert_eq!(board.bed.machine.read(out, 8 * count).unwrap(), expected, "{convention}");
        }
    }
}

#[test]
fn fast_functions_tail_call_each_other_in_constant_stack() {
    for march in TARGETS {
        let mut board = Board::new(march);
        let width = if board.abi == Abi::Ilp32e { 7 } else { 13 };
        let types = vec![I32; width];
        let narrow = Signature::new(&[I32, I32], &[I32]).with_convention(board.abi.fast());
        let wide = Signature::new(&types, &[I32]).with_convention(board.abi.fast());
        let (count, add) = (board.jit.declare().unwrap(), board.jit.declare().unwrap());

        let mut b = board.jit.define(count, &narrow);
        let (left, total, one, done) = (b.param(0), b.param(1), b.i32(1), b.label());
        b.slot(64, 4);
        b.branch_unless(left, done);
        let mut arguments = vec![one; width];
        (arguments[0], arguments[width - 1]) = (total, b.sub(left, one));
        b.tail_call(Callee::Function(add), &wide, &arguments);
        b.bind(done);
        b.ret(&[total]);
        let start = b.finish().unwrap().address();

        let mut b = board.jit.define(add, &wide);
        let mut terms = params(&mut b, width);
        let left = terms.pop().unwrap();
        let total = terms.into_iter().reduce(|x, y| b.add(x, y)).unwrap();
        b.tail_call(Callee::Function(count), &narrow, &[left, total]);
        b.finish().unwrap();

        // Frames that piled up would pass the testbed's 256 KiB of stack.
        assert_eq!(board.bed.call(start, &narrow, &[5000, 0]), Ok(vec![5000 * (width as u64 - 2)]));
    }
}

/// Keeps `count` values of `ty`, made from the word at `at`, alive across `middle`, and stores their sum there.
fn keep_busy(b: &mut Builder, at: u64, ty: Type, count: u64, middle: impl FnOnce(&mut Builder)) {
    let place = Place::new(b.address(Address::new(at))).volatile();
    let values: Vec<_> = (0..count).map(|_| b.load(ty, Access::Whole, place)).collect();
    middle(b);
    let op = if ty.is_float() { Binary::FAdd } else { Binary::Add };
    let sum = values.into_iter().reduce(|x, y| b.binary(op, x, y)).unwrap();
    b.store(Access::Whole, place, sum);
}

#[test]
fn a_preserve_most_callee_saves_what_it_and_its_callees_change() {
    for march in TARGETS {
        let mut board = Board::new(march);
        let at = board.bed.machine.load_data(&1u64.to_le_bytes()).unwrap();
        let firmware = board.bed.firmware(&VOID, |_, _| Ok(vec![]));
        let slow = Signature::new(&[I32; 4], &[I32]).with_convention(board.abi.preserve_most());
        for calls in [false, true] {
            let callee = board.compile(&slow, |b| {
                keep_busy(b, at, I32, 30, |b| {
                    if calls {
                        b.call(Callee::Firmware(firmware), &VOID, &[]);
                    }
                });
                let sum = params(b, 4).into_iter().reduce(|x, y| b.add(x, y)).unwrap();
                b.ret(&[sum]);
            });
            // The testbed fails the call if a saved register changes.
            assert_eq!(board.bed.call(callee, &slow, &[1, 2, 3, 4]), Ok(vec![10]), "{march}");
        }
    }
}

#[test]
fn the_caller_of_a_preserve_most_function_saves_only_its_return_address() {
    let mut board = Board::new("rv32imac");
    let at = board.bed.machine.load_data(&1u32.to_le_bytes()).unwrap();
    let slow = VOID.with_convention(board.abi.preserve_most());
    let callee = board.bed.firmware(&slow, |_, _| Ok(vec![]));
    let mut b = board.jit.function(&VOID);
    keep_busy(&mut b, at, I32, 9, |b| _ = b.call(Callee::Firmware(callee), &slow, &[]));
    b.ret(&[]);
    let caller = b.finish().unwrap();
    assert_eq!(caller.frame_bytes(), 16);
    board.bed.call(caller.address(), &VOID, &[]).unwrap();
    assert_eq!(board.bed.machine.read_word(at), Ok(9));
}

#[test]
fn an_interrupt_handler_leaves_every_register_and_the_float_flags_as_they_were() {
    let soft_abi = config("rv32gc").abi(Abi::Ilp32);
    let zcmp = config("rv32imafc_zcmp").zcmp(true).zcmp_popret(true);
    let in_integers = ["rv32imac_zfinx", "rv64imc_zdinx"].map(config);
    for config in TARGETS.map(config).into_iter().chain([soft_abi, zcmp]).chain(in_integers) {
        for (calls, frame) in [(false, 0), (true, 0), (true, 5000)] {
            let mut board = Board::with(config);
            let at = board.bed.machine.load_data(&0.1f32.to_le_bytes()).unwrap();
            let firmware = board.bed.firmware(&VOID, |_, _| Ok(vec![]));
            let handler = board.compile(&VOID.with_convention(board.abi.interrupt()), |b| {
                b.slot(frame, 4);
                keep_busy(b, at, F32, 40, |b| {
                    if calls {
                        b.call(Callee::Firmware(firmware), &VOID, &[]);
                    }
                });
                b.ret(&[]);
            });
            let machine = &mut board.bed.machine;
            let status = machine.csr(Csr::FCSR.number());
            // The emulator fails the interrupt if any register changes.
            machine.interrupt(handler.get()).unwrap();
            assert_eq!(machine.csr(Csr::FCSR.number()), status);
            let sum = [0.1f32; 40].into_iter().reduce(|x, y| x + y).unwrap();
            assert_eq!(machine.read(at, 4).unwrap(), sum.to_le_bytes());
        }
    }
}

#[test]
fn a_pinned_variable_is_shared_by_functions_and_survives_firmware() {
    let zcmp = config("rv32imac_zcmp").zcmp(true).zcmp_popret(true);
    for config in TARGETS.map(config).into_iter().chain([zcmp]) {
        let mut board = Board::with(config.reserve(Reg::S0));
        let at = board.bed.machine.load_data(&[0; 8]).unwrap();
        let firmware = board.bed.firmware(&VOID, |_, _| Ok(vec![]));
        let double = board.compile(&VOID, |b| {
            let state = b.pinned(Reg::S0, I32);
            keep_busy(b, at, I32, 30, |b| _ = b.call(Callee::Firmware(firmware), &VOID, &[]));
            let old = b.get(state);
            let new = b.add(old, old);
            b.set(state, new);
            b.ret(&[]);
        });
        let results = board.run(&Signature::new(&[I32], &[I32, I32]), &[5], |b| {
            let (state, start) = (b.pinned(Reg::S0, I32), b.param(0));
            b.set(state, start);
            let seen = [(); 2].map(|()| {
                b.call(Callee::Firmware(double), &VOID, &[]);
                b.get(state)
            });
            b.ret(&seen);
        });
        assert_eq!(results, [10, 20]);
    }
}

#[test]
fn zcmp_frames_are_opt_in_and_shorter() {
    for march in ["rv32imac_zcmp", "rv32emc_zcmp", "rv64imac_zcmp"] {
        for (live, frame, tail) in
            [(1, 0, false), (3, 40, true), (11, 200, false), (30, 5000, true)]
        {
            let sizes = [(false, false), (true, false), (true, true)].map(|(push, popret)| {
                let mut board = Board::with(config(march).zcmp(push).zcmp_popret(popret));
                let at = board.bed.machine.load_data(&1u64.to_le_bytes()).unwrap();
                let firmware = Callee::Firmware(board.bed.firmware(&VOID, |_, _| Ok(vec![])));
                let signature = Signature::new(&[I32; 10], &[]);
                let mut b = board.jit.function(&signature);
                let (last, nine, out) = (b.param(9), b.i32(9), b.label());
                b.slot(frame, 4);
                keep_busy(&mut b, at, I32, live, |b| _ = b.call(firmware, &VOID, &[]));
                if tail {
                    b.branch_compare(Condition::Ne, last, nine, out);
                    b.tail_call(firmware, &VOID, &[]);
                }
                b.bind(out);
                b.ret(&[]);
                let function = b.finish().unwrap();
                for (round, last) in [(1, 9), (2, 0)] {
                    board.bed.call(function.address(), &signature, &[last; 10]).unwrap();
                    assert_eq!(board.bed.machine.read_word(at), Ok(live.pow(round)));
                }
                function.code_bytes()
            });
            assert!(sizes[0] > sizes[1] && sizes[1] > sizes[2], "{march} {live}: {sizes:?}");
        }
    }
}

#[test]
fn what_a_convention_cannot_do_is_refused() {
    let mut board = Board::new("rv32imac");
    let abi = board.abi;
    let firmware = Callee::Firmware(Address::new(0x1000));
    let mut tail_call = |own: &Signature, theirs: &Signature, count| {
        board.try_compile(own, |b| {
            let arguments = vec![b.i32(0); count];
            b.tail_call(firmware, theirs, &arguments);
        })
    };
    let unsupported = Err(Error::Unsupported(Operation::TailCall));
    let slow = Signature::new(&[I32; 3], &[]).with_convention(abi.preserve_most());
    assert_eq!(tail_call(&slow, &VOID, 0), unsupported);
    assert_eq!(tail_call(&slow, &slow, 3), unsupported);
    assert_eq!(tail_call(&VOID, &c("void({[9 x i8]})"), 1), unsupported);
    assert_eq!(tail_call(&c("u8()"), &Signature::new(&[], &[I32]), 0), unsupported);
    assert_eq!(tail_call(&c("{i8}()"), &c("{i32, i32}()"), 0), unsupported);
    assert!(tail_call(&Signature::new(&[], &[I32]), &c("i32(ptr, ..., i32)"), 2).is_ok());
    let nine = Signature::new(&[I32; 9], &[]);
    assert_eq!(tail_call(&VOID, &nine, 9), Err(Error::Limit(Limit::TailCallStack)));
    assert_eq!(tail_call(&VOID, &c("void(i64)"), 1), Err(Error::TypeMismatch(Operation::TailCall)));
    assert_eq!(tail_call(&VOID, &c("void(i8)"), 2), Err(Error::WrongCount(Operation::TailCall)));
    for foreign in [Abi::Lp64.convention(), Abi::Ilp32f.convention(), abi.interrupt()] {
        let call = |b: &mut Builder| _ = b.call(firmware, &VOID.with_convention(foreign), &[]);
        assert_eq!(board.try_compile(&VOID, call), Err(Error::ConventionMismatch), "{foreign}");
    }

    let mut doubles = Board::new("rv32emfdc");
    assert_eq!(doubles.try_compile(&VOID, |b| b.ret(&[])), Err(Error::ConventionMismatch));

    let too_wide = Signature::new(&[I32; 14], &[]).with_convention(abi.fast());
    let error = board.try_compile(&too_wide, |b| b.ret(&[])).unwrap_err();
    assert!(error.to_string().contains("argument 13, of type i32"), "{error}");
    let handler = VOID.with_convention(abi.interrupt());
    assert_eq!(
        board.try_compile(&handler, |b| b.trap(TrapCode::new(9))),
        Err(Error::TrapInInterrupt)
    );
    assert_eq!(board.jit.entry(&c("{i32}()")).err(), Some(Error::EntryReturnsBytes));
}

#[test]
fn a_call_must_have_its_callees_convention_and_c_types() {
    let mut board = Board::new("rv32imac");
    let plain = Signature::new(&[I32], &[]);
    for (defined, called, agrees) in [
        (plain, plain.with_convention(board.abi.convention()), true),
        (plain, plain.with_convention(board.abi.fast()), false),
        (c("void(u8)"), Signature::of::<extern "C" fn(u8)>(), true),
        (c("void(u8)"), c("void(i8)"), false),
        (c("void({i32})"), c("void({f32})"), false),
    ] {
        let mut b = board.jit.function(&defined);
        b.ret(&[]);
        let id = b.finish().unwrap().id();
        let outcome = board.try_compile(&VOID, |b| {
            let zero = b.i32(0);
            b.tail_call(Callee::Function(id), &called, &[zero]);
        });
        assert_eq!(outcome.err(), (!agrees).then_some(LinkError::SignatureMismatch(id).into()));
    }
}
