//! The parts of the builder that a front end can do without, which the `library` image leaves out.

use rvjit::{
    Address, Builder, Jit, RootList, Roots, SideExit, Survivors, Targets, TrapHandle, Value,
    Variable,
};

use crate::reach::reach;
use crate::{keep, link_use};

type Build = fn(&mut Builder) -> Result<(), rvjit::Error>;

pub fn link() {
    reach! {
        Jit: patch preserving;
        Builder: f_neg f_abs f_sqrt f_to_signed f_to_unsigned load_aligned store_aligned;
        Builder: check held room handle_side_exits side_exit side_exit_if side_exit_unless;
        Builder: targets label_address jump_to patchable patched;
        Builder: roots link_roots unlink_roots trap_handle try_call;
        Survivors: keep keep_variable stack_get;
        Targets: table;
        SideExit: number;
        Roots: to_bits;
        RootList: new;
        TrapHandle: raise;
    }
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
    link_use(|list: &RootList, visit: fn(usize) -> usize| {
        // SAFETY: this is never run.
        list.scope(|| unsafe { list.update(visit) });
    });
    link_use(|b: &mut Builder, (x, y): (Value, Value)| {
        keep([b.shl(x, y), b.shr_s(x, y), b.shr_u(x, y)]);
        keep([b.f_add(x, y), b.f_sub(x, y), b.f_mul(x, y), b.f_div(x, y)]);
        keep(b.f_mul_add(x, y, x));
    });
    link_use(|b: &mut Builder, (to, numbers): (Variable, (i32, u32, i64, u64, f32, f64))| {
        b.set(to, numbers.0);
        b.set(to, numbers.1);
        b.set(to, numbers.2);
        b.set(to, numbers.3);
        b.set(to, numbers.4);
        b.set(to, numbers.5);
    });
}
