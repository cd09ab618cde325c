//! What the builder hands to the passes.

use super::allocate::{Extension, InterruptFrame};
use super::record::{Record, Records, Ref};
use super::segment::{Mark, Segments};
use super::sets::RegSet;
use crate::TrapCode;
use crate::abi::Convention;

/// How many different sets of surviving registers the calls of one function can have.
pub(super) const CALL_KINDS: usize = 3;

#[repr(C)]
pub(super) struct Function<'a> {
    pub records: Records<'a>,
    /// The position after the last record.
    pub end: Ref,
    pub convention: Convention,
    /// The start of the list of all variables.
    pub last_variable: Ref,
    /// The start of the list of all calls.
    pub last_call: Ref,
    pub counts: Counts,
    /// The size of the stack slots, which start at the stack pointer.
    pub slot_bytes: u32,
    /// The most stack arguments that a call has.
    pub outgoing_bytes: u32,
    /// The registers that survive each kind of call.
    pub survivors: [RegSet; CALL_KINDS],
    pub traits: Traits,
    /// The registers of its pinned variables.
    pub pinned: RegSet,
    /// The parts of the walk that only some functions need. Only firmware with such a one links them.
    pub side_exits: Option<&'static Extension>,
    pub tail_calls: Option<&'static Extension>,
    pub computed_jumps: Option<&'static Extension>,
    pub interrupt_frame: Option<&'static InterruptFrame>,
    /// The sandbox whose base and limit are in their registers throughout.
    pub sandbox: Option<Confinement>,
    /// Present from the first cut on. The records are then those of one segment.
    pub segments: Option<Segments<'a>>,
}

#[derive(Default)]
pub(super) struct Counts {
    /// The variables that are `READ`.
    pub read_variables: u32,
    /// The labels that are bound.
    pub labels: u32,
    /// The records that bind a label, lead to one or call; at least.
    pub boundaries: u32,
    pub loops: u32,
    pub positions: u32,
    pub tail_calls: u32,
    /// How often the builder has noted that it gave an old value again.
    pub reissues: u32,
    /// The bytes of the switches' tables.
    pub table_bytes: u32,
    /// The variables and the labels that this segment has made, and that may need entries.
    pub newcomers: u32,
    /// The records after `end` that stand in for the labels of other segments.
    pub stand_ins: u32,
    /// The guards, and those of them that no guard just before has the address of.
    pub guards: u32,
    pub lone_guards: u32,
    /// About how many words of workspace the emitter needs for all else that is no boundary.
    pub emitter_words: u32,
}

#[derive(Default)]
pub(super) struct Traits {
    pub has_stack_params: bool,
    pub has_cold_regions: bool,
    pub has_switches: bool,
    pub calls_in_other_conventions: bool,
    pub has_hidden_variables: bool,
    /// Some guard `WRAPS`.
    pub has_wrapping_guards: bool,
    /// The careful path cannot run it. This is complete only once the sandbox is closed.
    pub is_exotic: bool,
    pub calls_generated: bool,
    /// It calls something, if only a library routine.
    pub calls_any: bool,
    pub has_slots: bool,
    pub traps: bool,
    pub catches_traps: bool,
    pub checks_stack: bool,
    /// Its callers keep a sandbox in registers, and it has none of its own.
    pub spares_sandbox: bool,
    /// Something that it calls may overwrite the float registers that the ABI saves.
    pub loses_saved_floats: bool,
    /// Something that it calls may touch a float register.
    pub calls_float_users: bool,
}

impl Traits {
    /// Whether the careful path cannot run it, as far as that shows without a look at its records.
    pub fn bars_careful_path(&self) -> bool {
        self.is_exotic | self.catches_traps | self.loses_saved_floats
    }

    /// Forgets those that are about the records and not about the whole function.
    pub fn start_segment(&mut self) {
        (self.has_cold_regions, self.has_switches, self.has_hidden_variables) =
            (false, false, false);
        (self.has_wrapping_guards, self.is_exotic) = (false, false);
    }
}

/// What the passes need to know of a [`Sandbox`](crate::Sandbox) on RV32.
#[derive(Clone, Copy)]
pub(super) struct Confinement {
    /// The `Register` records of its base, and of the pointer for accesses outside it.
    pub base: Ref,
    pub scratch: Ref,
    /// What that base is.
    pub address: u32,
    pub least_bytes: u32,
    /// Where its size is, if it can grow.
    pub size_at: Option<u32>,
    pub trap: TrapCode,
    /// The way to the careful path, if accesses may rely on one another's guards.
    pub relay: Option<u32>,
}

impl<'a> Function<'a> {
    /// One that has no record yet.
    pub fn new(records: Records<'a>, convention: Convention) -> Self {
        Function {
            records,
            end: Ref::NONE,
            convention,
            last_variable: Ref::NONE,
            last_call: Ref::NONE,
            counts: Counts::default(),
            slot_bytes: 0,
            outgoing_bytes: 0,
            survivors: Default::default(),
            traits: Traits::default(),
            pinned: RegSet::EMPTY,
            side_exits: None,
            tail_calls: None,
            computed_jumps: None,
            interrupt_frame: None,
            sandbox: None,
            segments: None,
        }
    }

    /// Asking the configuration would tell a `lean` build too late that there are none.
    pub fn segments(&self) -> Option<&Segments<'a>> {
        self.segments.as_ref().filter(|_| !cfg!(feature = "lean"))
    }

    /// Whether these records start the function.
    pub fn is_first_segment(&self) -> bool {
        self.segments().is_none_or(|it| it.carried.is_first())
    }

    /// The segments, unless these records end the function.
    pub fn goes_on(&self) -> Option<&Segments<'a>> {
        self.segments().filter(|it| !it.carried.has(Mark::IsLast))
    }

    /// The first record that the passes may make.
    pub fn first_spare(&self) -> Ref {
        self.end.after(self.counts.stand_ins)
    }

    /// The records from the first up to `end`.
    pub fn body(&self) -> &'a [Record] {
        self.records.range(Ref::FIRST, self.end)
    }

    pub fn variables(&self) -> impl Iterator<Item = (Ref, &'a Record)> + use<'a> {
        let (records, mut next) = (self.records, self.last_variable);
        core::iter::from_fn(move || {
            let record = (next != Ref::NONE).then(|| records.at(next))?;
            Some((core::mem::replace(&mut next, record.variable().previous()), record))
        })
    }

    /// Whether a trap can start in it, pass through it or end in it, now or in a later segment.
    ///
    /// Invariant (traps keep floats): such a function leaves alone the float registers that the ABI
    /// saves. So a trap has none to restore, and an entry touches no float state.
    pub fn meets_traps(&self) -> bool {
        let traits = &self.traits;
        traits.traps
            | traits.calls_generated
            | traits.catches_traps
            | traits.checks_stack
            | self.segments().is_some()
    }

    /// Whether it, or something that it calls, may touch a float register.
    pub fn may_use_floats(&self) -> bool {
        self.traits.calls_float_users || self.has_floats()
    }

    /// Whether any of its own values is in a float register.
    pub fn has_floats(&self) -> bool {
        self.body().iter().any(|record| record.ty().is_float() || record.value_type().is_float())
    }
}
