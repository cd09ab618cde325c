//! The types of values, functions, globals, tables and memories, as the module encodes them.

use crate::error::{Checked, Problem, Proposal, Refusal, refuse, require};
use crate::reader::Reader;
use crate::{NEWER_PROPOSALS, limits};
use core::fmt;
use rvjit::Type;

const FUNCTION: u8 = 0x60;
pub(crate) const I32_CODE: u8 = 0x7f;
pub(crate) const I64_CODE: u8 = 0x7e;
pub(crate) const FUNCREF: u8 = 0x70;
pub(crate) const EXTERNREF: u8 = 0x6f;

/// The type that a valid type byte stands for. A `funcref` is an `i64`, and an `externref` an `i32`.
#[inline]
pub(crate) fn value_type(code: u8) -> Type {
    match !code & 3 {
        _ if NEWER_PROPOSALS && code == FUNCREF => Type::I64,
        0 => Type::I32,
        1 => Type::I64,
        2 => Type::F32,
        _ => Type::F64,
    }
}

pub(crate) fn check_value_type(code: u8) -> Checked<u8> {
    if matches!(code, 0x7c..=0x7f) { Ok(code) } else { check_reference_type(code) }
}

#[inline(always)]
pub(crate) fn is_reference(code: u8) -> bool {
    NEWER_PROPOSALS && matches!(code, EXTERNREF | FUNCREF)
}

pub(crate) fn check_reference_type(code: u8) -> Checked<u8> {
    if is_reference(code) { Ok(code) } else { Err(type_refusal(code)) }
}

fn type_refusal(code: u8) -> Refusal {
    let proposal = match code {
        0x7b => Proposal::Simd,
        0x6f | 0x70 => Proposal::ReferenceTypes,
        0x63 | 0x64 => Proposal::FunctionReferences,
        0x69 | 0x74 => Proposal::ExceptionHandling,
        0x4e..=0x50 | 0x5e | 0x5f | 0x6a..=0x6e | 0x71..=0x73 => Proposal::GarbageCollection,
        0x5d | 0x68 | 0x75 => Proposal::StackSwitching,
        0x65 => Proposal::Threads,
        _ => return Problem::BadType.into(),
    };
    proposal.into()
}

/// The parameters and results of a function. An `externref` counts as an `i32` that the firmware
/// chooses, and a `funcref` as an `i64` that only its instance can make. Null is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct FunctionType<'m> {
    /// One type byte each, in the module.
    pub(crate) params: &'m [u8],
    pub(crate) results: &'m [u8],
}

impl<'m> FunctionType<'m> {
    /// The types of the parameters, in order.
    pub fn params(&self) -> impl ExactSizeIterator<Item = Type> + use<'m> {
        self.params.iter().map(|&code| value_type(code))
    }

    /// The types of the results, in order.
    pub fn results(&self) -> impl ExactSizeIterator<Item = Type> + use<'m> {
        self.results.iter().map(|&code| value_type(code))
    }

    /// Whether the type byte of any parameter or result is `such`.
    pub(crate) fn has(&self, such: impl Fn(u8) -> bool) -> bool {
        self.params.iter().chain(self.results).any(|&code| such(code))
    }

    /// How many values an entry to a function of this type takes.
    pub(crate) fn value_count(&self) -> usize {
        self.params.len().max(self.results.len())
    }

    pub(crate) fn read(reader: &mut Reader<'m>) -> Checked<Self> {
        match reader.byte()? {
            FUNCTION => Ok(Self { params: type_list(reader)?, results: type_list(reader)? }),
            other => Err(type_refusal(other)),
        }
    }

    /// The type at `id`, which [`Self::read`] has accepted before.
    pub(crate) fn of(module: &'m [u8], id: TypeId) -> Self {
        let mut reader = Reader::at(module, id.0.wrapping_add(1));
        let params = reader.sized().unwrap_or_default();
        Self { params, results: reader.sized().unwrap_or_default() }
    }
}

/// As in `(i32, f64) -> (i32)`.
impl fmt::Display for FunctionType<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (opening, codes) in [("(", self.params), (") -> (", self.results)] {
            f.write_str(opening)?;
            for (index, &code) in codes.iter().enumerate() {
                f.write_str(if index == 0 { "" } else { ", " })?;
                f.write_str(match code {
                    FUNCREF => "funcref",
                    EXTERNREF => "externref",
                    number => value_type(number).name(),
                })?;
            }
        }
        f.write_str(")")
    }
}

fn type_list<'m>(reader: &mut Reader<'m>) -> Checked<&'m [u8]> {
    let codes = reader.sized()?;
    require(codes.len() <= limits::ARITY as usize, Problem::TooManyValues)?;
    for &code in codes {
        check_value_type(code)?;
    }
    Ok(codes)
}

/// A function type's offset in the module, so never zero. In a module with a table, equal types
/// share the offset of the first, and `call_indirect` compares these numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TypeId(pub(crate) u32);

/// The type of a global.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct GlobalType {
    pub(crate) code: u8,
    pub(crate) mutable: bool,
}

impl GlobalType {
    /// The type of its value.
    pub fn value_type(self) -> Type {
        value_type(self.code)
    }

    /// Whether the guest may set it.
    pub fn is_mutable(self) -> bool {
        self.mutable
    }

    pub(crate) fn read(reader: &mut Reader<'_>) -> Checked<Self> {
        let code = check_value_type(reader.byte()?)?;
        let flags = reader.byte()?;
        require(flags <= 1, Problem::BadFlags)?;
        Ok(Self { code, mutable: flags == 1 })
    }
}

/// The size of a table in elements, or of a memory in pages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Limits {
    /// The size to start with.
    pub initial: u32,
    /// The size that it may never exceed.
    pub maximum: Option<u32>,
}

const HAS_MAXIMUM: u8 = 1;
const SHARED: u8 = 2;
const WIDE_INDEX: u8 = 4;
const HAS_PAGE_SIZE: u8 = 8;

impl Limits {
    fn read(reader: &mut Reader<'_>, flags: u8) -> Checked<Self> {
        require(flags < HAS_PAGE_SIZE, Problem::BadFlags)?;
        require(flags & SHARED == 0, Proposal::Threads)?;
        require(flags & WIDE_INDEX == 0, Proposal::Memory64)?;
        let initial = reader.u32()?;
        let maximum = if flags & HAS_MAXIMUM != 0 { Some(reader.u32()?) } else { None };
        require(initial <= maximum.unwrap_or(initial), Problem::BadLimits)?;
        Ok(Self { initial, maximum })
    }

    /// Whether something of this size may be imported as `wanted`.
    pub(crate) fn satisfies(self, wanted: Self) -> bool {
        self.initial >= wanted.initial
            && self.maximum.is_none_or(|own| own >= self.initial)
            && wanted.maximum.is_none_or(|most| self.maximum.is_some_and(|own| own <= most))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct TableType {
    /// The type byte of its elements.
    pub(crate) code: u8,
    pub(crate) size: Limits,
}

impl TableType {
    pub(crate) fn read(reader: &mut Reader<'_>) -> Checked<Self> {
        let code = match reader.byte()? {
            FUNCREF => FUNCREF,
            // Introduces a table with an initial value.
            0x40 => return refuse(Proposal::FunctionReferences),
            other => check_reference_type(other)?,
        };
        let flags = reader.byte()?;
        Ok(Self { code, size: Limits::read(reader, flags)? })
    }
}

/// The type of a memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct MemoryType {
    pub(crate) pages: Limits,
    pub(crate) page_shift: u32,
}

impl MemoryType {
    const DEFAULT_PAGE_SHIFT: u32 = 16;

    /// Its size in pages.
    pub fn pages(self) -> Limits {
        self.pages
    }

    /// The size of a page: 65,536, or 1 with the custom-page-sizes proposal.
    pub fn page_bytes(self) -> u32 {
        1u32.wrapping_shl(self.page_shift)
    }

    pub(crate) fn initial_bytes(self) -> u64 {
        u64::from(self.pages.initial).wrapping_mul(self.page_bytes().into())
    }

    pub(crate) fn read(reader: &mut Reader<'_>) -> Checked<Self> {
        let flags = reader.byte()?;
        let pages = Limits::read(reader, flags & !HAS_PAGE_SIZE)?;
        let page_shift =
            if flags & HAS_PAGE_SIZE != 0 { reader.u32()? } else { Self::DEFAULT_PAGE_SHIFT };
        if page_shift != 0 {
            require(page_shift == Self::DEFAULT_PAGE_SHIFT, Problem::BadPageSize)?;
            require(pages.maximum.unwrap_or(pages.initial) <= 1 << 16, Problem::BadLimits)?;
        }
        Ok(Self { pages, page_shift })
    }
}

/// What an import or export is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
#[repr(u32)]
pub enum Kind {
    /// A function.
    Function,
    /// A table.
    Table,
    /// A memory.
    Memory,
    /// A global.
    Global,
}

impl Kind {
    pub(crate) fn read(reader: &mut Reader<'_>) -> Checked<Self> {
        match reader.byte()? {
            0 => Ok(Self::Function),
            1 => Ok(Self::Table),
            2 => Ok(Self::Memory),
            3 => Ok(Self::Global),
            4 => refuse(Proposal::ExceptionHandling),
            _ => refuse(Problem::BadFlags),
        }
    }
}
