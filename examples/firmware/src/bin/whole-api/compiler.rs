//! What a front end needs of the builder. `optional` has the rest.

use rvjit::{Builder, Jit, Place, Sandbox, SandboxPlace, Value};

use crate::reach::{Reached, reach};

/// Links the methods that also take plain numbers.
macro_rules! reach_for_values {
    ($($method:ident)*) => {{
        static REACHED: &[Reached] = &[$(Reached(Builder::$method::<Value> as *const ())),*];
        core::hint::black_box(REACHED);
    }};
}

pub fn link() {
    reach! {
        Jit: declare define function;
        Place: new index offset aligned volatile;
        Sandbox: new growing;
        SandboxPlace: new unaligned;
        Builder: use_sandbox refresh_sandbox load_sandboxed store_sandboxed check_sandboxed;
        Builder: param i32 i64 f32 f64 constant address as_constant function_address;
        Builder: unary select variable pinned get;
        Builder: load store slot slot_address atomic compare_exchange fence;
        Builder: label bind bind_cold jump branch_if branch_unless switch begin_switch case;
        Builder: call call_with_stack tail_call tail_call_with_stack ret;
        Builder: trap trap_if trap_unless trap_unless_below catch_traps check_stack consume_fuel;
        Builder: stack_limit push pop stack_len stack_get stack_set stack_truncate position error finish;
    }
    core::hint::black_box(Builder::stack_words::<2> as *const ());
    reach_for_values!(binary compare add sub mul and or xor set branch_compare trap_compare);
}
