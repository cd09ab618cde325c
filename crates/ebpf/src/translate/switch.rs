//! `gotox`, as a switch of the builder's.

use rvjit::{Binary, Builder, Label, Type, Value};

use super::Translator;
use crate::TrapKind;
use crate::facts::Facts;
use crate::instruction::{Operand, Register, SLOT_BYTES};
use crate::targets::Target;

/// How many of a switch's first detours later cases can share. The one that repeats is `default`.
const SHARED_DETOURS: usize = 16;

/// Where each case of a switch leads, by its number.
type Cases<'a> = &'a dyn Fn(&Builder<'_>, usize) -> Option<Target>;

impl Translator<'_, '_> {
    pub fn jump_to(&mut self, index: u32, register: Register) {
        let targets = self.targets;
        match (targets.table(self.b, index, register), self.last_entry, targets.dispatcher(self.b))
        {
            // The entry's place says more than its contents, so the load is left unused.
            (Some(table), Some(offset), _) => {
                let case = |b: &Builder<'_>, number| targets.case(b, *table.entries.get(number)?);
                let number = self.case_number(offset, table.offset, Binary::ShrU);
                self.switch(number, table.entries.len(), &case);
            }
            (None, _, Some(dispatcher)) => {
                let offset = self.value(true, Operand::Register(register));
                let variable = *self.destination.get_or_insert_with(|| self.b.variable(Type::I64));
                self.b.set(variable, offset);
                self.jump(dispatcher);
            }
            _ => self.b.trap(TrapKind::BadJump.code()),
        }
    }

    /// Emits the function's dispatcher, if anything leads to it.
    pub fn dispatcher(&mut self) {
        let (targets, rows) = (self.targets, &self.targets.rows);
        let (Some(variable), Some(dispatcher)) = (self.destination, targets.dispatcher(self.b))
        else {
            return;
        };
        self.arrive(dispatcher, false);
        self.consume_fuel(targets.body.len() as u32);
        let labels = rows.all().filter(|it| it.is_indirect(self.b));
        let mut labels = labels.map(|it| rows.index(self.b, it));
        let first = labels.next().unwrap_or(targets.body.start);
        let count = (labels.next_back().unwrap_or(first) - first) as usize + 1;
        drop(labels);
        let case = |b: &Builder<'_>, number| {
            rows.at(b, first + number as u32).filter(|it| it.is_indirect(b))
        };
        let offset = self.b.get(variable);
        let (upper, lower) = (self.upper_half(offset), self.resize(false, offset));
        self.b.trap_if(upper, TrapKind::BadJump.code());
        // Any low bits end up on top, which puts the number out of range.
        let first_offset = (first - targets.section_start) * SLOT_BYTES as u32;
        let number = self.case_number(lower, first_offset, Binary::Rotr);
        self.switch(number, count, &case);
    }

    /// How many times eight bytes `offset` is past `first`.
    fn case_number(&mut self, offset: Value, first: u32, shift: Binary) -> Value {
        let (first, three) = (self.b.i32(first as i32), self.b.i32(SLOT_BYTES.ilog2() as i32));
        let distance = self.b.sub(offset, first);
        self.on_integers(shift, distance, three).unwrap_or(distance)
    }

    /// Goes to case `number` of `count`, and traps if there is none.
    #[inline(never)]
    fn switch(&mut self, number: Value, count: usize, case: Cases<'_>) {
        self.conform_to_all(count, case);

        let (invalid, detours) = (self.b.label(), self.b.stack_len());
        self.b.begin_switch(number, count as u32, invalid);
        for number in 0..count {
            self.mind_room(&[invalid.to_bits()]);
            let label = case(self.b, number).map_or(invalid, |it| self.way_to(it, detours));
            self.b.case(label);
        }
        while self.b.stack_len() > detours
            && let (Some(label), Some(target)) = (self.b.pop(), self.b.pop())
        {
            self.mind_room(&[invalid.to_bits(), label]);
            self.b.bind(Label::from_bits(label));
            self.jump(Target::from_bits(target));
        }
        self.b.bind_cold(invalid);
        self.b.trap(TrapKind::BadJump.code());
    }

    /// Gives each register the shape that all the cases want it in, where they agree.
    fn conform_to_all(&mut self, count: usize, case: Cases<'_>) {
        let (mut common, mut wanted) = (None, Facts::UNKNOWN);
        for target in (0..count).filter_map(|number| case(self.b, number)) {
            self.targets.rows.load(self.b, target, &mut wanted);
            let shapes = common.get_or_insert(wanted).shapes.iter_mut().zip(self.facts.shapes);
            for ((shape, present), wanted) in shapes.zip(wanted.shapes) {
                if *shape != wanted {
                    *shape = present;
                }
            }
        }
        if let Some(common) = common {
            self.conform(&common);
            self.facts.shapes = common.shapes;
        }
    }

    /// The label of `target`, or of a detour that conforms to it. Those that are still to be emitted
    /// are on the stack from `detours` up, each as its target and its label.
    fn way_to(&mut self, target: Target, detours: usize) -> Label {
        let mut wanted = Facts::UNKNOWN;
        self.targets.rows.load(self.b, target, &mut wanted);
        if wanted.shapes == self.facts.shapes {
            return target.label(self.b);
        }
        let mut places = (0..SHARED_DETOURS).map(|number| detours + 2 * number);
        let known = places.find(|&at| self.b.stack_get(at) == Some(target.to_bits()));
        known.and_then(|at| self.b.stack_get(at + 1)).map(Label::from_bits).unwrap_or_else(|| {
            let label = self.b.label();
            self.b.push(target.to_bits());
            self.b.push(label.to_bits());
            label
        })
    }
}
