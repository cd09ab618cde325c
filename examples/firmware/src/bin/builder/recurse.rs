//! Small recursive functions. The last call of `fib` and of `tak` is a loop, as clang makes it.

use rvjit::Binary::{Add, And, Mul, Or, Shl, ShrU, Sub, Xor};
use rvjit::Condition::{GeS, LtS, Ne};
use rvjit::{Error, FunctionId, Jit};

use crate::shorthand::{Shorthand, words};

fn fib(jit: &mut Jit) -> Result<FunctionId, Error> {
    let fib = jit.declare()?;
    let mut b = jit.define(fib, &words(1, true));
    let (first, recursive) = (b.param(0), b.label());
    b.when(first, GeS, 2, recursive);
    b.give(first);

    b.bind(recursive);
    let (n, sum) = (b.var(first), b.var(0));
    let again = b.here();
    let previous = b.op(Sub, n, 1);
    let term = b.call_words(fib, &[previous]);
    b.update(sum, Add, term);
    b.update(n, Sub, 2);
    b.when(n, GeS, 2, again);
    let result = b.op(Add, sum, n);
    b.give(result);
    Ok(b.finish()?.id())
}

fn tak(jit: &mut Jit) -> Result<FunctionId, Error> {
    let tak = jit.declare()?;
    let mut b = jit.define(tak, &words(3, true));
    let (params, recursive) = ([0, 1, 2].map(|index| b.param(index)), b.label());
    b.when(params[1], LtS, params[0], recursive);
    b.give(params[2]);

    b.bind(recursive);
    let [x, y, z] = params.map(|param| b.var(param));
    let again = b.here();
    let inner = [[x, y, z], [y, z, x], [z, x, y]].map(|[first, second, third]| {
        let arguments = [b.op(Sub, first, 1), b.get(second), b.get(third)];
        b.call_words(tak, &arguments)
    });
    for (variable, value) in [x, y, z].into_iter().zip(inner) {
        b.set(variable, value);
    }
    b.when(y, LtS, x, again);
    b.give(z);
    Ok(b.finish()?.id())
}

fn queens(jit: &mut Jit) -> Result<FunctionId, Error> {
    let queens = jit.declare()?;
    let mut b = jit.define(queens, &words(4, true));
    let [board, columns, left, right] = [0, 1, 2, 3].map(|index| b.param(index));
    let (unfinished, has_moves) = (b.label(), b.label());
    b.when(columns, Ne, board, unfinished);
    b.give(1);

    b.bind(unfinished);
    let diagonals = b.op(Or, left, right);
    let attacked = b.op(Or, columns, diagonals);
    let safe = b.op(Xor, attacked, -1);
    let moves = b.op(And, board, safe);
    b.when(moves, Ne, 0, has_moves);
    b.give(0);

    b.bind(has_moves);
    let (open, count) = (b.var(moves), b.var(0));
    let next = b.here();
    let negated = b.op(Sub, 0, open);
    let bit = b.op(And, open, negated);
    let [columns, left, right] = [columns, left, right].map(|squares| b.op(Or, squares, bit));
    let arguments = [board, columns, b.op(Shl, left, 1), b.op(ShrU, right, 1)];
    let ways = b.call_words(queens, &arguments);
    b.update(count, Add, ways);
    let below = b.op(Sub, open, 1);
    b.update(open, And, below);
    b.when(open, Ne, 0, next);
    b.give(count);
    Ok(b.finish()?.id())
}

pub fn build(jit: &mut Jit) -> Result<FunctionId, Error> {
    let (fib, tak, queens) = (fib(jit)?, tak(jit)?, queens(jit)?);
    let mut b = jit.function(&words(2, true));
    let one = b.param(1);
    let [n, x, y, z, board, none] = [21, 16, 11, 5, 255, 0].map(|input| b.op(Mul, one, input));
    let first = b.call_words(fib, &[n]);
    let sum = b.var(first);
    let second = b.call_words(tak, &[x, y, z]);
    b.mix(sum, second);
    let third = b.call_words(queens, &[board, none, none, none]);
    b.mix(sum, third);
    b.give(sum);
    Ok(b.finish()?.id())
}
