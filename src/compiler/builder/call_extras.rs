//! What only signatures with several results, or with a convention of their own, need.
//!
//! The builder gets here only through the [`Extras`] in a signature, so firmware that makes no
//! such signature links none of this.

use super::call_pieces::{Count, Transfer, Values, Walk};
use super::{Access, Builder, Place, Value};
use crate::abi::{Convention, Places};
use crate::compiler::allocate::{INTERRUPT_FRAME, InterruptFrame};
use crate::compiler::{Config, Error, Operation};
use crate::{Signature, Type};

/// The ways into this module.
pub(in crate::compiler) struct Extras {
    /// The signature's convention, checked against the target.
    pub(super) convention: fn(&mut Builder<'_>, &Signature<'_>) -> Convention,
    /// Whether results of these types go through a hidden pointer. If one must, all do.
    pub(super) needs_pointer: fn(&Config, Convention, &[Type]) -> bool,
    /// Whether two conventions put results of these types in the same places.
    pub(super) results_agree: fn(&Config, Convention, Convention, &[Type]) -> bool,
    /// Puts the pointer for a call's results under its arguments, which start at this index.
    pub(super) insert_pointer: fn(&mut Builder<'_>, usize, &Signature<'_>, Transfer) -> Value,
    /// Stores results behind a pointer for a return, or loads them from there after a call.
    pub(super) move_results: fn(&mut Builder<'_>, Value, &Values, Transfer),
    pub(super) interrupt_frame: Option<&'static InterruptFrame>,
}

pub(in crate::compiler) static EXTRAS: Extras = Extras {
    convention,
    needs_pointer,
    results_agree,
    insert_pointer,
    move_results,
    interrupt_frame: None,
};
pub(in crate::compiler) static INTERRUPT_EXTRAS: Extras =
    Extras { interrupt_frame: Some(&INTERRUPT_FRAME), ..EXTRAS };

fn convention(builder: &mut Builder<'_>, signature: &Signature<'_>) -> Convention {
    let abi = builder.config.abi;
    let convention = builder.checked_convention(signature.convention().unwrap_or(abi.convention()));
    // The build checks this for the ABI's own conventions.
    if !convention.keeps(abi.trap_frame()) {
        builder.fail(Error::TrapFrameNotKept);
    }
    // Another may pass values in the sandbox's registers.
    if signature.is_in_sandbox && convention != abi.convention() {
        builder.refuse_convention();
    }
    convention
}

fn needs_pointer(config: &Config, convention: Convention, results: &[Type]) -> bool {
    let mut walk = Walk::new(convention, config, Count::RESULTS);
    results.iter().any(|&ty| walk.next(ty) == Places::HIDDEN)
}

fn results_agree(config: &Config, one: Convention, other: Convention, results: &[Type]) -> bool {
    if needs_pointer(config, one, results) {
        return needs_pointer(config, other, results);
    }
    let mut one = Walk::new(one, config, Count::RESULTS);
    let mut other = Walk::new(other, config, Count::RESULTS);
    results.iter().all(|&ty| one.next(ty) == other.next(ty))
}

fn insert_pointer(
    builder: &mut Builder<'_>,
    first: usize,
    signature: &Signature<'_>,
    kind: Transfer,
) -> Value {
    let own = builder.own.hidden_pointer.filter(|_| matches!(kind, Transfer::TailCall));
    let pointer = own.unwrap_or_else(|| room_for_results(builder, signature.results().len()));
    let arguments = builder.stack_from(first).iter().rev();
    builder.push(arguments.fold(pointer.0, |below, argument| argument.replace(below)));
    pointer
}

fn room_for_results(builder: &mut Builder<'_>, count: usize) -> Value {
    let align = builder.function.convention.stack_alignment().min(8);
    let slot = builder.slot((count as u32).wrapping_mul(8), align);
    let address = builder.slot_address(slot);
    builder.doing = Operation::Call;
    address
}

/// The results are laid out as a C struct.
fn move_results(builder: &mut Builder<'_>, pointer: Value, values: &Values, kind: Transfer) {
    let mut end = 0u32;
    for cell in values.iter().rev() {
        let value = Value(cell.get());
        let bytes = value.ty().size(builder.is_rv64());
        let offset = end.wrapping_add(bytes.wrapping_sub(1)) & bytes.wrapping_neg();
        end = offset.wrapping_add(bytes);
        let field = Place::new(pointer).offset(offset as i32).aligned();
        match kind {
            Transfer::Return => builder.store(Access::Whole, field, value),
            _ => cell.set(builder.load(value.ty(), Access::Whole, field).0),
        }
    }
}
