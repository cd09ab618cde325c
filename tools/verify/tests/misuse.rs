//! A front end's mistakes are errors, never wrong code and never a panic.

use rvjit::{
    Abi, Access, Atomic, Binary, Builder, Error, Label, Operation, Place, Rounding, Routines,
    Signature, Slot, Target, Type, Unary, Value, Variable,
};
use rvjit_emulator::Testbed;
use rvjit_ir as ir;
use rvjit_verify::{ISAS, Problem, Profile, Verdict, check, generate};

const SIGNATURE: Signature = Signature::new(&[Type::I32, Type::I64, Type::F32], &[Type::I32]);

/// The error from a function with `body`, which must be the same on every kind of target.
fn refusal(body: impl Fn(&mut Builder, [Value; 3])) -> Error {
    let errors = ["rv32imac", "rv32imafdc", "rv64gc"].map(|isa| {
        let mut buffers =
            Testbed::new(Target::parse(isa).unwrap()).unwrap().buffers(4096, 16384).unwrap();
        let mut jit = buffers.jit();
        let mut b = jit.function(&SIGNATURE);
        let params = [0, 1, 2].map(|index| b.param(index));
        body(&mut b, params);
        let error = b.finish().expect_err(isa);
        assert_eq!(jit.memory().used(), 0, "{isa}");
        error
    });
    assert!(errors.iter().all(|error| *error == errors[0]), "{errors:?}");
    errors[0]
}

/// The same, for a `mistake` in a function that is otherwise complete.
fn refusal_of<T>(mistake: impl Fn(&mut Builder, [Value; 3]) -> T) -> Error {
    refusal(|b, params| {
        mistake(b, params);
        b.ret(&params[..1]);
    })
}

#[test]
fn a_type_mismatch_names_the_operation() {
    let mismatch = Error::TypeMismatch;
    assert_eq!(
        refusal_of(|b, [int, long, _]| b.add(int, long)),
        mismatch(Operation::Binary(Binary::Add))
    );
    assert_eq!(
        refusal_of(|b, [.., float]| b.add(float, float)),
        mismatch(Operation::Binary(Binary::Add))
    );
    assert_eq!(
        refusal_of(|b, [int, ..]| b.binary(Binary::FAdd, int, int)),
        mismatch(Operation::Binary(Binary::FAdd))
    );
    assert_eq!(
        refusal_of(|b, [int, ..]| b.unary(Unary::FSqrt, int)),
        mismatch(Operation::Unary(Unary::FSqrt))
    );
    assert_eq!(refusal_of(|b, [int, ..]| b.f_mul_add(int, int, int)), mismatch(Operation::FMulAdd));
    assert_eq!(
        refusal_of(|b, [int, _, float]| b.f_mul_add(float, 2.0, int)),
        mismatch(Operation::FMulAdd)
    );
    assert_eq!(
        refusal_of(|b, [_, long, _]| b.f_to_unsigned(Type::I64, Rounding::Floor, long)),
        mismatch(Operation::Unary(Unary::FToU64))
    );
    assert_eq!(
        refusal_of(|b, [.., float]| b.f_to_signed(Type::F32, Rounding::Ceil, float)),
        mismatch(Operation::Unary(Unary::FToS32))
    );
    assert_eq!(
        refusal_of(|b, [int, long, _]| b.select(int, int, long)),
        mismatch(Operation::Select)
    );
    assert_eq!(
        refusal_of(|b, [int, _, float]| b.select(float, int, int)),
        mismatch(Operation::Select)
    );
    assert_eq!(
        refusal_of(|b, [.., float]| b.load(Type::I32, Access::Whole, Place::new(float))),
        mismatch(Operation::Load)
    );
    assert_eq!(
        refusal_of(|b, [int, _, float]| b.atomic(Atomic::Add, float, int)),
        mismatch(Operation::Atomic)
    );
    assert_eq!(refusal(|b, [_, long, _]| b.ret(&[long])), mismatch(Operation::Ret));
    let set = refusal_of(|b, [_, long, _]| {
        let variable = b.variable(Type::I32);
        b.set(variable, long);
    });
    assert_eq!(set, mismatch(Operation::Set));
    assert!(set.to_string().contains("`set`"), "{set}");
}

/// The error from a function with `signature` and `body`, on a core with doubles but the ABI `ilp32f`.
fn refusal_with(signature: &Signature, body: impl Fn(&mut Builder)) -> Error {
    let config = rvjit::Config::new(Target::parse("rv32imafdc").unwrap()).abi(Abi::Ilp32f);
    let mut buffers = Testbed::with_config(config).unwrap().buffers(4096, 16384).unwrap();
    let mut jit = buffers.jit();
    let mut b = jit.function(signature);
    body(&mut b);
    b.ret(&[]);
    b.finish().unwrap_err()
}

#[test]
fn what_would_lose_the_sandbox_s_registers_or_half_a_saved_float_is_refused() {
    const PLAIN: Signature = Signature::new(&[Type::Ptr], &[]);
    let catching = refusal_with(&PLAIN.in_sandbox(), |b| {
        let record = b.param(0);
        b.catch_traps(record);
    });
    assert_eq!(catching, Error::Misplaced(Operation::CatchTraps));

    let wide = PLAIN.with_convention(Abi::Ilp32d.convention());
    assert_eq!(refusal_with(&wide.in_sandbox(), |_| ()), Error::ConventionMismatch);
    let narrowing = refusal_with(&wide, |b| {
        let pointer = b.param(0);
        b.tail_call(rvjit::Callee::GeneratedPointer(pointer), &PLAIN, &[pointer]);
    });
    assert_eq!(narrowing, Error::Unsupported(Operation::TailCall));
}

#[test]
fn a_sandbox_of_two_gibibytes_is_refused() {
    let sandbox = rvjit::Sandbox::new(rvjit::Address::new(0), 1 << 31, rvjit::TrapCode::new(1));
    assert_eq!(refusal_of(|b, _| b.use_sandbox(&sandbox)), Error::Unsupported(Operation::Sandbox));
}

#[test]
fn wrong_counts_are_refused() {
    assert_eq!(refusal(|b, _| b.ret(&[])), Error::WrongCount(Operation::Ret));
    assert_eq!(refusal(|b, [int, ..]| b.ret(&[int, int])), Error::WrongCount(Operation::Ret));
    assert_eq!(refusal_of(|b, _| b.param(3)), Error::WrongCount(Operation::Param));
    let call = refusal_of(|b, [int, ..]| {
        b.call(rvjit::Callee::Firmware(0x1000.into()), &SIGNATURE, &[int])
    });
    assert_eq!(call, Error::WrongCount(Operation::Call));
}

#[test]
fn labels_are_bound_once_and_functions_end() {
    let unbound = refusal_of(|b, [int, ..]| {
        let label = b.label();
        b.branch_if(int, label);
    });
    assert_eq!(unbound, Error::UnboundLabel);
    let twice = refusal_of(|b, _| {
        let label = b.label();
        b.bind(label);
        b.bind(label);
    });
    assert_eq!(twice, Error::LabelBoundTwice);
    assert_eq!(refusal(|_, _| {}), Error::MissingTerminator);
    let open_end = refusal(|b, [int, ..]| {
        let end = b.label();
        b.branch_if(int, end);
        b.ret(&[int]);
        b.bind(end);
    });
    assert_eq!(open_end, Error::MissingTerminator);
}

#[test]
fn a_value_is_refused_where_its_definition_does_not_reach() {
    let skipped = refusal(|b, [int, ..]| {
        let join = b.label();
        b.branch_if(int, join);
        let square = b.mul(int, int);
        b.bind(join);
        b.ret(&[square]);
    });
    assert_eq!(skipped, Error::UndefinedValue);
}

#[test]
fn a_skipped_definition_is_refused_however_many_variables_are_busier() {
    for count in [20, 40, 60] {
        let skipped = refusal(|b, [int, ..]| {
            let variables: Vec<_> = (0..count).map(|_| b.variable(Type::I32)).collect();
            let (join, again) = (b.label(), b.label());
            b.branch_unless(int, join);
            let square = b.mul(int, int);
            b.bind(join);
            variables.iter().for_each(|&variable| b.set(variable, int));
            b.bind(again);
            for (at, &variable) in variables.iter().enumerate() {
                let (own, next) = (b.get(variable), b.get(variables[(at + 1) % count]));
                let sum = b.add(own, next);
                b.set(variable, sum);
            }
            let first = b.get(variables[0]);
            b.branch_if(first, again);
            b.ret(&[square]);
        });
        assert_eq!(skipped, Error::UndefinedValue, "{count} variables");
    }
}

#[test]
fn a_variable_is_zero_until_it_is_set() {
    for (isa, ty) in ISAS.iter().flat_map(|isa| Type::ALL.map(|ty| (isa, ty))) {
        let mut bed = Testbed::new(Target::parse(isa).unwrap()).unwrap();
        let mut buffers = bed.buffers(4096, 16384).unwrap();
        let mut jit = buffers.jit();
        let types = [ty, Type::I32];
        let signature = Signature::new(&types, &types[..1]);
        let mut b = jit.function(&signature);
        let (given, skips, variable, join) = (b.param(0), b.param(1), b.variable(ty), b.label());
        b.branch_if(skips, join);
        b.set(variable, given);
        b.bind(join);
        let read = b.get(variable);
        b.ret(&[read]);
        let address = b.finish().unwrap().address();
        let results = [0, 1].map(|skips| bed.call(address, &signature, &[77, skips]).unwrap()[0]);
        assert_eq!(results, [77, 0], "{ty} on {isa}");
    }
}

#[test]
fn code_that_cannot_run_is_still_checked() {
    let after_return = refusal(|b, [int, long, _]| {
        b.ret(&[int]);
        b.add(int, long);
    });
    assert_eq!(after_return, Error::TypeMismatch(Operation::Binary(Binary::Add)));
}

#[test]
fn handles_from_another_function_are_refused() {
    let mut buffers =
        Testbed::new(Target::parse("rv32imac").unwrap()).unwrap().buffers(4096, 16384).unwrap();
    let mut jit = buffers.jit();
    // Each function makes the same handles, so an old one would name something of the right kind.
    let handles = |b: &mut Builder| (b.param(0), b.variable(Type::I32), b.label(), b.slot(4, 4));
    let mut b = jit.function(&SIGNATURE);
    let old = handles(&mut b);
    b.ret(&[old.0]);
    b.finish().unwrap();

    type Use = fn(&mut Builder, (Value, Variable, Label, Slot));
    let uses: [Use; 4] = [
        |b, (value, ..)| _ = b.add(value, value),
        |b, (_, variable, ..)| _ = b.get(variable),
        |b, (_, _, label, _)| b.bind(label),
        |b, (.., slot)| _ = b.slot_address(slot),
    ];
    for (index, use_old) in uses.into_iter().enumerate() {
        let mut b = jit.function(&SIGNATURE);
        let new = handles(&mut b);
        use_old(&mut b, old);
        b.ret(&[new.0]);
        assert!(matches!(b.finish(), Err(Error::ForeignHandle(_))), "use {index}");
    }
}

#[test]
fn forged_handles_never_panic() {
    let mut buffers =
        Testbed::new(Target::parse("rv32imafc").unwrap()).unwrap().buffers(4096, 16384).unwrap();
    let mut refused = 0;
    for seed in 0..3000 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let mut jit = buffers.jit();
        let mut b = jit.function(&SIGNATURE);
        let (int, long, variable, label) =
            (b.param(0), b.param(1), b.variable(Type::I64), b.label());
        let mut known = vec![
            int.to_bits(),
            long.to_bits(),
            variable.to_bits(),
            label.to_bits(),
            b.slot(8, 8).to_bits(),
        ];
        for _ in 0..rng.u8(1..4) {
            let mut forge =
                || known[rng.usize(..known.len())] ^ (u32::from(rng.bool()) << rng.u32(..32));
            let (x, y) = (forge(), forge());
            match rng.u8(..6) {
                0 => known.push(b.add(Value::from_bits(x), Value::from_bits(y)).to_bits()),
                1 => known.push(b.get(Variable::from_bits(x)).to_bits()),
                2 => known.push(b.slot_address(Slot::from_bits(x)).to_bits()),
                3 => b.set(Variable::from_bits(x), Value::from_bits(y)),
                4 => b.branch_if(Value::from_bits(x), Label::from_bits(y)),
                _ => b.store(Access::Whole, Place::new(int), Value::from_bits(x)),
            }
        }
        b.bind(label);
        b.ret(&[int]);
        refused += u32::from(b.finish().is_err());
    }
    assert!(refused > 1500, "{refused}");
}

/// Swapping or dropping statements, or changing operands, makes every mistake in every context.
#[test]
fn a_damaged_function_is_refused_or_means_what_it_says() {
    let (profiles, mut refused, mut accepted) = (Profile::all(), 0, 0);
    for seed in 0..1000 {
        let (rng, profile) =
            (&mut fastrand::Rng::with_seed(seed), &profiles[seed as usize % profiles.len()]);
        let mut case = generate(seed, profile);
        let index = rng.usize(..case.module.functions.len());
        damage(rng, &mut case.module.functions[index]);
        match check(&case, profile) {
            Verdict::Fails(Problem::Refused(_)) => refused += 1,
            Verdict::Agrees(_) => accepted += 1,
            Verdict::Undefined(undefined) if !undefined.is_ill_formed() => {}
            other => panic!("seed {seed}, {profile}: {other:?}"),
        }
    }
    assert!(refused > 50 && accepted > 50, "{refused} refused, {accepted} accepted");
}

fn damage(rng: &mut fastrand::Rng, function: &mut ir::Function) {
    let at = rng.usize(..function.body.len());
    let above = function.body[..at].iter().flat_map(|statement| statement.results.clone());
    let mut substitute = rng.choice(above.collect::<Vec<_>>()).map(ir::Operand::from);
    // A value's type is not written but follows from what it copies, which the interpreter would not see.
    if let ir::Operation::Copy(source) = function.body[at].operation
        && let [ir::Destination::Value(_)] = function.body[at].results[..]
    {
        substitute = substitute.filter(|&it| function.type_of(it) == function.type_of(source));
    }
    let label = ir::LabelId(rng.usize(..function.labels.len()));
    // The text form can name nothing but a function there.
    let fixed = usize::from(matches!(function.body[at].operation, ir::Operation::TryCall(..)));
    let mut operands = function.body[at].operation.operands_mut().split_off(fixed);
    match (rng.u8(..4), substitute) {
        (0 | 1, Some(substitute)) if !operands.is_empty() => {
            *operands.swap_remove(rng.usize(..operands.len())) = substitute
        }
        (2, Some(condition)) => {
            function.body.insert(
                at,
                ir::Statement::new([], ir::Operation::Branch(ir::When::If, condition, label)),
            );
        }
        _ => {
            let control = function
                .body
                .iter()
                .rposition(|statement| !statement.operation.falls_through() && rng.bool());
            control.map(|at| function.body.remove(at));
        }
    }
}

#[test]
fn a_fused_operation_needs_a_float_unit_or_its_routine() {
    let missing = Some(Error::Unsupported(Operation::FMulAdd));
    for (isa, expected) in [("rv32imac", missing), ("rv32imafc", None), ("rv32imac_zfinx", None)] {
        let config = rvjit::Config::new(Target::parse(isa).unwrap()).routines(Routines::none());
        let (mut code, mut workspace) = ([0; 256], [0; 8192]);
        let memory = rvjit::CodeMemory::staging(&mut code, rvjit::Address::new(0x1000));
        let mut jit = rvjit::Jit::new(config, memory, &mut workspace);
        let mut b = jit.function(&SIGNATURE);
        let x = b.param(2);
        let sum = b.f_mul_add(x, x, 1.0);
        let result = b.f_to_signed(Type::I32, Rounding::Floor, sum);
        b.ret(&[result]);
        assert_eq!(b.finish().err(), expected, "{isa}");
    }
}
