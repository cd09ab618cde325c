//! Many functions in one code memory: declaring, defining, calling and releasing them.

mod builtin_thunk;
mod cache;
mod entry;
mod inspect;
mod lazy;
mod nesting;
mod patch;
mod preserving;
mod release;
mod stored;
mod typed;
mod unit;
mod writer;

pub use entry::{Entry, Trap};
pub use inspect::{Listing, Origin};
pub use release::Mark;
pub use stored::{StoredCode, StoredError};
pub use typed::{CallError, ExternFn, Pointer, Returned, Scalar, Typed};
pub use unit::Unit;
pub use writer::ImageWriter;

use crate::compiler::{self, Berthed, Linker, Shared, Spare};
use crate::link::{
    Body, Flags, FunctionId, Index, LinkError, Offset, Parts, Row, Shape, Stub, Table, Totals,
    agrees, spelling_in,
};
use crate::{Address, Builder, CodeMemory, Compiled, Config, Error, Signature};
use cache::Cache;
use core::num::NonZeroUsize;
use nesting::Nesting;

/// The size of the code that traps for an undefined function.
fn undefined_bytes(config: &Config) -> usize {
    size_of_val(&*crate::link::undefined_function(config))
}

/// A compiler with its memory, and the functions that it has compiled.
///
/// The workspace holds 16 bytes for each function; the rest of it is reused by every compile.
/// A compile that fails, or whose builder is dropped or forgotten, leaves the `Jit` as it was.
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
    table: Table<'a>,
    totals: Totals,
    nesting: Nesting,
    spare: Spare,
    cache: Cache,
    /// Where in the code memory the latest loader's head is, if later lazy functions may share it.
    loader: Option<NonZeroUsize>,
    /// For code to be stored, the firmware addresses that its fingerprint covers.
    firmware: Option<&'a [Address]>,
}

impl<'a> Jit<'a> {
    /// A `Jit` that puts code in `memory`, after whatever that already holds. It keeps three words
    /// at the end of executable memory for its entries.
    #[inline]
    pub fn new(config: Config, mut memory: CodeMemory<'a>, workspace: &'a mut [u8]) -> Self {
        Jit {
            nesting: Nesting::in_memory(&mut memory),
            totals: Totals::new(&memory, &config),
            table: Table::new(workspace),
            config,
            memory,
            spare: Spare::default(),
            cache: Cache::default(),
            loader: None,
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
        let id;
        (id, self.table.index) = self.table.propose()?;
        Ok(id)
    }

    /// A new function that can be defined again and again.
    ///
    /// Its [address](Self::address) never changes, and every call takes one more jump. An older
    /// definition keeps its memory until it is [released](Self::release), so calls that are under
    /// way finish in it.
    pub fn declare_replaceable(&mut self, signature: &Signature<'_>) -> Result<FunctionId, Error> {
        let (id, index) = self.table.propose()?;
        let mut linker = self.linker(id, index).0;
        linker.start(signature)?;
        linker.commit_replaceable()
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
        start(&mut builder, signature);
        builder.cut_when_full();
        build(&mut builder)?;
        Ok(builder.finish_in_place(0)?)
    }

    /// The same for a front end that watches the builder's [`room`](Builder::room) and
    /// [cuts](Builder::cut) in time. The builder then never does so by itself, and that is not linked.
    /// It takes its own 600 bytes from the workspace, and not from the stack.
    #[inline]
    pub fn compile_with_own_cuts<E: From<Error>>(
        &mut self,
        id: Option<FunctionId>,
        signature: &Signature<'_>,
        build: impl FnOnce(&mut Builder<'_>) -> Result<(), E>,
    ) -> Result<Compiled, E> {
        let mut berthed = self.berthed_builder(id).ok_or(Error::WorkspaceFull)?;
        start(berthed.builder(), signature);
        build(berthed.builder())?;
        Ok(berthed.finish()?)
    }

    #[inline(never)]
    fn berthed_builder(&mut self, id: Option<FunctionId>) -> Option<Berthed<'_>> {
        let (id, index, error) = self.identify(id);
        let (linker, config, free, spare, serial) = self.linker(id, index);
        Berthed::new(free, |free| Builder::new(config, free, linker, spare, serial, error))
    }

    #[inline(never)]
    fn builder(&mut self, id: Option<FunctionId>, signature: &Signature<'_>) -> Builder<'_> {
        let mut builder = self.unstarted_builder(id);
        builder.start(signature);
        builder.cut_when_full();
        builder
    }

    #[inline(never)]
    fn unstarted_builder(&mut self, id: Option<FunctionId>) -> Builder<'_> {
        let (id, index, error) = self.identify(id);
        let (linker, config, free, spare, serial) = self.linker(id, index);
        Builder::new(config, free, linker, spare, serial, error)
    }

    /// The id that a new function has or gets, and the index that has that.
    #[inline(always)]
    fn identify(&mut self, id: Option<FunctionId>) -> (FunctionId, Index, Option<Error>) {
        let own = match id {
            Some(id) => Ok((id, self.table.index)),
            None => self.table.propose(),
        };
        let (id, index) = own.unwrap_or((FunctionId::from_bits(u32::MAX), self.table.index));
        (id, index, own.err())
    }

    /// A linker for the function `id`, and what else a builder needs.
    fn linker(
        &mut self,
        id: FunctionId,
        index: Index,
    ) -> (Linker<'_>, &Config, &mut [u32], &mut Spare, u32) {
        self.take_back();
        let (Parts { free, rows, serial }, old) = self.table.lend(index.len());
        let (config, memory, firmware) = (&self.config, self.memory.lend(), &self.firmware);
        let shared =
            Shared { config, memory, rows, index: old, totals: &mut self.totals, firmware };
        (Linker::new(shared, id, index), config, free, &mut self.spare, serial)
    }

    /// Undoes the last compile if it did not finish. Whatever commits or moves code starts so.
    #[inline(always)]
    fn take_back(&mut self) {
        if self.totals.is_tentative {
            self.take_back_rows();
        }
    }

    #[cold]
    #[inline(never)]
    fn take_back_rows(&mut self) {
        self.totals.take_back(&self.memory, self.table.rows_mut());
    }

    /// The address at which to call a function, once it is defined or if it is replaceable.
    pub fn address(&self, id: FunctionId) -> Option<Address> {
        let row =
            self.table.row(id).ok().filter(|row| row.has(Flags::DEFINED | Flags::REPLACEABLE))?;
        row.entrance().address(self.totals.origin)
    }

    /// Whether a function has code.
    pub fn is_defined(&self, id: FunctionId) -> bool {
        self.table.row(id).is_ok_and(|row| row.has(Flags::DEFINED))
    }

    /// Checks that every function that some code calls is defined.
    ///
    /// [`call`](Self::call) and [`pointer`](Self::pointer) check this themselves. Under an
    /// [`Entry`], a call of an undefined function is a trap.
    #[inline]
    pub fn check_complete(&self) -> Result<(), Error> {
        if self.totals.dangling == 0 {
            return Ok(());
        }
        let dangling = self
            .oldest(|row| row.is_dangling() && !self.totals.is_unfinished(&self.memory, row.stub));
        dangling.map_or(Ok(()), |id| Err(LinkError::Undefined(id).into()))
    }

    fn oldest(&self, test: impl Fn(&Row) -> bool) -> Option<FunctionId> {
        self.table.functions().filter(|(.., row)| test(row)).last().map(|(id, ..)| id)
    }

    /// Moves to another workspace, for instance to retry after [`Error::WorkspaceFull`].
    ///
    /// Fails, and keeps the old one, if the new one cannot hold the table of functions.
    pub fn set_workspace(&mut self, workspace: &'a mut [u8]) -> Result<(), Error> {
        self.table.move_to(workspace)
    }

    /// Puts further code in another memory, for instance to retry after [`Error::CodeMemoryFull`].
    ///
    /// Earlier functions stay callable, by firmware and by new code, but can no longer be released
    /// or listed. None of them may be replaceable, or call a function that is still undefined.
    pub fn continue_in(&mut self, mut memory: CodeMemory<'a>) -> Result<(), Error> {
        self.take_back();
        if let Some(id) = self.oldest(|row| row.is_dangling() || row.has(Flags::REPLACEABLE)) {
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
        self.move_spellings(&mut memory)?;
        self.totals.stub = Stub::for_memory(memory.capacity(), &self.config);
        (self.totals.undefined, self.memory) = (Offset::NONE, memory);
        self.cache.forget_holes();
        self.stop_sharing();
        Ok(())
    }

    /// Keeps later code from relying on a relay or a loader that is there now.
    fn stop_sharing(&mut self) {
        (self.totals.relay, self.loader) = (Totals::NO_RELAY, None);
    }

    /// Where `offset` is in the present code memory, if it is.
    fn place_of(&self, offset: Offset) -> Option<usize> {
        let place = offset.address(self.totals.origin)?.offset_from(self.memory.start())?;
        (place < self.memory.capacity()).then_some(place)
    }

    /// A function's definitions, newest first.
    fn bodies(&self, row: Row) -> impl Iterator<Item = Body> {
        let bodies =
            core::iter::successors(Some(row.body), move |&body| Some(self.older_body(&row, body)));
        bodies.take_while(|body| body.start != Offset::NONE)
    }

    /// Copies the signatures that are spelled out in the code memory to the next one.
    fn move_spellings(&mut self, next: &mut CodeMemory<'a>) -> Result<(), Error> {
        let spellings = self.table.rows().iter().filter_map(|row| self.spelling(row.shape()));
        let bytes =
            spellings.map(|(_, bytes)| bytes.len().next_multiple_of(size_of::<u32>())).sum();
        let end = next.capacity().wrapping_sub(next.free()).saturating_add(bytes);
        if bytes != 0 && (bytes > next.free() || Shape::spelled_at(end).is_none()) {
            return Err(Error::CodeMemoryFull);
        }
        for row in self.table.rows_mut() {
            let Some(offset) = row.shape().spelling_offset(self.memory.skew()) else { continue };
            let spelling = spelling_in(self.memory.code().get(offset..).unwrap_or_default());
            next.unused().0.iter_mut().zip(spelling).for_each(|(new, old)| *new = *old);
            let offset = next.commit(spelling.len()).offset_from(next.start());
            row.set_shape(offset.and_then(Shape::spelled_at).unwrap_or(Shape::UNKNOWN));
        }
        Ok(())
    }

    /// Where a signature that does not fit its shape is spelled out, and how.
    fn spelling(&self, shape: Shape) -> Option<(usize, &[u8])> {
        let offset = shape.spelling_offset(self.memory.skew())?;
        Some((offset, spelling_in(self.memory.code().get(offset..)?)))
    }

    /// The row and the address of a function that can be called with `signature`.
    fn callable(
        &self,
        id: FunctionId,
        signature: &Signature<'_>,
    ) -> Result<(&Row, Address), LinkError> {
        let row = self.table.row(id)?;
        let address = self.address(id).ok_or(LinkError::Undefined(id))?;
        let signature = compiler::Typed(signature, &self.config);
        let is_right = agrees(row.shape(), &signature, self.memory.code(), self.memory.skew());
        is_right.then_some((row, address)).ok_or(LinkError::SignatureMismatch(id))
    }

    /// The definition that `body`, which is one of `row`'s, replaced.
    fn older_body(&self, row: &Row, body: Body) -> Body {
        let end = body.start.address(self.totals.origin).map(|start| start.plus(body.len()));
        let link = end.and_then(|end| self.memory.code_at(end, size_of::<Body>())?.first_chunk());
        link.filter(|_| row.has(Flags::REPLACEABLE))
            .map_or(Body::NONE, |&link| Body::from_bytes(link))
    }
}

/// Out of line, what starting needs of the stack is free again while the function is compiled.
#[inline(never)]
fn start(builder: &mut Builder<'_>, signature: &Signature<'_>) {
    builder.start(signature);
}

impl core::fmt::Debug for Jit<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Jit")
            .field("memory", &self.memory)
            .field("functions", &self.table.index.len())
            .finish_non_exhaustive()
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Jit<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "{} functions in {}", self.table.index.len(), self.memory);
    }
}
