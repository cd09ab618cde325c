//! The forward pass: gives values registers as it meets them, and writes their instructions.
//!
//! Registers hold values, and a variable is only a name for its current value, so an assignment
//! costs nothing. Each label has a *map* that says where its live variables are. The first edge
//! to a label fixes the map, and later edges move values to fit it.
//!
//! Invariant (one place): a live value is in at most one register and at most one slot, and is in
//! at least one of them. `holder` and the value's tag agree.
//!
//! Invariant (scratch): the scratch registers are never allocated and hold nothing from one record
//! to the next. The return address register is a further scratch for far slots, which only a
//! function with a frame has.
//!
//! Invariant (frame first): nothing touches a saved register or a slot before the prologue.

mod calls;
mod choice;
mod contents;
mod edges;
mod frame;
mod instructions;
#[cfg(all(feature = "trace", not(target_os = "none")))]
mod intent;
mod loops;
mod maps;
mod moves;
mod pairs;
mod registers;
mod slots;
mod traps;

pub(super) use registers::{has_special_use, survivors};

use core::mem::MaybeUninit;

use super::analysis::{Notes, Plan, Variables};
use super::function::{Destination, Function};
use super::linker::{Linker, Output, Summary};
use super::record::{Op, Record, Records, Ref, VariableRecord, flag};
use super::sets::{REGISTERS, RegSet, Var, VarSet, register};
use super::workspace::Arena;
use super::{Config, Error, Limit};
use crate::Address;
use crate::abi::STACK_POINTER;
use crate::asm::{Buffer, Fault, Label};
use crate::link::Positions;
use maps::Map;
use moves::Move;

/// The first label, which is bound to the start of the function.
const START: Label = Label(0);

/// The tag of a value that is in no register.
const NO_REGISTER: u8 = 0xff;

struct Allocator<'a> {
    records: Records<'a>,
    position: Ref,
    occupied: RegSet,
    /// The occupied registers that hold a constant, which can be dropped at no cost.
    constants: RegSet,
    /// Equal stamps mean the same constants in the same registers.
    constants_stamp: u32,
    stamps: u32,
    /// The constants that the present loop expects to find again.
    hoisted: RegSet,
    /// The registers that the instruction being written needs.
    locked: RegSet,
    /// The registers of its operands, which may have been freed for its result.
    reading: RegSet,
    lacks_registers: bool,
    allocatable: RegSet,
    /// The registers that this function must save before it uses them, and has not used yet.
    costly: RegSet,
    /// The registers that this function must give back as it found them.
    saved: RegSet,
    /// `costly` once there is a frame, and `saved` until then.
    guarded: RegSet,
    /// The registers that survive this function's calls.
    call_safe: RegSet,
    /// The registers and the variables in the map of the present loop.
    loop_registers: RegSet,
    loop_variables: VarSet,
    /// The label of the innermost loop, or `NONE`.
    loop_label: Ref,
    /// Whether the prologue has run on the path to here.
    is_framed: bool,
    /// How far the stack pointer is below the frame, while a call's stack arguments are written.
    stack_bias: u32,
    move_count: usize,
    /// Whether a planned move overwrites a home that a live value is in.
    overwrites_home: bool,
    moves: &'a [Move],
    slots: slots::Slots<'a>,
    maps: &'a [Map],
    /// One more than the number of the first unused map, or 0.
    free_maps: u32,
    maps_made: u32,
    code: Buffer<'a>,
    contents: &'a contents::Contents,
    /// How many `PROMOTED` records have been passed.
    promoted: usize,
    /// How many words the buffer was lent.
    scratch_words: usize,
    notes: Notes<'a>,
    live_at_entry: VarSet,
    exits: traps::Exits,
    function: &'a Function<'a>,
    variables: &'a Variables<'a>,
    first_variable: Ref,
    config: &'a Config,
}

/// Also gives how many words of the arena it never touched.
#[inline(always)]
pub(super) fn allocate_and_emit<'a>(
    function: &'a Function<'a>,
    variables: &'a Variables<'a>,
    plan: Plan<'a>,
    config: &'a Config,
    mut arena: Arena<'a>,
    linker: &'a mut Linker<'_>,
) -> Result<(Summary, usize), Error> {
    let room = arena.room().ok_or(Error::WorkspaceFull)?;
    let positions = config.tracks_positions.then_some(function.positions as usize);
    let Output { code, address, reserved, mut positions } = linker.output(positions)?;
    let allocator = start(room.0, function, variables, plan, config, arena, (code, address))?;
    allocator.run();
    allocator.finish(reserved, &mut positions)
}

/// It is a function of its own so that its temporaries are off the stack during the pass.
#[inline(never)]
fn start<'r, 'a>(
    room: &'r mut MaybeUninit<Allocator<'a>>,
    function: &'a Function<'a>,
    variables: &'a Variables<'a>,
    plan: Plan<'a>,
    config: &'a Config,
    mut arena: Arena<'a>,
    (code, address): (&'a mut [u8], Address),
) -> Result<&'r mut Allocator<'a>, Error> {
    let allocatable = registers::allocatable(function, config)?;
    let has_labels = function.labels != 0;
    // An edge moves each variable to a register or its home, and fills or cleans other registers.
    let edge_moves =
        if has_labels { variables.count.wrapping_add(allocatable.size() as u32) } else { 0 };
    let call_moves =
        function.most_sends.wrapping_add(if function.has_calls { REGISTERS as u32 } else { 1 });
    let map_count =
        function.most_open_labels.wrapping_add(plan.deepest_loop).wrapping_add(has_labels.into());
    let (Some([contents]), Some(moves), Some(maps), Some(owned)) = (
        arena.zeroed_table(1),
        arena.table(edge_moves.max(call_moves) as usize),
        arena.table(map_count as usize),
        arena.table(slots::Slots::owners(variables.count)),
    ) else {
        return Err(Error::WorkspaceFull);
    };
    let scratch_words = arena.free_words();
    let saved = registers::must_save(function, config);
    trace!(Function(function.convention.saved() & config.target.registers() & !config.reserved));
    Ok(room.write(Allocator {
        records: function.records,
        position: Ref::FIRST,
        occupied: RegSet::EMPTY,
        constants: RegSet::EMPTY,
        constants_stamp: 0,
        stamps: 0,
        hoisted: RegSet::EMPTY,
        locked: RegSet::EMPTY,
        reading: RegSet::EMPTY,
        lacks_registers: false,
        allocatable,
        costly: saved,
        saved,
        guarded: saved,
        call_safe: registers::call_safe(function),
        loop_registers: RegSet::EMPTY,
        loop_variables: VarSet::EMPTY,
        loop_label: Ref::NONE,
        is_framed: false,
        stack_bias: 0,
        move_count: 0,
        overwrites_home: false,
        moves,
        slots: slots::Slots::new(owned, variables, function, config),
        maps,
        free_maps: 0,
        maps_made: 0,
        code: Buffer::new(code, address, config.target, arena.into_rest()),
        contents,
        promoted: 0,
        scratch_words,
        notes: plan.notes,
        live_at_entry: plan.live_at_entry,
        exits: traps::Exits::NONE,
        function,
        variables,
        first_variable: variables.first,
        config,
    }))
}

impl<'a> Allocator<'a> {
    #[inline(never)]
    fn finish(
        &mut self,
        tables: &mut [u8],
        positions: &mut Positions<'_>,
    ) -> Result<(Summary, usize), Error> {
        let (function, frame) = (self.function, self.write_frame());
        if self.slots.count() > Destination::MOST_SLOTS {
            return Err(Error::Limit(Limit::FrameSize));
        }
        if self.lacks_registers {
            return Err(Error::TooFewRegisters);
        }
        self.code.finish().map_err(|fault| match fault {
            Fault::ScratchFull => Error::WorkspaceFull,
            _ => Error::CodeMemoryFull,
        })?;
        if function.has_switches || function.positions != 0 {
            self.write_tables(tables, positions);
        }
        let passes_traps_on = !function.catches_traps;
        let summary = Summary {
            len: self.code.len(),
            workspace_bytes: 0,
            frame_bytes: frame.bytes as usize,
            traps: passes_traps_on && (function.traps || frame.is_checked),
            calls_generated: passes_traps_on && function.calls_generated,
        };
        Ok((summary, self.scratch_words.wrapping_sub(self.code.scratch_words_used())))
    }

    #[inline(never)]
    fn run(&mut self) {
        self.records.at(Ref::STACK_POINTER).tag.set(STACK_POINTER.index());
        // This is `START`.
        self.code.here();
        self.begin_frame();
        self.zero_variables_in_memory();
        let mut position = Ref::STACK_POINTER;
        for record in self.records.range(Ref::FIRST, self.function.end) {
            position = position.next();
            trace!(Step(intent::step(self.function, self.variables, position, self.promoted)));
            let op = record.op();
            if op.only_describes() {
                continue;
            }
            self.position = position;
            if op.is_from_spec() {
                if record.end.get() < position {
                    self.pass_dead_value(record);
                    continue;
                }
                self.operation(op, record);
                if record.has(flag::ASSIGNS) {
                    self.assign(record.c.get(), position);
                }
            } else if op == Op::SET {
                self.assign(record.c.get(), record.a.get());
                continue;
            } else if !self.structure(op, record) {
                continue;
            }
            if record.has(flag::PROMOTED) || record.end.get() == position {
                self.finish_value(record);
            }
        }
        trace!(Step(crate::trace::Step::NOTHING));
        self.write_exits();
    }

    #[inline(always)]
    fn pass_dead_value(&mut self, record: &Record) {
        self.promoted = self.promoted.wrapping_add(record.has(flag::PROMOTED).into());
    }

    /// Gives the value just made to its hidden variable, and frees it if nothing else needs it.
    #[inline(never)]
    fn finish_value(&mut self, record: &Record) {
        if record.has(flag::PROMOTED) {
            self.assign(self.variables.promoted(self.promoted), self.position);
            self.promoted = self.promoted.wrapping_add(1);
        }
        if record.end.get() == self.position {
            self.release(record);
        }
    }

    /// Says whether the record made a value.
    #[inline(always)]
    fn structure(&mut self, op: Op, record: &'a Record) -> bool {
        let is_live = record.end.get() >= self.position;
        self.locked = RegSet::EMPTY;
        match op {
            Op::GET if is_live => self.get(record),
            Op::RECEIVE if is_live => self.define(record, register(record.c.number())),
            Op::SELECT if is_live => self.select(record),
            Op::READ_REGISTER | Op::WIDE_CONSTANT | Op::CODE_ADDRESS if is_live => {
                self.structural_value(record);
            }
            Op::GET
            | Op::RECEIVE
            | Op::SELECT
            | Op::READ_REGISTER
            | Op::WIDE_CONSTANT
            | Op::CODE_ADDRESS => {
                self.pass_dead_value(record);
                return false;
            }
            _ => {
                self.effect(op, record);
                return false;
            }
        }
        true
    }

    #[inline(always)]
    fn effect(&mut self, op: Op, record: &'a Record) {
        match op {
            Op::CHECK_RANGE => self.check_range(record),
            Op::BRANCH => self.branch(record),
            Op::BIND => self.bind(record),
            Op::CALL if record.end.get() >= self.position => self.call(record),
            Op::TAIL_CALL | Op::RETURN => self.leave(record),
            Op::JUMP => self.jump(record),
            Op::CASE => self.case(record),
            Op::SEND | Op::SELECT_IF => {}
            _ => self.rare_effect(op, record),
        }
    }

    #[inline(never)]
    fn rare_effect(&mut self, op: Op, record: &'a Record) {
        let (a, c) = (record.a.get(), record.c.get());
        match op {
            Op::ENTRY => self.zero_variables(self.live_at_entry),
            Op::TRAP_IF => {
                let test = self.test(record);
                self.trap_if(test, c.index() as u8);
                self.release_operands(record);
            }
            Op::WRITE_REGISTER => {
                self.copy_to_register(register(c.index()), a);
                self.release_if_done(a);
            }
            Op::TRAP => self.raise(c.index() as u8),
            Op::SWITCH => self.switch(record),
            Op::POSITION => record.set_label(self.code.here()),
            _ => {}
        }
    }

    #[inline(always)]
    fn state(&self, var: Var) -> &'a Record {
        self.records.at(self.entry_value(var))
    }

    /// The value that `var` had at the top of the region.
    #[inline(always)]
    fn entry_value(&self, var: Var) -> Ref {
        self.first_variable.after(var.0)
    }

    /// The value that `var` has now.
    #[inline(always)]
    fn current(&self, var: Var) -> Ref {
        self.contents.current.of(var).get()
    }

    #[inline(never)]
    fn assign(&mut self, variable: Ref, value: Ref) {
        let variable = self.records.variable(variable);
        match variable.tracked() {
            Some(var) => self.contents.current.of(var).set(value),
            None if variable.0.tag.get() == VariableRecord::UNREAD => {}
            None => self.store_variable(variable, value),
        }
    }
}

impl Record {
    /// Keeps an assembler label in `c` and `end`, which the record no longer needs.
    fn set_label(&self, label: Label) {
        self.c.set_number(label.0);
        self.end.set_number(label.0 >> 16);
    }

    fn label(&self) -> Label {
        Label(self.c.number() | self.end.number() << 16)
    }
}
