//! The function builder: the front end's calls become records.
//!
//! By the time a record is in the list, it is folded, shared with an equal one, and legal on
//! the target. The passes that follow never see a value wider than a register.

mod arithmetic;
mod builtin;
mod c_call;
mod call;
mod call_extras;
mod call_pieces;
mod control;
mod divide;
mod fold;
mod handles;
mod legalize;
mod memory;
mod share;
mod stack;
mod traps;
mod variables;

use core::cell::Cell;

pub use arithmetic::Condition;
pub(super) use c_call::{LOWERING, Lowering};
pub use call::{Callee, Results};
pub(super) use call_extras::{EXTRAS, Extras};
pub use handles::{Label, Slot, Value, Variable};
pub use memory::{Access, Atomic, Place};

use super::function::Function;
use super::linker::{Linker, Summary};
use super::record::{Field, Op, Record, Records, Ref};
use super::sets::RegSet;
use super::tables::PlainOperations;
use super::workspace::{Arena, overlay};
use super::{Compiled, Config, Error, Limit, Operation};
use crate::{Signature, Type};

const EXPRESSION_BUCKETS: usize = 64;
const CONSTANT_BUCKETS: usize = 32;
const BUCKETS: usize = EXPRESSION_BUCKETS + CONSTANT_BUCKETS;
/// The hash tables and the stack for expansions come first in the workspace, then the parameters.
/// The tables are never cleared: an entry counts only if the record that it names is the one sought.
const TABLE_WORDS: usize = (BUCKETS + super::tables::EXPANSION_VALUES) / 2;

/// Keeps the calls before it from becoming jumps. Each of those would need its own copy of the
/// epilogue, which is 30 bytes in a large function.
#[inline(always)]
fn no_tail_call() {
    core::hint::black_box(());
}

/// Stands in for the record list when the workspace is too small for one.
pub(crate) type Spare = [u32; Record::WORDS];

/// Describes one function, and compiles it in [`finish`](Builder::finish).
///
/// Methods return plain values. The first error is kept, later calls do no harm, and `finish`
/// returns it.
///
/// A [`Value`] is computed once and can be used wherever its definition is sure to have run.
/// A [`Variable`] can be assigned any number of times, and is zero until it is.
#[must_use = "nothing is compiled until `finish`"]
// The most used fields come first, where loads and stores of them compress.
#[repr(C)]
pub struct Builder<'a> {
    function: Function<'a>,
    /// The first record after the latest label.
    region: Ref,
    /// Expressions before this are not reused: a label or a call lies between.
    reuse_from: Ref,
    /// Range checks before this cannot be made stricter: something observable lies between.
    last_effect: Ref,
    stack_len: usize,
    /// The words set aside for the front end's stack. `function.records` stops short of them.
    stack_room: usize,
    /// The end of `words`, from which the stack grows down.
    stack_base: *const Cell<u32>,
    plain: PlainOperations,
    /// The high bits of this builder's handles.
    brand: u32,
    buckets: &'a [Field],
    config: &'a Config,
    error: Option<Error>,
    open_labels: u32,
    /// The workspace after the tables and the parameters: records from the bottom, the stack from
    /// the top.
    words: &'a [Cell<u32>],
    switch: control::OpenSwitch,
    own: call::OwnSignature<'a>,
    linker: Linker<'a>,
    recent_checks: [Field; traps::RECENT_CHECKS],
    reachable: bool,
    /// Whether the access being expanded is volatile.
    is_volatile: bool,
    last_check_code: u8,
    doing: Operation,
}

impl<'a> Builder<'a> {
    /// A builder that must be [started](Self::start) once it is where it will stay.
    #[inline(always)]
    pub(crate) fn new(
        config: &'a Config,
        workspace: &'a mut [u32],
        linker: Linker<'a>,
        spare: &'a mut Spare,
        serial: u32,
        error: Option<Error>,
    ) -> Builder<'a> {
        let brand = handles::brand(serial);
        let words = Cell::from_mut(workspace).as_slice_of_cells();
        let spare = Cell::from_mut(spare).as_array_of_cells();
        // Runs of fields that are known to be zero would be cleared by calls of `memset`.
        let zero = core::hint::black_box(0);
        let (none, no_registers) = (Ref::NONE.after(zero), RegSet::from_mask(zero.into()));
        Builder {
            function: Function {
                records: Records::new(spare, spare),
                end: none,
                convention: config.abi.convention(),
                last_variable: none,
                read_variables: zero,
                loops: zero,
                last_call: none,
                positions: zero,
                first_return: Ref::NEVER,
                slot_bytes: zero,
                outgoing_bytes: zero,
                survivors: [no_registers, no_registers, no_registers],
                has_stack_params: false,
                calls_generated: false,
                traps: false,
                catches_traps: false,
                checks_stack: false,
                loses_saved_floats: false,
                calls_float_users: false,
            },
            region: Ref::FIRST,
            reuse_from: Ref::FIRST,
            last_effect: none,
            stack_len: zero as usize,
            stack_room: zero as usize,
            stack_base: words.as_ptr_range().end,
            plain: config.predicates.plain,
            brand,
            reachable: true,
            is_volatile: false,
            last_check_code: 0,
            doing: Operation::Param,
            error,
            open_labels: zero,
            switch: control::OpenSwitch::NONE,
            // SAFETY: a field is two plain bytes. Whole words take half as many stores, and one
            // long array would be filled elsewhere and copied here.
            recent_checks: unsafe {
                let quarter = [zero, zero];
                core::mem::transmute::<[[u32; 2]; 4], [Field; traps::RECENT_CHECKS]>([
                    quarter, quarter, quarter, quarter,
                ])
            },
            own: call::OwnSignature::new(),
            buckets: &[],
            words,
            config,
            linker,
        }
    }

    #[inline(never)]
    pub(crate) fn start(&mut self, signature: &Signature<'_>) {
        if let Err(error) = self.linker.start(signature) {
            self.fail(error);
        }
        if self.divide_workspace(signature.param_count()).is_none() {
            // Nothing more fits, and the one spare record stands for all.
            self.words = &[];
            self.append(Op::CONSTANT, 0, Ref::NONE, Ref::NONE, Ref::NONE);
            self.overflow();
        }
        self.receive_parameters(signature);
    }

    /// Sets aside the tables and the parameters, and makes the records that every function has.
    #[inline(always)]
    fn divide_workspace(&mut self, parameter_count: usize) -> Option<()> {
        let (tables, rest) = self.words.split_first_chunk::<TABLE_WORDS>()?;
        // There is one more word, for a hidden pointer.
        let (parameters, words) = rest.split_at_checked(parameter_count.wrapping_add(1))?;
        let [none, stack_pointer] = overlay::<Record>(words).first_chunk()?;
        none.init(Op::CONSTANT, 0, [Ref::NONE; 3]);
        stack_pointer.init(Op::STACK, 0, [Ref::NONE; 3]);
        self.function.records = Records::new(words, words.first_chunk()?);
        self.function.end = Ref::FIRST;
        (self.buckets, self.own.parameters, self.words) = (overlay(tables), parameters, words);
        Some(())
    }

    /// Compiles the function into the code memory and publishes it.
    ///
    /// # Errors
    /// The first error of any earlier call, or what compiling meets. The code memory is then as
    /// it was before this builder was made.
    pub fn finish(mut self) -> Result<Compiled, Error> {
        self.finish_in_place()
    }

    #[inline(never)]
    pub(crate) fn finish_in_place(&mut self) -> Result<Compiled, Error> {
        let summary = self.compile()?;
        self.linker.commit(summary)
    }

    fn compile(&mut self) -> Result<Summary, Error> {
        self.check_control_flow();
        self.check_interrupt_handler();
        if let Some(error) = self.error {
            return Err(error);
        }
        let used = self.function.end.words_before();
        let free_while_building = self.free_words();
        self.function.records = self.function.records.first(self.function.end.index() as usize);
        // SAFETY: the front end's stack is never read again, and no record lies past `used`.
        let arena = unsafe { Arena::new(self.words.get(used..).unwrap_or(&[])) };
        let (mut summary, free) =
            super::compile(&self.function, arena, self.config, &mut self.linker)?;
        let free = free.min(free_while_building);
        let fixed = TABLE_WORDS.wrapping_add(self.own.parameters.len());
        summary.workspace_bytes =
            self.words.len().wrapping_sub(free).wrapping_add(fixed).wrapping_mul(4);
        Ok(summary)
    }

    /// The first error so far. A front end may stop early when there is one.
    #[inline]
    pub fn error(&self) -> Option<Error> {
        self.error
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }

    /// Fails with an error about the method being called.
    #[inline(always)]
    fn refuse(&mut self, error: impl FnOnce(Operation) -> Error) {
        self.fail_in_method(error);
        no_tail_call();
    }

    /// Being generic, it has one copy for each kind of error, and a call of it takes no argument.
    #[cold]
    #[inline(never)]
    fn fail_in_method(&mut self, error: impl FnOnce(Operation) -> Error) {
        self.fail(error(self.doing));
    }

    #[inline(always)]
    fn at(&self, at: Ref) -> &'a Record {
        self.function.records.at(at)
    }

    /// Adds a record. If it does not fit, gives `Ref::NONE`, which everything accepts.
    #[inline(never)]
    fn append(&mut self, op: Op, flags: u8, a: Ref, b: Ref, c: Ref) -> Ref {
        let at = self.function.end;
        let Some(record) = self.next_record() else { return self.overflow() };
        record.init(op, flags, [a, b, c]);
        at
    }

    /// Takes the next record, if there is room.
    #[inline(always)]
    fn next_record(&mut self) -> Option<&'a Record> {
        let record = self.function.records.get(self.function.end)?;
        self.function.end = self.function.end.next();
        Some(record)
    }

    /// The words between the records and the stack.
    #[inline(always)]
    fn free_words(&self) -> usize {
        let taken = self.stack_room.wrapping_add(self.function.end.words_before());
        self.words.len().saturating_sub(taken)
    }

    #[cold]
    #[inline(never)]
    fn overflow(&mut self) -> Ref {
        self.fail(if self.free_words() < Record::WORDS {
            Error::WorkspaceFull
        } else {
            Error::Limit(Limit::Operations)
        });
        Ref::NONE
    }

    /// Adds a record whose effect a trap must not overtake, unless control cannot get here.
    #[inline(never)]
    fn append_effect(&mut self, op: Op, flags: u8, a: Ref, b: Ref, c: Ref) -> Ref {
        if !self.reachable {
            return Ref::NONE;
        }
        self.last_effect = self.function.end;
        self.append(op, flags | super::record::flag::EFFECT, a, b, c)
    }

    #[inline(always)]
    fn is_rv64(&self) -> bool {
        self.config.target.is_rv64()
    }

    #[inline(always)]
    fn pointer_type(&self) -> Type {
        Type::Ptr.resolve(self.is_rv64())
    }

    /// The type of the records that hold a value of `ty`: its own if it has registers, else its bits'.
    #[inline(always)]
    fn held_as(&self, ty: Type) -> Type {
        match ty {
            Type::F32 if self.config.float_bytes() < 4 => Type::I32,
            Type::F64 if self.config.float_bytes() < 8 => Type::I64,
            ty => ty,
        }
    }

    /// Whether a value of `ty` takes two integer registers.
    #[inline(always)]
    fn is_pair(&self, ty: Type) -> bool {
        !self.is_rv64() && self.held_as(ty) == Type::I64
    }
}
