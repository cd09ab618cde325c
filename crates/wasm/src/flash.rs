//! Compiling a module into flash, and attaching that code at a later start.
//!
//! The image has the module's functions and memory routines under the ids that they would have in a
//! `Jit` of their own. Then comes the thunk of an entry for each export, and one for the start
//! function.

use crate::error::Error;
use crate::exports;
use crate::function::Function;
use crate::instance::Instance;
use crate::instantiate::Context;
use crate::link::{Pass, Resolver};
use crate::module::{Module, Section};
use crate::options::Options;
use crate::region::{self, Region};
use crate::types::Kind;
use crate::window::Window;
use core::fmt;
use core::ops::Range;
use embedded_storage::nor_flash::NorFlash;
use rvjit::{Address, Config, Entry, FunctionId, ImageWriter, LinkError, StoredCode, Unit};

const FIRST: FunctionId = FunctionId::from_bits(0);

/// Why a module could not be stored. What the flash holds afterwards is refused by
/// [`Image::attach`], unless it is still a whole image from before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum StoreError<E> {
    /// The module was refused, or did not compile. `CodeMemoryFull` here is about the buffer.
    Module(Error),
    /// The image does not fit its part of the flash.
    FlashFull,
    /// That part does not consist of whole sectors, or the image's address is not a multiple of eight.
    Misaligned,
    /// The flash failed.
    Flash(E),
}

impl<E: fmt::Debug> fmt::Display for StoreError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Module(error) => error.fmt(f),
            Self::FlashFull => f.write_str("the module's code does not fit; give it more flash"),
            Self::Misaligned => f.write_str(
                "give the image whole sectors of flash, which run at a multiple of eight",
            ),
            Self::Flash(error) => write!(f, "the flash failed: {error:?}"),
        }
    }
}

impl<E: fmt::Debug> core::error::Error for StoreError<E> {}

impl<E> From<Error> for StoreError<E> {
    fn from(error: Error) -> Self {
        Self::Module(error)
    }
}

/// A module's code at an address in flash: what [`store`](Self::store) writes and
/// [`attach`](Self::attach) expects.
///
/// The code has built in the module, the configuration, the options, what is imported, and where
/// the memory and the state are. If any of those changes, the image is stale.
#[derive(Clone, Copy)]
pub struct Image<'a, 'm, 'h> {
    module: &'a Module<'m>,
    config: &'a Config,
    address: Address,
    options: Options<'static>,
    resolve: Option<&'h Resolver<'h>>,
}

impl<'a, 'm, 'h> Image<'a, 'm, 'h> {
    /// The image of `module` whose first byte runs at `address`.
    // In line, the parts of the options that lead to the compiler are never made.
    #[inline(always)]
    pub fn new(
        module: &'a Module<'m>,
        config: &'a Config,
        address: Address,
        options: &Options<'h>,
    ) -> Self {
        let resolve = options.imports.map(|imports| imports.resolve);
        Self { module, config, address, options: options.without_compiler(), resolve }
    }

    /// Checks that `flash` starts with this image, and initialises `memory` and `state` as
    /// [`Module::instantiate`] does. Nothing is compiled, so the compiler need not be linked.
    ///
    /// # Errors
    /// [`Error::Stored`] if the image is missing, cut short or stale. [Store](Self::store) it again.
    pub fn attach<'f>(
        &self,
        flash: &'f [u8],
        memory: Region<'_>,
        state: Region<'_>,
    ) -> Result<Attached<'m, 'f>, Error> {
        region::check_alignment(&memory, &state)?;
        let fingerprint = self.fingerprint(&memory, &state);
        let code = StoredCode::open(flash, self.address, self.config, &fingerprint);
        let code = code.map_err(Error::Stored)?;
        let mut context =
            Context::new(self.module, &self.options, state, Unit::default(), self.config);
        context.index()?;
        let imported = context.link_imports(self.resolve, Pass::First, |_, _| Ok(()))?;
        context.lay_out(&imported, &memory)?;
        context.initialise(|id| code.address(id), memory.bytes)?;
        let first_thunk = FIRST.plus(self.module.id_count());
        Ok(Attached { instance: Instance::new(self.module, &context), code, first_thunk })
    }

    /// Validates the module and compiles it, one function at a time, into the `sectors` of `flash`
    /// that run at the image's address. It gives the image's length; [attach](Self::attach) it next.
    ///
    /// Each sector is erased when the image gets to it, each word is written once, and the words
    /// that make the image valid go last.
    ///
    /// A function must fit `buffer`, or else `memory`: until the guest has that, it serves as the
    /// buffer if it is larger and is not imported. `state` is overwritten too.
    pub fn store<F: NorFlash>(
        &self,
        flash: &mut F,
        sectors: Range<u32>,
        memory: Region<'_>,
        state: Region<'_>,
        buffer: &mut [u8],
        workspace: &mut [u8],
    ) -> Result<usize, StoreError<F::Error>> {
        let is_whole = |offset: u32| (offset as usize).checked_rem(F::ERASE_SIZE) == Some(0);
        if !(is_whole(sectors.start)
            && is_whole(sectors.end)
            && self.address.get().is_multiple_of(8))
        {
            return Err(StoreError::Misaligned);
        }
        let (mut erased, mut failure) = (sectors.start, None);
        let mut write = |offset: usize, bytes: &[u8]| {
            // The writer stays within the capacity.
            let end = sectors.start.wrapping_add(offset.wrapping_add(bytes.len()) as u32);
            if end > erased {
                let sector_end = end.checked_next_multiple_of(F::ERASE_SIZE as u32).unwrap_or(end);
                flash.erase(erased, sector_end).map_err(StoreError::Flash)?;
                erased = sector_end;
            }
            flash.write(end.wrapping_sub(bytes.len() as u32), bytes).map_err(StoreError::Flash)
        };
        let mut output = Output {
            capacity: sectors.len(),
            write_bytes: F::WRITE_SIZE,
            write: &mut |offset, bytes| {
                write(offset, bytes).map_err(|error| {
                    failure = Some(error);
                    rvjit::Error::CodeMemoryFull
                })
            },
        };
        let stored = self.compile(&mut output, memory, state, buffer, workspace);
        stored.map_err(|error| match error {
            Error::Compile { error: rvjit::Error::Link(LinkError::ImageFull), .. } => {
                StoreError::FlashFull
            }
            _ => failure.unwrap_or(StoreError::Module(error)),
        })
    }

    /// The part of [`store`](Self::store) that is the same for any flash.
    fn compile(
        &self,
        output: &mut Output<'_>,
        memory: Region<'_>,
        state: Region<'_>,
        buffer: &mut [u8],
        workspace: &mut [u8],
    ) -> Result<usize, Error> {
        region::check_alignment(&memory, &state)?;
        let (module, fingerprint) = (self.module, self.fingerprint(&memory, &state));
        let options =
            Options { window: self.options.window_start().map(Window::new), ..self.options };
        let mut context = Context::new(module, &options, state, Unit::default(), self.config);
        // All that can be refused without compiling is, before the flash is touched.
        context.index()?;
        let imported = context.link_imports(self.resolve, Pass::First, |_, _| Ok(()))?;
        context.lay_out(&imported, &memory)?;
        context.initialise_tables(&|_| Some(self.address))?;
        context.initialise_data(None)?;

        let takes_memory = memory.bytes.len() > buffer.len() && !context.memory.is_imported;
        let buffer = if takes_memory { memory.bytes } else { buffer };
        let ids = module.id_count().wrapping_add(module.entries(Section::Export).1).wrapping_add(1);
        let place = (self.address, output.capacity);
        let failed = |error| Error::Compile { error, function: 0 };
        let mut writer =
            ImageWriter::new(*self.config, place, output.write_bytes, ids, buffer, workspace)
                .map_err(failed)?;
        let mut flush = |writer: &mut ImageWriter<'_>| writer.flush(output.write).map_err(failed);

        context.link_imports(self.resolve, Pass::Later, |context, stub| {
            context.compile_import(writer.jit(), stub)?;
            flush(&mut writer)
        })?;
        context.for_each_body(|context, index, body| {
            context.compile_function(writer.jit(), index, body)?;
            flush(&mut writer)
        })?;
        for routine in context.routines() {
            context.compile_routine(writer.jit(), routine)?;
            flush(&mut writer)?;
        }
        let instance = Instance::new(module, &context);
        for (place, function) in entered(&instance) {
            let ty = context.function_type(context.type_of(function.index));
            let thunk = FIRST.plus(module.id_count()).plus(place);
            function.compile_thunk(writer.jit(), Some(thunk), &ty)?;
            flush(&mut writer)?;
        }
        writer.finish(&fingerprint, output.write).map_err(failed)
    }

    fn fingerprint(&self, memory: &Region<'_>, state: &Region<'_>) -> [Address; 2] {
        let mut hash = self.module.hash(memory, state, &self.options);
        if let Some(resolve) = self.resolve {
            self.module.hash_imports(resolve, &mut hash);
        }
        // Only a module that counts its data segments can read them as it runs.
        let read = self.module.counts.data_segments.and(self.options.place_of(self.module));
        hash.number(read.unwrap_or_default().get());
        hash.halves()
    }
}

/// The flash, whatever its type.
struct Output<'f> {
    capacity: usize,
    write_bytes: usize,
    write: &'f mut WriteAt<'f>,
}

type WriteAt<'f> = dyn FnMut(usize, &[u8]) -> Result<(), rvjit::Error> + 'f;

/// The functions that have a thunk, each with its thunk's place among the thunks.
fn entered<'m>(instance: &Instance<'m>) -> impl Iterator<Item = (u32, Function<'m>)> {
    let (mut reader, count) = instance.exports.entries(instance.declarations.bytes);
    let exported = (0..count).filter_map(move |place| {
        match reader.sized().and_then(|_| exports::read_target(&mut reader)).ok()? {
            (Kind::Function, index) => Some((place, instance.function_at(index)?)),
            _ => None,
        }
    });
    exported.chain(instance.start().map(|start| (count, start)))
}

/// An instance whose code is in flash.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Attached<'m, 'f> {
    instance: Instance<'m>,
    code: StoredCode<'f>,
    first_thunk: FunctionId,
}

impl<'m> Attached<'m, '_> {
    /// The instance. Its functions are in no `Jit`, so get their entries from [`entry`](Self::entry).
    pub fn instance(&self) -> &Instance<'m> {
        &self.instance
    }

    /// The way into an export or the start function, or `None` for another instance's function.
    pub fn entry(&self, function: &Function<'_>) -> Option<Entry> {
        let (place, own) = entered(&self.instance).find(|(_, own)| own.index == function.index)?;
        let is_ours = core::ptr::eq(own.declarations.bytes, function.declarations.bytes);
        let entry = self.code.entry(self.first_thunk.plus(place), own.ty().value_count());
        entry.ok().filter(|_| is_ours)
    }
}

impl fmt::Debug for Image<'_, '_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Image").field("address", &self.address).finish_non_exhaustive()
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Image<'_, '_, '_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "Image({} at {})", self.module, self.address);
    }
}
