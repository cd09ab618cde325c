//! What a front end needs: every operation of the builder.

use rvjit::{
    Address, Binary, Builder, Condition, Jit, Label, Place, RootList, Roots, Sandbox, SandboxPlace,
    SideExit, Survivors, Targets, TrapCode, TrapHandle, Value, Variable,
};

use crate::reach::reach;
use crate::{keep, link_use};

type Build = fn(&mut Builder) -> Result<(), rvjit::Error>;

pub fn link() {
    reach! {
        Jit: declare define function patch preserving;
        Place: new index offset aligned volatile;
        Sandbox: new growing;
        SandboxPlace: new unaligned;
        Builder: use_sandbox refresh_sandbox load_sandboxed store_sandboxed check_sandboxed;
        Builder: param i32 i64 f32 f64 constant address as_constant function_address;
        Builder: unary f_neg f_abs f_sqrt select variable pinned get;
        Builder: load store load_aligned store_aligned slot slot_address atomic compare_exchange fence;
        Builder: label bind bind_cold jump branch_if branch_unless switch begin_switch case;
        Builder: call call_with_stack tail_call tail_call_with_stack ret;
        Builder: trap trap_if trap_unless trap_unless_below catch_traps check_stack consume_fuel;
        Builder: stack_limit push pop stack_len stack_get stack_set stack_truncate position error finish;
        Builder: check room handle_side_exits side_exit side_exit_if side_exit_unless;
        Builder: targets label_address jump_to patchable patched;
        Builder: roots link_roots unlink_roots trap_handle try_call;
        Survivors: keep keep_variable stack_get;
        Targets: table;
        SideExit: number;
        Roots: to_bits;
        RootList: new;
        TrapHandle: raise;
    }
    core::hint::black_box(Builder::stack_words::<2> as *const ());
    link_use(|b: &mut Builder, keeper: fn(&mut Survivors)| b.cut(keeper));
    link_use(|jit: &mut Jit, (id, signature, build): (_, _, Build)| {
        keep(jit.compile_with_own_cuts(id, signature, build));
    });
    link_use(|targets: &Targets, exit: &SideExit| {
        targets.handles().chain(exit.words()).for_each(keep)
    });
    link_use(|(table, registers), load: fn(Address) -> u32| {
        SideExit::decode(table, registers, load).1.for_each(keep);
    });
    // SAFETY: this is never run.
    link_use(|list: &RootList, visit: fn(usize) -> usize| {
        list.scope(|| unsafe { list.update(visit) })
    });
    link_use(|b: &mut Builder, (op, x, y): (Binary, Value, Value)| {
        keep([b.binary(op, x, y), b.add(x, y), b.sub(x, y), b.mul(x, y), b.and(x, y), b.or(x, y)]);
        keep([b.xor(x, y), b.shl(x, y), b.shr_s(x, y), b.shr_u(x, y)]);
        keep([b.f_add(x, y), b.f_sub(x, y), b.f_mul(x, y), b.f_div(x, y)]);
    });
    link_use(
        |b: &mut Builder, (test, x, y, label, code): (Condition, Value, Value, Label, TrapCode)| {
            keep(b.compare(test, x, y));
            b.branch_compare(test, x, y, label);
            b.trap_compare(test, x, y, code);
        },
    );
    link_use(|b: &mut Builder, (to, numbers): (Variable, (i32, u32, i64, u64, f32, f64))| {
        b.set(to, numbers.0);
        b.set(to, numbers.1);
        b.set(to, numbers.2);
        b.set(to, numbers.3);
        b.set(to, numbers.4);
        b.set(to, numbers.5);
    });
}
