//! The library routines, as host functions.

use super::values::check_sign_extended;
use crate::{Fault, HostResult, Machine};
use rvjit::{Routine, Routines};

const FLOAT_REGISTERS: u64 = 0xffff_ffff << 32;

/// Fills the table that `Routines::with_base(base)` describes.
pub(super) fn install(machine: &mut Machine, base: u64) {
    for (address, &routine) in (base..).step_by(Routines::STRIDE).zip(Routine::ALL) {
        machine.host_function_at(address, move |machine| run(machine, routine));
    }
}

fn run(machine: &mut Machine, routine: Routine) -> Result<(), Fault> {
    let (mut operands, mut next) = ([0; 3], 0);
    for (operand, &bytes) in operands.iter_mut().zip(routine.parameter_bytes()) {
        *operand = machine.argument(next)?;
        next += 1;
        if bytes == 4 {
            check_sign_extended(machine, *operand)?;
        } else if !machine.isa().rv64 {
            *operand |= machine.argument(next)? << 32;
            next += 1;
        }
    }
    match (routine.evaluate_on(operands), routine.result_bytes()) {
        (result, 4) => (result as u32).deliver(machine),
        (result, _) => result.deliver(machine),
    }
    if routine.is_for_integers() {
        machine.host.results |= FLOAT_REGISTERS;
    }
    Ok(())
}
