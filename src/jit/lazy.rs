//! Compiling a function on its first call.

use core::num::NonZeroUsize;

use super::Jit;
use crate::abi::SECOND_SCRATCH;
use crate::compiler::Typed;
use crate::link::{
    Flags, FunctionId, HeadData, Hook, LinkError, Loader, Offset, Row, Shape, Spelling, Stub,
    Words, call_of_head, spelled_bytes, write_spelling,
};
use crate::{Address, Config, Convention, Error, Feature, Operation, Signature};

impl Jit<'_> {
    /// [Declares](Self::declare) a function and [defers](Self::defer) it to
    /// [`Hook::new(hook, context)`](Hook::new), whose stack is not checked.
    pub fn declare_lazy(
        &mut self,
        signature: &Signature<'_>,
        hook: Address,
        context: Address,
    ) -> Result<FunctionId, Error> {
        self.take_back();
        let (id, index) = self.table.propose()?;
        let row = self.lazy_row(id, signature, &Hook::new(hook, context))?;
        self.table.index = index;
        self.table.rows_mut().first_mut().into_iter().for_each(|newest| *newest = row);
        Ok(id)
    }

    /// Makes a declared function *lazy*: it is [replaceable](Self::declare_replaceable), and asks
    /// `hook` for its code when it is first called, and again after it is [freed](Self::free) or
    /// [evicted](Self::make_room). Nothing may have called or defined it yet.
    ///
    /// The hook needs the `Jit`, so enter such code with [`Entry::call`](crate::Entry::call), which
    /// doesn't borrow it.
    ///
    /// This takes eight bytes of code memory. Lazy functions share the code that keeps their
    /// arguments during the compile, and those that are deferred in a row share their hook's.
    pub fn defer(
        &mut self,
        id: FunctionId,
        signature: &Signature<'_>,
        hook: &Hook,
    ) -> Result<(), Error> {
        self.take_back();
        if self.table.row(id)?.entrance() != Offset::NONE {
            return Err(LinkError::AlreadyDefined(id).into());
        }
        *self.table.row_mut(id)? = self.lazy_row(id, signature, hook)?;
        Ok(())
    }

    /// Publishes the stub of `id`, or nothing if that fails.
    #[inline(always)]
    fn lazy_row(
        &mut self,
        id: FunctionId,
        signature: &Signature<'_>,
        hook: &Hook,
    ) -> Result<Row, Error> {
        let keeps_floats = self.config.target().has(Feature::F) && may_have_floats(signature);
        let whole = Typed(signature, &self.config).whole();
        let (stub, shape) = match whole {
            Some(shape) if let Some(stub) = self.stub_alone(id, hook, keeps_floats) => {
                (stub, shape)
            }
            _ => self.stub_and_more(id, (signature, whole), hook, keeps_floats)?,
        };
        let mut row = Row::DECLARED;
        row.stub = Offset::of(stub, self.totals.origin);
        row.set_shape(shape);
        row.add(Flags::REPLACEABLE | Flags::LAZY);
        Ok(row)
    }

    /// Publishes a near stub, if the latest loader serves it. Nearly all of a module's are such.
    #[inline(always)]
    fn stub_alone(&mut self, id: FunctionId, hook: &Hook, keeps_floats: bool) -> Option<Address> {
        let head = self.loader.filter(|_| self.totals.stub == Stub::Near)?.get();
        let data = HeadData::in_place(self.memory.all_bytes().get(head..)?)?;
        data.serves(hook, id, keeps_floats).then_some(())?;
        let head = self.memory.start().plus(head);
        let (room, stub) = self.memory.unused();
        let [first, second] = call_of_head(id, stub, head);
        let words =
            room.first_chunk_mut::<{ size_of::<[u32; 2]>() }>()?.as_mut_ptr().cast::<[u32; 2]>();
        // SAFETY: the bytes are there, and any aligned bytes are words.
        words.is_aligned().then(|| unsafe { words.write([first.to_le(), second.to_le()]) })?;
        Some(self.memory.commit(size_of::<[u32; 2]>()))
    }

    /// Publishes a stub of any kind, with the spelling, the body and the head that it lacks.
    #[inline(never)]
    fn stub_and_more(
        &mut self,
        id: FunctionId,
        (signature, whole): (&Signature<'_>, Option<Shape>),
        hook: &Hook,
        keeps_floats: bool,
    ) -> Result<(Address, Shape), Error> {
        let (config, kind, origin) = (&self.config, self.totals.stub, self.memory.start());
        let older = self.loader.and_then(|head| {
            let data = HeadData::of(self.memory.all_bytes().get(head.get()..)?)?;
            Some((
                Loader::behind(origin.plus(head.get()), &data),
                data.serves(hook, id, keeps_floats),
            ))
        });
        let (room, start) = self.memory.unused();
        let mut words = Words { room, start, len: 0 };
        let shape = whole.map_or_else(|| spell(&mut words, signature, config, origin), Ok)?;
        let loader = match older.filter(|(older, _)| older.suits(&words, keeps_floats)) {
            Some((loader, true)) => loader,
            older => older
                .map_or_else(|| Loader::new(&mut words, config, kind, keeps_floats), |it| it.0)
                .with_head(&mut words, config, hook, id),
        };
        let (stub, len) = (loader.push_stub(&mut words, kind, id), words.len);
        if len > words.room.len() {
            return Err(Error::CodeMemoryFull);
        }
        self.memory.commit(len);
        self.loader = loader.head.offset_from(origin).and_then(NonZeroUsize::new);
        Ok((stub, shape))
    }
}

/// Whether a call may have arguments in float registers, or expect more of those to be kept.
fn may_have_floats(signature: &Signature<'_>) -> bool {
    let is_special = signature.convention().is_some() || signature.c_signature().is_some();
    is_special || signature.params().iter().any(|ty| ty.is_float())
}

/// Starts `words` with a signature that does not fit a shape, as none in another convention does.
#[inline(never)]
fn spell(
    words: &mut Words<'_>,
    signature: &Signature<'_>,
    config: &Config,
    origin: Address,
) -> Result<Shape, Error> {
    signature.convention().map_or(Ok(()), |own| check_convention(own, config))?;
    let signature = Typed(signature, config);
    let bytes = spelled_bytes(&signature);
    (0..bytes.div_ceil(size_of::<u32>())).for_each(|_| words.push(0));
    write_spelling(&signature, words.room.get_mut(..bytes).ok_or(Error::CodeMemoryFull)?);
    words.start.offset_from(origin).and_then(Shape::spelled_at).ok_or(Error::CodeMemoryFull)
}

/// The stub overwrites the scratch registers, and the hook needs the firmware's stack alignment.
fn check_convention(own: Convention, config: &Config) -> Result<(), Error> {
    if own.is_interrupt() || own.keeps(SECOND_SCRATCH) {
        return Err(Error::Unsupported(Operation::TailCall));
    }
    let is_aligned = own.stack_alignment() >= config.get_abi().convention().stack_alignment();
    (is_aligned && own.supports(config.target())).then_some(()).ok_or(Error::ConventionMismatch)
}
