//! Checks that calls keep their convention, using a shadow stack.
//!
//! A jump that links `ra` is a call. A jump through `ra` is a return if a call in progress was to
//! come back there. It may skip frames, as a trap does when it unwinds to its entry: only the frame
//! that it returns from is checked.

use crate::{Cause, Isa, Machine, Register};
use std::collections::BTreeMap;

/// Calls that never return must not fill the host's memory.
const MAX_FRAMES: usize = 1 << 20;

/// What a calling convention promises, as far as the machine checks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallRules {
    /// The registers that a call preserves, as a set of [`Register::bit`]. Leave `sp` out for a
    /// convention in which the callee pops its arguments.
    pub saved: u64,
    /// How many low bytes of each saved float register are preserved: 0, 4 or 8.
    pub saved_float_bytes: u32,
    /// What `sp` is a multiple of at a call.
    pub stack_alignment: u64,
    /// Registers that any function may change on purpose, such as a pinned variable's. They are
    /// neither checked nor filled with junk.
    pub pinned: u64,
}

impl CallRules {
    /// Checks nothing and clobbers nothing.
    pub const NONE: Self = Self { saved: 0, saved_float_bytes: 0, stack_alignment: 1, pinned: !0 };

    /// The standard convention for `isa`: ilp32e on an E core, and otherwise the one that uses the
    /// widest floats that it has.
    pub fn standard(isa: Isa) -> Self {
        use crate::isa::ext::{D, F};
        const SP_GP_TP: u64 = 0b1_1100;
        const S_REGISTERS: u64 = 0x0ffc_0300;
        Self {
            saved: SP_GP_TP | S_REGISTERS | S_REGISTERS << 32,
            saved_float_bytes: match (isa.embedded, isa.has(F), isa.has(D)) {
                (false, _, true) => 8,
                (false, true, _) => 4,
                _ => 0,
            },
            stack_alignment: if isa.embedded { isa.word_bytes() } else { 16 },
            pinned: 0,
        }
    }

    pub(crate) fn preserved(&self) -> u64 {
        if self.saved_float_bytes == 0 { self.saved & 0xffff_ffff } else { self.saved }
    }
}

struct Frame {
    function: u64,
    return_address: u64,
    sp: u64,
    checked: u64,
    float_mask: u64,
    /// Where the checked registers' values start in `Calls::values`.
    first_value: usize,
}

pub(crate) struct Calls {
    default_rules: CallRules,
    rules_by_function: BTreeMap<u64, CallRules>,
    frames: Vec<Frame>,
    values: Vec<u64>,
    /// Frames below this belong to an outer entry from the host, and cannot be returned from.
    floor: usize,
}

impl Calls {
    pub fn new(isa: Isa) -> Self {
        Self {
            default_rules: CallRules::standard(isa),
            rules_by_function: BTreeMap::new(),
            frames: Vec::new(),
            values: Vec::new(),
            floor: 0,
        }
    }

    pub fn rules(&self, function: u64) -> CallRules {
        *self.rules_by_function.get(&function).unwrap_or(&self.default_rules)
    }

    fn truncate(&mut self, depth: usize) {
        if let Some(frame) = self.frames.get(depth) {
            self.values.truncate(frame.first_value);
            self.frames.truncate(depth);
        }
    }

    /// Starts an entry from the host. Returns what `end_entry` needs.
    pub fn begin_entry(&mut self) -> usize {
        std::mem::replace(&mut self.floor, self.frames.len())
    }

    /// Whether the function that the host entered has not yet been checked.
    pub fn entry_is_open(&self) -> bool {
        self.frames.len() > self.floor
    }

    pub fn end_entry(&mut self, outer_floor: usize) {
        self.truncate(self.floor);
        self.floor = outer_floor;
    }
}

impl Machine {
    /// The rules for functions that have none of their own.
    pub fn call_rules(&self) -> CallRules {
        self.calls.default_rules
    }

    /// Replaces the rules for functions that have none of their own.
    pub fn set_call_rules(&mut self, rules: CallRules) {
        self.calls.default_rules = rules;
    }

    /// Gives the guest or host function at `address` its own convention.
    pub fn set_call_rules_at(&mut self, address: u64, rules: CallRules) {
        self.calls.rules_by_function.insert(address, rules);
    }

    pub(crate) fn note_call(
        &mut self,
        function: u64,
        return_address: u64,
        rules: CallRules,
    ) -> Result<(), Cause> {
        let sp = self.register(Register::SP);
        if !sp.is_multiple_of(rules.stack_alignment.max(1)) {
            return Err(Cause::MisalignedStack(sp));
        }
        let checked = rules.preserved() & !rules.pinned & self.existing_registers();
        let float_mask = if rules.saved_float_bytes == 4 { u32::MAX.into() } else { u64::MAX };
        let calls = &mut self.calls;
        if calls.frames.len() >= MAX_FRAMES {
            calls.truncate(calls.floor + 1);
        }
        let first_value = calls.values.len();
        calls.frames.push(Frame { function, return_address, sp, checked, float_mask, first_value });
        calls.values.extend(Register::each_in(checked).map(|register| self.registers[register.0]));
        Ok(())
    }

    pub(crate) fn note_return(&mut self, target: u64) -> Result<(), Cause> {
        let sp = self.register(Register::SP);
        let frames = &self.calls.frames[self.calls.floor..];
        let returns_here = |frame: &Frame| frame.return_address == target;
        // Under recursion many frames return to one place, and `sp` tells them apart.
        let found = frames
            .iter()
            .rposition(|frame| {
                returns_here(frame) && (frame.sp == sp || frame.checked & Register::SP.bit() == 0)
            })
            .or_else(|| frames.iter().rposition(returns_here));
        found.map_or(Ok(()), |index| self.leave_frame(self.calls.floor + index))
    }

    /// Checks the function that the host entered, however it came back.
    pub(crate) fn leave_entry(&mut self) -> Result<(), Cause> {
        if self.calls.entry_is_open() { self.leave_frame(self.calls.floor) } else { Ok(()) }
    }

    fn leave_frame(&mut self, depth: usize) -> Result<(), Cause> {
        let frame = &self.calls.frames[depth];
        let values = &self.calls.values[frame.first_value..];
        for (register, &before) in Register::each_in(frame.checked).zip(values) {
            let mask = if register.is_float() { frame.float_mask } else { self.isa.mask() };
            let (before, after) = (before & mask, self.registers[register.0] & mask);
            if before != after {
                let function = frame.function;
                return Err(Cause::RegisterNotPreserved { function, register, before, after });
            }
        }
        self.calls.truncate(depth);
        Ok(())
    }
}
