//! What a module says about itself: imports, exports, custom sections and names.

use crate::error::{Error, Problem};
use crate::exports;
use crate::function::Declarations;
use crate::imports::{Declared, Import, ImportEntry, ImportType};
use crate::module::{Module, Section};
use crate::reader::Reader;
use crate::types::{FunctionType, Kind};
use core::fmt;

const PREAMBLE_BYTES: u32 = 8;
/// The part of the section `name` that is about functions.
const FUNCTION_NAMES: u8 = 1;

/// Something that a module exports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Export<'m> {
    /// Its name.
    pub name: &'m str,
    /// What it is.
    pub kind: Kind,
    /// Its index among the module's things of that kind.
    pub index: u32,
}

/// A function, by its index and whatever name the module has for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct FunctionName<'m> {
    /// Its index, imports first.
    pub index: u32,
    /// From the section `name`, or else as it is imported or exported.
    pub name: Option<&'m str>,
}

impl fmt::Display for FunctionName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name {
            Some(name) => write!(f, "`{}`", Printable(name)),
            None => write!(f, "function {}", self.index),
        }
    }
}

/// A name that cannot steer a terminal or start a line of a log.
pub(crate) struct Printable<'m>(pub(crate) &'m str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |it: char| if it.is_control() { char::REPLACEMENT_CHARACTER } else { it };
        self.0.chars().try_for_each(|it| fmt::Write::write_char(f, shown(it)))
    }
}

/// An [`Error`] with the import or the function that it is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct LoadError<'m> {
    /// What went wrong.
    pub error: Error,
    /// The import that is missing or has another type.
    pub import: Option<Import<'m>>,
    /// The function that is invalid or did not compile.
    pub function: Option<FunctionName<'m>>,
}

impl From<Error> for LoadError<'_> {
    fn from(error: Error) -> Self {
        Self { error, import: None, function: None }
    }
}

impl fmt::Display for LoadError<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(import) = self.import {
            write!(f, "the import `{}.{}`", Printable(import.module), Printable(import.name))?;
            if let ImportType::Function(ty) = import.ty {
                write!(f, " of type {ty}")?;
            }
            let is_missing =
                matches!(self.error, Error::Refused { problem: Problem::UnknownImport, .. });
            return f.write_str(if is_missing {
                " is not provided"
            } else {
                " is provided with another type"
            });
        }
        match (self.function, self.error) {
            (Some(function), Error::Compile { error, .. }) => write!(f, "in {function}: {error}"),
            (Some(function), error) => write!(f, "in {function}, {error}"),
            (None, error) => error.fmt(f),
        }
    }
}

impl core::error::Error for LoadError<'_> {}

impl<'m> Module<'m> {
    /// What it imports, in order.
    pub fn imports(&self) -> impl Iterator<Item = Import<'m>> + use<'m> {
        let declarations = Declarations::of(self);
        self.import_entries().map(move |(_, entry)| describe(&declarations, &entry))
    }

    /// Each import with its offset.
    pub(crate) fn import_entries(&self) -> impl Iterator<Item = (u32, ImportEntry<'m>)> + use<'m> {
        let ((mut reader, count), bytes) = (self.entries(Section::Import), self.bytes);
        (0..count).map_while(move |_| {
            Some((reader.offset_in(bytes), ImportEntry::read(&mut reader).ok()?))
        })
    }

    /// What it exports, in order, up to any export that is malformed.
    pub fn exports(&self) -> impl Iterator<Item = Export<'m>> + use<'m> {
        let (mut reader, count) = self.entries(Section::Export);
        (0..count).map_while(move |_| {
            let (name, (kind, index)) =
                (reader.name().ok()?, exports::read_target(&mut reader).ok()?);
            Some(Export { name, kind, index })
        })
    }

    /// The name and the contents of each custom section.
    pub fn custom_sections(&self) -> impl Iterator<Item = (&'m str, &'m [u8])> + use<'m> {
        parts(Reader::at(self.bytes, PREAMBLE_BYTES)).filter_map(|(id, mut contents)| {
            (id == Section::CUSTOM_ID).then(|| Some((contents.name().ok()?, contents.rest())))?
        })
    }

    /// The type of the function `index`.
    pub fn function_type(&self, index: u32) -> Option<FunctionType<'m>> {
        (index < self.counts.functions).then(|| Declarations::of(self).type_of(index))?
    }

    /// What to call the function `index` in a message.
    pub fn function_name(&self, index: u32) -> FunctionName<'m> {
        let imported = || {
            let entries = self.import_entries().map(|(_, entry)| entry);
            let mut functions =
                entries.filter(|it| matches!(it.declared, Declared::Function { .. }));
            functions.nth(index as usize).map(|entry| entry.name)
        };
        let is_it = |it: &Export<'_>| it.kind == Kind::Function && it.index == index;
        let exported = || self.exports().find(is_it).map(|export| export.name);
        FunctionName { index, name: self.listed_name(index).or_else(imported).or_else(exported) }
    }

    fn listed_name(&self, index: u32) -> Option<&'m str> {
        let (_, section) = self.custom_sections().find(|&(name, _)| name == "name")?;
        let (_, mut names) = parts(Reader::new(section)).find(|&(id, _)| id == FUNCTION_NAMES)?;
        let count = names.u32().ok()?;
        let mut entries = (0..count).map_while(|_| Some((names.u32().ok()?, names.name().ok()?)));
        entries.find(|&(function, _)| function == index).map(|(_, name)| name)
    }

    /// Finds the import or the function that an error from instantiating this module is about.
    pub fn explain(&self, error: Error) -> LoadError<'m> {
        let (mut import, mut function) = (None, None);
        match error {
            Error::Refused {
                problem: Problem::UnknownImport | Problem::IncompatibleImport,
                offset,
            } => {
                let entry = self.import_entries().find(|&(at, _)| at == offset);
                import = entry.map(|(_, entry)| describe(&Declarations::of(self), &entry));
            }
            Error::Refused { offset, .. } | Error::Unsupported { offset, .. } => {
                function = self.function_holding(offset);
            }
            Error::Compile { function: index, .. } => function = Some(index),
            _ => {}
        }
        let function = function.filter(|&index| index < self.counts.functions);
        LoadError { error, import, function: function.map(|index| self.function_name(index)) }
    }

    fn function_holding(&self, offset: u32) -> Option<u32> {
        let (mut bodies, _) = self.entries(Section::Code);
        (self.counts.imported_functions..self.counts.functions).find(|_| {
            let start = bodies.offset_in(self.bytes);
            bodies.sized().is_ok() && start < offset && offset <= bodies.offset_in(self.bytes)
        })
    }
}

/// Sections, or the parts of the section `name`: each is an id and its contents.
fn parts(mut reader: Reader<'_>) -> impl Iterator<Item = (u8, Reader<'_>)> {
    core::iter::from_fn(move || Some((reader.byte().ok()?, Reader::new(reader.sized().ok()?))))
}

fn describe<'m>(declarations: &Declarations<'m>, entry: &ImportEntry<'m>) -> Import<'m> {
    let ty = match entry.declared {
        Declared::Function { type_index } => {
            ImportType::Function(declarations.nth_type(type_index).unwrap_or_default())
        }
        Declared::Table(ty) => ImportType::Table(ty.size),
        Declared::Memory(ty) => ImportType::Memory(ty),
        Declared::Global(ty) => ImportType::Global(ty),
    };
    Import { module: entry.module, name: entry.name, ty }
}
