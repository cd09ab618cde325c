//! The limits of `docs/guarantees.md`: up to each one the code works, and past it the function is
//! refused at once. Only the bytes of code are counted in `finish`.

use rvjit::{Access, Builder, Callee, Error, Limit, Place, Signature, Target, Type, Value};
use rvjit_emulator::Testbed;

const UNARY: Signature = Signature::new(&[Type::I32], &[Type::I32]);
const SEED: u32 = 0x9e37_79b9;
const OPERATIONS_IN_A_SEGMENT: usize = 60_000;
const MOST_CODE_BYTES: usize = 768 << 10;
const MOST_CASES: u32 = 61_439;
const MOST_SLOT_BYTES: u32 = 16 << 20;
const MOST_STACK_ARGUMENT_BYTES: usize = 2032;
const MOST_RESULTS: usize = 8;
const MOST_SEGMENTS: u32 = 2046;
/// A builder's first brand decides how many more than `MOST_SEGMENTS` it can make.
const TOO_MANY_SEGMENTS: u32 = 4096;
const MOST_ENTRIES: usize = 61_439;

/// Each with the bytes in a register.
const ISAS: [(&str, usize); 2] = [("rv32imac", 4), ("rv64imac", 8)];

fn board(isa: &str) -> Testbed {
    let config = rvjit::Config::new(Target::parse(isa).unwrap());
    Testbed::with_stack(config, MOST_SLOT_BYTES + (1 << 16)).unwrap()
}

/// The result for `argument` of the function that `body` builds, or its refusal at any stage.
fn finish_and_call(
    bed: &mut Testbed,
    argument: u32,
    body: impl FnOnce(&mut Builder, Value),
) -> Result<u64, Error> {
    size_and_result(bed, argument, body).map(|(_, result)| result)
}

fn size_and_result(
    bed: &mut Testbed,
    argument: u32,
    body: impl FnOnce(&mut Builder, Value),
) -> Result<(usize, u64), Error> {
    let mut buffers = bed.buffers(2 << 20, 1 << 20).unwrap();
    let mut jit = buffers.jit();
    let mut b = jit.function(&UNARY);
    let x = b.param(0);
    body(&mut b, x);
    let compiled = b.finish()?;
    let results = bed.call(compiled.address(), &UNARY, &[argument.into()]).unwrap();
    Ok((compiled.code_bytes(), results[0]))
}

/// The same, but a refusal must not wait for `finish`.
fn run(
    bed: &mut Testbed,
    argument: u32,
    body: impl FnOnce(&mut Builder, Value),
) -> Result<u64, Error> {
    let mut at_once = None;
    let result = finish_and_call(bed, argument, |b, x| {
        body(b, x);
        at_once = b.error();
    });
    assert_eq!(result.err(), at_once);
    result
}

/// Makes `count` values, each from the last one and the one `lag` before, so that `lag` are live.
fn recurrence<T: Copy>(
    first: T,
    count: usize,
    lag: usize,
    mut combine: impl FnMut(bool, T, T) -> T,
) -> T {
    let mut values = vec![first; lag];
    for index in 0..count {
        values.push(combine(index % 3 != 2, values[index + lag - 1], values[index]));
    }
    values[count + lag - 1]
}

fn build_recurrence(count: usize, lag: usize) -> impl Fn(&mut Builder, Value) {
    move |b, x| {
        let last =
            recurrence(x, count, lag, |adds, a, c| if adds { b.add(a, c) } else { b.xor(a, c) });
        b.ret(&[last]);
    }
}

fn recurrence_on_host(count: usize, lag: usize) -> u64 {
    let last =
        recurrence(SEED, count, lag, |adds, a, c| if adds { a.wrapping_add(c) } else { a ^ c });
    assert_ne!(last, 0, "a result that lost its bits shows nothing");
    last.into()
}

#[test]
fn operations_have_no_limit() {
    for (isa, _) in ISAS {
        let result = run(&mut board(isa), SEED, build_recurrence(140_000, 7));
        assert_eq!(result, Ok(recurrence_on_host(140_000, 7)), "{isa}");
    }
}

#[test]
fn bytes_of_code_in_a_segment() {
    // So many are live that nearly every value is spilled, and most slots are far from `sp`.
    const LAG: usize = 1000;
    for (isa, _) in ISAS {
        let mut largest = 0;
        let sizes: Vec<_> = (LAG..OPERATIONS_IN_A_SEGMENT).collect();
        let fitting = sizes.partition_point(|&count| {
            match size_and_result(&mut board(isa), SEED, build_recurrence(count, LAG)) {
                Err(Error::Limit(Limit::CodeSize)) => false,
                outcome => {
                    let (bytes, result) = outcome.unwrap();
                    assert_eq!(result, recurrence_on_host(count, LAG), "{count} on {isa}");
                    largest = largest.max(bytes);
                    true
                }
            }
        });
        assert!(fitting < sizes.len(), "{isa}");
        assert!((MOST_CODE_BYTES - 256..=MOST_CODE_BYTES).contains(&largest), "{isa}: {largest}");
    }
}

#[test]
fn cases_in_a_switch() {
    // The default gives 3, and a case its index modulo 3.
    let switch = |count: u32| {
        move |b: &mut Builder, x| {
            let targets = [(); 4].map(|()| b.label());
            let cases: Vec<_> = (0..count).map(|index| targets[index as usize % 3]).collect();
            b.switch(x, &cases, targets[3]);
            for (number, target) in (0..).zip(targets) {
                b.bind(target);
                let number = b.i32(number);
                b.ret(&[number]);
            }
        }
    };
    for (isa, _) in ISAS {
        for index in [0, 1, MOST_CASES - 2, MOST_CASES - 1] {
            assert_eq!(run(&mut board(isa), index, switch(MOST_CASES)), Ok((index % 3).into()));
        }
        assert_eq!(run(&mut board(isa), MOST_CASES, switch(MOST_CASES)), Ok(3));
        let refusal = run(&mut board(isa), 0, switch(MOST_CASES + 1)).unwrap_err();
        assert_eq!(refusal, Error::Limit(Limit::Operations));
        assert!(refusal.to_string().contains("over 61,439 cases"), "{refusal}");
    }
}

#[test]
fn bytes_of_slots() {
    let through_last_byte = |bytes: u32| {
        move |b: &mut Builder, x| {
            let slot = b.slot(bytes, 1);
            let last = Place::new(b.slot_address(slot)).offset(bytes as i32 - 1).volatile();
            b.store(Access::U8, last, x);
            let loaded = b.load(Type::I32, Access::U8, last);
            b.ret(&[loaded]);
        }
    };
    for (isa, _) in ISAS {
        assert_eq!(run(&mut board(isa), 0x1234, through_last_byte(MOST_SLOT_BYTES)), Ok(0x34));
        let too_large = run(&mut board(isa), 0, through_last_byte(MOST_SLOT_BYTES + 1));
        assert_eq!(too_large, Err(Error::Limit(Limit::FrameSize)));
    }
}

#[test]
fn stack_arguments_of_a_call() {
    let sum_of_copies = |isa, count: usize| {
        let (mut bed, params) = (board(isa), vec![Type::I32; count]);
        let signature = Signature::new(&params, &[Type::I32]);
        let sum = bed.firmware(&signature, |_, arguments| Ok(vec![arguments.iter().sum()]));
        run(&mut bed, 3, |b, x| {
            let results = b.call(Callee::Firmware(sum), &signature, &vec![x; count]);
            b.ret(&results);
        })
    };
    for (isa, word) in ISAS {
        let most = 8 + MOST_STACK_ARGUMENT_BYTES / word;
        assert_eq!(sum_of_copies(isa, most), Ok(3 * most as u64));
        assert_eq!(sum_of_copies(isa, most + 1), Err(Error::Limit(Limit::Arguments)));
    }
}

#[test]
fn results() {
    let counting = |isa, count: usize| {
        let (mut bed, types) = (board(isa), vec![Type::I32; count]);
        let fast = bed.config().get_abi().fast();
        let signature = Signature::new(&[], &types).with_convention(fast);
        let mut buffers = bed.buffers(4096, 16384).unwrap();
        let mut jit = buffers.jit();
        let mut b = jit.function(&signature);
        let numbers: Vec<_> = (0..count).map(|number| b.i32(number as i32)).collect();
        b.ret(&numbers);
        let address = b.finish()?.address();
        Ok(bed.call(address, &signature, &[]).unwrap())
    };
    for (isa, _) in ISAS {
        assert_eq!(counting(isa, MOST_RESULTS), Ok((0..MOST_RESULTS as u64).collect()));
        assert_eq!(counting(isa, MOST_RESULTS + 1), Err(Error::Limit(Limit::Arguments)));
    }
}

#[test]
fn segments() {
    let count_in = |segments: u32| {
        run(&mut board("rv32imac"), 0, |b, x| {
            let count = b.variable(Type::I32);
            b.set(count, x);
            for segment in 0..segments {
                if segment != 0 {
                    b.cut(|survivors| survivors.keep(count.to_bits()));
                }
                let old = b.get(count);
                let new = b.add(old, 1);
                b.set(count, new);
            }
            let count = b.get(count);
            b.ret(&[count]);
        })
    };
    assert_eq!(count_in(MOST_SEGMENTS), Ok(MOST_SEGMENTS.into()));
    assert_eq!(count_in(TOO_MANY_SEGMENTS), Err(Error::Limit(Limit::Operations)));
}

#[test]
fn variables_that_cross_a_cut() {
    /// The function's own labels, and the one that leads on to the next segment.
    const OTHER_ENTRIES: usize = 5;
    let first_plus_last = |count: usize| {
        finish_and_call(&mut board("rv32imac"), 21, |b, x| {
            let first = b.variable(Type::I32);
            b.set(first, x);
            let mut all = vec![first];
            while all.len() < count {
                all.extend((all.len()..count).take(10_000).map(|_| b.variable(Type::I32)));
                let value = b.get(first);
                b.set(all[all.len() - 1], value);
                b.cut(|survivors| all.iter().for_each(|it| survivors.keep(it.to_bits())));
            }
            let (first, last) = (b.get(first), b.get(all[count - 1]));
            let sum = b.add(first, last);
            b.ret(&[sum]);
        })
    };
    assert_eq!(first_plus_last(MOST_ENTRIES - OTHER_ENTRIES - 1), Ok(42));
    assert_eq!(first_plus_last(MOST_ENTRIES + 1), Err(Error::Limit(Limit::Operations)));
}
