//! A guest's memory of which only a part is backed.
//!
//! The sandbox is the part that is backed, so a guest's address less the window's start is an
//! address in the sandbox. Both are under 2 GiB, so one from below the window wraps to far above it.

use crate::build;
use crate::error::Error;
use crate::instantiate::Memory;
use crate::limits;
use crate::module::{Module, Section};
use crate::opcode;
use crate::reader::Reader;
use crate::region::Region;
use crate::types::{GlobalType, MemoryType};
use rvjit::{Binary, Builder, Condition, Value};

/// The builder shares a guard best among offsets in the same unit of this size.
const PREFERRED_ALIGNMENT: u32 = 1024;

/// Where a window starts, and the only way to this module: other firmware does not link it.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub(crate) start: u32,
    pub(crate) ways: &'static Ways,
}

/// Each takes the window's start first.
pub(crate) struct Ways {
    pub(crate) size: fn(u32, MemoryType, &Region<'_>) -> Result<Memory, Error>,
    pub(crate) place: fn(u32, &mut Builder<'_>, Value, u32) -> (Value, u32),
    pub(crate) range: fn(u32, &mut Builder<'_>, &Memory, Value, Value) -> Value,
}

impl Window {
    pub(crate) const fn new(start: u32) -> Self {
        Self { start, ways: &Ways { size, place, range } }
    }

    /// A window that can be laid out, but not compiled for.
    #[inline(always)]
    pub(crate) const fn without_compiler(self) -> Self {
        const WAYS: Ways =
            Ways { size, place: |_, _, at, offset| (at, offset), range: |_, _, _, at, _| at };
        Self { start: self.start, ways: &WAYS }
    }
}

/// The address and offset in the sandbox for the guest's.
fn place(start: u32, b: &mut Builder<'_>, address: Value, offset: u32) -> (Value, u32) {
    match offset.overflowing_sub(start) {
        (offset, false) => (address, offset),
        // An offset that stayed apart could not bring a wrapped address back into the window.
        (addend, true) => (build::with_constant(b, Binary::Add, address, addend as i32), 0),
    }
}

/// Where in the sandbox to check for `length` bytes at the guest's `address`. An empty range may
/// lie anywhere in the guest's memory, as an empty slice does.
fn range(start: u32, b: &mut Builder<'_>, memory: &Memory, address: Value, length: Value) -> Value {
    let inside = place(start, b, address, 0).0;
    let declared = build::word(b, memory.initial.wrapping_add(memory.unbacked));
    let is_declared = b.compare(Condition::LeU, address, declared);
    let zero = build::word(b, 0);
    let if_empty = b.select(is_declared, zero, inside);
    b.select(length, inside, if_empty)
}

/// A memory of type `ty` whose window is `lent`.
fn size(start: u32, ty: MemoryType, lent: &Region<'_>) -> Result<Memory, Error> {
    let declared = u32::try_from(ty.initial_bytes()).ok().filter(|&it| it <= limits::BYTES);
    let declared = declared.ok_or(Error::MemoryTooLarge)?;
    if start > declared || !start.is_multiple_of(8) {
        return Err(Error::MisplacedWindow);
    }
    let end = lent.bytes.len().saturating_add(start as usize).min(limits::BYTES as usize) as u32;
    let most_pages = end.wrapping_shr(ty.page_shift).min(ty.pages.maximum.unwrap_or(u32::MAX));
    let initial = declared.min(end).wrapping_sub(start);
    Ok(Memory {
        address: lent.address,
        initial,
        capacity: most_pages.wrapping_shl(ty.page_shift).saturating_sub(start).max(initial),
        unbacked: declared.wrapping_sub(initial),
        page_shift: ty.page_shift,
        is_imported: false,
    })
}

impl Module<'_> {
    /// A start for [`Options::window`](crate::Options::window) that takes in all the data, and
    /// `stack_bytes` of the guest's stack.
    ///
    /// It takes the first global for the stack pointer, as clang, rustc, Zig and Emscripten have it.
    /// Without such a global the start is zero.
    pub fn window_start(&self, stack_bytes: u32) -> u32 {
        let (mut globals, _) = self.entries(Section::Global);
        let is_variable = GlobalType::read(&mut globals).is_ok_and(|ty| ty.mutable);
        let stack = constant_address(&mut globals).filter(|_| is_variable).unwrap_or(0);
        let (mut segments, count) = self.entries(Section::Data);
        let lowest = (0..count).try_fold(stack.saturating_sub(stack_bytes), |lowest, _| {
            let start = match segments.u32().ok()? {
                0 => constant_address(&mut segments)?,
                // Only the guest knows where a passive segment goes.
                _ => return None,
            };
            segments.sized().ok().and(Some(lowest.min(start)))
        });
        lowest.unwrap_or(0) & !(PREFERRED_ALIGNMENT - 1)
    }
}

/// Reads a constant expression, if it is one `i32.const`.
fn constant_address(reader: &mut Reader<'_>) -> Option<u32> {
    let (first, value, last) = (reader.byte().ok()?, reader.i32().ok()?, reader.byte().ok()?);
    (first == opcode::I32_CONST && last == opcode::END).then_some(value as u32)
}
