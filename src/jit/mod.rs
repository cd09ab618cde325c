//! Many functions in one code memory: declaring, defining, calling and releasing them.

mod builtin_thunk;
mod entry;
mod inspect;
mod lazy;
mod release;
mod stored;
mod typed;

pub use entry::{Entry, Trap};
pub use inspect::{Listing, Origin};
pub use release::Mark;
pub use stored::{StoredCode, StoredError};
pub use typed::{CallError, ExternFn, Pointer, Returned, Scalar, Typed};

use crate::compiler::{Linker, Shared};
use crate::link::{Flags, FunctionId, LinkError, Offset, Row, Table, Totals, stub_bytes};
use crate::{Address, Builder, CodeMemory, Compiled, Config, Error, Signature};

/// A compiler with its memory, and the functions that it has compiled.
///
/// The workspace holds 16 bytes for each function; the rest of it is reused by every compile.
/// A compile that fails, or whose builder is dropped, leaves the `Jit` as it was.
///
/// ```
/// use rvjit::{Address, CodeMemory, Config, Jit, Signature, Target, Type};
///
/// let (mut code, mut workspace) = ([0; 64], [0; 2048]);
/// let memory = CodeMemory::staging(&mut code, Address::new(0x2000_0000));
/// let mut jit = Jit::new(Config::new(Target::parse("rv32imac")?), memory, &mut workspace);
///
/// let mut b = jit.function(&Signature::new(&[Type::I32, Type::I32], &[Type::I32]));
/// let (x, y) = (b.param(0), b.param(1));
/// let sum = b.add(x, y);
/// b.ret(&[sum]);
/// assert_eq!(b.finish()?.code_bytes(), 4);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Jit<'a> {
    config: Config,
    memory: CodeMemory<'a>,
    workspace: &'a mut [u32],
    totals: Totals,
    generation: crate::compiler::Generation,
    /// For code to be stored, the firmware addresses that its fingerprint covers.
    firmware: Option<&'a [Address]>,
}

impl<'a> Jit<'a> {
    /// A `Jit` that puts code in `memory`, after whatever that already holds.
    #[inline]
    pub fn new(config: Config, memory: CodeMemory<'a>, workspace: &'a mut [u8]) -> Self {
        let stub_bytes = stub_bytes(memory.capacity());
        Jit {
            config,
            totals: Totals { origin: memory.start(), stub_bytes, functions: 0, dangling: 0 },
            memory,
            workspace: words_of(workspace),
            generation: Default::default(),
            firmware: None,
        }
    }

    /// What the code is compiled for.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The memory that code is added to.
    pub fn memory(&self) -> &CodeMemory<'a> {
        &self.memory
    }

    /// A new function that can be called before it is defined. It takes no code memory until it
    /// is called or defined.
    pub fn declare(&mut self) -> Result<FunctionId, Error> {
        match self.add_row() {
            FunctionId::NO_ROOM => Err(self.totals.why_no_room()),
            id => Ok(id),
        }
    }

    /// Gives [`FunctionId::NO_ROOM`] if it cannot.
    #[inline(never)]
    fn add_row(&mut self) -> FunctionId {
        let count = self.totals.functions;
        let grown = count.wrapping_add(1);
        match Table::split(self.workspace, grown) {
            Some((_, Table([row, ..]))) if count < FunctionId::LIMIT => *row = Row::DECLARED,
            _ => return FunctionId::NO_ROOM,
        }
        self.totals.functions = grown;
        FunctionId::from_bits(count as u32)
    }

    /// A new function that can be defined again and again.
    ///
    /// Its [address](Self::address) never changes, and every call takes one more jump. An older
    /// definition keeps its memory until it is [released](Self::release), so calls that are under
    /// way finish in it.
    pub fn declare_replaceable(&mut self, signature: &Signature<'_>) -> Result<FunctionId, Error> {
        let bytes = self.totals.stub_bytes;
        self.memory.unused().0.get_mut(..bytes).ok_or(Error::CodeMemoryFull)?.fill(0);
        let id = self.declare()?;
        let stub = Offset::of(self.memory.commit(bytes), self.totals.origin);
        let shape = signature.shape(self.config.target());
        let mut table = self.table();
        let row = table.row(id)?;
        row.stub = stub;
        row.set_shape(shape);
        row.set(Flags::REPLACEABLE, true);
        self.totals.dangling = self.totals.dangling.wrapping_add(1);
        Ok(id)
    }

    /// Starts the definition of a declared function. [`Builder::finish`] publishes it.
    #[inline]
    pub fn define(&mut self, id: FunctionId, signature: &Signature<'_>) -> Builder<'_> {
        self.builder(Some(id), signature)
    }

    /// Starts a function that needs no declaration. [`Compiled::id`](crate::Compiled::id) gives
    /// its id; to be recursive it must be [declared](Self::declare) instead.
    #[inline]
    pub fn function(&mut self, signature: &Signature<'_>) -> Builder<'_> {
        self.builder(None, signature)
    }

    /// Defines a function with what `build` builds, unless that fails. With no `id` it declares one.
    ///
    /// A builder is large, and this never moves it. That takes about 300 bytes of stack and
    /// some hundreds of instructions less than [`define`](Self::define) and [`Builder::finish`].
    #[inline]
    pub fn compile<E: From<Error>>(
        &mut self,
        id: Option<FunctionId>,
        signature: &Signature<'_>,
        build: impl FnOnce(&mut Builder<'_>) -> Result<(), E>,
    ) -> Result<Compiled, E> {
        let mut builder = self.unstarted_builder(id);
        builder.start(signature);
        build(&mut builder)?;
        Ok(builder.finish_in_place()?)
    }

    #[inline(never)]
    fn builder(&mut self, id: Option<FunctionId>, signature: &Signature<'_>) -> Builder<'_> {
        let mut builder = self.unstarted_builder(id);
        builder.start(signature);
        builder
    }

    #[inline(never)]
    fn unstarted_builder(&mut self, id: Option<FunctionId>) -> Builder<'_> {
        let needs_row = id.is_none();
        let id = id.unwrap_or_else(|| self.add_row());
        let is_new = needs_row && id != FunctionId::NO_ROOM;
        // SAFETY: a row is counted only once the workspace is known to hold it.
        let (free, table) =
            unsafe { Table::split(self.workspace, self.totals.functions).unwrap_unchecked() };
        let shared = Shared {
            memory: self.memory.lend(),
            table,
            totals: &mut self.totals,
            firmware: &self.firmware,
        };
        let linker = Linker::new(shared, id, is_new);
        Builder::new(&self.config, free, linker, &mut self.generation)
    }

    /// The address at which to call a function, once it is defined or if it is replaceable.
    pub fn address(&self, id: FunctionId) -> Option<Address> {
        let row = self.row(id).ok()?;
        let callable = row.code != Offset::NONE || row.has(Flags::REPLACEABLE);
        row.entrance().address(self.totals.origin).filter(|_| callable)
    }

    /// Whether a function has code.
    pub fn is_defined(&self, id: FunctionId) -> bool {
        self.row(id).is_ok_and(|row| row.code != Offset::NONE)
    }

    /// Checks that every function that some code calls is defined.
    ///
    /// [`call`](Self::call) and [`pointer`](Self::pointer) check this themselves. Through a raw
    /// address, a call of an undefined function is an illegal-instruction exception.
    #[inline]
    pub fn check_complete(&self) -> Result<(), Error> {
        if self.totals.dangling == 0 {
            return Ok(());
        }
        let dangling = self.rows().find(|(_, row)| row.is_dangling());
        dangling.map_or(Ok(()), |(id, _)| Err(LinkError::Undefined(id).into()))
    }

    /// Moves to another workspace, for instance to retry after [`Error::WorkspaceFull`].
    ///
    /// Fails, and keeps the old one, if the new one cannot hold the table of functions.
    pub fn set_workspace(&mut self, workspace: &'a mut [u8]) -> Result<(), Error> {
        let workspace = words_of(workspace);
        let count = self.totals.functions;
        let (_, table) = Table::split(workspace, count).ok_or(Error::WorkspaceFull)?;
        for (new, old) in table.0.iter_mut().zip(Table::rows(self.workspace, count)) {
            *new = *old;
        }
        self.workspace = workspace;
        Ok(())
    }

    /// Puts further code in another memory, for instance to retry after [`Error::CodeMemoryFull`].
    ///
    /// Earlier functions stay callable, by firmware and by new code, but can no longer be released
    /// or listed. None of them may be replaceable, or call a function that is still undefined.
    pub fn continue_in(&mut self, memory: CodeMemory<'a>) -> Result<(), Error> {
        let is_open = |row: &Row| row.is_dangling() || row.has(Flags::REPLACEABLE);
        if let Some((id, _)) = self.rows().find(|(_, row)| is_open(row)) {
            return Err(LinkError::OpenStub(id).into());
        }
        if self.firmware.is_some() {
            return Err(LinkError::NotStorable.into());
        }
        if memory.is_executable() != self.memory.is_executable() {
            return Err(LinkError::NotExecutable.into());
        }
        let origin = self.totals.origin;
        for end in [memory.next_address(), memory.next_address().plus(memory.free() & !3)] {
            if self.config.target().is_rv64()
                && Offset::of(end, origin).address(origin) != Some(end)
            {
                return Err(LinkError::MemoryTooFar.into());
            }
        }
        self.totals.stub_bytes = stub_bytes(memory.capacity());
        self.memory = memory;
        Ok(())
    }

    fn table(&mut self) -> Table<'_> {
        Table::split(self.workspace, self.totals.functions).unwrap_or_default().1
    }

    fn row(&self, id: FunctionId) -> Result<&Row, LinkError> {
        let rows = Table::rows(self.workspace, self.totals.functions);
        rows.get(Table::index(id, rows.len())).ok_or(LinkError::Unknown(id))
    }

    /// Every function, in the order of declaration.
    fn rows(&self) -> impl Iterator<Item = (FunctionId, &Row)> {
        let rows = Table::rows(self.workspace, self.totals.functions).iter().rev();
        (0..=u32::MAX).map(FunctionId::from_bits).zip(rows)
    }
}

#[inline]
fn words_of(bytes: &mut [u8]) -> &mut [u32] {
    // SAFETY: any four bytes are a word, and any word is four bytes.
    unsafe { bytes.align_to_mut().1 }
}

impl core::fmt::Debug for Jit<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Jit")
            .field("memory", &self.memory)
            .field("functions", &self.totals.functions)
            .finish_non_exhaustive()
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Jit<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "{} functions in {}", self.totals.functions, self.memory);
    }
}
