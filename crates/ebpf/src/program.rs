//! Compiling a whole program, and running it.

use rvjit::{Address, Entry, FunctionId, Jit};

use crate::functions::Functions;
use crate::instruction::Links;
use crate::object::Linked;
use crate::translate::{Unit, translate};
use crate::{
    Context, Error, FRAME_BYTES, FileProblem, ObjectFile, Options, Region, Trap, TrapKind, state,
};

/// A compiled program. It stays valid until its code is released from the [`Jit`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Program {
    entry: Entry,
    stack_bytes: usize,
    workspace_bytes: usize,
}

impl Program {
    /// Checks and compiles raw little-endian `bytecode`, which starts at its first instruction.
    /// After an error, `jit` is as it was.
    pub fn compile(
        jit: &mut Jit<'_>,
        bytecode: &[u8],
        options: &Options<'_>,
    ) -> Result<Self, Error> {
        let mut functions = Functions::new();
        functions.read(bytecode)?;
        Self::compile_or_release(jit, &functions, options)
    }

    /// Like [`compile`](Self::compile), for the function `name` of an object file and those that it
    /// calls, in whatever sections they are. `name` can also be a section that has one program.
    ///
    /// If it uses the file's constants, variables or maps, it runs only with the file's
    /// [`Globals`](crate::Globals).
    pub fn from_object(
        jit: &mut Jit<'_>,
        file: &ObjectFile<'_>,
        name: &str,
        options: &Options<'_>,
    ) -> Result<Self, Error> {
        let entry = file
            .start_of(name)
            .ok_or(Error::File(FileProblem::NoSuchFunction(name.as_bytes().into())))?;
        let (links, mut functions) = (Linked(file, options.helpers), Functions::new());
        let read = functions.read_object(file.bytes(), &links, entry);
        read.and_then(|()| Self::compile_or_release(jit, &functions, options)).map_err(|error| {
            match error {
                Error::Refused { index, problem } => problem.at(index - links.section_start(index)),
                other => other,
            }
        })
    }

    fn compile_or_release(
        jit: &mut Jit<'_>,
        functions: &Functions<'_>,
        options: &Options<'_>,
    ) -> Result<Self, Error> {
        let mark = jit.mark();
        let program = Self::compile_functions(jit, functions, options);
        if program.is_err() {
            jit.release(mark)?;
        }
        program
    }

    fn compile_functions(
        jit: &mut Jit<'_>,
        functions: &Functions<'_>,
        options: &Options<'_>,
    ) -> Result<Self, Error> {
        // Ids are consecutive: the entry's, then one for each called function.
        let entry = jit.declare()?;
        for _ in functions.starts() {
            jit.declare()?;
        }
        let frames = if functions.is_empty() { 1 } else { options.call_depth.into() };
        let stack_bytes = frames * FRAME_BYTES;
        let unit = Unit { functions, options, entry, stack_bytes, target: *jit.config().target() };
        let mut workspace_bytes = 0;
        for start in functions.starts().map(Some).chain([None]) {
            workspace_bytes = workspace_bytes.max(translate(jit, &unit, start)?.workspace_bytes());
        }
        Ok(Program { entry: jit.entry_from(entry, state::WORDS)?, stack_bytes, workspace_bytes })
    }

    /// The stack that a [`Context`] needs for this program: one frame, or
    /// [`Options::call_depth`] of them if it has local calls.
    pub fn stack_bytes(&self) -> usize {
        self.stack_bytes
    }

    /// The most of the `Jit`'s workspace that compiling it used.
    pub fn workspace_bytes(&self) -> usize {
        self.workspace_bytes
    }

    /// The function that the program starts in. Its local functions have the ids after this.
    pub fn id(&self) -> FunctionId {
        self.entry.id()
    }

    /// The way in for another core or an emulator, to be called with a [`State`](crate::State)'s
    /// values.
    pub fn entry(&self) -> Entry {
        self.entry
    }

    /// Runs the program on this core with `r1` pointing to `memory`, and returns `r0`.
    ///
    /// # Safety
    ///
    /// The code must be in executable memory, compiled for this core, and not released. Helpers
    /// given by address must be [`HelperFn`](crate::HelperFn)s. If it was compiled without bounds
    /// checks, the program must stay inside its regions.
    #[inline]
    pub unsafe fn run(&self, context: &mut Context<'_>, memory: &mut [u8]) -> Result<u64, Trap> {
        context.state.grant(Region::MEMORY, Address::of(memory.as_mut_ptr()), memory.len(), true);
        // SAFETY: passed on from the caller; `memory` is borrowed for the run.
        unsafe { self.enter(context) }
    }

    /// Like [`run`](Self::run), but a store to `memory` traps.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run).
    #[inline]
    pub unsafe fn run_read_only(
        &self,
        context: &mut Context<'_>,
        memory: &[u8],
    ) -> Result<u64, Trap> {
        context.state.grant(Region::MEMORY, Address::of(memory.as_ptr()), memory.len(), false);
        // SAFETY: passed on from the caller; `memory` is borrowed for the run.
        unsafe { self.enter(context) }
    }

    /// # Safety
    ///
    /// As for [`run`](Self::run), and the context's memory region must be borrowed.
    #[inline]
    unsafe fn enter(&self, context: &mut Context<'_>) -> Result<u64, Trap> {
        // SAFETY: the code uses only what the state grants, which is all borrowed. It makes no
        // native stack check, since the depth of its calls is bounded.
        match unsafe { self.entry.call(context.state.values(), usize::MAX) } {
            Ok(()) => Ok(context.state.result()),
            Err(trap) => Err(Trap { kind: TrapKind::of(trap.code), address: trap.address }),
        }
    }
}
