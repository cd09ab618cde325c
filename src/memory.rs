//! Code memory: where code is written, where it runs, and how it gets from one to the other.
//!
//! Invariant (published prefix): the bytes before the cursor are finished code that the
//! publish hook has seen. Work in progress lies after the cursor, so abandoning it takes
//! no action.
//!
//! The *room* is what lies between the cursor and `end`. That is all the rest of the memory, unless
//! a `Jit` has moved the room to a place that it freed.

use core::cell::Cell;
use core::fmt;
use core::ops::Range;

use crate::Address;

/// Every piece of code starts on this boundary, which suits cores without compressed
/// instructions, trap vectors, and instruction RAM that can be read only in words.
const CODE_ALIGNMENT: usize = 4;

/// A finished range of code, as the publish hook receives it.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Published<'a> {
    /// The code, at the address it was written to.
    pub bytes: &'a [u8],
    /// The address its first byte runs at.
    pub address: Address,
}

/// Makes freshly written code visible to instruction fetch.
///
/// On most cores this is [`fence_i`]. A core with a write-back data cache must also clean
/// the range; a host may copy it into an emulator.
pub type PublishHook<'a> = &'a (dyn Fn(Published<'_>) + Sync);

/// The publish hook for cores on which `fence.i` is enough.
///
/// On a core of another architecture it does nothing.
pub fn fence_i(_: Published<'_>) {
    #[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
    // SAFETY: the instruction only orders this core's fetches after its stores.
    unsafe {
        core::arch::asm!(
            ".option push",
            ".option arch, +zifencei",
            "fence.i",
            ".option pop",
            options(nostack, preserves_flags)
        );
    }
}

/// A position in a [`CodeMemory`], to release code back to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct CodeMark(usize);

impl CodeMark {
    pub(crate) fn at(bytes: usize) -> CodeMark {
        CodeMark(bytes)
    }

    pub(crate) fn bytes(self) -> usize {
        self.0
    }
}

/// Memory that the caller lends for generated code, filled from its start.
///
/// Code is written through a slice and runs at an [`Address`]; on some chips the two differ.
/// Bytes before the first 4-aligned run address stay unused.
///
/// ```
/// use rvjit::{Address, CodeMemory};
///
/// // Code that will be copied to flash at 0x4200_0000 before it runs.
/// let mut buffer = [0; 256];
/// let memory = CodeMemory::staging(&mut buffer, Address::new(0x4200_0000));
/// assert_eq!(memory.free(), 256);
/// assert!(!memory.is_executable());
/// ```
pub struct CodeMemory<'a> {
    bytes: &'a mut [u8],
    start: Address,
    used: usize,
    end: usize,
    publish: Option<PublishHook<'a>>,
    executable: bool,
}

impl<'a> CodeMemory<'a> {
    /// Memory for code that will run at `start` somewhere else or later: in flash, on
    /// another device or in an emulator. It cannot be called where it is.
    pub fn staging(bytes: &'a mut [u8], start: Address) -> Self {
        let room = Address::MAX.offset_from(start).unwrap_or(usize::MAX).saturating_add(1);
        let len = bytes.len().min(room);
        let bytes = bytes.get_mut(..len).unwrap_or_default();
        CodeMemory { bytes, start, used: 0, end: len, publish: None, executable: false }
    }

    /// Memory that this core runs at the address it is written to.
    ///
    /// # Safety
    ///
    /// This core must be able to fetch instructions from `bytes`, and must see what was
    /// written to a range once `publish` has returned for it.
    pub unsafe fn executable(bytes: &'a mut [u8], publish: PublishHook<'a>) -> Self {
        let start = Address::of(bytes.as_mut_ptr());
        // SAFETY: the caller's promise is this one, with both addresses equal.
        unsafe { Self::executable_at(bytes, start, publish) }
    }

    /// Memory that this core writes through `bytes` and runs at `start`.
    ///
    /// # Safety
    ///
    /// Fetching from `start` onwards must give the contents of `bytes`, for each range once
    /// `publish` has returned for it.
    pub unsafe fn executable_at(
        bytes: &'a mut [u8],
        start: Address,
        publish: PublishHook<'a>,
    ) -> Self {
        CodeMemory { executable: true, publish: Some(publish), ..Self::staging(bytes, start) }
    }

    /// Staging memory that reports each finished range to `publish`, which might write it to
    /// flash or to an emulator.
    pub fn staging_with(bytes: &'a mut [u8], start: Address, publish: PublishHook<'a>) -> Self {
        CodeMemory { publish: Some(publish), ..Self::staging(bytes, start) }
    }

    /// Whether this core may call code in this memory.
    pub fn is_executable(&self) -> bool {
        self.executable
    }

    /// The address at which the first byte runs.
    pub fn start(&self) -> Address {
        self.start
    }

    /// The address at which the next piece of code will run.
    pub fn next_address(&self) -> Address {
        self.start.plus(self.next_offset())
    }

    /// The size of the memory in bytes.
    pub fn capacity(&self) -> usize {
        self.bytes.len()
    }

    /// The bytes taken by finished code, with the padding between its pieces. Places that a
    /// `Jit` has freed count too, unless the next piece will follow all the others.
    pub fn used(&self) -> usize {
        if self.end < self.bytes.len() { self.bytes.len() } else { self.used }
    }

    /// The bytes left for the next piece of code.
    pub fn free(&self) -> usize {
        self.end.saturating_sub(self.next_offset())
    }

    /// All finished code. Its first byte runs at [`start`](Self::start).
    pub fn code(&self) -> &[u8] {
        self.bytes.get(..self.used()).unwrap_or_default()
    }

    /// The `len` bytes of finished code that run at `address`.
    pub fn code_at(&self, address: Address, len: usize) -> Option<&[u8]> {
        self.code().get(address.offset_from(self.start)?..)?.get(..len)
    }

    /// The present end of finished code.
    pub fn mark(&self) -> CodeMark {
        CodeMark(self.used)
    }

    /// Gives up all code finished since `mark`. Its addresses must not be called again.
    pub fn release(&mut self, mark: CodeMark) {
        self.used = self.used.min(mark.0);
    }

    /// Overwrites the finished code at `address` with `bytes` and publishes the change.
    ///
    /// Returns `false`, and changes nothing, unless the range is all finished code. Two or four
    /// aligned bytes, or eight on a 64-bit core, are one store, so an interrupt sees the old ones
    /// or the new. No interrupt or other core may be running a range of any other kind.
    #[must_use]
    pub fn patch(&mut self, address: Address, bytes: &[u8]) -> bool {
        self.try_patch(address, bytes).is_some()
    }

    fn try_patch(&mut self, address: Address, bytes: &[u8]) -> Option<()> {
        let (offset, used) = (address.offset_from(self.start)?, self.used());
        let old = self.bytes.get_mut(offset..used)?.get_mut(..bytes.len())?;
        let is_stored = store_at_once(old, bytes, u32::from_ne_bytes)
            || store_at_once(old, bytes, u16::from_ne_bytes)
            || size_of::<usize>() > size_of::<u32>()
                && store_at_once(old, bytes, usize::from_ne_bytes);
        if !is_stored {
            old.iter_mut().zip(bytes).for_each(|(old, new)| *old = *new);
        }
        if let Some(publish) = self.publish {
            publish(Published { bytes: old, address });
        }
        Some(())
    }

    /// Finished code and the room after it.
    pub(crate) fn all_bytes(&self) -> &[u8] {
        self.bytes
    }

    /// The same, to keep notes in places that hold no code.
    pub(crate) fn all_bytes_mut(&mut self) -> &mut [u8] {
        self.bytes
    }

    /// The offsets of the room's whole words.
    pub(crate) fn room(&self) -> Range<usize> {
        let start = self.next_offset();
        start..start.wrapping_add(self.free() & !(CODE_ALIGNMENT - 1))
    }

    /// Makes these whole words the room. Nothing in them may be in use.
    pub(crate) fn move_room(&mut self, room: Range<usize>) {
        let is_last = self.bytes.len().wrapping_sub(room.end) < CODE_ALIGNMENT;
        (self.used, self.end) = (room.start, if is_last { self.bytes.len() } else { room.end });
    }

    /// Makes an empty memory stand for other addresses.
    pub(crate) fn move_to(&mut self, start: Address) {
        self.start = start;
    }

    /// Forgets the first `count` bytes of finished code, so that the memory stands for later addresses.
    pub(crate) fn slide(&mut self, count: usize) {
        let bytes = self.bytes.get_mut(..self.used).unwrap_or_default();
        let bytes = Cell::from_mut(bytes).as_slice_of_cells();
        bytes.iter().zip(bytes.iter().skip(count)).for_each(|(to, from)| to.set(from.get()));
        (self.start, self.used) = (self.start.plus(count), self.used.saturating_sub(count));
    }

    /// How many bytes come before the first word boundary.
    pub(crate) fn skew(&self) -> usize {
        (self.start.get() as usize).wrapping_neg() % CODE_ALIGNMENT
    }

    /// Takes `len` bytes at a multiple of `align` off the end, if they are unused.
    pub(crate) fn set_aside(&mut self, len: usize, align: usize) -> Option<&'a mut [u8]> {
        let excess = self.bytes.as_ptr_range().end.addr() & align.wrapping_sub(1);
        let at =
            self.bytes.len().checked_sub(len.wrapping_add(excess)).filter(|&at| at >= self.used)?;
        let aside;
        (self.bytes, aside) = core::mem::take(&mut self.bytes).split_at_mut_checked(at)?;
        self.end = at;
        aside.get_mut(..len)
    }

    /// The room for the next piece of code, and the address at which it will run.
    #[inline(always)]
    pub(crate) fn unused(&mut self) -> (&mut [u8], Address) {
        let offset = self.next_offset();
        (self.bytes.get_mut(offset..self.end).unwrap_or_default(), self.start.plus(offset))
    }

    /// Keeps and publishes the first `len` bytes of [`unused`](Self::unused), and returns
    /// their run address.
    #[inline(never)]
    pub(crate) fn commit(&mut self, len: usize) -> Address {
        let offset = self.next_offset();
        let address = self.start.plus(offset);
        let piece = self.bytes.get_mut(self.used..offset.wrapping_add(len));
        if let Some((padding, bytes)) =
            piece.and_then(|it| it.split_at_mut_checked(offset.wrapping_sub(self.used)))
        {
            clear_padding(padding);
            Uncommitted { used: &mut self.used, offset, publish: self.publish }
                .commit(bytes, address);
        }
        address
    }

    pub(crate) fn publish_all(&self) {
        if let Some(publish) = self.publish {
            publish(Published { bytes: self.code(), address: self.start });
        }
    }

    /// [`unused`](Self::unused), and a way to commit while that is still borrowed.
    pub(crate) fn open(&mut self) -> (&mut [u8], Address, Uncommitted<'_>) {
        let (offset, address) = (self.next_offset(), self.next_address());
        clear_padding(self.bytes.get_mut(self.used..offset).unwrap_or_default());
        let uncommitted = Uncommitted { used: &mut self.used, offset, publish: self.publish };
        (self.bytes.get_mut(offset..self.end).unwrap_or_default(), address, uncommitted)
    }

    /// This memory for as long as it is borrowed.
    #[inline(always)]
    pub(crate) fn lend(&mut self) -> Lent<'_> {
        // SAFETY: only the lifetime changes, to a shorter one. That could do harm only by storing
        // a short-lived reference in the memory, and no method of `Lent` stores any.
        Lent(unsafe { &mut *core::ptr::from_mut(self).cast() })
    }

    #[inline(always)]
    fn next_offset(&self) -> usize {
        let end = self.start.plus(self.used).get() as usize;
        self.used.wrapping_add(end.wrapping_neg() % CODE_ALIGNMENT)
    }
}

/// Writes `bytes` as one `T`, if they are as many and `place` is aligned for it.
fn store_at_once<T, const N: usize>(
    place: &mut [u8],
    bytes: &[u8],
    whole: fn([u8; N]) -> T,
) -> bool {
    let (Ok(bytes), true) = (bytes.try_into(), place.len() == N) else { return false };
    let place = place.as_mut_ptr().cast::<T>();
    if place.is_aligned() {
        // SAFETY: `T` is an integer of `N` bytes, and `place` is aligned and as long.
        unsafe { place.write_volatile(whole(bytes)) };
    }
    place.is_aligned()
}

/// The image of the memory must not depend on what it held before.
#[inline(always)]
fn clear_padding(padding: &mut [u8]) {
    for byte in padding {
        *byte = 0;
        // This keeps a loop of at most three turns from becoming a call of `memset`.
        core::hint::black_box(());
    }
}

/// A borrowed [`CodeMemory`] without its own lifetime, so that a builder needs only one.
pub(crate) struct Lent<'a>(&'a mut CodeMemory<'a>);

impl Lent<'_> {
    #[inline(never)]
    pub(crate) fn room(&mut self) -> &mut [u8] {
        self.0.unused().0
    }

    pub(crate) fn get(&self) -> &CodeMemory<'_> {
        self.0
    }

    #[inline(always)]
    pub(crate) fn commit(&mut self, len: usize) -> Address {
        self.0.commit(len)
    }

    #[inline(always)]
    pub(crate) fn patch(&mut self, address: Address, bytes: &[u8]) -> bool {
        self.0.patch(address, bytes)
    }
}

/// The right to keep the piece of code that is being written.
pub(crate) struct Uncommitted<'a> {
    used: &'a mut usize,
    offset: usize,
    publish: Option<PublishHook<'a>>,
}

impl Uncommitted<'_> {
    /// `bytes` and `address` must be the start of the room that came with this.
    #[inline(always)]
    pub(crate) fn commit(self, bytes: &[u8], address: Address) {
        if bytes.is_empty() {
            return;
        }
        *self.used = self.offset.wrapping_add(bytes.len());
        if let Some(publish) = self.publish {
            publish(Published { bytes, address });
        }
    }
}

impl fmt::Debug for CodeMemory<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CodeMemory")
            .field("start", &self.start)
            .field("used", &self.used())
            .field("capacity", &self.capacity())
            .field("executable", &self.executable)
            .finish()
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for CodeMemory<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "{} of {} bytes at {}", self.used(), self.capacity(), self.start);
    }
}
