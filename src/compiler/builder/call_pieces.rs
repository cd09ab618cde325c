//! Moves scalars to and from the registers and stack slots that a convention gives them.

use super::legalize::Node;
use super::{Access, Builder, Place, Value};
use crate::abi::{Convention, Location, PlaceError, Placer, Position, SCRATCH};
use crate::compiler::function::Destination;
use crate::compiler::record::{Op, Ref, type_from_bits};
use crate::compiler::sets::RegSet;
use crate::compiler::{Error, Limit};
use crate::{Reg, Type};

/// Stack arguments are stored and loaded with one instruction.
pub(super) const MOST_STACK_BYTES: u32 = 2032;

/// The end of a run of `SEND`s.
#[derive(Clone, Copy)]
pub(super) enum Transfer {
    Call,
    TailCall,
    Return,
}

/// Where a value goes, or its two halves. Nowhere is through a hidden pointer.
pub(super) type Locations = (Option<Location>, Option<Location>);

/// The one copy of the automaton's step that the builder links.
#[inline(never)]
pub(super) fn place(placer: &mut Placer, ty: Type) -> Option<Locations> {
    placer.place(ty).map(|at| (at.first(), at.second()))
}

/// Where the values that a call, a return or the entry handles are, in order. They go through the
/// top of the front end's stack, which has room for any number.
pub(super) struct Run {
    pub start: usize,
}

impl Builder<'_> {
    #[inline(never)]
    pub(super) fn argument_placer(&self, convention: Convention) -> Placer {
        Placer::arguments(convention, &self.config.target)
    }

    #[inline(never)]
    pub(super) fn result_placer(&self, convention: Convention) -> Placer {
        Placer::results(convention, &self.config.target)
    }

    pub(super) fn run(&self) -> Run {
        Run { start: self.stack_len }
    }

    /// Cuts `value` into the pieces that the convention wants, and pushes each with its destination.
    #[inline(never)]
    pub(super) fn place_value(
        &mut self,
        placer: &mut Placer,
        mut value: Ref,
        ty: Type,
        position: Position,
        kind: Transfer,
    ) {
        let Some((first, second)) = self.locations(placer, ty, position) else { return };
        let mut piece_type = self.held_as(ty);
        if piece_type.is_float() && !is_for_float(first, second) {
            value = self.apply2(Op::TO_BITS, ty, value, Ref::ZERO);
            piece_type = bits_type(ty);
        }
        let Some(second) = second else { return self.push_piece(first, value, piece_type, kind) };
        self.push_piece(first, self.low_half(value), Type::I32, kind);
        self.push_piece(second, self.high_half(value), Type::I32, kind);
    }

    /// Pushes one word or float with its destination, for `send`.
    #[inline(never)]
    pub(super) fn push_piece(&mut self, location: Location, piece: Ref, ty: Type, kind: Transfer) {
        let destination = match (location, kind) {
            (Location::Reg(reg), Transfer::TailCall) if self.must_preserve(reg) => {
                return self.refuse(Error::Unsupported);
            }
            (Location::Reg(reg), _) => Destination::register(reg),
            (Location::Stack(offset), Transfer::TailCall) => {
                // Every parameter was loaded on entry, so its place is free.
                let pointer = self.pointer_type();
                let area = self.operand(self.value(pointer, self.own.stack_address), pointer);
                let ty = if ty.is_float() { ty } else { pointer };
                let b = self.int(offset.min(MOST_STACK_BYTES) as i32);
                self.apply(&mut Node { op: Op::STORE, ty, a: area, b, c: piece });
                return;
            }
            // The generator lets no result go on the stack.
            (Location::Stack(offset), _) => Destination::argument(offset & 0x7fff),
        };
        self.push(destination.0 << 16 | piece.index());
    }

    fn must_preserve(&self, reg: Reg) -> bool {
        RegSet::from_mask(self.function.convention.saved()).contains(reg)
    }

    /// Refuses a convention that names a register which this target lacks, or has too narrow.
    #[inline(never)]
    pub(super) fn check_register(&mut self, reg: Reg, ty: Type) {
        let holds_it = !reg.is_float() || self.held_as(ty).is_float();
        if !holds_it || !RegSet::from_mask(self.config.present).contains(reg) {
            self.fail(Error::ConventionMismatch);
        }
    }

    /// Whether results of these types go through a hidden pointer. If one must, all do.
    #[inline(never)]
    pub(super) fn needs_hidden_pointer(&self, convention: Convention, results: &[Type]) -> bool {
        let mut placer = self.result_placer(convention);
        results.iter().any(|&ty| matches!(place(&mut placer, ty), Some((None, _))))
    }

    /// Where the next result of type `ty` goes in the struct at `pointer`, which is `*size` long.
    #[inline(never)]
    pub(super) fn next_field(&self, pointer: Value, size: &mut u32, ty: Type) -> Place {
        let bytes = ty.size(self.is_rv64());
        let offset = size.wrapping_add(bytes.wrapping_sub(1)) & bytes.wrapping_neg();
        *size = offset.wrapping_add(bytes);
        Place::new(pointer).offset(offset as i32).aligned()
    }

    /// Pushes the results that a call stored at `pointer`.
    pub(super) fn load_results(&mut self, pointer: Value, results: &[Type]) {
        let mut size = 0;
        for &ty in results {
            let field = self.next_field(pointer, &mut size, ty);
            let value = self.load(ty, Access::Whole, field);
            self.push(value.0);
        }
    }

    #[inline(always)]
    fn locations(
        &mut self,
        placer: &mut Placer,
        ty: Type,
        position: Position,
    ) -> Option<(Location, Option<Location>)> {
        let Some((Some(first), second)) = place(placer, ty) else {
            self.fail(Error::Placement(PlaceError::NoRule { position, ty: ty.into() }));
            return None;
        };
        if let Location::Reg(reg) = first {
            self.check_register(reg, ty);
        }
        if let Some(Location::Reg(reg)) = second {
            self.check_register(reg, ty);
        }
        Some((first, second))
    }

    /// Turns what `place_value` pushed into records, which must be next to the call.
    pub(super) fn send(&mut self, run: Run) {
        for index in run.start..self.stack_len {
            let word = self.stack_get(index).unwrap_or(0);
            if self.reachable {
                self.append(Op::SEND, 0, Ref::new(word & 0xffff), Ref::ZERO, Ref::new(word >> 16));
            }
        }
        self.stack_truncate(run.start);
    }

    pub(super) fn send_and_return(&mut self, run: Run) {
        self.send(run);
        self.append_terminator(Op::RETURN, Ref::ZERO, Ref::ZERO, Ref::NONE);
    }

    /// Pushes the values that `call` gives, or the parameters if it is `Ref::ZERO`. With `hidden`,
    /// a pointer comes before those of `types`.
    ///
    /// All registers are claimed before anything is computed, or one could be overwritten unread.
    #[inline(never)]
    pub(super) fn receive(
        &mut self,
        placer: Placer,
        hidden: bool,
        types: &[Type],
        call: Ref,
        position: fn(u16) -> Position,
    ) {
        let mut claimed = self.function.end;
        let mut claiming = placer.clone();
        // Most values are one register as it is, and need no second look.
        let (run, mut all_are_words) = (self.run(), true);
        // The hidden pointer has the index -1.
        let indices = -isize::from(hidden)..types.len() as isize;
        let type_at = |index: isize| types.get(index as usize).copied().unwrap_or(Type::Ptr);
        for index in indices.clone() {
            let ty = type_at(index);
            let Some((first, second)) =
                self.locations(&mut claiming, ty, position(index.max(0) as u16))
            else {
                return;
            };
            if let (Location::Reg(reg), None, true) = (first, second, all_are_words)
                && !reg.is_float()
                && self.fits_integer_register(ty.resolve(self.is_rv64()))
            {
                let value = self.receive_word(Some(first), self.pointer_type(), call);
                self.push(self.value(ty.resolve(self.is_rv64()), value).0);
                continue;
            }
            all_are_words = false;
            for location in [Some(first), second] {
                let is_float = matches!(location, Some(Location::Reg(reg)) if reg.is_float());
                self.receive_word(location, if is_float { ty } else { self.pointer_type() }, call);
            }
        }
        if call == Ref::ZERO {
            self.enter(claiming.stack_size());
        }
        if all_are_words {
            return;
        }
        self.stack_truncate(run.start);
        let mut placer = placer;
        for ty in indices.map(type_at) {
            let Some((Some(first), second)) = place(&mut placer, ty) else { return };
            let ty = ty.resolve(self.is_rv64());
            let is_float = self.held_as(ty).is_float() && is_for_float(first, second);
            let piece_type = if is_float { ty } else { self.word_type(bits_type(ty)) };
            let mut value = self.piece(first, piece_type, &mut claimed);
            if let Some(second) = second {
                let high = self.piece(second, piece_type, &mut claimed);
                value = self.pair(value, high);
            }
            if ty.is_float() && !is_float {
                if self.is_rv64() && ty == Type::F32 {
                    // The bits above a float in an integer register are undefined.
                    value = self.apply2(Op::TO_I32, Type::I64, value, Ref::ZERO);
                }
                value = self.apply2(Op::FROM_BITS, bits_type(ty), value, Ref::ZERO);
            }
            self.push(self.value(ty, value).0);
        }
    }

    pub(super) fn enter(&mut self, stack_bytes: u32) {
        if stack_bytes > MOST_STACK_BYTES {
            self.fail(Error::Limit(Limit::Arguments));
        }
        if stack_bytes != 0 {
            // The prologue leaves this address in the scratch register.
            self.own.stack_address =
                self.receive_word(Some(Location::Reg(SCRATCH)), self.pointer_type(), Ref::ZERO);
            self.own.stack_bytes = stack_bytes;
            self.function.has_stack_params = true;
        }
    }

    #[inline(never)]
    pub(super) fn receive_word(&mut self, location: Option<Location>, ty: Type, call: Ref) -> Ref {
        match location {
            Some(Location::Reg(reg)) => {
                self.append(Op::RECEIVE, ty as u8, call, Ref::new(reg.index().into()), Ref::NONE)
            }
            _ => Ref::ZERO,
        }
    }

    /// The next of the claimed registers, or a load of a parameter from the stack.
    #[inline(never)]
    pub(super) fn piece(&mut self, location: Location, ty: Type, claimed: &mut Ref) -> Ref {
        match location {
            Location::Reg(_) => core::mem::replace(claimed, claimed.next()),
            Location::Stack(offset) => {
                let offset = self.int(offset.min(MOST_STACK_BYTES) as i32);
                self.apply2(Op::LOAD, ty, self.own.stack_address, offset)
            }
        }
    }
}

/// Whether a float goes to these locations as a float, and not as its bits.
fn is_for_float(first: Location, second: Option<Location>) -> bool {
    match first {
        Location::Reg(reg) => reg.is_float(),
        Location::Stack(_) => second.is_none(),
    }
}

/// The integer type of the same width.
fn bits_type(ty: Type) -> Type {
    type_from_bits(ty as u32 & 1)
}
