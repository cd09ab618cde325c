//! What `.ir` text cannot say: patching, wrappers, plain operands and refusals.

use rvjit::Unpinnable;

use super::*;

const UNARY: Signature = Signature::new(&[I32], &[I32]);

#[test]
fn a_patch_redirects_a_call_while_its_function_lives() {
    for march in TARGETS {
        let mut board = Board::new(march);
        let [double, triple] = [2, 3].map(|factor| {
            board.compile(&UNARY, |b| {
                let x = b.param(0);
                let product = b.mul(x, factor);
                b.ret(&[product]);
            })
        });
        let (mark, mut word) = (board.jit.mark(), None);
        let caller = board.compile(&UNARY, |b| {
            let callee = *word.insert(b.patchable(double.get()));
            let (callee, x) = (b.patched(callee), b.param(0));
            b.tail_call(Callee::GeneratedPointer(callee), &UNARY, &[x]);
        });
        assert_eq!(board.bed.call(caller, &UNARY, &[7]).unwrap(), [14], "{march}");
        assert!(board.jit.patch(word.unwrap(), triple.get()));
        assert_eq!(board.bed.call(caller, &UNARY, &[7]).unwrap(), [21], "{march}");
        board.jit.release(mark).unwrap();
        assert!(!board.jit.patch(word.unwrap(), 0));
    }
}

#[test]
fn a_plain_helper_gets_a_wrapper_that_preserves_most() {
    for march in TARGETS {
        let mut board = Board::new(march);
        let helper = board.bed.firmware(&UNARY, |_, arguments| Ok(vec![arguments[0] + 1]));
        let wrapper = board.jit.preserving(helper, &UNARY).unwrap().address();
        // The helper spoils all that it may, and the emulator checks what the wrapper gives back.
        let preserving = UNARY.with_convention(board.abi.preserve_most());
        assert_eq!(board.bed.call(wrapper, &preserving, &[41]).unwrap(), [42], "{march}");
    }
}

#[test]
fn an_entry_restores_its_callers_registers_when_firmware_raises() {
    const RAISE: Signature = Signature::new(&[Ptr], &[]);
    for march in TARGETS {
        let mut board = Board::new(march);
        let raise = board.bed.firmware(&RAISE, |bed, arguments| {
            bed.raise(arguments[0], TrapCode::new(0)).map(|()| vec![])
        });
        let mut b = board.jit.function(&VOID);
        let handle = b.trap_handle();
        b.call(Callee::Firmware(raise), &RAISE, &[handle]);
        b.ret(&[]);
        let id = b.finish().unwrap().id();
        let entry = board.jit.entry_for(id, &VOID).unwrap();
        let stop = board.bed.call_entry(&entry, &mut []).unwrap_err();
        assert_eq!(stop.trap_code(), Some(TrapCode::new(0)), "{march}: {stop}");
    }
}

#[test]
fn a_side_exit_gives_any_narrow_integer_of_c() {
    const RESULTS: [(Signature, u64); 3] = [
        (Signature::of::<extern "C" fn(u32) -> u32>(), 0x8000_0001),
        (Signature::of::<extern "C" fn(u32) -> u8>(), 0x81),
        (Signature::of::<extern "C" fn(u32) -> bool>(), 1),
    ];
    for (march, (signature, result)) in TARGETS.into_iter().flat_map(|it| RESULTS.map(|r| (it, r)))
    {
        let mut board = Board::new(march);
        let handler = Signature::new(&[Ptr; 2], &[I32]);
        let handler = board.bed.firmware(&handler, move |_, _| Ok(vec![result]));
        let function = board.compile(&signature, |b| {
            b.handle_side_exits(handler);
            let x = b.param(0);
            b.side_exit_if(x, 0, &[]);
            b.ret(&[x]);
        });
        assert_eq!(board.bed.call(function, &UNARY, &[0]).unwrap(), [0], "{march}");
        assert_eq!(board.bed.call(function, &UNARY, &[5]).unwrap(), [result], "{march}");
    }
}

#[test]
fn a_side_exit_cannot_give_the_bytes_of_a_result() {
    let refusal = Board::new("rv32imac").try_compile(
        &Signature::c(&CSignature::new(&[], Some(&CType::I128))),
        |b| {
            b.handle_side_exits(Address::new(0x1000));
        },
    );
    assert_eq!(refusal, Err(Error::Unsupported(Operation::SideExit)));
}

#[test]
fn a_plain_number_takes_the_type_of_the_other_operand() {
    for march in TARGETS {
        let mut board = Board::new(march);
        let mut apply = |ty, bits, operation: fn(&mut Builder, Value) -> Value| {
            board.run(&Signature::new(&[ty], &[ty]), &[bits], |b| {
                let x = b.param(0);
                let result = operation(b, x);
                b.ret(&[result]);
            })[0]
        };
        assert_eq!(apply(I32, 5, |b, x| b.add(x, -1)), 4);
        assert_eq!(apply(I32, 5, |b, x| b.xor(x, u32::MAX)), 0xffff_fffa);
        assert_eq!(apply(I64, 1 << 32, |b, x| b.add(x, -1)), 0xffff_ffff);
        assert_eq!(apply(I64, u64::MAX, |b, x| b.and(x, u32::MAX)), 0xffff_ffff);
        assert_eq!(apply(I64, 1, |b, x| b.shl(x, 40)), 1 << 40);
        assert_eq!(
            apply(F32, 3f32.to_bits().into(), |b, x| b.f_mul(x, 0.5)),
            1.5f32.to_bits().into()
        );
        assert_eq!(apply(F64, 1f64.to_bits(), |b, x| b.f_div(x, 10.0)), 0.1f64.to_bits());
    }
}

#[test]
fn a_number_that_does_not_suit_is_diagnosed_with_its_position() {
    let mut board = Board::new("rv32imac");
    let mut b = board.jit.function(&UNARY);
    let x = b.param(0);
    b.position(12);
    b.add(x, 1i64 << 32);
    b.position(13);
    let found = b.check().unwrap_err();
    assert_eq!(found.error, Error::TypeMismatch(Operation::Binary(Binary::Add)));
    assert_eq!((found.position, found.expected, found.given), (Some(12), Some(I32), Some(I64)));
}

#[test]
fn a_diagnosis_names_the_label_that_is_never_bound_or_bound_twice() {
    let mut board = Board::new("rv32imac");
    for (bindings, error) in [(0, Error::UnboundLabel), (2, Error::LabelBoundTwice)] {
        let mut b = board.jit.function(&VOID);
        let (_unused, label) = (b.label(), b.label());
        b.jump(label);
        (0..bindings).for_each(|_| b.bind(label));
        let found = b.check().unwrap_err();
        assert_eq!((found.error, found.label), (error, Some(label)));
    }
}

#[test]
fn a_register_that_cannot_be_pinned_is_refused_with_the_reason() {
    for (reg, ty, reason) in [
        (Reg::S11, I32, Unpinnable::TrapFrame),
        (Reg::T1, I32, Unpinnable::Special),
        (Reg::A0, I32, Unpinnable::PassesValues),
        (Reg::S2, I64, Unpinnable::WrongType),
    ] {
        let refusal = Board::with(config("rv32imac").reserve(reg)).try_compile(&VOID, |b| {
            b.pinned(reg, ty);
            b.ret(&[]);
        });
        assert_eq!(refusal, Err(Error::Unpinnable(reg, reason)));
    }
}

#[test]
fn roots_must_be_pointers_and_fit_their_room() {
    let mut board = Board::new("rv32imac");
    for (capacity, ty, error) in [
        (0, Ptr, Error::WrongCount(Operation::Roots)),
        (1, I64, Error::TypeMismatch(Operation::Roots)),
    ] {
        let refusal = board.try_compile(&Signature::new(&[Ptr], &[]), |b| {
            let (roots, list, variable) = (b.roots(capacity), b.param(0), b.variable(ty));
            b.link_roots(roots, list, &[variable]);
            b.ret(&[]);
        });
        assert_eq!(refusal, Err(error));
    }
}
