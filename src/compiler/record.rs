//! The record list: one function, in layout order, in memory that the caller lent.
//!
//! A *region* runs from one bound label to the next. It is entered at the top only, and may
//! be left at any number of branches.
//!
//! Invariant (local operands): an operand is a constant, the stack pointer, or an earlier
//! record of the same region. Everything else crosses labels in a variable.
//!
//! Records are made of `Cell`s so that a pass can hold several at once.

use core::cell::Cell;

use super::sets::VarSet;
use super::workspace::overlay;
use crate::Type;

/// Names a record by its index, or is a small constant itself. Also serves as a position in the
/// function.
///
/// An offset in words would compile about 2% faster, but reach a third as many records, which is
/// fewer than clang puts in some functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ref(u32);

impl Ref {
    /// The record that stands in for every small constant, and for records that did not fit.
    pub(super) const NONE: Ref = Ref(0);
    pub(super) const STACK_POINTER: Ref = Ref::NONE.after(1);
    /// The first record of the function itself.
    pub(super) const FIRST: Ref = Ref::NONE.after(2);
    /// References from here up are the constants -2048 to 2047, which thus cost no record.
    pub(super) const SMALL: u32 = 0xf000;
    pub(super) const ZERO: Ref = Ref(0xf800);
    pub(super) const ONE: Ref = Ref(0xf801);
    pub(super) const ALL_ONES: Ref = Ref(0xf7ff);
    /// A position after every record.
    pub(super) const NEVER: Ref = Ref(0xffff);

    pub(super) const fn new(index: u32) -> Ref {
        Ref(index)
    }

    #[inline(always)]
    pub(super) const fn small(value: i32) -> Option<Ref> {
        let biased = value.wrapping_add(0x800) as u32;
        if biased < 0x1000 { Some(Ref(biased + Ref::SMALL)) } else { None }
    }

    #[inline(always)]
    pub(super) const fn is_small(self) -> bool {
        self.0 >= Ref::SMALL
    }

    #[inline(always)]
    pub(super) const fn small_value(self) -> i32 {
        self.0.wrapping_sub(Ref::ZERO.0) as i32
    }

    pub(crate) const fn index(self) -> u32 {
        self.0
    }

    /// The position `count` records further on.
    #[inline(always)]
    pub(super) const fn after(self, count: u32) -> Ref {
        Ref(self.0.wrapping_add(count))
    }

    #[inline(always)]
    pub(super) const fn next(self) -> Ref {
        self.after(1)
    }

    pub(super) const fn previous(self) -> Ref {
        Ref(self.0.wrapping_sub(1))
    }

    /// The words that the records before it take.
    #[inline(always)]
    pub(super) const fn words_before(self) -> usize {
        (self.0 as usize).wrapping_mul(Record::WORDS)
    }
}

/// What a record does. Those below give a function its structure. The spec's operations count up
/// from `FIRST_FROM_SPEC`.
///
/// Unless it says otherwise below, `a` and `b` are operands and `c` is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Op(pub(super) u32);

impl Op {
    /// Reads variable `c` as it was at the top of the region.
    pub(super) const GET: Op = Op(27);
    /// Assigns `a` to variable `c`.
    pub(super) const SET: Op = Op(26);
    /// Goes to label `c` if the condition in `tag` holds between `a` and `b`.
    pub(super) const BRANCH: Op = Op(25);
    /// Like `BRANCH`, to the trap with code `c`.
    pub(super) const TRAP_IF: Op = Op(24);
    /// Traps with code `tag` if `a` plus the constant `c` is at least the constant `b`, unsigned.
    pub(super) const CHECK_RANGE: Op = Op(23);
    /// Like `BRANCH`, for the `SELECT` that comes next.
    pub(super) const SELECT_IF: Op = Op(22);
    /// `a` if the `SELECT_IF` before it holds, else `b`.
    pub(super) const SELECT: Op = Op(21);
    /// Puts `a` at location `c` for the call or return that ends this run of records.
    pub(super) const SEND: Op = Op(20);
    /// Calls `a`, or the function itself if `b` is one, with `c` bytes of stack arguments.
    /// `tag` says which registers survive, and `end` is the call before it.
    pub(super) const CALL: Op = Op(19);
    /// What is in register `b` after the call before this run of records, or on entry.
    pub(super) const RECEIVE: Op = Op(18);
    /// A copy of register `c`, which is not allocated.
    pub(super) const READ_REGISTER: Op = Op(17);
    /// Copies `a` to register `c`, which is not allocated.
    pub(super) const WRITE_REGISTER: Op = Op(16);
    /// A 64-bit constant on RV64, with the constant halves `a` and `b`.
    pub(super) const WIDE_CONSTANT: Op = Op(15);
    /// The address where caught traps land, or if `b` is one, that of the function itself.
    pub(super) const CODE_ADDRESS: Op = Op(14);
    /// Like `CALL`, in place of a return.
    pub(super) const TAIL_CALL: Op = Op(13);
    pub(super) const RETURN: Op = Op(12);
    /// Goes to label `c`.
    pub(super) const JUMP: Op = Op(11);
    /// Traps with code `c`.
    pub(super) const TRAP: Op = Op(10);
    /// Goes to address `a`, which came from the table of `c` entries at the constant offset `b`
    /// in code memory. Its cases follow.
    pub(super) const SWITCH: Op = Op(9);
    /// All the entries of the table at `b` that lead to label `c`. They form a list in the table
    /// itself until it is filled in: `a` is the last one's index plus one, and each entry holds
    /// the same for the one before it, or zero.
    /// From here on, no field is an operand.
    pub(super) const CASE: Op = Op(8);
    /// Binds label `c`. Its payload is what is live there, and then where its code is. At the head
    /// of a loop, `end` is the loop's number.
    pub(super) const BIND: Op = Op(7);
    /// The front end's position, whose halves are `a` and `b`.
    pub(super) const POSITION: Op = Op(6);
    /// A constant, whose halves are `a` and `b`. `c` is the next in its hash bucket. Its type is
    /// `I32`, or `F32` if it goes in a float register.
    /// From here on, records only describe something, and their place in the list means nothing.
    pub(super) const CONSTANT: Op = Op(0);
    /// A 64-bit value on RV32, with the halves `a` and `b`. After building, only an operation
    /// in register pairs has one as an operand.
    pub(super) const HALVES: Op = Op(1);
    /// See [`VariableRecord`].
    pub(super) const VARIABLE: Op = Op(2);
    /// See [`LabelRecord`].
    pub(super) const LABEL: Op = Op(3);
    /// The stack pointer, or a stack slot of `c` bytes at the offset whose halves are `a` and `b`.
    pub(super) const STACK: Op = Op(4);
    /// What is left of a record that another has taken in.
    pub(super) const NOTHING: Op = Op(5);

    const FIRST_FROM_SPEC: u32 = 32;

    /// The spec's operation with this number.
    #[inline(always)]
    pub(super) const fn numbered(number: u32) -> Op {
        Op(number.wrapping_add(Op::FIRST_FROM_SPEC))
    }

    /// The inverse of `numbered`. It is past every table for the others.
    #[inline(always)]
    pub(super) const fn number(self) -> usize {
        self.0.wrapping_sub(Op::FIRST_FROM_SPEC) as usize
    }

    #[inline(always)]
    pub(super) fn is_from_spec(self) -> bool {
        self.0 >= Op::FIRST_FROM_SPEC
    }

    /// Whether it leads to label `c`.
    #[inline(always)]
    pub(super) fn is_edge(self) -> bool {
        matches!(self, Op::BRANCH | Op::JUMP | Op::CASE)
    }

    /// Whether control never goes on to the next record.
    #[inline(always)]
    pub(super) fn is_terminator(self) -> bool {
        (Op::CASE..=Op::TAIL_CALL).contains(&self)
    }

    #[inline(always)]
    pub(super) fn only_describes(self) -> bool {
        self <= Op::NOTHING
    }
}

/// The bits of a record's flags. The lowest two hold its type.
pub(super) mod flag {
    /// It must run even if its value is unused.
    pub const EFFECT: u8 = 1 << 2;
    /// It also assigns its value to variable `c`, which saves a `SET`.
    pub const ASSIGNS: u8 = 1 << 3;
    /// It also assigns its value to the hidden variable `end`, because a later region uses it.
    pub const PROMOTED: u8 = 1 << 4;
    /// Some variable takes its value, or it is needed anyway. Reaching past it to its operands
    /// would lengthen their lives and save nothing.
    pub const ASSIGNED: u8 = 1 << 5;
    /// It is the value of variable `c`, from its assignment until the position `end` if that is set.
    pub const ALIAS: u8 = 1 << 6;
    /// On a `GET` of a high half: nothing has asked for it.
    pub const UNUSED: u8 = 1 << 7;

    /// On a `BIND`: the code before it runs into it.
    pub const FALLS_IN: u8 = 1 << 6;
    /// On a variable: the builder made it, for a value that crosses a label.
    pub const HIDDEN: u8 = 1 << 2;
    /// On a variable: some region reads what it had at the top.
    pub const READ: u8 = 1 << 5;
    /// On a variable: it lives in the register in `tag`.
    pub const PINNED: u8 = 1 << 7;
}

/// Sixteen bits of a record.
#[repr(transparent)]
pub(super) struct Field(Cell<u16>);

impl Field {
    #[inline(always)]
    pub(super) fn get(&self) -> Ref {
        Ref(self.number())
    }

    #[inline(always)]
    pub(super) fn set(&self, value: Ref) {
        self.set_number(value.0);
    }

    #[inline(always)]
    pub(super) fn number(&self) -> u32 {
        u32::from(self.0.get())
    }

    #[inline(always)]
    pub(super) fn set_number(&self, value: u32) {
        self.0.set(value as u16);
    }
}

#[repr(C, align(4))]
pub(super) struct Record {
    pub a: Field,
    pub b: Field,
    pub c: Field,
    /// For a value that is `ALIAS` or `PROMOTED`, what those say. Otherwise one more than the number
    /// of its slot in the frame, or `NONE`.
    pub end: Field,
    op: Cell<u16>,
    flags: Cell<u8>,
    /// For a value: how many bits it can have while building, then the register that it last had.
    pub tag: Cell<u8>,
}

// One more byte here is one more byte of RAM for every operation of every function.
const _: () = assert!(size_of::<Record>() == 12);

impl Record {
    pub(super) const WORDS: usize = size_of::<Record>() / 4;

    #[inline(always)]
    pub(super) fn init(&self, op: Op, flags: u8, [a, b, c]: [Ref; 3]) {
        self.set_op(op);
        self.flags.set(flags);
        self.tag.set(super::bounds::UNKNOWN_BITS);
        self.a.set(a);
        self.b.set(b);
        self.c.set(c);
        self.end.set(Ref::NONE);
    }

    #[inline(always)]
    pub(super) fn op(&self) -> Op {
        Op(u32::from(self.op.get()))
    }

    #[inline(always)]
    pub(super) fn set_op(&self, op: Op) {
        self.op.set(op.0 as u16);
    }

    /// The type that the operation works on.
    #[inline(always)]
    pub(super) fn ty(&self) -> Type {
        type_from_bits(u32::from(self.flags.get()))
    }

    /// A type of the same class of registers as its value, and for a float the same.
    #[inline(always)]
    pub(super) fn value_type(&self) -> Type {
        if !crate::Feature::F.is_built() || !self.op().is_from_spec() {
            return self.ty();
        }
        type_from_bits(u32::from(self.op().info().results) >> (2 * self.ty() as u32))
    }

    #[inline(always)]
    pub(super) fn has(&self, any_of: u8) -> bool {
        self.flags.get() & any_of != 0
    }

    #[inline(always)]
    pub(super) fn mark(&self, flags: u8) {
        self.flags.set(self.flags.get() | flags);
    }

    #[inline(always)]
    pub(super) fn unmark(&self, flags: u8) {
        self.flags.set(self.flags.get() & !flags);
    }

    #[inline(always)]
    pub(super) fn is_constant(&self) -> bool {
        self.op() == Op::CONSTANT
    }

    /// `a` and `b` as the halves of one number.
    #[inline(always)]
    pub(super) fn payload(&self) -> u32 {
        self.a.number() | self.b.number() << 16
    }

    #[inline(always)]
    pub(super) fn set_payload(&self, payload: u32) {
        self.a.set_number(payload);
        self.b.set_number(payload >> 16);
    }

    pub(super) const fn split_payload(payload: u32) -> [Ref; 3] {
        [Ref(payload & 0xffff), Ref(payload >> 16), Ref::NONE]
    }
}

#[inline(always)]
pub(super) const fn type_from_bits(bits: u32) -> Type {
    match bits & 3 {
        0 => Type::I32,
        1 => Type::I64,
        2 => Type::F32,
        _ => Type::F64,
    }
}

/// All records. There is always at least [`Ref::NONE`], and none reaches [`Ref::SMALL`].
#[derive(Clone, Copy)]
pub(super) struct Records<'a>(&'a [Record]);

impl<'a> Records<'a> {
    /// The records in `words`, or `spare` alone if there is no room for one.
    pub(super) fn new(
        words: &'a [Cell<u32>],
        spare: &'a [Cell<u32>; Record::WORDS],
    ) -> Records<'a> {
        let words = if words.len() < Record::WORDS { spare } else { words };
        Records(overlay(words)).first(Ref::SMALL as usize)
    }

    /// At most `count` of the records, and at least one.
    pub(super) fn first(self, count: usize) -> Records<'a> {
        Records(self.0.get(..count.max(1)).unwrap_or(self.0))
    }

    /// The record that `at` names, unless it is a small constant.
    #[inline(always)]
    pub(super) fn get(self, at: Ref) -> Option<&'a Record> {
        let Some(record) = self.0.get(at.0 as usize) else {
            // This keeps the test a branch. Without it, it becomes six instructions of masking.
            core::hint::black_box(());
            return None;
        };
        Some(record)
    }

    /// The record that `at` names.
    ///
    /// # Safety
    /// There must be such a record.
    #[inline(always)]
    pub(super) unsafe fn get_unchecked(self, at: Ref) -> &'a Record {
        // SAFETY: the caller's promise.
        unsafe { self.0.get_unchecked(at.0 as usize) }
    }

    /// The record that `at` names. Small constants give [`Ref::NONE`], which is a constant too.
    #[inline(always)]
    pub(super) fn at(self, at: Ref) -> &'a Record {
        let mut index = at.0 as usize;
        if index >= self.0.len() {
            core::hint::cold_path();
            core::hint::black_box(());
            index = 0;
        }
        // SAFETY: the index is in range or zero, and there is always one record.
        unsafe { self.0.get_unchecked(index) }
    }

    /// The record of `value`, unless it is a constant.
    #[inline(always)]
    pub(super) fn varying(self, value: Ref) -> Option<&'a Record> {
        let record = self.get(value)?;
        if record.is_constant() {
            core::hint::black_box(());
            return None;
        }
        Some(record)
    }

    /// The records from `start` up to but not including `end`.
    #[inline(never)]
    pub(super) fn range(self, start: Ref, end: Ref) -> &'a [Record] {
        self.0.get(start.0 as usize..end.0 as usize).unwrap_or(&[])
    }

    /// All the records before `end`.
    #[inline(always)]
    pub(super) fn before(self, end: Ref) -> &'a [Record] {
        self.0.get(..end.0 as usize).unwrap_or(self.0)
    }

    /// The value of `at`, if it is a constant that fits 32 bits.
    #[inline(always)]
    pub(super) fn constant(self, at: Ref) -> Option<i32> {
        match self.get(at) {
            None => Some(at.small_value()),
            Some(record) => record.is_constant().then(|| record.payload() as i32),
        }
    }

    /// The value of `at`, if it is a constant of any size.
    #[inline(always)]
    pub(super) fn word(self, at: Ref) -> Option<Word> {
        if cfg!(feature = "rv64") && self.at(at).op() == Op::WIDE_CONSTANT {
            return self.halves_constant(self.at(at)).map(|bits| bits as Word);
        }
        self.constant(at).map(|bits| bits as Word)
    }

    /// The low and the high half of a 64-bit value on RV32, which is a pair or a constant.
    pub(super) fn halves(self, value: Ref) -> [Ref; 2] {
        match self.constant(value) {
            Some(low) => [value, Ref::small(low >> 31).unwrap_or(Ref::ZERO)],
            None => [self.at(value).a.get(), self.at(value).b.get()],
        }
    }

    /// The 64 bits of a record whose operands are constant halves.
    pub(super) fn halves_constant(self, pair: &Record) -> Option<u64> {
        let (low, high) = (self.constant(pair.a.get())?, self.constant(pair.b.get())?);
        Some(u64::from(low as u32) | u64::from(high as u32) << 32)
    }

    #[inline(always)]
    pub(super) fn label(self, at: Ref) -> LabelRecord<'a> {
        LabelRecord(self.at(at))
    }

    #[inline(always)]
    pub(super) fn variable(self, at: Ref) -> VariableRecord<'a> {
        VariableRecord(self.at(at))
    }
}

/// A constant as wide as the widest registers that this build can target. 32-bit values are
/// sign-extended, as they are in the registers of RV64.
#[cfg(feature = "rv64")]
pub(super) type Word = i64;
#[cfg(not(feature = "rv64"))]
pub(super) type Word = i32;

/// The record that describes a label.
#[derive(Clone, Copy)]
pub(super) struct LabelRecord<'a>(pub &'a Record);

impl<'a> LabelRecord<'a> {
    /// Its `BIND`, or `NONE` so far.
    pub(super) fn position(self) -> &'a Field {
        &self.0.a
    }

    /// The last edge that comes back to it, or `NONE` if it heads no loop.
    pub(super) fn loop_end(self) -> &'a Field {
        &self.0.b
    }

    /// The first edge that goes forward to it, or `NONE`.
    pub(super) fn first_edge(self) -> &'a Field {
        &self.0.c
    }

    /// While building: its latest `CASE`.
    pub(super) fn last_case(self) -> &'a Field {
        &self.0.end
    }

    /// While allocating: the number of its register map.
    pub(super) fn map(self) -> &'a Field {
        &self.0.end
    }

    pub(super) fn heads_loop(self) -> bool {
        self.loop_end().get() != Ref::NONE
    }
}

/// The record that describes a variable.
#[derive(Clone, Copy)]
pub(super) struct VariableRecord<'a>(pub &'a Record);

impl<'a> VariableRecord<'a> {
    /// While building: its value, if `stamp` is in the present region.
    pub(super) fn current(self) -> &'a Field {
        &self.0.a
    }

    pub(super) fn stamp(self) -> &'a Field {
        &self.0.b
    }

    /// After building: the set of it alone, which is empty unless it is `READ`.
    #[inline(always)]
    pub(super) fn bit(self) -> VarSet {
        VarSet(self.0.payload())
    }

    /// The variable that was made before it.
    pub(super) fn previous(self) -> &'a Field {
        &self.0.c
    }
}
