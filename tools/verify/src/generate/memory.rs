//! Random loads, stores, bounds checks and traps, all within memory whose contents are known.

use super::scope::{Generator, constant, int};
use fastrand::Rng;
use rvjit::{Access, Binary, Condition, Type, Unary};
use rvjit_ir::*;

/// `@memory` begins with this many random bytes. Results are stored in the rest.
pub const INPUT_BYTES: usize = 256;
pub const MEMORY_BYTES: usize = 640;
const MEMORY: Operand = Operand::Symbol(Symbol::Data(0));

/// `@control` holds words that only the statements below may change.
const CONTROL: Operand = Operand::Symbol(Symbol::Data(1));
const LIMIT_AT: i32 = 0;
const FUEL_AT: i32 = 4;
/// How many more times a function may call itself.
const RECURSION_AT: i32 = 8;
/// Indices that the compiler can know nothing about, mostly below the limit.
const INDICES_AT: i32 = 12;
const INDEX_COUNT: i32 = 8;

/// The size of a [`Window`].
const WINDOW_BYTES: i32 = 32;

/// Initialised bytes at `pointer + start`, aligned to 8.
#[derive(Clone, Copy)]
pub struct Window {
    pub pointer: Operand,
    pub start: i32,
    /// Whether it may be in this function's frame.
    pub in_frame: bool,
}

pub fn control_bytes(rng: &mut Rng) -> Vec<u8> {
    let mut words = vec![INPUT_BYTES as i32, rng.i32(0..400), rng.i32(0..4)];
    words.extend((0..INDEX_COUNT).map(|_| match rng.u8(..16) {
        0 => rng.i32(-20..0),
        1 | 2 => INPUT_BYTES as i32 - rng.i32(0..40),
        _ => rng.i32(0..128),
    }));
    words.into_iter().flat_map(i32::to_le_bytes).collect()
}

fn control(offset: i32) -> Place {
    Place { offset, aligned: true, ..Place::new(CONTROL) }
}

impl Generator<'_> {
    /// Makes the windows that every block may use: into the data, and into new slots.
    pub fn open_windows(&mut self) {
        for start in [0, self.rng.i32(0..28) * 8] {
            self.scope.windows.push(Window { pointer: MEMORY, start, in_frame: false });
        }
        for _ in 0..self.pick(&[0, 0, 0, 0, 1, 1, 3]) {
            let size = self.pick(&[32, 32, 40, 100, 500, 2000, 2032, 2048, 4100, 70_000]);
            let align = self.pick(&[8, 8, 8, 16, 16, 64]);
            self.function.slots.push(Slot { name: None, size: size as u32, align });
            let pointer = Operand::Slot(SlotId(self.function.slots.len() - 1));
            let start = self.pick(&[0, (size - WINDOW_BYTES) / 8 * 8]);
            let ty = self.integer_type();
            for offset in (start..start + WINDOW_BYTES).step_by(size_of_type(ty) as usize) {
                let value = self.operand_or_literal(ty);
                self.effect(Operation::Store(
                    Access::Whole,
                    Place { offset, ..Place::new(pointer) },
                    value,
                ));
            }
            if self.one_in(4) {
                let low_bits =
                    self.binary(Binary::And, pointer, constant(Type::Ptr, i64::from(align) - 1));
                self.output(low_bits);
            }
            self.scope.windows.push(Window { pointer, start, in_frame: true });
        }
        if self.one_in(3) {
            let (variable, window) = (self.function.new_variable(Type::Ptr), self.window());
            let pointer = self.pointer_to(window);
            self.set(variable, Operation::Copy(pointer));
            self.scope.windows.push(Window {
                pointer: Operand::Variable(variable),
                start: 0,
                in_frame: true,
            });
        }
    }

    pub fn window(&mut self) -> Window {
        self.scope.windows[self.rng.usize(..self.scope.windows.len())]
    }

    /// The address of the first byte of `window`, as it is now.
    pub fn pointer_to(&mut self, window: Window) -> Operand {
        self.binary(Binary::Add, window.pointer, constant(Type::Ptr, window.start.into()))
    }

    /// Reaches the bytes of a window through another pointer.
    pub fn derive_window(&mut self) {
        let (window, other) = (self.window(), self.window());
        if let Operand::Variable(variable) = other.pointer {
            let pointer = self.pointer_to(window);
            return self.set(variable, Operation::Copy(pointer));
        }
        let derived = if self.one_in(3) {
            let (condition, a, b) =
                (self.condition(), self.pointer_to(window), self.pointer_to(other));
            let pointer = self.private(Type::Ptr, Operation::Select(condition, a, b));
            Window { pointer, start: 0, in_frame: window.in_frame || other.in_frame }
        } else {
            let start = self
                .pick(&[-8, 1, 100, 2020, 2040, 2048, -2048, -2060, 4090, 0x1_2345, 0x7ff_f7f0]);
            let moved = constant(Type::Ptr, i64::from(window.start) - i64::from(start));
            Window { pointer: self.binary(Binary::Add, window.pointer, moved), start, ..window }
        };
        self.scope.windows.push(derived);
    }

    /// A random place for `size` bytes.
    fn place(&mut self, size: i32) -> Place {
        let window = self.window();
        let mut place = Place::new(window.pointer);
        let (mut room, mut can_align) = (WINDOW_BYTES, true);
        if self.one_in(4) {
            let any = self.operand(Type::I32);
            // Its low bits, which the compiler may be able to work out, are those of `step`.
            let step = self.pick(&[size, size, 1, 2, 4]);
            let mut index = self.binary(Binary::And, any, int(16 - step));
            if self.rng.bool() {
                let small = self.binary(Binary::And, any, int(16 / step - 1));
                index = self.binary(Binary::Mul, small, int(step));
            }
            (room, can_align) = (room - 16, step >= size);
            if self.one_in(6) {
                // An index is unsigned.
                index = self.binary(Binary::Or, index, int(i32::MIN));
                place.pointer =
                    self.binary(Binary::Add, place.pointer, constant(Type::Ptr, i32::MIN.into()));
            }
            place.index = Some(index);
        }
        let mut offset = self.rng.i32(0..=room - size);
        if !self.one_in(3) {
            offset -= offset % size;
            (place.aligned, place.volatile) =
                (can_align && !self.one_in(3), can_align && self.one_in(8));
        }
        Place { offset: window.start + offset, ..place }
    }

    /// An access that suits `ty`, and its size.
    pub fn access(&mut self, ty: Type) -> (Access, i32) {
        use Access::*;
        let narrow = [(U8, 1), (S8, 1), (U16, 2), (S16, 2), (U32, 4), (S32, 4)];
        match ty {
            Type::I32 | Type::I64 if self.rng.bool() => self.pick(&narrow),
            _ => (Whole, size_of_type(ty)),
        }
    }

    pub fn any_load(&mut self) {
        let ty = self.any_type();
        let (access, size) = self.access(ty);
        let place = self.place(size);
        self.define_repeatable(ty, Operation::Load(ty, access, place));
    }

    pub fn any_store(&mut self) {
        let ty = self.any_type();
        let ((access, size), value) = (self.access(ty), self.operand(ty));
        let place = self.place(size);
        self.effect(Operation::Store(access, place, value));
    }

    /// A value that depends on nothing in the function.
    pub fn fresh(&mut self, ty: Type) -> Operand {
        let offset = self.rng.i32(0..INPUT_BYTES as i32 / 8) * 8;
        self.step(
            ty,
            Operation::Load(
                ty,
                Access::Whole,
                Place { offset, aligned: true, ..Place::new(MEMORY) },
            ),
        )
    }

    /// Stores `value` where the test will see it.
    pub fn output(&mut self, value: Operand) {
        self.outputs += 1;
        let offset = (INPUT_BYTES + self.outputs * 8 % (MEMORY_BYTES - INPUT_BYTES)) as i32;
        self.effect(Operation::Store(
            Access::Whole,
            Place { offset, aligned: true, ..Place::new(MEMORY) },
            value,
        ));
    }

    pub fn any_atomic(&mut self) {
        if !self.plan.profile.has_atomics() || self.one_in(8) {
            return self.effect(Operation::Fence);
        }
        let is_wide =
            self.plan.profile.config().target().has(rvjit::Feature::Rv64) && self.one_in(2);
        let ty = if is_wide { Type::I64 } else { Type::I32 };
        let (window, operand) = (self.window(), self.operand(ty));
        let pointer = self.pointer_to(window);
        let operation = if self.one_in(3) {
            let present = self.step(ty, Operation::Load(ty, Access::Whole, Place::new(pointer)));
            let other = self.operand(ty);
            Operation::CompareExchange(pointer, self.pick(&[present, other]), operand)
        } else {
            Operation::Atomic(self.pick(&ATOMICS).1, pointer, operand)
        };
        self.define(ty, operation);
    }

    fn control_word(&mut self, offset: i32) -> Operand {
        self.step(Type::I32, Operation::Load(Type::I32, Access::Whole, control(offset)))
    }

    /// An index that is probably within `@memory`'s input, whether or not that can be proved.
    fn guest_index(&mut self) -> Operand {
        let any = self.operand(Type::I32);
        match self.rng.u8(..8) {
            0 => self.unary(Unary::Zext8, any),
            1 => self.binary(Binary::ShrU, any, int(25)),
            2 => self.binary(Binary::RemU, any, int(240)),
            3 => {
                let masked = self.binary(Binary::And, any, int(63));
                self.binary(Binary::Shl, masked, int(2))
            }
            _ => {
                let which = self.rng.i32(0..INDEX_COUNT);
                self.control_word(INDICES_AT + 4 * which)
            }
        }
    }

    /// Accesses at one index plus constants, each behind its own bounds check, as a sandbox makes.
    pub fn checked_accesses(&mut self) {
        let mut index = self.guest_index();
        if self.one_in(3) {
            let variable = self.function.new_variable(Type::I32);
            self.set(variable, Operation::Copy(index));
            index = Operand::Variable(variable);
        }
        let (loaded_limit, code) = (self.one_in(4), self.rng.u8(1..4));
        for _ in 0..self.rng.u8(1..6) {
            let ty = self.any_type();
            let (access, size) = self.access(ty);
            let step = int(self.pick(&[0, 0, 1, 2, 4, 4, 8, 12, 20, -4]));
            let offset = self.pick(&[0, 0, 0, 1, 4, 8, 16]);
            let at = match index {
                Operand::Variable(variable) if self.rng.bool() => {
                    self.set(variable, Operation::Binary(Binary::Add, index, step));
                    index
                }
                _ => self.binary(Binary::Add, index, step),
            };
            let mut last = int(INPUT_BYTES as i32 - size - offset);
            if loaded_limit {
                let limit = self.control_word(LIMIT_AT);
                last = self.binary(Binary::Sub, limit, int(size + offset));
            }
            let (when, condition, a, b) = match self.rng.u8(..10) {
                0 => (When::Unless, Condition::LeU, at, last),
                1 => (When::If, Condition::LtU, last, at),
                2 => (When::If, Condition::GeU, at, last),
                _ => (When::If, Condition::GtU, at, last),
            };
            let (outside, other_code) = (self.compare(condition, a, b), u8::from(self.one_in(8)));
            self.effect(Operation::TrapWhen(when, outside, code + other_code));

            let place = Place { index: Some(at), offset, ..Place::new(MEMORY) };
            if self.rng.bool() {
                self.define(ty, Operation::Load(ty, access, place));
            } else {
                let value = self.operand(ty);
                self.effect(Operation::Store(access, place, value));
            }
            if loaded_limit && self.one_in(5) {
                let limit = int(self.rng.i32(100..=INPUT_BYTES as i32));
                self.effect(Operation::Store(Access::Whole, control(LIMIT_AT), limit));
            }
        }
    }

    /// A trap that seldom fires, since nothing after it would be tested.
    pub fn any_trap(&mut self) {
        let (ty, code) = (self.integer_type(), self.rng.u8(1..40));
        let (a, b) = (self.operand(ty), self.operand_or_literal(ty));
        let (when, condition) = match self.rng.u8(..8) {
            0 => {
                let amount = self.pick(&[0, 1, 1, 3, 20, 2048, 2049]);
                return self.effect(Operation::ConsumeFuel(control(FUEL_AT), amount));
            }
            1 => (self.pick(&[When::If, When::Unless]), self.condition()),
            2 => (When::Unless, a),
            3 => (When::If, self.compare(Condition::Eq, a, b)),
            _ => {
                // The limit is at the very edge of what the narrowed value can be.
                let (mask, op) = (
                    self.range_edge(ty),
                    self.pick(&[Binary::And, Binary::And, Binary::RemU, Binary::MinU]),
                );
                let narrowed = self.binary(op, a, mask);
                let Operand::Constant(_, mask) = mask else {
                    unreachable!("an edge is a constant")
                };
                let (step, slack) =
                    (self.pick(&[0, 0, 1, 100, -1]), self.pick(&[0, 0, -1, -1, -2, 1]));
                let moved = self.binary(Binary::Add, narrowed, constant(ty, step));
                (
                    When::If,
                    self.compare(Condition::GtU, moved, constant(ty, mask as i64 + step + slack)),
                )
            }
        };
        self.effect(Operation::TrapWhen(when, condition, code));
    }

    /// Counts down the module's budget for recursion. The result is zero once it has run out.
    pub fn may_recurse(&mut self) -> Operand {
        let left = self.control_word(RECURSION_AT);
        let less = self.binary(Binary::Sub, left, int(1));
        self.effect(Operation::Store(Access::Whole, control(RECURSION_AT), less));
        self.compare(Condition::GtS, left, int(0))
    }

    /// Enough code that a branch over it is near the end of a branch's reach.
    pub fn padding(&mut self) {
        let reach: u32 = self.pick(&[256, 256, 256, 256, 256, 256, 2048, 4096]);
        let value = self.operand(Type::I32);
        let pointer = self.private(Type::Ptr, Operation::Copy(MEMORY));
        let place = Place { offset: 201, volatile: true, ..Place::new(pointer) };
        for _ in 0..reach / 4 - self.rng.u32(..16) {
            self.effect(Operation::Store(Access::U8, place, value));
        }
    }
}

fn size_of_type(ty: Type) -> i32 {
    if matches!(ty, Type::I32 | Type::F32) { 4 } else { 8 }
}
