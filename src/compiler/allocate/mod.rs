//! Selects instructions, allocates registers and gives the code to the emitter, in one walk from
//! the last record to the first.
//!
//! The state at a position is a [`Demand`]: what the code after it, which is already written, needs
//! in each register and slot. A use adds to the demand and a definition meets it, so a value that
//! nothing demands is dead. Code that changes the demand runs after the code that is written next.
//!
//! What a register holds is a constant, a variable or a value. While a value is that of a variable,
//! the variable stands for it, so an assignment costs nothing and only variables cross labels. The
//! analysis has said where each of those is at each label.
//!
//! Invariant (one register): a variable or a value is in at most one register, which its `Seat`
//! then names. The same holds for constants that have records.
//!
//! Invariant (scratch): the scratch register is never allocated, and holds nothing from one record
//! to the next unless the first was made to put it there. The return address register is a further
//! scratch for far slots.

mod calls;
mod choice;
mod computed_jumps;
mod constrained;
mod demand;
mod edges;
mod finish;
mod frame;
mod guards;
mod hoisting;
mod instructions;
#[cfg(all(feature = "trace", not(target_os = "none")))]
mod intent;
mod interrupts;
mod labels;
mod pair_access;
mod prologue;
mod registers;
mod results;
mod segments;
mod side_exits;
mod tail_calls;
mod transitions;
mod traps;

pub(super) use computed_jumps::COMPUTED_JUMPS;
pub(super) use guards::{GUARDS, Guards};
pub(super) use interrupts::{INTERRUPT_FRAME, InterruptFrame};
pub(super) use side_exits::SIDE_EXITS;
pub(super) use tail_calls::TAIL_CALLS;

use core::mem::MaybeUninit;

use super::analysis::{Homes, Loop, Plan};
use super::emit::{Emitter, Interrupted, Lane, Target};
use super::function::Function;
use super::linker::{Output, Summary};
use super::record::{Field, Flags, Kind, Record, Records, Ref, Seat};
use super::roles::Roles;
use super::segment::{Common, Text};
use super::workspace::{Arena, overlay_halves};
use super::{Config, Error};

use demand::Demand;
use frame::Frame;
use results::Results;

// The most used fields come first, where loads and stores of them compress.
#[repr(C)]
pub(super) struct Allocator<'a> {
    records: Records<'a>,
    position: Ref,
    job: &'a Job<'a>,
    demand: Demand<'a>,
    scope: Scope<'a>,
    calls: Calls,
    frame: Frame,
    out: Emitter<'a>,
    traps: traps::Traps,
    /// The switch tables, and the code of earlier segments.
    text: Text<'a>,
}

/// A part of the walk that only firmware which asks for it links.
pub(crate) struct Extension {
    /// Passes one of its records.
    write: for<'a> fn(&mut Allocator<'a>, &'a Record),
    /// Adds to the epilogues.
    finish: fn(&mut Allocator<'_>, &prologue::Layout),
    /// Present if it leaves jumps that lead to jumps.
    thread_jumps: Option<fn(&mut Emitter<'_>, bool)>,
}

/// What the walk works from.
pub(super) struct Job<'a> {
    pub function: &'a Function<'a>,
    pub config: &'a Config,
    pub roles: &'a Roles,
    pub plan: &'a Plan<'a>,
    pub guards: Option<&'static Guards>,
}

/// Where in the function's structure the position is.
struct Scope<'a> {
    /// `None` in a function with no labels.
    homes: Option<&'a Homes>,
    /// The homes that the demand's `at_home` is about.
    known_homes: Option<&'a Homes>,
    /// The innermost loop.
    inner: Option<&'a Loop>,
    /// The loops whose ends the walk has not come to.
    loops_ahead: &'a [Loop],
    is_cold: bool,
    /// What the unlikely code that the position is in has interrupted.
    unlikely: Option<Interrupted>,
}

struct Calls {
    /// The nearest before the position, or `NONE`.
    previous: Ref,
    results: Results,
}

/// The labels that every function has, after its own.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Return,
    /// A return from before the prologue.
    EarlyReturn,
    TailCall,
    /// Where the prologue of a function with several segments has its next step.
    Start,
    /// What all side exits end in.
    Side,
}

impl Exit {
    const COUNT: usize = Exit::Side as usize + 1;
}

#[inline(never)]
pub(super) fn allocate_and_emit(
    job: &Job<'_>,
    arena: &mut Arena<'_>,
    output: &mut Output<'_>,
) -> Result<Summary, Error> {
    let halves = overlay_halves(core::mem::take(&mut output.code));
    let mut berth = arena.berth().ok_or(Error::WorkspaceFull)?;
    let allocator = Allocator::new(berth.room(), job, arena, halves.cells, output);
    let allocator = allocator.ok_or(Error::WorkspaceFull)?;
    allocator.run();
    let summary = allocator.finish(&mut output.positions)?;
    arena.table::<core::cell::Cell<u32>>(allocator.out.words_used());
    halves.move_to_start(summary.len);
    Ok(summary)
}

impl<'a> Allocator<'a> {
    #[inline(never)]
    fn new<'r, 'w: 'a, 'o: 'a>(
        room: &'r mut MaybeUninit<Self>,
        job: &'a Job<'a>,
        arena: &mut Arena<'w>,
        code: &'a [Field],
        output: &mut Output<'o>,
    ) -> Option<&'r mut Self> {
        let function = job.function;
        let labels = (function.counts.labels.wrapping_add(function.counts.tail_calls) as usize)
            .wrapping_add(Exit::COUNT);
        let (labels, holders) = arena.table::<Field>(labels).zip(arena.one())?;
        Some(room.write(Allocator {
            records: function.records,
            position: function.end,
            demand: Demand::new(holders, job.roles.allocatable),
            frame: Frame::new(function, job.config, job.roles.saved),
            scope: Scope {
                homes: job.plan.homes.first(),
                known_homes: None,
                inner: None,
                loops_ahead: job.plan.loops,
                is_cold: false,
                unlikely: None,
            },
            calls: Calls { previous: function.last_call, results: Results::NONE },
            traps: traps::Traps::new(),
            out: Emitter::new(code, output.address, arena.rest(), labels, job.config)?,
            text: Text { bytes: core::mem::take(&mut output.text.bytes), ..output.text },
            job,
        }))
    }

    #[inline(always)]
    fn run(&mut self) {
        self.note_function();
        self.seat_fixed_registers();
        self.walk();
        if self.job.function.is_first_segment() {
            self.enter_function();
        }
        self.confirm_late_prologue();
        trace!(EndPiece(Piece::Body));
        if self.job.config.optimizes() && self.job.function.traits.has_cold_regions {
            // It comes second because it must make again what hot loops keep in registers.
            self.turn_to_cold_code();
            self.walk();
            trace!(EndPiece(Piece::Cold));
            self.traps = traps::Traps::new();
        }
    }

    fn seat_fixed_registers(&mut self) {
        let of_sandbox = self.job.function.sandbox.iter().flat_map(|it| [it.base, it.scratch]);
        for fixed in of_sandbox.chain([Ref::STACK_POINTER]).map(|at| self.records.at(at)) {
            fixed.tenant().set_seat(Seat::taken(fixed.fixed().register()));
        }
    }

    fn turn_to_cold_code(&mut self) {
        self.scope = Scope {
            homes: None,
            known_homes: None,
            inner: None,
            loops_ahead: &[],
            is_cold: true,
            unlikely: None,
        };
        self.demand.forget(self.records);
        self.out.set_lane(Lane::Cold);
    }

    /// Goes through the hot regions, or the cold ones.
    fn walk(&mut self) {
        self.position = self.job.function.end;
        self.skip_to_region();
        while self.position > Ref::FIRST {
            self.position = self.position.previous();
            let (position, record) = (self.position, self.records.at(self.position));
            let step = self.begin_step(record);
            self.demand.locked = Default::default();
            match record.kind() {
                Kind::Operation => self.operation(record),
                Kind::Get => self.get(record),
                Kind::Set => self.assign(record.assignment().variable(), record.taker().value()),
                Kind::Receive => self.note_result(record),
                Kind::Select => self.select(record),
                Kind::ReadRegister | Kind::WideConstant | Kind::Address => {
                    self.structural_value(record)
                }
                Kind::WriteRegister => self.write_register(record),
                Kind::Bind => self.bind(record),
                Kind::Branch => self.branch(record),
                Kind::Jump => self.jump(record),
                Kind::Case => self.case(record),
                Kind::Switch if record.has(Flags::COMPUTED) => {
                    self.extend(self.job.function.computed_jumps, record)
                }
                Kind::Switch => self.switch(record),
                Kind::Call => self.call(record),
                Kind::TailCall => self.extend(self.job.function.tail_calls, record),
                Kind::Return => self.leave(),
                Kind::Trap | Kind::TrapIf if record.has(Flags::SIDE_EXIT) => {
                    self.extend(self.job.function.side_exits, record)
                }
                Kind::Trap => self.trap(record),
                Kind::TrapIf | Kind::CheckRange => self.trap_if(record),
                Kind::Guard => self.guard(record),
                Kind::Position => self.out.position(record.source_position().number()),
                // The record that they are for looks at these.
                Kind::Send | Kind::SelectIf => {}
                Kind::Constant
                | Kind::Halves
                | Kind::Variable
                | Kind::Label
                | Kind::Slot
                | Kind::Register
                | Kind::Nothing
                | Kind::Vacant => continue,
            }
            self.end_step(step, position);
        }
    }

    fn extend(&mut self, extension: Option<&Extension>, record: &'a Record) {
        extension.inspect(|it| (it.write)(self, record));
    }

    /// Goes back to the end of the nearest region that this walk is for, which no code runs out of.
    fn skip_to_region(&mut self) {
        loop {
            let before = self.records.range(Ref::FIRST, self.position);
            let end = before.iter().rposition(|record| record.kind().is_terminator());
            let end = end.map_or(0, |last| last.wrapping_add(1));
            self.position = Ref::FIRST.after(end as u32);
            if !self.job.config.optimizes()
                || !self.job.function.traits.has_cold_regions
                || end == 0
            {
                break;
            }
            let start = before.iter().take(end).rposition(|record| record.kind() == Kind::Bind);
            let bind = start.and_then(|start| before.get(start));
            if bind.is_some_and(|bind| bind.has(Flags::COLD)) == self.scope.is_cold {
                if let Some(bind) = bind.filter(|_| self.scope.is_cold) {
                    self.scope.homes = self.homes_at(bind);
                }
                break;
            }
            // Only a region of the same temperature runs into it, so this stops at the right kind.
            self.position = Ref::FIRST.after(start.unwrap_or(0) as u32);
        }
        while self.calls.previous >= self.position {
            self.calls.previous = self.records.at(self.calls.previous).call().previous();
        }
    }

    fn exit(&mut self, exit: Exit) -> Target {
        let common = match exit {
            Exit::Return => Some(Common::Return),
            Exit::TailCall => Some(Common::TailCall),
            _ => None,
        };
        if let Some((segments, common)) = self.job.function.goes_on().zip(common) {
            return Target::far(segments.index_of(common));
        }
        self.frame.exits |= 1 << exit as u8;
        self.label_of(exit)
    }

    fn label_of(&self, exit: Exit) -> Target {
        Target::label(self.job.function.counts.labels.wrapping_add(exit as u32))
    }
}

/// Without a trace, these tell nobody.
#[cfg(not(all(feature = "trace", not(target_os = "none"))))]
#[allow(clippy::unused_self)]
impl Allocator<'_> {
    fn note_function(&self) {}
    fn begin_step(&self, _: &super::record::Record) -> Ref {
        Ref::NONE
    }
    fn end_step(&self, _: Ref, _: Ref) {}
    fn note_results(&self) {}
    fn note_pattern(&self, _: &super::select::Match) {}
    fn note_guard(&self, _: Ref, _: crate::Reg) {}
    fn note_early_result(&self, _: &super::record::Record, _: crate::Reg) {}
    fn note_test(&self, _: &super::select::Match) {}
}
