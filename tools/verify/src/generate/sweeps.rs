//! Loops that count from one constant to another and sweep a sandbox up to its edges, and loops
//! that only look so.

use super::scope::{Generator, int};
use rvjit::{Binary, Condition, Type};
use rvjit_ir::*;

/// What keeps the number of trips from being plain.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Twist {
    None,
    /// The counter passes its end, and another test ends the loop.
    MissesEnd,
    /// Some trips go back to the head before they count.
    GoesBackEarly,
    /// Some trips count backwards as well.
    CountsTwice,
    /// On one way to the loop, the counter starts earlier.
    StartsEarlier,
}

struct Sweep {
    index: VariableId,
    pointer: VariableId,
    /// The least and the greatest value of the index in a plain loop.
    span: [i32; 2],
}

impl Generator<'_> {
    pub fn counted_sweep(&mut self) {
        let Some(sandbox) = self.plan.sandbox else { return };
        let (step, trips) = (self.pick(&[1, 2, 4, 4, 8, 20, -1, -4, -8]), self.rng.i32(1..7));
        let start = self.pick(&[0, 0, 4, 1, -step * trips, -step * (trips - 1)]);
        let last = start + step * (trips - 1);
        let twist = match self.rng.u8(..10) {
            0 => Twist::MissesEnd,
            1 => Twist::GoesBackEarly,
            2 => Twist::CountsTwice,
            3 => Twist::StartsEarlier,
            _ => Twist::None,
        };
        let [index, pointer, turns] = [(); 3].map(|()| self.function.new_variable(Type::I32));
        let sweep = Sweep { index, pointer, span: [start.min(last), start.max(last)] };
        let (head, done, from) = (self.new_label(), self.new_label(), self.guest_pointer());
        let stride: i32 = self.pick(&[1, 4, 4, 8, 12, -4, -8]);
        if self.rng.bool() {
            let (size, left) = (self.sandbox_size(), self.rng.i32(trips..trips + 4) * stride.abs());
            self.set(pointer, Operation::Binary(Binary::Sub, size, int(left)));
        } else {
            self.set(pointer, Operation::Copy(Operand::Variable(from)));
        }
        self.set(turns, Operation::Copy(int(0)));
        self.set(index, Operation::Copy(int(start - step * 3)));
        if twist == Twist::StartsEarlier {
            let is_chosen = self.condition();
            self.unless(is_chosen, |g| g.set(index, Operation::Copy(int(start))));
        } else {
            self.set(index, Operation::Copy(int(start)));
        }

        self.effect(Operation::Bind(head));
        self.add_to(turns, 1);
        let has_turned = |g: &mut Self, count| {
            let test = Operation::Compare(Condition::GtU, Operand::Variable(turns), int(count));
            g.private(Type::I32, test)
        };
        let parts = self.rng.u8(2..5);
        let stepping = self.rng.u8(..parts);
        for part in 0..parts {
            if part == stepping && self.one_in(3) {
                let is_over = has_turned(self, trips);
                self.unless(is_over, |g| g.add_to(pointer, stride));
            } else if part == stepping || self.one_in(12) {
                self.add_to(pointer, stride);
            } else {
                self.swept_access(&sandbox, &sweep);
            }
            if self.one_in(3) {
                let is_late = has_turned(self, 1);
                self.unless(is_late, |g| {
                    g.rng.bool().then(|| g.swept_access(&sandbox, &sweep));
                });
            }
        }
        match twist {
            Twist::MissesEnd => {
                let is_over = has_turned(self, trips + 2);
                self.effect(Operation::Branch(When::If, is_over, done));
            }
            Twist::GoesBackEarly => {
                let is_late = has_turned(self, 3);
                self.effect(Operation::Branch(When::Unless, is_late, head));
            }
            Twist::CountsTwice => {
                let is_late = has_turned(self, 2);
                self.unless(is_late, |g| g.add_to(index, -2 * step));
            }
            Twist::None | Twist::StartsEarlier => {}
        }
        let before = self.private(Type::I32, Operation::Copy(Operand::Variable(index)));
        self.add_to(index, step);
        let (tested, end) =
            if self.one_in(4) { (before, last) } else { (Operand::Variable(index), last + step) };
        let end = int(end + i32::from(twist == Twist::MissesEnd));
        let goes_on = self.private(Type::I32, Operation::Compare(Condition::Ne, tested, end));
        self.effect(Operation::Branch(When::If, goes_on, head));
        self.effect(Operation::Bind(done));
    }

    fn add_to(&mut self, variable: VariableId, step: i32) {
        self.set(variable, Operation::Binary(Binary::Add, Operand::Variable(variable), int(step)));
    }

    fn unless(&mut self, condition: Operand, body: impl FnOnce(&mut Self)) {
        let past = self.new_label();
        self.effect(Operation::Branch(When::If, condition, past));
        body(self);
        self.effect(Operation::Bind(past));
    }

    /// It adds nothing to the scope, so it may be passed over.
    fn swept_access(&mut self, sandbox: &Sandbox, sweep: &Sweep) {
        let (access, size) = self.access(Type::I32);
        let (index, table) = (Operand::Variable(sweep.index), self.guest_pointer());
        let mut offset = self.pick(&[0, 0, 0, 4, 8]);
        let spare = self.pick(&[0, 0, 0, 0, 4, 8, 100, 100, -1, -4]);
        let at_end = sandbox.bytes as i32 - sweep.span[1] - size - offset - spare;
        let (first, second) = match self.rng.u8(..8) {
            0 => (index, int(at_end)),
            1 => (index, int(spare - sweep.span[0])),
            2 => (index, Operand::Variable(table)),
            3 => (Operand::Variable(table), index),
            4 => (Operand::Variable(sweep.pointer), index),
            // Its guard before the loop then has little room left.
            5 if sandbox.bytes > 4096 => {
                offset = self.pick(&[0, 1900, 1980, 2036]);
                (Operand::Variable(table), int(0))
            }
            _ => (Operand::Variable(sweep.pointer), int(0)),
        };
        let mut address = self.private(Type::I32, Operation::Binary(Binary::Add, first, second));
        if self.one_in(3) {
            let addend = int(std::mem::take(&mut offset));
            address = self.private(Type::I32, Operation::Binary(Binary::Add, address, addend));
        }
        let place = SandboxPlace { address, offset: offset as u32, unaligned: self.one_in(10) };
        if self.rng.bool() {
            let loaded =
                self.private(Type::I32, Operation::LoadSandboxed(Type::I32, access, place));
            self.output(loaded);
        } else {
            self.effect(Operation::StoreSandboxed(access, place, index));
        }
    }
}
