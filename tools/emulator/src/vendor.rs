//! The instructions that a user's spec adds, run from the semantics that it states.

use rvjit::Target;

use crate::{Machine, Register};

pub(crate) fn install(machine: &mut Machine, target: &Target) {
    for behaviour in rvjit::spec::BEHAVIOURS.iter().filter(|it| (it.is_on)(target)) {
        machine.custom_instruction(behaviour.mask, behaviour.pattern, |machine, word| {
            let done = (behaviour.run)(word, &|number| machine.register(Register::x(number)));
            let unstated =
                || machine.fault(format!("the semantics of {word:#x} do not cover these operands"));
            let (output, value) = done.ok_or_else(unstated)?;
            machine.set_register(Register::x(output), value);
            Ok(())
        });
    }
}
