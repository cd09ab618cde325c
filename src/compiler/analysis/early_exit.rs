//! Finds a place for the prologue after a function's early returns, which then need no frame.
//!
//! All paths pass that place, other than those that return before it. If the code before it turns
//! out to need the frame after all, the prologue goes at the top as usual.

use crate::compiler::Config;
use crate::compiler::function::Function;
use crate::compiler::record::{Flags, Kind, Record, Records, Ref};

/// How many records may come before the prologue.
const MOST_RECORDS: usize = 96;

/// The branch or the label that the prologue can follow, or `NONE`.
pub(super) fn find(function: &Function<'_>, config: &Config) -> Ref {
    let (records, traits) = (function.records, &function.traits);
    let is_special = traits.catches_traps
        || function.side_exits.is_some()
        || traits.has_stack_params
        || function.convention.is_interrupt()
        || function.slot_bytes != 0
        || config.tracks_positions()
        || !function.is_first_segment();
    if is_special || function.last_call == Ref::NONE {
        return Ref::NONE;
    }
    // No edge so far leads past `open_until`, other than to a return.
    let (mut found, mut open_until, mut has_new_exit) = (Ref::NONE, Ref::NONE, false);
    for (index, record) in (Ref::FIRST.index()..).zip(function.body()).take(MOST_RECORDS) {
        let position = Ref::new(index);
        match record.kind() {
            Kind::Call | Kind::TailCall | Kind::Switch | Kind::Trap => break,
            Kind::Return => has_new_exit = true,
            Kind::Bind => {
                let is_head = records.at(record.bind().label()).label().heads_loop();
                if is_head || record.has(Flags::COLD | Flags::REJOINED) {
                    break;
                }
                // Others may come to a label that returns with the frame in place.
                if lone_result(records, position).is_some() {
                    break;
                }
            }
            Kind::Branch | Kind::Jump => match records.destination(record) {
                bind if lone_result(records, bind).is_some() => has_new_exit = true,
                bind => open_until = open_until.max(bind),
            },
            _ => {}
        }
        if has_new_exit
            && open_until <= position
            && matches!(record.kind(), Kind::Bind | Kind::Branch)
        {
            (found, has_new_exit) = (position, false);
        }
    }
    found
}

/// If the region at `bind` only returns nothing, or a constant or a variable in a register, gives
/// the `Send` of that.
pub(crate) fn lone_result(records: Records<'_>, bind: Ref) -> Option<Option<&Record>> {
    let (mut send, mut at) = (None, bind);
    loop {
        at = at.next();
        let record = records.get(at)?;
        match record.kind() {
            Kind::Return => return Some(send),
            Kind::Get if at == bind.next() => {}
            Kind::Constant if at == bind.next() => {}
            Kind::Send if send.is_none() && record.sending().to().is_register() => {
                let value = records.at(record.taker().value());
                send = Some(record);
                matches!(value.kind(), Kind::Get | Kind::Constant).then_some(())?;
            }
            _ => return None,
        }
    }
}
