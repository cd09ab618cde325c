//! The function builder: the front end's calls become records.
//!
//! By the time a record is in the list, it is folded, shared with an equal one, and legal on
//! the target. The passes that follow never see a value wider than a register.

mod arithmetic;
mod atomics;
mod builtin;
mod byte_copies;
mod c_call;
mod call;
mod call_extras;
mod call_pieces;
mod catching;
mod control;
mod cut;
mod diagnosis;
mod divide;
mod floats;
mod fold;
mod handles;
mod legalize;
mod memory;
mod pair_access;
mod patchable;
mod pinned;
mod reissued;
mod revive;
mod room;
mod roots;
mod sandbox;
mod share;
mod shorthands;
mod side_exits;
mod slots;
mod soft_float;
mod stack;
mod survivors;
mod switch;
mod targets;
mod traps;
mod variables;

use core::cell::Cell;

pub use arithmetic::Condition;
pub use atomics::Atomic;
pub(super) use c_call::{LOWERING, Lowering};
pub use call::{Callee, Results};
pub(super) use call_extras::{EXTRAS, Extras, INTERRUPT_EXTRAS};
pub use diagnosis::Diagnosis;
pub use floats::Rounding;
pub use handles::{Label, Slot, Value, Variable};
pub use memory::{Access, Place};
pub use patchable::Patchable;
pub use roots::Roots;
pub use sandbox::{Sandbox, SandboxPlace};
pub use shorthands::IntoValue;
pub use side_exits::Live;
pub use survivors::Survivors;
pub use targets::Targets;

use super::function::Function;
use super::linker::{Linker, Summary};
use super::record::{Field, Flags, Kind, Record, Records, Ref};
use super::workspace::{Arena, overlay};
use super::{Compiled, Config, Error, Limit, Operation};
use crate::abi::STACK_POINTER;
use crate::{Signature, Type};

const EXPRESSION_BUCKETS: usize = 64;
const CONSTANT_BUCKETS: usize = 32;
const FIRST_CHECK_BUCKET: usize = EXPRESSION_BUCKETS + CONSTANT_BUCKETS;
const CHECK_BUCKETS: usize = 16;
/// Pointers are used again and again, so other expressions must not push them out.
const FIRST_POINTER_BUCKET: usize = FIRST_CHECK_BUCKET + CHECK_BUCKETS;
const POINTER_BUCKETS: usize = 16;
const FIRST_REISSUE_BUCKET: usize = FIRST_POINTER_BUCKET + POINTER_BUCKETS;
const BUCKETS: usize = FIRST_REISSUE_BUCKET + 2 * reissued::REISSUES;
/// The hash tables and the stack for expansions come first in the workspace, then the parameters.
/// The tables are never cleared: an entry counts only if the record that it names is the one sought.
const TABLE_WORDS: usize = (BUCKETS + super::tables::EXPANSION_VALUES) / 2;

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
    /// The high bits of this builder's handles.
    brand: u32,
    /// From this record on, the builder asks itself whether to cut.
    next_look: Ref,
    /// It is reached through here, so that only firmware whose front ends leave it to the builder links it.
    cut_unasked: fn(&mut Builder<'a>),
    buckets: &'a [Field],
    config: &'a Config,
    doing: Operation,
    /// What each access is marked with, while one is expanded.
    access_flags: Flags,
    stack: stack::Stack<'a>,
    flow: control::Flow,
    function: Function<'a>,
    error: Option<Error>,
    context: diagnosis::Context,
    checks: traps::Checks,
    own: call::OwnSignature<'a>,
    guest: Option<sandbox::Guest>,
    native_routines: crate::routines::Lookup,
    linker: Linker<'a>,
}

impl<'a> Builder<'a> {
    /// A builder that must be [started](Self::start) once it is where it will stay.
    #[inline]
    pub(crate) fn new(
        config: &'a Config,
        workspace: &'a mut [u32],
        linker: Linker<'a>,
        spare: &'a mut Spare,
        serial: u32,
        error: Option<Error>,
    ) -> Builder<'a> {
        let spare = Cell::from_mut(spare).as_array_of_cells();
        Builder {
            function: Function::new(Records::new(spare, spare), config.abi.convention()),
            flow: control::Flow::AT_ENTRY,
            stack: stack::Stack::new(Cell::from_mut(workspace).as_slice_of_cells()),
            checks: traps::Checks::default(),
            own: call::OwnSignature::new(),
            guest: None,
            native_routines: soft_float::ALWAYS_LINKED,
            brand: handles::brand(serial),
            next_look: Ref::NEVER,
            cut_unasked: |_| (),
            buckets: &[],
            config,
            linker,
            error,
            context: Default::default(),
            doing: Operation::Param,
            access_flags: Flags::NONE,
        }
    }

    pub(crate) fn start(&mut self, signature: &Signature<'_>) {
        #[cfg(all(feature = "trace", not(target_os = "none")))]
        crate::trace::set_failed(self.error.is_some());
        if let Err(error) = self.linker.start(signature) {
            self.fail(error);
        }
        if self.divide_workspace(signature.param_count()).is_none() {
            // Nothing more fits, and the one spare record stands for all.
            self.stack = stack::Stack::new(&[]);
            self.fail(Error::WorkspaceFull);
        }
        self.append(Kind::Constant, Flags::NONE, |_| ());
        self.receive_parameters(signature);
    }

    /// Sets aside the tables and the parameters.
    fn divide_workspace(&mut self, parameter_count: usize) -> Option<()> {
        let (tables, rest) = self.stack.words.split_first_chunk::<TABLE_WORDS>()?;
        // There is one more word, for a hidden pointer.
        let (parameters, words) = rest.split_at_checked(parameter_count.wrapping_add(1))?;
        self.function.records = Records::new(words, words.first_chunk()?);
        (self.buckets, self.own.parameters) = (overlay(tables), parameters);
        self.stack = stack::Stack::new(words);
        Some(())
    }

    /// Makes the record of the stack pointer, once the convention is known.
    fn start_frame(&mut self) {
        let alignment = self.function.convention.stack_alignment();
        self.append(Kind::Register, Flags::of(self.pointer_type()), |record| {
            record.fixed().set_register(STACK_POINTER).set_alignment(alignment);
        });
    }

    /// Compiles the function into the code memory and publishes it.
    ///
    /// # Errors
    /// The first error of any earlier call, or what compiling meets. The code memory is then as
    /// it was before this builder was made.
    pub fn finish(mut self) -> Result<Compiled, Error> {
        self.finish_in_place(0)
    }

    /// `own_bytes` is what this builder itself takes of the workspace.
    #[inline(never)]
    pub(crate) fn finish_in_place(&mut self, own_bytes: usize) -> Result<Compiled, Error> {
        self.check_control_flow();
        self.check_interrupt_handler();
        if self.function.segments().is_some() {
            self.end_last_segment();
        }
        let mut summary = self.compile()?;
        summary.workspace_bytes = summary.workspace_bytes.wrapping_add(own_bytes);
        self.linker.commit(summary)
    }

    /// Compiles the records so far.
    fn compile(&mut self) -> Result<Summary, Error> {
        self.check_pinned();
        if let Some(error) = self.error {
            return Err(error);
        }
        let (free_while_building, words) = (self.free_words(), self.stack.words);
        let (guards, spare_records) = self.close_sandbox();
        let end = self.function.first_spare().after(spare_records);
        // After the last segment, the front end has no more use for its stack.
        let floor =
            if self.function.goes_on().is_some() { self.stack.floor() } else { words.len() };
        let (used, free) = (words.get(..floor))
            .and_then(|words| words.split_at_checked(end.words_before()))
            .ok_or(Error::WorkspaceFull)?;
        self.function.records = Records::new(used, used.first_chunk().ok_or(Error::WorkspaceFull)?);
        let arena = &mut Arena::new(free);

        let mut summary =
            super::compile(&self.function, guards, arena, self.config, &mut self.linker)?;
        let free = arena.spare_words().min(free_while_building);
        let taken = self.words_to_repeat(free, free_while_building);
        let fixed = TABLE_WORDS.wrapping_add(self.own.parameters.len());
        summary.workspace_bytes = taken.wrapping_add(fixed).wrapping_mul(4);
        Ok(summary)
    }

    /// The first error so far. A front end may stop early when there is one.
    #[inline]
    pub fn error(&self) -> Option<Error> {
        self.error
    }

    #[cold]
    pub(crate) fn fail(&mut self, error: Error) {
        #[cfg(all(feature = "trace", not(target_os = "none")))]
        crate::trace::set_failed(true);
        self.error.get_or_insert(error);
    }

    /// Fails with an error about the method being called.
    #[cold]
    fn refuse(&mut self, error: fn(Operation) -> Error) {
        self.fail(error(self.doing));
    }

    fn at(&self, at: Ref) -> &'a Record {
        self.function.records.at(at)
    }

    /// Adds a record, which `fill` fills in. If it does not fit, gives `Ref::NONE`, which
    /// everything accepts.
    fn append(&mut self, kind: Kind, flags: Flags, fill: impl FnOnce(&'a Record)) -> Ref {
        let at = self.function.end;
        let Some(record) = self.next_record(kind, flags) else { return Ref::NONE };
        fill(record);
        at
    }

    fn next_record(&mut self, kind: Kind, flags: Flags) -> Option<&'a Record> {
        let Some(record) = self.function.records.get(self.function.end) else {
            self.overflow();
            return None;
        };
        self.function.end = self.function.end.next();
        record.reset(kind, flags);
        Some(record)
    }

    /// Adds a record whose effect a trap must not overtake, unless control cannot get here.
    fn append_effect(&mut self, kind: Kind, flags: Flags, fill: impl FnOnce(&'a Record)) -> Ref {
        if !self.flow.is_reachable {
            return Ref::NONE;
        }
        self.checks.last_effect = self.function.end;
        self.append(kind, flags, fill)
    }

    /// The words between the records and the stack.
    fn free_words(&self) -> usize {
        self.stack.floor().saturating_sub(self.function.end.words_before())
    }

    /// Fails for a record that does not fit, and gives what stands in for it.
    #[cold]
    fn overflow(&mut self) -> Ref {
        self.fail(if self.free_words() < Record::WORDS {
            Error::WorkspaceFull
        } else {
            Error::Limit(Limit::Operations)
        });
        Ref::NONE
    }

    fn is_rv64(&self) -> bool {
        self.config.target.is_rv64()
    }

    fn pointer_type(&self) -> Type {
        Type::Ptr.resolve(self.is_rv64())
    }

    /// The type of the records that hold a value of `ty`: its own if it has registers, else its bits'.
    fn held_as(&self, ty: Type) -> Type {
        match ty {
            Type::F32 if self.config.float_bytes() < 4 => Type::I32,
            Type::F64 if self.config.float_bytes() < 8 => Type::I64,
            ty => ty,
        }
    }

    /// Whether a value of `ty` takes two integer registers.
    fn is_pair(&self, ty: Type) -> bool {
        !self.is_rv64() && self.held_as(ty) == Type::I64
    }
}
