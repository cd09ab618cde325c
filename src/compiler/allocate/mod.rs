//! Selects instructions, allocates registers and writes the code, in one walk from the last record
//! to the first.
//!
//! The state at a position is a *demand*: what the code after it, which is already written, needs in
//! each register and slot. A use adds to the demand and a definition meets it, so a value that
//! nothing demands is dead. Code that changes the demand runs after the code that is written next.
//!
//! What a register holds is a constant, a variable or a value. While a value is that of a variable,
//! the variable stands for it, so an assignment costs nothing and only variables cross labels.
//! Each label has a *map* of its demand, which its edges join to their own.
//!
//! Invariant (one register): a variable or a value is in at most one register, which its tag then
//! names. Otherwise its tag is only a hint. The same holds for constants that have records.
//!
//! Invariant (scratch): the scratch register is never allocated and holds nothing from one record
//! to the next. The return address register is a further scratch for far slots.

mod calls;
mod choice;
mod code;
mod constrained;
mod edges;
mod frame;
mod instructions;
#[cfg(all(feature = "trace", not(target_os = "none")))]
mod intent;
mod late_saves;
mod loops;
mod maps;
mod patches;
mod registers;
mod results;
mod roles;
mod slots;
mod traps;

pub(super) use roles::{has_special_use, survivors};

use core::slice::Iter;

use super::analysis::Variables;
use super::function::Function;
use super::linker::{Linker, Output, Summary};
use super::record::{Op, Record, Records, Ref, flag};
use super::sets::{RegSet, VarSet, register};
use super::workspace::Arena;
use super::{Config, Error, Limit};
use crate::abi::STACK_POINTER;
use code::{Code, Mark};
use late_saves::LateSaves;
use loops::Loop;
use maps::{Contents, Map};
use registers::IN_REGISTER;
use results::Results;

// The most used fields come first, where loads and stores of them compress.
#[repr(C)]
struct Allocator<'a> {
    records: Records<'a>,
    position: Ref,
    free: RegSet,
    /// The occupied registers that hold a constant.
    constants: RegSet,
    /// The variables that must be in their slots, their *homes*. The untracked ones always must.
    at_home: VarSet,
    /// The registers that the instruction being written needs.
    locked: RegSet,
    allocatable: RegSet,
    /// The registers that this function must save before it uses them, and has not used yet.
    costly: RegSet,
    /// The registers that survive this function's calls.
    call_safe: RegSet,
    contents: &'a Contents,
    /// The nearest call before the position, or `NONE`.
    last_call: Ref,
    /// The innermost loop, or the function as a whole.
    inner: Loop,
    code: Code<'a>,
    config: &'a Config,
    function: &'a Function<'a>,
    slots: slots::Slots,
    results: Results,
    /// The registers that this function must give back as it found them.
    saved: RegSet,
    late: LateSaves,
    /// The first of the records whose code is finished once the function is in place.
    patches: Ref,
    /// A jump to the code that raises this trap, which further branches can share.
    trap_relay: (u32, Mark),
    maps: &'a [Map],
    maps_made: u32,
    /// The number of the first unused map, or `NO_MAP`.
    free_maps: u32,
    variables: &'a Variables<'a>,
    /// The switch tables.
    tables: &'a mut [u8],
    has_returns: bool,
    /// The first of the slots that keep the ABI's saved floats during calls that lose them.
    float_refuge: Option<u32>,
    error: Option<Error>,
}

/// Also gives how many words of the arena it never touched.
#[inline(always)]
pub(super) fn allocate_and_emit<'a>(
    function: &'a Function<'a>,
    variables: &'a Variables<'a>,
    config: &'a Config,
    mut arena: Arena<'a>,
    linker: &'a mut Linker<'_>,
) -> Result<(Summary, usize), Error> {
    let positions = config.tracks_positions.then_some(function.positions as usize);
    let Output { code, address, reserved, mut positions } = linker.output(positions)?;
    let contents = arena.table(1).and_then(<[_]>::first).ok_or(Error::WorkspaceFull)?;
    let allocatable = roles::allocatable(function, config)?;
    let (saved, free_words) = (roles::must_save(function, config), arena.free_words());
    trace!(Function(intent::given_back(function, config)));
    let mut allocator = Allocator {
        records: function.records,
        position: function.end,
        free: allocatable,
        constants: RegSet::EMPTY,
        at_home: VarSet::UNTRACKED,
        locked: RegSet::EMPTY,
        allocatable,
        contents,
        costly: if function.catches_traps { RegSet::EMPTY } else { saved },
        call_safe: roles::call_safe(function),
        last_call: function.last_call,
        inner: Loop::new(Ref::NONE),
        code: Code::new(code, address, &config.target),
        config,
        function,
        slots: slots::Slots::new(function, config),
        results: Results::NONE,
        saved,
        late: LateSaves::new(function.first_return),
        patches: Ref::NONE,
        trap_relay: (u32::MAX, Mark(0)),
        maps: arena.into_rest(),
        maps_made: 0,
        free_maps: maps::NO_MAP,
        variables,
        tables: reserved,
        has_returns: false,
        float_refuge: None,
        error: None,
    };
    let this = &mut allocator;
    this.run();
    this.enter_function();
    let (frame_bytes, checks_stack) = this.finish_code(&mut positions);
    if this.code.is_full {
        let is_at_limit = this.code.is_at_limit();
        this.fail(if is_at_limit { Error::Limit(Limit::CodeSize) } else { Error::CodeMemoryFull });
    }
    if let Some(error) = this.error {
        return Err(error);
    }
    let passes_traps_on = !function.catches_traps;
    let summary = Summary {
        len: this.code.len(),
        workspace_bytes: 0,
        frame_bytes: frame_bytes as usize,
        traps: passes_traps_on && (function.traps || checks_stack),
        calls_generated: passes_traps_on && function.calls_generated,
        may_use_floats: this.may_use_floats(),
    };
    let map_words = (this.maps_made as usize).wrapping_mul(size_of::<Map>() / 4);
    Ok((summary, free_words.wrapping_sub(map_words)))
}

impl<'a> Allocator<'a> {
    #[inline(never)]
    fn run(&mut self) {
        self.records.at(Ref::STACK_POINTER).tag.set(STACK_POINTER.index() | IN_REGISTER);
        if self.function.read_variables != 0 {
            self.hint_parameters();
        }
        let mut position = self.function.end;
        let mut records = self.records.range(Ref::FIRST, position).iter();
        skip_unreachable(&mut records, &mut position);
        while let Some(record) = records.next_back() {
            position = position.previous();
            #[cfg(all(feature = "trace", not(target_os = "none")))]
            let step = intent::Pending::new(self.function, position);
            (self.position, self.locked) = (position, RegSet::EMPTY);
            let op = record.op();
            if op.is_from_spec() {
                self.operation(op, record);
            } else if op.only_describes() {
                continue;
            } else if op == Op::BIND {
                self.bind(record);
                if !record.has(flag::FALLS_IN)
                    && skip_unreachable(&mut records, &mut position) != Some(Op::JUMP)
                {
                    self.forget_demand(RegSet::EMPTY);
                }
            } else {
                self.structure(op, record);
            }
            trace!(Step(step.finish()));
        }
    }

    #[inline(always)]
    fn structure(&mut self, op: Op, record: &'a Record) {
        match op {
            // Otherwise its variable has stood for it at every use.
            Op::GET if !record.has(flag::ALIAS) => {
                self.copy(self.stand_in(self.position).record, record.c.get(), true);
            }
            Op::SET => self.assign(record.c.get(), record.a.get()),
            Op::RECEIVE => self.note_result(record),
            Op::CHECK_RANGE | Op::TRAP_IF => self.trap_if(record),
            Op::BRANCH | Op::JUMP | Op::CASE => self.edge(record),
            Op::CALL => self.call(record),
            Op::TAIL_CALL => self.tail_call(record),
            Op::RETURN => self.leave(record),
            Op::SELECT => self.select(record),
            Op::READ_REGISTER | Op::WIDE_CONSTANT | Op::CODE_ADDRESS => {
                self.structural_value(record)
            }
            Op::WRITE_REGISTER => self.feed(register(record.c.number()), record.a.get()),
            Op::TRAP => self.raise(record.c.number()),
            Op::SWITCH => self.switch(record),
            Op::POSITION => self.defer(record),
            _ => {}
        }
    }

    /// Keeps the first error. The walk goes on, and its code is thrown away.
    #[cold]
    fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }
}

/// Goes back to just after the last terminator, and gives that. Nothing since then has an effect.
#[inline(always)]
fn skip_unreachable(records: &mut Iter<'_, Record>, position: &mut Ref) -> Option<Op> {
    loop {
        let last = records.as_slice().last()?;
        if last.has(flag::EFFECT) && !last.op().only_describes() {
            return Some(last.op());
        }
        records.next_back();
        *position = position.previous();
    }
}
