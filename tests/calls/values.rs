//! Every value must reach its place: the mistakes that other RISC-V back ends have shipped.

use super::*;

#[test]
fn arguments_move_in_parallel_for_every_choice_of_four() {
    for (march, ty) in [("rv32imac", I32), ("rv32emc", I64), ("rv32gc", F64), ("rv64gc", F32)] {
        let mut board = Board::new(march);
        let types = [ty; 4];
        let signature = Signature::new(&types, &[]);
        let seen = Rc::new(RefCell::new(Vec::new()));
        let note = seen.clone();
        let callee = board.bed.firmware(&signature, move |_, arguments| {
            note.replace(arguments.to_vec());
            Ok(vec![])
        });
        let values = [1, 2, 3, 4].map(|n: u64| if ty.size(false) == 8 { n << 40 | n } else { n });
        for choice in 0..256 {
            let order = [0, 2, 4, 6].map(|shift| choice >> shift & 3);
            board.run(&signature, &values, |b| {
                let arguments = order.map(|index| b.param(index));
                if choice % 2 == 0 {
                    b.call(Callee::Firmware(callee), &signature, &arguments);
                    b.ret(&[]);
                } else {
                    b.tail_call(Callee::Firmware(callee), &signature, &arguments);
                }
            });
            assert_eq!(seen.take(), order.map(|index| values[index]), "{march} {order:?}");
        }
    }
}

#[test]
fn a_result_in_a0_and_a1_can_be_passed_on_in_a1_and_a2() {
    let mut board = Board::new("rv32imac");
    let (source, sink) = (Signature::new(&[], &[I64]), Signature::new(&[I32, I64], &[I64]));
    let first = board.bed.firmware(&source, |_, _| Ok(vec![0x1111_2222_3333_4444]));
    let second = board.bed.firmware(&sink, |_, arguments| Ok(vec![arguments[0] + arguments[1]]));
    let sum = board.run(&source, &[], |b| {
        let arguments = [b.i32(1), b.call(Callee::Firmware(first), &source, &[])[0]];
        b.tail_call(Callee::Firmware(second), &sink, &arguments);
    });
    assert_eq!(sum, [0x1111_2222_3333_4445]);
}

#[test]
fn named_64_bit_arguments_take_the_next_two_words_on_ilp32() {
    let mut board = Board::new("rv32imac");
    let two = [(I64, 1 << 32), (I64, 3 << 32 | 2)];
    assert_eq!(board.seen_by_callee(&Signature::new(&[I64; 2], &[]), &two, a), [0, 1, 2, 3]);
    let odd = [(I32, 1), (I64, 3 << 32 | 2)];
    assert_eq!(board.seen_by_callee(&Signature::new(&[I32, I64], &[]), &odd, a), [1, 2, 3]);

    let mut straddling = [(I32, 0); 8];
    straddling[7] = (I64, 9 << 32 | 8);
    let types = straddling.map(|(ty, _)| ty);
    let look = |machine: &Machine| (a::<8>(machine)[7], on_stack(machine, 4));
    let seen = board.seen_by_callee(&Signature::new(&types, &[]), &straddling, look);
    assert_eq!(seen, (8, vec![9, 0, 0, 0]));
}

#[test]
fn an_unnamed_64_bit_argument_takes_an_aligned_pair_except_on_ilp32e() {
    let (signature, arguments) = (c("void(i32, ..., i64)"), [(I32, 1), (I64, 3 << 32 | 2)]);
    let look = |machine: &Machine| (a::<4>(machine), machine.register(Register::SP) % 16);
    let ([a0, _, a2, a3], phase) =
        Board::new("rv32imac").seen_by_callee(&signature, &arguments, look);
    assert_eq!((a0, a2, a3, phase), (1, 2, 3, 0));
    assert_eq!(Board::new("rv32emc").seen_by_callee(&signature, &arguments, a), [1, 2, 3]);
}

#[test]
fn u32_is_sign_extended_on_rv64_and_smaller_integers_by_their_type() {
    let mut board = Board::new("rv64gc");
    let arguments = [(I32, 0x8000_0000), (I32, 0x1ff), (I32, 0x1ff), (I32, 0x100)];
    let seen = board.seen_by_callee(&c("void(u32, u8, i8, bool)"), &arguments, a);
    assert_eq!(seen, [0xffff_ffff_8000_0000, 0xff, u64::MAX, 1]);

    let function = board.compile(&c("u32()"), |b| {
        let value = b.i32(i32::MIN);
        b.ret(&[value]);
    });
    assert_eq!(board.bed.machine.call(function.get(), &[]), Ok(0xffff_ffff_8000_0000));
}

#[test]
fn the_fields_of_a_flattened_struct_come_from_their_real_offsets() {
    for (ty, float_at, integer_at) in
        [("{f32, i32}", 0, 4), ("packed{i8, f32}", 1, 0), ("{f32, aligned 16 {i32}}", 0, 16)]
    {
        let mut board = Board::new("rv32imafc");
        let mut bytes = [0; 32];
        bytes[integer_at..][..4].copy_from_slice(&(-19i32).to_le_bytes());
        bytes[float_at..][..4].copy_from_slice(&3.5f32.to_le_bytes());
        let pointer = board.bed.machine.load_data(&bytes).unwrap();
        let look =
            |machine: &Machine| (machine.register(Register::f(10)), a::<1>(machine)[0] as i8);
        let seen = board.seen_by_callee(&c(&format!("void({ty})")), &[(Ptr, pointer)], look);
        assert_eq!(seen, (3.5f32.to_bits().into(), -19), "{ty}");
    }
}

#[test]
fn a_callee_that_changes_a_large_struct_changes_only_its_copy() {
    for (march, count) in TARGETS.into_iter().flat_map(|march| [(march, 3), (march, 700)]) {
        let mut board = Board::new(march);
        let signature = c(&format!("i32({{[{count} x i64]}})"));
        let callee = board.compile(&signature, |b| {
            let last = Place::new(b.param(0)).offset(8 * count - 4).aligned();
            let (old, zero) = (b.load(I32, Access::Whole, last), b.i32(0));
            b.store(Access::Whole, last, zero);
            b.ret(&[old]);
        });
        let original = vec![0x11; 8 * count as usize];
        let pointer = board.bed.machine.load_data(&original).unwrap();
        let sum = board.run(&Signature::new(&[Ptr], &[I32]), &[pointer], |b| {
            let pointer = b.param(0);
            let [x, y] =
                [(); 2].map(|()| b.call(Callee::Firmware(callee), &signature, &[pointer])[0]);
            let sum = b.add(x, y);
            b.ret(&[sum]);
        });
        assert_eq!(sum, [0x2222_2222], "{march}");
        assert_eq!(board.bed.machine.read(pointer, original.len()).unwrap(), original);
    }
}

#[test]
fn a_float_is_boxed_in_a_wide_register_but_not_on_the_stack() {
    let one = u64::from(1f32.to_bits());
    for abi in [Abi::Ilp32f, Abi::Ilp32d] {
        let mut board = Board::with(config("rv32gc").abi(abi));
        let look = |machine: &Machine| (machine.register(Register::f(10)), on_stack(machine, 8));
        let seen = board.seen_by_callee(&Signature::new(&[F32; 18], &[]), &[(F32, one); 18], look);
        assert_eq!(seen, (0xffff_ffff_3f80_0000, [1f32.to_le_bytes(); 2].concat()));
    }
}
