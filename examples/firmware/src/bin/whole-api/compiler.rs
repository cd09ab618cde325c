//! Every operation of the builder.

use rvjit::{Compiled, Error, Jit, Place};

use crate::opaque::{any, keep};

pub fn define(jit: &mut Jit) -> Result<Compiled, Error> {
    let mut b = if any() { jit.define(any(), any()) } else { jit.function(any()) };
    let place = || Place::new(any()).index(any()).offset(any());
    keep([b.param(any()), b.i32(any()), b.i64(any()), b.f32(any()), b.f64(any())]);
    keep([b.constant(any(), any()), b.address(any()), b.function_address(any())]);
    keep([b.unary(any(), any()), b.binary(any(), any(), any())]);
    keep([b.compare(any(), any(), any()), b.select(any(), any(), any())]);
    keep((b.as_constant(any()), b.variable(any()), b.pinned(any(), any()), b.get(any())));
    b.set(any(), any());

    keep(b.load(any(), any(), any()));
    b.store(any(), if any() { place().aligned().volatile() } else { any() }, any());
    keep((b.slot(any(), any()), b.slot_address(any())));
    keep([b.atomic(any(), any(), any()), b.compare_exchange(any(), any(), any())]);
    b.fence();

    keep(b.label());
    b.bind(any());
    b.jump(any());
    b.branch_if(any(), any());
    b.branch_unless(any(), any());
    b.branch_compare(any(), any(), any(), any());
    b.switch(any(), any(), any());
    b.begin_switch(any(), any(), any());
    b.case(any());
    keep(b.call(any(), any(), any()));
    b.call_with_stack(any(), any());
    b.tail_call(any(), any(), any());
    b.tail_call_with_stack(any(), any());
    b.ret(any());

    b.trap(any());
    b.trap_if(any(), any());
    b.trap_unless(any(), any());
    b.trap_compare(any(), any(), any(), any());
    b.catch_traps(any());
    b.check_stack();
    b.consume_fuel(any(), any());
    b.position(any());

    b.push(any());
    keep((b.pop(), b.stack_len(), b.stack_get(any()), b.error()));
    b.stack_set(any(), any());
    b.stack_truncate(any());
    b.finish()
}
