//! The one table of what each kind of record keeps in each of its fields.
//!
//! A *view* gives those fields their names and types, and checks the record's kind in test builds.
//! Where two views of one record share a place, they belong to different phases, and the first
//! line of each says which.

use super::kind::{Op, Whereabouts};
use super::reference::Ref;
use super::storage::{Packed, Place, Record, packed};
use crate::abi::Places;
use crate::compiler::sets::{RegSet, VarSet, register};
use crate::{Reg, TrapCode};

macro_rules! views {
    ($(
        $(#[doc = $doc:literal])+
        $view:ident = $method:ident($kinds:pat) {
            $($(#[doc = $about:literal])* $place:ident: $get:ident, $set:ident: $ty:ty;)*
        }
    )*) => {$(
        $(#[doc = $doc])+
        #[derive(Clone, Copy)]
        pub(crate) struct $view<'a>(&'a Record);

        impl Record {
            pub fn $method(&self) -> $view<'_> {
                invariant!(
                    {
                        use super::Kind::*;
                        #[allow(unused_imports, reason = "not every view is one of values")]
                        use super::kind::values;
                        matches!(self.kind(), $kinds)
                    },
                    "a record of kind {:?} is no {}", self.kind(), stringify!($view)
                );
                $view(self)
            }
        }

        #[allow(dead_code, reason = "not every field is both read and written")]
        impl $view<'_> {$(
            $(#[doc = $about])*
            pub fn $get(self) -> $ty {
                Packed::unpack(self.0.read(Place::$place))
            }

            pub fn $set(self, value: $ty) -> Self {
                self.0.write(Place::$place, value.pack());
                self
            }
        )*}
    )*};
}

views! {
    /// An operation. Operands that it does not have are `Ref::ZERO`.
    Computation = operation(Operation) {
        Detail: op, set_op: Op;
        A: first, set_first: Ref;
        B: second, set_second: Ref;
        /// Only if it has three operands; otherwise this place is its `Binding`'s.
        C: third, set_third: Ref;
    }
    /// How a value is tied to variables. Its flags say which fields count.
    Binding = binding(values!()) {
        /// With `ALIAS` or `ASSIGNS`. A `Get` always has the variable that it reads.
        C: variable, set_variable: Ref;
        /// With `ALIAS`: where the variable is assigned something else, or `NONE`.
        D: until, set_until: Ref;
        /// With `PROMOTED`.
        D: hidden, set_hidden: Ref;
    }
    /// Before the walk: what is known about a value's size.
    Extent = extent(values!() | Halves | Register) {
        /// How many bits it can have, or `UNKNOWN_BITS`.
        Tag: bits, set_bits: u8;
    }
    /// During the walk: where something that no variable stands for is wanted.
    Tenant = tenant(values!() | Constant | Variable | Register) {
        Tag: seat, set_seat: Seat;
        /// One more than the number of its slot in the frame, or zero.
        D: slot, set_slot: u32;
    }
    /// While guards are placed: what a `Get` is known to give.
    Origins = origins(Get) {
        /// An earlier value that it equals, or itself.
        A: same, set_same: Ref;
        /// An earlier value that leaves the same remainder, or itself.
        B: congruent, set_congruent: Ref;
        /// One less than the divisor of that remainder.
        Detail: mask, set_mask: u32;
    }
    /// A constant.
    Number = constant(Constant) {
        AB: bits, set_bits: u32;
        /// The next in its hash bucket.
        C: next, set_next: Ref;
    }
    /// The halves of a 64-bit value.
    Pair = pair(Halves | WideConstant) {
        A: low, set_low: Ref;
        B: high, set_high: Ref;
    }
    /// A variable.
    Declaration = variable(Variable) {
        /// The variable that was made before it.
        C: previous, set_previous: Ref;
    }
    /// While building: a variable's value.
    Current = current(Variable) {
        A: value, set_value: Ref;
        /// The region in which `value` holds.
        B: region, set_region: Ref;
    }
    /// After building: a variable's place in sets of variables.
    Tracking = tracking(Variable) {
        Detail: number, set_number: VariableNumber;
        /// While numbers are given out: how much it is used.
        A: weight, set_weight: u32;
        /// In a function with several segments: the index of its entry, if it is `READ`.
        B: entry, set_entry: u32;
    }
    /// During the walk: when an untracked variable need not be stored.
    Overwritten = overwritten(Variable) {
        /// It is assigned again, and not loaded, before the label or the edge at this position.
        A: before, set_before: Ref;
    }
    /// A record about a register that is not allocated. A variable is so only if it is `PINNED`.
    Fixed = fixed(Register | ReadRegister | WriteRegister | Variable) {
        Detail: register, set_register: Reg;
        /// For a `Register`: a power of two that its value is a multiple of.
        A: alignment, set_alignment: u32;
    }
    /// What takes one value.
    Taker = taker(Set | Send | WriteRegister) {
        A: value, set_value: Ref;
    }
    /// An assignment.
    Assignment = assignment(Set) {
        C: variable, set_variable: Ref;
    }
    /// An argument or a result on its way out. For a side exit, its value may be a variable, and its
    /// place is an argument's offset that counts its words; the walk puts where it is in its stead.
    Sending = sending(Send) {
        C: to, set_to: Destination;
    }
    /// A parameter or a result on its way in.
    Receiving = receiving(Receive) {
        Detail: register, set_register: Reg;
    }
    /// A call.
    Call = call(Call | TailCall) {
        /// A constant or a pointer, unless the call is `RECURSIVE`.
        A: callee, set_callee: Ref;
        B: stack_bytes, set_stack_bytes: u32;
        /// The call before it, or `NONE`.
        C: previous, set_previous: Ref;
        /// Which of the function's sets of registers survives it.
        Detail: survivors, set_survivors: u32;
    }
    /// A label.
    LabelRecord = label(Label) {
        /// Its `Bind`, or `NONE` so far.
        A: position, set_position: Ref;
        /// The last edge that comes back to it, if neither is cold. Otherwise `NONE`.
        B: loop_end, set_loop_end: Ref;
        /// The first edge that goes forward to it, or `NONE`.
        C: first_edge, set_first_edge: Ref;
        /// Its latest `Case`.
        D: last_case, set_last_case: Ref;
    }
    /// After a cut: a label in another segment. Its position is that of a `Bind` past the end.
    FarLabel = far_label(Label) {
        /// The index of its entry.
        D: entry, set_entry: u32;
        /// During the walk: one more than the site of an aside that leads there, or zero.
        B: aside, set_aside: u32;
    }
    /// During a cut: what is to become of a record.
    Fate = fate(values!() | Halves | Constant | Variable | Label | Slot | Register) {
        /// The marks are above the bits of any `Extent`, and are taken off before the passes.
        Tag: marks, set_marks: u8;
    }
    /// During a cut: how often later segments may read the value that a variable has.
    Outlook = outlook(Variable) {
        /// Unless it is `PINNED`.
        Detail: reads, set_reads: u32;
    }
    /// The start of a region.
    Bind = bind(Bind) {
        C: label, set_label: Ref;
        /// How many labels were bound before it.
        D: number, set_number: u32;
    }
    /// A way to a label.
    Edge = edge(Branch | Jump | Case) {
        C: label, set_label: Ref;
    }
    /// A comparison that decides where control goes.
    Test = test(Branch | TrapIf | SelectIf) {
        Detail: comparison, set_comparison: Op;
        A: left, set_left: Ref;
        B: right, set_right: Ref;
    }
    /// What raises a trap.
    Raising = raising(Trap | TrapIf | CheckRange) {
        Tag: code, set_code: TrapCode;
    }
    /// A side exit.
    Leaving = leaving(Trap | TrapIf) {
        C: number, set_number: u32;
        /// A constant.
        D: handler, set_handler: Ref;
    }
    /// A tail call.
    TailCall = tail_call(TailCall) {
        /// How many were made before it.
        D: number, set_number: u32;
    }
    /// A range check. The limit and the addend are constants.
    Range = range(CheckRange) {
        A: index, set_index: Ref;
        B: limit, set_limit: Ref;
        C: addend, set_addend: Ref;
    }
    /// A guard.
    Guard = guard(Guard) {
        /// A value, or for a guard that was taken out of a loop, a variable.
        A: address, set_address: Ref;
        /// A constant that `address` is most likely below, and must be to pass at once; or `NONE`.
        B: limit, set_limit: Ref;
        /// A constant: how many bytes from `address` must be in the sandbox. Zero tests nothing.
        C: reach, set_reach: Ref;
        /// The number of the first label past all the accesses that rely on it.
        D: until, set_until: u32;
        /// The low bits of `address` that must be zero.
        Tag: mask, set_mask: u32;
        /// With `WRAPS`, and no careful path: the part of the reach that does.
        Detail: addend, set_addend: u32;
    }
    /// Once guards are placed, in a function with a careful path.
    Widened = widened(Guard) {
        /// How many bytes below `address` must be in the sandbox too.
        Detail: below, set_below: u32;
    }
    /// A choice between two values.
    Choice = choice(Select) {
        A: if_true, set_if_true: Ref;
        B: if_false, set_if_false: Ref;
    }
    /// A switch. Its `Case`s follow.
    Dispatch = dispatch(Switch) {
        /// The record before it, which with `offset` gives the address of the table's entry. It is
        /// `NONE` if these are the remaining cases of a switch in the segment before.
        A: entry, set_entry: Ref;
        D: offset, set_offset: Ref;
        /// A constant: where the table is in what the linker reserved.
        B: table, set_table: Ref;
        C: count, set_count: u32;
    }
    /// The entries of a switch's table that lead to one label.
    Entries = entries(Case) {
        /// They form a list in the table itself. This is the last one's index plus one, and each
        /// entry holds the same for the one before it, or zero.
        A: last, set_last: u32;
        B: table, set_table: Ref;
        /// If the switch is cut: the label whose homes hold at its jump. Otherwise `NONE`.
        D: via, set_via: Ref;
    }
    /// An address that only the walk knows.
    LateAddress = address(Address) {
        Detail: of, set_of: Whereabouts;
    }
    /// Bytes of the frame.
    FrameSlot = frame_slot(Slot) {
        AB: offset, set_offset: u32;
        Detail: align_log2, set_align_log2: u32;
    }
    /// A position of the front end's.
    SourcePosition = source_position(Position) {
        AB: number, set_number: u32;
    }
}

impl Record {
    pub fn is_side_exit(&self) -> bool {
        matches!(self.kind(), super::Kind::Trap | super::Kind::TrapIf)
            && self.has(super::Flags::SIDE_EXIT)
    }

    /// The set of it alone if it is a variable, and otherwise the empty set.
    pub fn bit(&self) -> VarSet {
        if self.kind() == super::Kind::Variable {
            self.tracking().number().bit()
        } else {
            VarSet::EMPTY
        }
    }
}

impl LabelRecord<'_> {
    pub fn heads_loop(self) -> bool {
        self.loop_end() != Ref::NONE
    }
}

/// The register in which something is wanted, or else the one in which it last was.
#[derive(Clone, Copy)]
pub(crate) struct Seat(u8);

impl Seat {
    const IS_TAKEN: u8 = 0x80;

    pub fn taken(reg: Reg) -> Seat {
        Seat(reg.index() | Seat::IS_TAKEN)
    }

    pub fn left(reg: Reg) -> Seat {
        Seat(reg.index())
    }

    pub fn register(self) -> Option<Reg> {
        (self.0 & Seat::IS_TAKEN != 0).then(|| self.last())
    }

    /// Only a hint if it is not taken. Before the walk has given it a register, it is any at all.
    pub fn last(self) -> Reg {
        register(self.0.into())
    }
}

/// A variable's bit in a [`VarSet`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct VariableNumber(pub u32);

impl VariableNumber {
    /// That of every variable that crosses a label and has no bit of its own.
    pub const UNTRACKED: Self = Self(VarSet::TRACKED);
    /// That of a variable that no region reads.
    pub const UNREAD: Self = Self(VarSet::TRACKED + 1);

    pub fn bit(self) -> VarSet {
        VarSet::numbered(self.0)
    }
}

/// Where a `Send` puts its value: one of a convention's [`Places`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Destination(pub u32);

#[derive(Clone, Copy)]
pub(crate) enum Location {
    Register(Reg),
    /// An offset among the stack arguments of a call.
    Argument(u32),
}

impl Destination {
    pub fn register(reg: Reg) -> Destination {
        Destination(reg.index().into())
    }

    pub fn argument(offset: u32) -> Destination {
        Destination(offset.wrapping_add(Places::STACK))
    }

    /// Its register, if it is one.
    pub fn registers(self) -> RegSet {
        RegSet::numbered(self.0)
    }

    pub fn is_register(self) -> bool {
        self.0 < Places::STACK
    }

    pub fn location(self) -> Location {
        match self.0.checked_sub(Places::STACK) {
            None => Location::Register(register(self.0)),
            Some(offset) => Location::Argument(offset),
        }
    }
}

packed! {
    Seat: |bits| Seat(bits as u8), |seat: Seat| u32::from(seat.0);
    Whereabouts: |bits| if bits == 0 { Whereabouts::Function } else { Whereabouts::Landing },
        |of: Whereabouts| of as u32;
    VariableNumber: VariableNumber, |number: VariableNumber| number.0;
    Destination: Destination, |to: Destination| to.0;
}
