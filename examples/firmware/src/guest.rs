//! What the images that run a WebAssembly guest in little RAM share.

use rvjit::Entry;
use rvjit_wasm::{Function, Instance, Trap};

use crate::measure::{self, Cost};
use crate::{Exit, board, exit};

/// The export `name`, which must take nothing and give one value.
pub fn export<'m>(instance: &Instance<'m>, name: &str) -> Function<'m> {
    let is_plain = |it: &Function| it.ty().params().len() == 0 && it.ty().results().len() == 1;
    instance.function(name).filter(is_plain).unwrap_or_else(|| {
        defmt::println!("error: the module exports no function `{=str}` with one result", name);
        exit(Exit::Refused)
    })
}

/// Calls the entry of such an export and logs its result, or stops at its trap after `explain`.
///
/// # Safety
/// That of [`Entry::call`].
pub unsafe fn run(entry: Entry, stack_bytes: usize, explain: impl FnOnce()) -> Cost {
    let mut values = [0];
    // SAFETY: the caller vouches for the code, and `export` for the count of values.
    let (outcome, cost) = measure::cost(|| unsafe { entry.call(&mut values, stack_bytes) });
    if let Err(trap) = outcome {
        explain();
        board::stop_at(trap.address, Trap::from_code(trap.code))
    }
    measure::log_result(values[0]);
    defmt::println!("run_instructions {=u64}", cost.time.instructions);
    cost
}
