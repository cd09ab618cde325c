//! Moves scalars to and from the registers and stack slots that a convention gives them.

use core::cell::Cell;

use super::{Builder, Value, no_tail_call};
use crate::abi::{
    ANY_USES_FLOAT_REGISTERS, Convention, PlaceError, Placer, Places, Position, SCRATCH,
};
use crate::compiler::function::{Destination, Site};
use crate::compiler::record::{Op, Ref, type_from_bits};
use crate::compiler::sets::RegSet;
use crate::compiler::{Config, Error, Limit};
use crate::{Feature, Reg, Type};

/// Stack arguments are stored and loaded with one instruction.
pub(super) const MOST_STACK_BYTES: u32 = 2032;

/// The end of a run of `SEND`s.
#[derive(Clone, Copy)]
pub(super) enum Transfer {
    Call,
    TailCall,
    Return,
}

/// The handles of some arguments or results, with the last first, as on the front end's stack.
pub(super) type Values = [Cell<u32>];

/// What is done with each word or float of a value that is sent.
type Sink<'a> = fn(&mut Builder<'a>, Destination, Ref);

/// Counts the arguments of a signature, or its results.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Count(i32);

impl Count {
    /// A hidden pointer comes before the first argument.
    const FROM_POINTER: Count = Count(-1);
    const ARGUMENTS: Count = Count(0);
    pub(super) const RESULTS: Count = Count(1 << 16);

    #[inline(always)]
    pub(super) fn arguments(has_pointer: bool) -> Count {
        if has_pointer { Count::FROM_POINTER } else { Count::ARGUMENTS }
    }

    /// That of the value counted last.
    fn position(self) -> Position {
        let last = Count(self.0.wrapping_sub(1));
        if (Count::ARGUMENTS..Count::RESULTS).contains(&last) {
            Position::Argument(last.0 as u16)
        } else {
            Position::Result(last.0.max(0) as u16)
        }
    }
}

/// A way through the arguments or the results of a signature.
pub(super) struct Walk {
    placer: Placer,
    placed: Count,
}

impl Walk {
    #[inline(always)]
    pub(super) fn new(convention: Convention, config: &Config, start: Count) -> Walk {
        let placer = Placer::new(convention, &config.target, start == Count::RESULTS);
        Walk { placer, placed: start }
    }

    /// The one copy of the automaton's whole step that the builder links.
    #[inline(never)]
    pub(super) fn next(&mut self, ty: Type) -> Places {
        self.placed.0 = self.placed.0.wrapping_add(1);
        self.placer.places(ty)
    }
}

impl<'a> Builder<'a> {
    /// Appends the `SEND`s for the function's results, which are of this region.
    #[inline(always)]
    pub(super) fn send_results(&mut self, values: &Values) {
        self.send(self.function.convention, Count::RESULTS, values, Transfer::Return);
    }

    /// Where the function's only result goes, if that is an integer register as it stands.
    #[inline(always)]
    pub(super) fn register_of_lone_result(&mut self, ty: Type) -> Option<Destination> {
        let places = Placer::results(self.function.convention, &self.config.target).registers(ty);
        if !places.is_one_register() || self.held_as(ty).is_float() {
            return None;
        }
        self.check_places(places, ty);
        Some(Destination(places.first))
    }

    /// Appends the `SEND`s for arguments, which are of this region. Gives the stack bytes they take.
    #[inline(never)]
    pub(super) fn send_arguments(
        &mut self,
        convention: Convention,
        start: Count,
        values: &Values,
        kind: Transfer,
    ) -> u32 {
        self.send(convention, start, values, kind)
    }

    #[inline(always)]
    fn send(
        &mut self,
        convention: Convention,
        start: Count,
        values: &Values,
        kind: Transfer,
    ) -> u32 {
        // Whatever takes other records comes first, since `SEND`s must be next to their call.
        if Feature::F.is_built() {
            self.floats_to_bits(convention, start, values);
        }
        let mut sink: Sink<'a> = Builder::send_piece;
        if let Transfer::TailCall = kind {
            self.send_values(convention, start, values, Builder::prepare_tail_piece);
            sink = Builder::send_tail_piece;
        }
        self.send_values(convention, start, values, sink)
    }

    /// Puts its bits in the place of each float that does not go as a float. Its handle keeps its
    /// type, by which it is placed.
    #[inline(never)]
    fn floats_to_bits(&mut self, convention: Convention, start: Count, values: &Values) {
        let walk = &mut Walk::new(convention, self.config, start);
        for cell in values.iter().rev() {
            let (ty, at) = parts_of(cell);
            let places = walk.next(ty);
            if self.held_as(ty).is_float() && !is_for_float(places) {
                let bits = self.apply2(Op::TO_BITS, ty, at, Ref::ZERO);
                cell.set(self.value(ty, bits).0);
            }
        }
    }

    #[inline(never)]
    fn send_values(
        &mut self,
        convention: Convention,
        start: Count,
        values: &Values,
        sink: Sink<'a>,
    ) -> u32 {
        let walk = &mut Walk::new(convention, self.config, start);
        for cell in values.iter().rev() {
            let (ty, at) = parts_of(cell);
            let places = self.locate(walk, ty);
            self.send_value(places, at, sink);
        }
        walk.placer.stack_size()
    }

    #[inline(always)]
    pub(super) fn send_value(&mut self, places: Places, value: Ref, sink: Sink<'a>) {
        if places.second == Places::NOWHERE {
            sink(self, Destination(places.first), value);
        } else {
            self.send_halves(places, value, sink);
        }
    }

    #[inline(never)]
    fn send_halves(&mut self, places: Places, value: Ref, sink: Sink<'a>) {
        sink(self, Destination(places.first), self.low_half(value));
        sink(self, Destination(places.second), self.high_half(value));
    }

    #[inline(never)]
    pub(super) fn send_piece(&mut self, to: Destination, piece: Ref) {
        if self.reachable {
            self.append(Op::SEND, 0, piece, Ref::ZERO, Ref::new(to.0));
        }
    }

    /// Stores a piece that a tail call takes on the stack, or checks that its register is free.
    #[inline(never)]
    pub(super) fn prepare_tail_piece(&mut self, to: Destination, piece: Ref) {
        match to.site() {
            Site::Register(reg) => {
                if RegSet::from_mask(self.function.convention.saved()).contains(reg) {
                    self.refuse(Error::Unsupported);
                }
            }
            Site::Argument(offset) => {
                // Every parameter was loaded on entry, so its place is free.
                let pointer = self.pointer_type();
                let area = self.operand(self.value(pointer, self.own.stack_address), pointer);
                let held = self.at(piece).value_type();
                let ty = if Feature::F.is_built() && held.is_float() { held } else { pointer };
                self.apply3(Op::STORE, ty, area, stack_offset(offset), piece);
            }
        }
        no_tail_call();
    }

    fn send_tail_piece(&mut self, to: Destination, piece: Ref) {
        if to.is_register() {
            self.send_piece(to, piece);
        }
    }

    /// Where the next value goes. It is an error if that is nowhere.
    #[inline(always)]
    fn locate(&mut self, walk: &mut Walk, ty: Type) -> Places {
        let places = walk.next(ty);
        if places.first == Places::NOWHERE {
            self.refuse_unplaced(walk.placed, ty);
        }
        self.check_places(places, ty);
        places
    }

    #[cold]
    #[inline(never)]
    fn refuse_unplaced(&mut self, placed: Count, ty: Type) {
        let (position, ty) = (placed.position(), ty.into());
        self.fail(Error::Placement(PlaceError::NoRule { position, ty }));
    }

    #[cold]
    #[inline(never)]
    pub(super) fn refuse_convention(&mut self) {
        self.fail(Error::ConventionMismatch);
    }

    #[cold]
    #[inline(never)]
    pub(super) fn refuse_arguments(&mut self) {
        self.fail(Error::Limit(Limit::Arguments));
    }

    #[inline(always)]
    fn check_places(&mut self, places: Places, ty: Type) {
        // Otherwise every target has every register that a convention names.
        if Feature::E.is_built() || ANY_USES_FLOAT_REGISTERS {
            self.check_place(places.first, ty);
            self.check_place(places.second, ty);
        }
    }

    #[inline(always)]
    fn check_place(&mut self, place: u32, ty: Type) {
        if place != Places::NOWHERE && Destination(place).is_register() {
            self.check_register(Reg::from_index_wrapping(place as u8), ty);
        }
    }

    /// Refuses a convention that names a register which this target lacks, or has too narrow.
    #[inline(never)]
    pub(super) fn check_register(&mut self, reg: Reg, ty: Type) {
        let holds_it = !reg.is_float() || self.held_as(ty).is_float();
        if !holds_it || !RegSet::from_mask(self.config.present).contains(reg) {
            self.refuse_convention();
        }
    }

    /// Receives the parameters if each is an integer register as it stands, as those of most
    /// functions are. Otherwise it appends nothing, and gives `None`.
    #[inline(always)]
    pub(super) fn receive_words(&mut self, parameters: &Values, types: &[Type]) -> Option<()> {
        let mut placer = Placer::arguments(self.function.convention, &self.config.target);
        let (mut at, mut parameters) = (self.function.end, parameters);
        if placer.stack_size() != 0 {
            return None;
        }
        for ty in types {
            let ty = ty.resolve(self.is_rv64());
            let places = placer.registers(ty);
            if !places.is_one_register()
                || self.held_as(ty).is_float()
                || self.needs_from_bits(ty, places)
            {
                return None;
            }
            self.check_places(places, ty);
            let operands = [Ref::ZERO, Ref::new(places.first), Ref::NONE];
            self.function.records.get(at)?.init(Op::RECEIVE, self.pointer_type() as u8, operands);
            let (parameter, rest) = parameters.split_last()?;
            parameter.set(self.value(ty, at).0);
            (at, parameters) = (at.next(), rest);
        }
        self.function.end = at;
        Some(())
    }

    /// Replaces `values`, of which only the types matter, with what `call` gives, or with the
    /// parameters if it is `Ref::ZERO`.
    ///
    /// All registers are claimed before anything is computed, or one could be overwritten unread.
    #[inline(never)]
    pub(super) fn receive(
        &mut self,
        convention: Convention,
        start: Count,
        values: &Values,
        call: Ref,
    ) {
        let claimed = self.function.end;
        // Most values are one register as it is, and need no second look.
        if !self.claim_registers(convention, start, values, call) {
            self.join_pieces(convention, start, values, claimed);
        }
        no_tail_call();
    }

    /// Gives whether `values` are finished.
    #[inline(always)]
    fn claim_registers(
        &mut self,
        convention: Convention,
        start: Count,
        values: &Values,
        call: Ref,
    ) -> bool {
        let walk = &mut Walk::new(convention, self.config, start);
        let mut are_finished = true;
        for cell in values.iter().rev() {
            let ty = Value(cell.get()).ty();
            let places = self.locate(walk, ty);
            let (first, word) = (Destination(places.first), self.pointer_type());
            let is_float = first.is_register() && is_for_float(places);
            let at = self.receive_register(first, if is_float { ty } else { word }, call);
            cell.set(self.value(ty, at).0);
            if places.second != Places::NOWHERE {
                self.receive_register(Destination(places.second), word, call);
            }
            are_finished &= places.is_one_register() && !self.needs_from_bits(ty, places);
        }
        if call == Ref::ZERO {
            self.enter(walk.placer.stack_size());
        }
        are_finished
    }

    /// Makes `values` of the stack parameters and of the registers that were claimed in order.
    #[inline(always)]
    fn join_pieces(
        &mut self,
        convention: Convention,
        start: Count,
        values: &Values,
        mut claimed: Ref,
    ) {
        let walk = &mut Walk::new(convention, self.config, start);
        for cell in values.iter().rev() {
            let ty = Value(cell.get()).ty();
            let places = walk.next(ty);
            let is_float = self.held_as(ty).is_float() && is_for_float(places);
            let piece_type = if is_float { ty } else { self.word_type(bits_type(ty)) };
            let mut value = self.piece(Destination(places.first), piece_type, &mut claimed);
            if places.second != Places::NOWHERE {
                let high = self.piece(Destination(places.second), piece_type, &mut claimed);
                value = self.pair(value, high);
            }
            if self.needs_from_bits(ty, places) {
                if self.is_rv64() && ty == Type::F32 {
                    // The bits above a float in an integer register are undefined.
                    value = self.apply2(Op::TO_I32, Type::I64, value, Ref::ZERO);
                }
                value = self.apply2(Op::FROM_BITS, bits_type(ty), value, Ref::ZERO);
            }
            cell.set(self.value(ty, value).0);
        }
    }

    /// Whether a value of type `ty` that comes in `places` is a float that is not yet in its usual form.
    #[inline(always)]
    fn needs_from_bits(&self, ty: Type, places: Places) -> bool {
        if self.held_as(ty).is_float() {
            !is_for_float(places)
        } else {
            self.is_rv64() && ty == Type::F32
        }
    }

    #[inline(always)]
    pub(super) fn enter(&mut self, stack_bytes: u32) {
        if stack_bytes == 0 {
            return;
        }
        if stack_bytes > MOST_STACK_BYTES {
            self.refuse_arguments();
        }
        // The prologue leaves this address in the scratch register.
        self.own.stack_address =
            self.receive_register(Destination::register(SCRATCH), self.pointer_type(), Ref::ZERO);
        self.own.stack_bytes = stack_bytes;
        self.function.has_stack_params = true;
    }

    /// Claims `from` if it is a register.
    #[inline(never)]
    pub(super) fn receive_register(&mut self, from: Destination, ty: Type, call: Ref) -> Ref {
        if !from.is_register() {
            return Ref::ZERO;
        }
        self.append(Op::RECEIVE, ty as u8, call, Ref::new(from.0), Ref::NONE)
    }

    /// The next of the claimed registers, or a load of a parameter from the stack.
    #[inline(never)]
    pub(super) fn piece(&mut self, from: Destination, ty: Type, claimed: &mut Ref) -> Ref {
        match from.site() {
            Site::Register(_) => core::mem::replace(claimed, claimed.next()),
            Site::Argument(offset) => {
                self.apply2(Op::LOAD, ty, self.own.stack_address, stack_offset(offset))
            }
        }
    }
}

/// The type and the operand of a value that the builder has checked.
#[inline(always)]
fn parts_of(value: &Cell<u32>) -> (Type, Ref) {
    (Value(value.get()).ty(), Ref::new(value.get() & 0xffff))
}

/// `offset` as a constant. One that is too large is an error elsewhere.
#[inline(always)]
fn stack_offset(offset: u32) -> Ref {
    Ref::ZERO.after(offset.min(MOST_STACK_BYTES))
}

/// Whether a float goes to these places as a float, and not as its bits.
#[inline(always)]
fn is_for_float(places: Places) -> bool {
    match Destination(places.first).site() {
        Site::Register(reg) => Feature::F.is_built() && reg.is_float(),
        Site::Argument(_) => places.second == Places::NOWHERE,
    }
}

/// The integer type of the same width.
fn bits_type(ty: Type) -> Type {
    type_from_bits(ty as u32 & 1)
}
