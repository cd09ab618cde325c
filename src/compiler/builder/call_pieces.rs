//! Moves scalars to and from the registers and stack slots that a convention gives them.

use core::cell::Cell;

use super::{Builder, Value};
use crate::abi::{
    ANY_USES_FLOAT_REGISTERS, Convention, PlaceError, Placer, Places, Position, SCRATCH,
};
use crate::compiler::record::{Destination, Flags, Kind, Location, Op, Ref, type_from_bits};
use crate::compiler::sets::RegSet;
use crate::compiler::tables::MOST_STACK_ARGUMENTS;
use crate::compiler::{Config, Error, Limit};
use crate::{Feature, Reg, Type};

/// The end of a run of `Send`s.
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
    pub(super) fn new(convention: Convention, config: &Config, start: Count) -> Walk {
        let placer = Placer::new(convention, &config.target, start == Count::RESULTS);
        Walk { placer, placed: start }
    }

    /// The one copy of the automaton's whole step that the builder links.
    pub(super) fn next(&mut self, ty: Type) -> Places {
        self.placed.0 = self.placed.0.wrapping_add(1);
        self.placer.places(ty)
    }
}

impl<'a> Builder<'a> {
    /// Appends the `Send`s for values of this region. Gives the stack bytes that they take.
    pub(super) fn send(
        &mut self,
        convention: Convention,
        start: Count,
        values: &Values,
        kind: Transfer,
    ) -> u32 {
        // Whatever takes other records comes first, since `Send`s must be next to their call.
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

    pub(super) fn send_value(&mut self, places: Places, value: Ref, sink: Sink<'a>) {
        if places.second == Places::NOWHERE {
            sink(self, Destination(places.first), value);
        } else {
            self.send_halves(places, value, sink);
        }
    }

    fn send_halves(&mut self, places: Places, value: Ref, sink: Sink<'a>) {
        sink(self, Destination(places.first), self.low_half(value));
        sink(self, Destination(places.second), self.high_half(value));
    }

    pub(super) fn send_piece(&mut self, to: Destination, piece: Ref) {
        if self.flow.is_reachable {
            self.append(Kind::Send, Flags::NONE, |record| {
                record.taker().set_value(piece);
                record.sending().set_to(to);
            });
        }
    }

    /// Stores a piece that a tail call takes on the stack, or checks that its register is free.
    pub(super) fn prepare_tail_piece(&mut self, to: Destination, piece: Ref) {
        match to.location() {
            Location::Register(reg) => {
                if RegSet::from_mask(self.function.convention.saved()).contains(reg) {
                    self.refuse(Error::Unsupported);
                }
            }
            Location::Argument(offset) => {
                // Every parameter was loaded on entry, so its place is free.
                let pointer = self.pointer_type();
                let area = self.stack_parameters();
                let area = self.outside_sandbox(area);
                let held = self.at(piece).value_type();
                let ty = if Feature::F.is_built() && held.is_float() { held } else { pointer };
                self.apply3(Op::STORE, ty, area, stack_offset(offset), piece);
            }
        }
    }

    fn send_tail_piece(&mut self, to: Destination, piece: Ref) {
        if to.is_register() {
            self.send_piece(to, piece);
        }
    }

    /// Where the next value goes. It is an error if that is nowhere.
    fn locate(&mut self, walk: &mut Walk, ty: Type) -> Places {
        let places = walk.next(ty);
        if places.first == Places::NOWHERE {
            self.refuse_unplaced(walk.placed, ty);
        }
        self.check_places(places, ty);
        places
    }

    #[cold]
    fn refuse_unplaced(&mut self, placed: Count, ty: Type) {
        let (position, ty) = (placed.position(), ty.into());
        self.fail(Error::Placement(PlaceError::NoRule { position, ty }));
    }

    #[cold]
    pub(super) fn refuse_convention(&mut self) {
        self.fail(Error::ConventionMismatch);
    }

    #[cold]
    pub(super) fn refuse_arguments(&mut self) {
        self.fail(Error::Limit(Limit::Arguments));
    }

    fn check_places(&mut self, places: Places, ty: Type) {
        // Otherwise every target has every register that a convention names.
        if Feature::E.is_built() || ANY_USES_FLOAT_REGISTERS {
            self.check_place(places.first, ty);
            self.check_place(places.second, ty);
        }
    }

    fn check_place(&mut self, place: u32, ty: Type) {
        if place != Places::NOWHERE && Destination(place).is_register() {
            self.check_register(Reg::from_index_wrapping(place as u8), ty);
        }
    }

    /// Refuses a convention that names a register which this target lacks, or has too narrow.
    pub(super) fn check_register(&mut self, reg: Reg, ty: Type) {
        let holds_it = !reg.is_float() || self.held_as(ty).is_float();
        if !holds_it || !RegSet::from_mask(self.config.present).contains(reg) {
            self.refuse_convention();
        }
    }

    /// Replaces `values`, of which only the types matter, with the parameters or with the results
    /// of the call before here.
    ///
    /// All registers are claimed before anything is computed, or one could be overwritten unread.
    pub(super) fn receive(&mut self, convention: Convention, start: Count, values: &Values) {
        let claimed = self.function.end;
        self.claim_registers(convention, start, values);
        self.join_pieces(convention, start, values, claimed);
    }

    fn claim_registers(&mut self, convention: Convention, start: Count, values: &Values) {
        let walk = &mut Walk::new(convention, self.config, start);
        for cell in values.iter().rev() {
            let ty = Value(cell.get()).ty();
            let places = self.locate(walk, ty);
            let (first, word) = (Destination(places.first), self.pointer_type());
            let is_float = first.is_register() && is_for_float(places);
            self.receive_register(first, if is_float { ty } else { word });
            if places.second != Places::NOWHERE {
                self.receive_register(Destination(places.second), word);
            }
        }
        if start != Count::RESULTS {
            self.enter(walk.placer.stack_size());
        }
    }

    /// Makes `values` of the stack parameters and of the registers that were claimed in order.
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
    fn needs_from_bits(&self, ty: Type, places: Places) -> bool {
        if self.held_as(ty).is_float() {
            !is_for_float(places)
        } else {
            self.is_rv64() && ty == Type::F32
        }
    }

    pub(super) fn enter(&mut self, stack_bytes: u32) {
        if stack_bytes == 0 {
            return;
        }
        if stack_bytes > MOST_STACK_ARGUMENTS {
            self.refuse_arguments();
        }
        // The prologue leaves this address in the scratch register.
        let address = self.receive_register(Destination::register(SCRATCH), self.pointer_type());
        self.own.stack_address = Some(self.value(self.pointer_type(), address));
        self.own.stack_bytes = stack_bytes;
        self.function.traits.has_stack_params = true;
    }

    fn stack_parameters(&mut self) -> Ref {
        self.own.stack_address.map_or(Ref::ZERO, |it| self.operand(it, self.pointer_type()))
    }

    /// Claims `from` if it is a register.
    pub(super) fn receive_register(&mut self, from: Destination, ty: Type) -> Ref {
        let Location::Register(reg) = from.location() else { return Ref::ZERO };
        self.append(Kind::Receive, Flags::of(ty), |record| _ = record.receiving().set_register(reg))
    }

    /// The next of the claimed registers, or a load of a parameter from the stack.
    pub(super) fn piece(&mut self, from: Destination, ty: Type, claimed: &mut Ref) -> Ref {
        match from.location() {
            // It is missing if the workspace is full.
            Location::Register(_) if *claimed >= self.function.end => Ref::ZERO,
            Location::Register(_) => core::mem::replace(claimed, claimed.next()),
            Location::Argument(offset) => {
                let area = self.stack_parameters();
                self.apply2(Op::LOAD, ty, area, stack_offset(offset))
            }
        }
    }
}

/// The type and the operand of a value that the builder has checked.
fn parts_of(value: &Cell<u32>) -> (Type, Ref) {
    (Value(value.get()).ty(), Ref::new(value.get() & 0xffff))
}

/// `offset` as a constant. One that is too large is an error elsewhere.
fn stack_offset(offset: u32) -> Ref {
    Ref::tiny(offset.min(MOST_STACK_ARGUMENTS))
}

/// Whether a float goes to these places as a float, and not as its bits.
fn is_for_float(places: Places) -> bool {
    match Destination(places.first).location() {
        Location::Register(reg) => Feature::F.is_built() && reg.is_float(),
        Location::Argument(_) => places.second == Places::NOWHERE,
    }
}

/// The integer type of the same width.
fn bits_type(ty: Type) -> Type {
    type_from_bits(ty as u32 & 1)
}
