//! What a `Jit` knows about all its functions together.

use core::cell::Cell;

use super::{Flags, FunctionId, Offset, Row, Shape, Stub, lazy_word};
use crate::memory::Lent;
use crate::{Address, CodeMemory, Config};

pub(crate) struct Totals {
    /// The start of the first code memory.
    pub origin: Address,
    pub stub: Stub,
    /// Where stubs lead when they have nowhere to go, if this code memory has a stub.
    pub undefined: Offset,
    /// How many rows are [dangling](Row::is_dangling). No code may run unless it is zero.
    pub dangling: usize,
    /// A compile has changed rows, and has not finished. See [`Totals::take_back`].
    pub is_tentative: bool,
    /// A unit has begun and has not ended.
    pub is_in_unit: bool,
    pub trap_free: TrapFree,
    /// Where in the code memory a relay to the careful path is that later functions may share.
    pub relay: usize,
}

impl Totals {
    pub const NO_RELAY: usize = usize::MAX;

    pub fn new(memory: &CodeMemory<'_>, config: &Config) -> Totals {
        Totals {
            origin: memory.start(),
            stub: Stub::for_memory(memory.capacity(), config),
            undefined: Offset::NONE,
            dangling: 0,
            is_tentative: false,
            is_in_unit: false,
            relay: Totals::NO_RELAY,
            trap_free: TrapFree(Cell::new(TrapFree::NONE)),
        }
    }

    /// Leads the finished stub at `stub` somewhere else.
    pub fn point(&self, memory: &mut Lent<'_>, stub: Offset, to: Offset) {
        let (Some(stub), Some(to)) = (stub.address(self.origin), to.address(self.origin)) else {
            return;
        };
        let (words, (start, len)) = (self.stub.words(stub, to), self.stub.changing_part());
        let bytes = words.map(u32::to_le_bytes);
        let changing = bytes.as_flattened().get(start..start.wrapping_add(len));
        memory.patch(stub.plus(start), changing.unwrap_or_default());
    }

    /// Makes the lazy function `id`, whose stub this is, wait for its next call.
    pub fn point_to_loader(&self, memory: &mut Lent<'_>, id: FunctionId, stub: Offset) {
        if self.stub != Stub::Near {
            self.point(memory, stub, Offset(stub.0.wrapping_add(self.stub.bytes() as u32)));
        } else if let Some(stub) = stub.address(self.origin) {
            memory.patch(stub, &lazy_word(id).to_le_bytes());
        }
    }

    /// Whether `stub` lies in what a compile that has not finished reserved.
    pub fn is_unfinished(&self, memory: &CodeMemory<'_>, stub: Offset) -> bool {
        let unused = memory.next_address();
        let distance = stub.address(self.origin).and_then(|stub| stub.offset_from(unused));
        distance.is_some_and(|distance| distance < memory.free())
    }

    /// Undoes what a compile that failed, or whose builder was dropped or forgotten, did to `rows`.
    pub fn take_back(&mut self, memory: &CodeMemory<'_>, rows: &mut [Row]) {
        self.is_tentative = false;
        for row in rows {
            if self.is_unfinished(memory, row.stub) {
                *row = Row::DECLARED;
            } else if row.has(Flags::TENTATIVE_SHAPE) {
                row.remove(Flags::TENTATIVE_SHAPE);
                row.set_shape(Shape::UNKNOWN);
            }
        }
    }
}

/// The functions that plain function pointers may reach, and that must therefore never trap: the
/// least and the greatest of their ids.
pub(crate) struct TrapFree(Cell<(u32, u32)>);

// SAFETY: only `Jit::c_function` touches the cell through a shared `Jit`, and its caller promises
// that no other thread is in it.
unsafe impl Sync for TrapFree {}

impl TrapFree {
    const NONE: (u32, u32) = (u32::MAX, 0);

    /// Adds `id`, and with it all functions if it calls others.
    pub fn add(&self, id: FunctionId, calls_others: bool) {
        let ((least, greatest), number) = (self.0.get(), id.to_bits());
        let all = (0, u32::MAX);
        self.0.set(if calls_others { all } else { (least.min(number), greatest.max(number)) });
    }

    pub fn has(&self, id: FunctionId) -> bool {
        let (least, greatest) = self.0.get();
        (least..=greatest).contains(&id.to_bits())
    }

    pub fn clear(&mut self) {
        self.0.set(TrapFree::NONE);
    }
}
