//! The code of guards: a branch that is not taken, to a few bytes out of line.
//!
//! The limit register holds the sandbox's size less [`MARGIN`], so one comparison passes every
//! access that reaches no further than that. Only an address near the end takes the branch, and
//! is then tested exactly. If that fails too, a guard that other accesses rely on hands over to
//! the careful path, and any other traps.

use super::Allocator;
use crate::Reg;
use crate::Type;
use crate::abi::SCRATCH;
use crate::careful::{MARGIN, Wrapping};
use crate::compiler::analysis::{Loop, Plan};
use crate::compiler::emit::{Direction, Target};
use crate::compiler::function::{Confinement, Function};
use crate::compiler::record::{Flags, Record, Ref};
use crate::compiler::roles::NO_REGISTER;
use crate::compiler::tables::{SANDBOX_LIMIT, ZERO_REGISTER, primitive, split_offset};
use crate::compiler::workspace::Arena;

/// The ways to all that only a function with a sandbox needs. Only such a one links them.
pub(crate) struct Guards {
    pub place: for<'a> fn(&Function<'a>, &Plan<'a>, &mut Arena<'a>) -> Option<()>,
    write: for<'a> fn(&mut Allocator<'a>, &'a Record),
}

pub(crate) static GUARDS: Guards =
    Guards { place: crate::compiler::guards::place, write: |it, record| it.write_guard(record) };

impl<'a> Allocator<'a> {
    /// Whether guards have seen to the alignment of every access.
    pub(super) fn relies_on_guards(&self) -> bool {
        self.job.function.sandbox.as_ref().is_some_and(|sandbox| sandbox.relay.is_some())
    }

    pub(super) fn guard(&mut self, record: &'a Record) {
        self.job.guards.inspect(|guards| (guards.write)(self, record));
    }

    /// Writes the guards that were taken out of `inner`.
    pub(super) fn guards_before(&mut self, inner: &Loop) {
        for index in 0..inner.guard_count.number() {
            self.demand.locked = Default::default();
            self.guard(self.records.at(inner.first_guard.get().after(index)));
        }
    }

    fn write_guard(&mut self, record: &Record) {
        let Some(sandbox) = &self.job.function.sandbox else { return };
        let guard = record.guard();
        let reach = self.records.constant(guard.reach()).unwrap_or(0);
        let mask = guard.mask();
        let address = self.operand(guard.address(), NO_REGISTER);
        let limit = (guard.limit() != Ref::NONE).then(|| self.operand(guard.limit(), NO_REGISTER));
        let wrapping = match self.job.function.traits.has_wrapping_guards {
            false => Wrapping::Never,
            true if reach != 0 && !record.has(Flags::WRAPS) => Wrapping::AfterFirst,
            true => Wrapping::Always,
        };
        let is_near = reach <= MARGIN as i32 && limit.is_none();
        if reach != 0 {
            // Misaligned low bits, moved to the top, put it past any limit.
            let is_joint = mask != 0 && is_near;
            let below = if sandbox.relay.is_some() { record.widened().below() as i32 } else { 0 };
            invariant!(
                below == 0 || (is_near && below.wrapping_add(reach) <= MARGIN as i32),
                "one test cannot cover {below} bytes below and {reach} above"
            );
            let tested = if is_joint || below != 0 { SCRATCH } else { address };
            let stub =
                self.write_stub(sandbox, record, tested, reach.wrapping_add(below), wrapping);
            let bound = limit.unwrap_or(if is_near { SANDBOX_LIMIT } else { SCRATCH });
            self.out.branch(primitive::branch_if_at_least(tested, bound), stub);
            if below != 0 {
                self.out.emit(primitive::add_immediate(
                    SCRATCH,
                    if is_joint { SCRATCH } else { address },
                    below.wrapping_neg(),
                ));
            }
            if is_joint {
                self.out.emit(primitive::or_register(SCRATCH, SCRATCH, address));
                self.out.emit(primitive::shift_left(SCRATCH, address, mask.leading_zeros() as i32));
                return self.note_guard(guard.address(), address);
            } else if bound == SCRATCH {
                self.lower_limit(reach);
            }
        }
        if mask != 0 {
            let back = self.out.here();
            let aside = self.out.begin_aside();
            self.out.run_carefully(back, self.end_of_reliance(record), wrapping);
            self.out.branch(primitive::branch_if_not_zero(ZERO_REGISTER), back);
            let stub = self.out.end_aside(aside);
            self.out.branch(primitive::branch_if_not_zero(SCRATCH), stub);
            self.out.emit(primitive::and_immediate(SCRATCH, address, mask as i32));
        }
        self.note_guard(guard.address(), address);
    }

    /// The label from which no access relies on `guard`. The epilogue will not do for one: if it is
    /// empty, its address is that of an aside, which the accesses' code may pass through.
    fn end_of_reliance(&self, guard: &Record) -> Option<Target> {
        let label = guard.guard().until();
        (label < self.job.function.counts.labels).then(|| Target::label(label))
    }

    /// Puts the exact limit for `reach` in the scratch register.
    fn lower_limit(&mut self, reach: i32) {
        self.out.add_constant(SCRATCH, SANDBOX_LIMIT, (MARGIN as i32).wrapping_sub(reach), SCRATCH);
    }

    /// Writes where a guard goes if `tested` is past its quick limit, and gives the start of that.
    fn write_stub(
        &mut self,
        sandbox: &Confinement,
        record: &Record,
        tested: Reg,
        reach: i32,
        wrapping: Wrapping,
    ) -> Target {
        let guard = record.guard();
        let back = self.out.here();
        let is_careful = sandbox.relay.is_some();
        let traps = !is_careful || reach > MARGIN as i32;
        let aside = if traps { self.out.begin_trapping_aside() } else { self.out.begin_aside() };
        if is_careful {
            self.out.run_carefully(back, self.end_of_reliance(record), wrapping);
        } else {
            self.raise(sandbox.trap);
        }
        if reach <= MARGIN as i32 {
            self.out.branch(primitive::branch_if_below(SCRATCH, SANDBOX_LIMIT), back);
            self.out.add_constant(SCRATCH, tested, reach.wrapping_sub(MARGIN as i32), SCRATCH);
        } else {
            self.out.branch(primitive::branch_if_below(tested, SCRATCH), back);
            self.lower_limit(reach);
        }
        if !is_careful && record.has(Flags::WRAPS) {
            self.out.branch(primitive::branch_if_below(SCRATCH, SANDBOX_LIMIT), back);
            self.out.add_constant(SCRATCH, tested, guard.addend() as i32, SCRATCH);
        } else if is_careful && reach > MARGIN as i32 {
            // The careful path would not see that adding a large offset to it wraps.
            self.trap_on(primitive::branch_if_negative(tested), sandbox.trap);
        }
        if let Some(size_at) = sandbox.size_at.filter(|_| !is_careful) {
            // An interrupt may have made the sandbox grow since the limit was set.
            let (high, low) = split_offset(size_at as i32);
            self.out.add_constant(SANDBOX_LIMIT, SCRATCH, 1 - MARGIN as i32, SCRATCH);
            self.out.access(Direction::Load, SCRATCH, SCRATCH, low, Type::I32);
            self.out.load_constant(SCRATCH, high);
        }
        self.out.end_aside(aside)
    }
}
