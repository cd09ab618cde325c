//! Traps that come from firmware, and traps that generated code survives.

use super::call::MOST_RESULTS;
use super::{Builder, Callee, Results, Value};
use crate::compiler::sets::RegSet;
use crate::compiler::trap::TrapWord;
use crate::compiler::{Error, Operation};
use crate::raise::FLOAT_STEP;
use crate::{FunctionId, Signature, Type};

/// That of an [`Entry`](crate::Entry), which takes each value from an element of this size.
const THUNK: Signature<'static> = Signature::new(&[Type::Ptr; 3], &[]);
const ELEMENT_BYTES: u32 = size_of::<u64>() as u32;
/// A thunk's frame has at most so many words for the saved registers, its own parameters and padding.
const THUNK_WORDS: u32 = 24;

/// The most stack that the thunk for `signature` takes.
fn most_thunk_bytes(signature: &Signature<'_>, word_bytes: u32) -> u32 {
    // Each value may have a slot there, and a place among the stack arguments.
    let values = signature.param_count().saturating_add(signature.results().len()) as u32;
    let fixed = THUNK_WORDS
        .wrapping_mul(word_bytes)
        .saturating_add(values.saturating_mul(2 * ELEMENT_BYTES));
    let copied = signature.c_signature().map_or(&[][..], |it| it.params()).iter();
    copied.fold(fixed, |sum, ty| {
        sum.saturating_add(ty.size(word_bytes)).saturating_add(ty.alignment(word_bytes))
    })
}

impl Builder<'_> {
    /// A pointer with which firmware that this function calls can raise a trap in it. The firmware
    /// takes it as a [`TrapHandle`](crate::TrapHandle). No test is needed after the call.
    ///
    /// It is good until this function returns. On an ABI that saves float registers, it stores
    /// those in the frame, so make just one. A pinned one is put back to its value here by a raise.
    pub fn trap_handle(&mut self) -> Value {
        self.begin(Operation::Trap);
        self.function.traits.traps = true;
        let ty = self.pointer_type();
        let record = self.read_register(self.config.abi.trap_frame(), ty);
        let (record, floats) =
            (self.value(ty, record), RegSet::from_mask(self.config.saved_floats()));
        if floats.is_empty() {
            record
        } else {
            self.uncut(|b| b.handle_with_floats(record, floats))
        }
    }

    /// An entry does not save these, since code that can trap leaves them alone. Firmware does not.
    fn handle_with_floats(&mut self, record: Value, floats: RegSet) -> Value {
        let size = self.config.abi.convention().saved_float_size();
        let ty = if size == 4 { Type::F32 } else { Type::F64 };
        let slot = self.slot(floats.size().wrapping_add(1).wrapping_mul(FLOAT_STEP), FLOAT_STEP);
        let start = self.slot_address(slot);
        self.store_aligned(start, 0, record);
        for (index, reg) in (1u32..).zip(floats) {
            let value = self.read_register(reg, ty);
            self.store_aligned(start, index.wrapping_mul(FLOAT_STEP) as i32, self.value(ty, value));
        }
        self.add(start, size / 4)
    }

    /// Calls the generated code at the pointer `function`, and survives its traps.
    ///
    /// The first result is an `i32` to branch on: zero if the call returned, and otherwise the
    /// trap's code, with 256 for code 0. The others are undefined after a trap.
    ///
    /// `thunk` is the [id](crate::Entry::id) of what [`Jit::entry`](crate::Jit::entry) gave for
    /// `signature`. This function must itself run under an entry, whose stack limit it passes on.
    /// Each such call takes a [`TrapRecord`](crate::TrapRecord) and 8 bytes a value of its frame.
    pub fn try_call(
        &mut self,
        thunk: FunctionId,
        function: Value,
        signature: &Signature<'_>,
        arguments: &[Value],
    ) -> (Value, Results) {
        self.begin(Operation::Call);
        if arguments.len() != signature.param_count() {
            self.refuse(Error::WrongCount);
        }
        for (index, argument) in arguments.iter().enumerate() {
            let expected = signature.param_type(index).map(|ty| ty.resolve(self.is_rv64()));
            if let Some(expected) = expected.filter(|&ty| ty != argument.ty()) {
                self.refuse_type(expected, argument.ty());
            }
        }
        // A thunk has no limit to check against until it has run, so its caller's check covers it.
        let thunk_bytes = most_thunk_bytes(signature, self.config.word_bytes());
        self.function.outgoing_bytes = self.function.outgoing_bytes.max(thunk_bytes);
        self.uncut(|b| b.call_by_thunk(thunk, function, signature.results(), arguments))
    }

    fn call_by_thunk(
        &mut self,
        thunk: FunctionId,
        function: Value,
        types: &[Type],
        arguments: &[Value],
    ) -> (Value, Results) {
        let word_bytes = self.config.word_bytes();
        let element = |index: usize| (index as u32).wrapping_mul(ELEMENT_BYTES) as i32;
        let start = element(arguments.len().max(types.len()));
        let field = |word: TrapWord| start.wrapping_add(word.offset(word_bytes));
        let bytes = (field(TrapWord::Address) as u32).wrapping_add(word_bytes);
        let slot = self.slot(bytes, ELEMENT_BYTES);
        let values = self.slot_address(slot);
        for (index, &argument) in arguments.iter().enumerate() {
            self.store_aligned(values, element(index), argument);
        }
        let (limit, zero) = (self.stack_limit(), self.constant(Type::Ptr, 0));
        self.store_aligned(values, field(TrapWord::StackLimit), limit);
        self.store_aligned(values, field(TrapWord::Code), zero);
        let record = self.add(values, start);
        self.call(Callee::Function(thunk), &THUNK, &[values, record, function]);

        let code = self.load_aligned(Type::I32, values, field(TrapWord::Code));
        let len = types.len().min(MOST_RESULTS) as u8;
        let mut results = Results { values: [code; MOST_RESULTS], len };
        for (index, (result, &ty)) in results.values.iter_mut().zip(types).enumerate() {
            *result = self.load_aligned(ty, values, element(index));
        }
        (code, results)
    }
}
