//! Exports whose types are known to Rust.

use super::index::Loaded;
use super::processor::{Processor, Target};
use super::values::{self, Values};
use crate::exports;
use crate::module::Section;
use crate::trap::Trap;
use crate::types::{FunctionType, Kind};
use core::fmt;
use core::marker::PhantomData;

/// An exported function that takes `P` and returns `R`. It serves any plug-in that was loaded from
/// the same bytes, and with another its call is [`Trap::ForeignFunction`].
pub struct TypedFunction<'m, P, R> {
    module: &'m [u8],
    index: u32,
    /// Of its thunk. Like the index, it depends only on the module.
    slot: u32,
    ty: PhantomData<fn(P) -> R>,
}

impl<'m, P: Values, R: Values> TypedFunction<'m, P, R> {
    pub(super) fn find<'n>(
        loaded: &Loaded<'m>,
        processor: &Processor<'_>,
        name: &'n str,
    ) -> Result<Self, ExportError<'n>> {
        let (module, wanted) = (loaded.module.bytes, values::type_of::<P, R>());
        let index =
            exports::find(module, loaded.module.section(Section::Export), name, Kind::Function);
        let index = index.ok_or(ExportError::Missing(name))?;
        let (slot, ty) = loaded.type_of(processor, index);
        if !values::agree(&wanted, &ty) {
            return Err(ExportError::WrongType(name, wanted));
        }
        Ok(Self { module, index, slot, ty: PhantomData })
    }

    #[inline(always)]
    pub(super) fn target(
        &self,
        loaded: &Loaded<'_>,
        processor: &Processor<'_>,
    ) -> Result<Target, Trap> {
        if !core::ptr::eq(self.module, loaded.module.bytes) {
            return Err(Trap::ForeignFunction);
        }
        Ok(loaded.target(processor, self.index, self.slot))
    }
}

impl<P, R> Clone for TypedFunction<'_, P, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P, R> Copy for TypedFunction<'_, P, R> {}

impl<P, R> fmt::Debug for TypedFunction<'_, P, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TypedFunction").field("index", &self.index).finish_non_exhaustive()
    }
}

/// Why an export was not found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum ExportError<'n> {
    /// No function is exported under this name.
    Missing(&'n str),
    /// The function does not have the type that was asked for, which is this.
    WrongType(&'n str, FunctionType<'static>),
}

impl fmt::Display for ExportError<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing(name) => write!(f, "no function is exported as `{name}`"),
            Self::WrongType(name, wanted) => {
                write!(f, "the export `{name}` is not of type {wanted}")
            }
        }
    }
}

impl core::error::Error for ExportError<'_> {}
