//! Quicksort with an insertion-sort finish, and heapsort. Loops step pointers, as clang's do.

use rvjit::Access::Whole;
use rvjit::Binary::{Add, And, Mul, Shl, ShrU, Sub};
use rvjit::Condition::{Eq, GeS, GeU, GtS, LeS, LtS, LtU, Ne};
use rvjit::{Builder, Callee, Error, FunctionId, Jit, Value};

use crate::shorthand::{Operand, Shorthand, words};

const COUNT: i32 = 2048;
const PASSES: i32 = 2;
const SMALL: i32 = 12;

fn insertion_sort(b: &mut Builder, v: Value, n: Value) {
    let (end, second, done) = (b.element(v, n), b.op(Add, v, 4), b.label());
    let i = b.var(second);
    b.when(i, GeU, end, done);
    let next = b.here();
    let (x, j, place) = (b.read(Whole, i, 0), b.var(i), b.label());
    let shift = b.here();
    let before = b.read(Whole, j, -4);
    b.when(before, LeS, x, place);
    b.write(Whole, j, 0, before);
    b.update(j, Sub, 4);
    b.when(j, Ne, v, shift);
    b.bind(place);
    b.write(Whole, j, 0, x);
    b.update(i, Add, 4);
    b.when(i, LtU, end, next);
    b.bind(done);
}

fn quick_sort(jit: &mut Jit) -> Result<FunctionId, Error> {
    let quick_sort = jit.declare()?;
    let mut b = jit.define(quick_sort, &words(2, false));
    let [v, n] = [b.param(0), b.param(1)].map(|param| b.var(param));
    let (small, split) = (b.label(), b.label());
    b.when(n, LeS, SMALL, small);

    let again = b.here();
    let last = b.op(Sub, n, 1);
    let middle = b.op(ShrU, last, 1);
    let middle = b.element(v, middle);
    let pivot = b.read(Whole, middle, 0);
    let [i, j] = [b.op(Sub, v, 4), b.element(v, n)].map(|start| b.var(start));
    let up = b.here();
    b.update(i, Add, 4);
    let low = b.read(Whole, i, 0);
    b.when(low, LtS, pivot, up);
    let down = b.here();
    b.update(j, Sub, 4);
    let high = b.read(Whole, j, 0);
    b.when(high, GtS, pivot, down);
    b.when(i, GeU, j, split);
    b.write(Whole, i, 0, high);
    b.write(Whole, j, 0, low);
    b.jump(up);

    b.bind(split);
    let rest = b.op(Add, j, 4);
    let bytes = b.op(Sub, rest, v);
    let arguments = [b.get(v), b.op(ShrU, bytes, 2)];
    b.set(v, rest);
    b.update(n, Sub, arguments[1]);
    b.call(Callee::Function(quick_sort), &words(2, false), &arguments);
    b.when(n, GtS, SMALL, again);

    b.bind(small);
    let (v, n) = (b.get(v), b.get(n));
    insertion_sort(&mut b, v, n);
    b.ret(&[]);
    Ok(b.finish()?.id())
}

fn sift_down(b: &mut Builder, v: Value, first: impl Operand, n: impl Operand) {
    let (root, child, done, chosen) = (b.var(first), b.var(0), b.label(), b.label());
    let leave_unless_parent = |b: &mut Builder| {
        let doubled = b.op(Shl, root, 1);
        let left = b.op(Add, doubled, 1);
        b.set(child, left);
        b.when(child, GeS, n, done);
    };
    leave_unless_parent(b);
    let next = b.here();
    let right = b.op(Add, child, 1);
    b.when(right, GeS, n, chosen);
    let pair = b.element(v, child);
    let (left_value, right_value) = (b.read(Whole, pair, 0), b.read(Whole, pair, 4));
    b.when(left_value, GeS, right_value, chosen);
    b.set(child, right);
    b.bind(chosen);
    let (above, below) = (b.element(v, root), b.element(v, child));
    let (parent, larger) = (b.read(Whole, above, 0), b.read(Whole, below, 0));
    b.when(parent, GeS, larger, done);
    b.write(Whole, above, 0, larger);
    b.write(Whole, below, 0, parent);
    b.assign(root, child);
    leave_unless_parent(b);
    b.jump(next);
    b.bind(done);
}

fn heap_sort(b: &mut Builder, v: Value) {
    let i = b.var(COUNT / 2);
    let next = b.here();
    b.update(i, Sub, 1);
    sift_down(b, v, i, COUNT);
    b.when(i, Ne, 0, next);

    let n = b.var(COUNT - 1);
    let next = b.here();
    let last = b.element(v, n);
    let (top, bottom) = (b.read(Whole, v, 0), b.read(Whole, last, 0));
    b.write(Whole, v, 0, bottom);
    b.write(Whole, last, 0, top);
    sift_down(b, v, 0, n);
    b.update(n, Sub, 1);
    b.when(n, Ne, 0, next);
}

fn for_each_value(b: &mut Builder, values: Value, body: impl FnOnce(&mut Builder, Value)) {
    let (p, end) = (b.var(values), b.element(values, COUNT));
    let next = b.here();
    let at = b.get(p);
    body(b, at);
    b.update(p, Add, 4);
    b.when(p, Ne, end, next);
}

pub fn build(jit: &mut Jit) -> Result<FunctionId, Error> {
    let quick_sort = quick_sort(jit)?;
    let mut b = jit.function(&words(2, true));
    let (values, one) = (b.param(0), b.param(1));
    let seed = b.op(Mul, one, 6);
    let (rng, sum, pass) = (b.var(seed), b.var(0), b.var(0));
    let (quick, sorted) = (b.label(), b.label());

    let next = b.here();
    for_each_value(&mut b, values, |b, at| {
        let random = b.next_random(rng);
        let value = b.op(Sub, random, 1 << 23);
        b.write(Whole, at, 0, value);
    });
    let odd = b.op(And, pass, 1);
    b.when(odd, Eq, 0, quick);
    heap_sort(&mut b, values);
    b.jump(sorted);
    b.bind(quick);
    let arguments = [values, b.i32(COUNT)];
    b.call(Callee::Function(quick_sort), &words(2, false), &arguments);
    b.bind(sorted);
    for_each_value(&mut b, values, |b, at| {
        let value = b.read(Whole, at, 0);
        b.mix(sum, value);
    });
    b.update(pass, Add, 1);
    b.when(pass, Ne, 2 * PASSES, next);
    b.give(sum);
    Ok(b.finish()?.id())
}
