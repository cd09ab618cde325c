//! What runs a guest and holds its bytes: this core, or the emulator.

use super::host::Handler;
use crate::trap::Trap;
use core::marker::PhantomData;
use rvjit::{Address, TrapCode, TrapRecord};

pub(super) enum Processor<'p> {
    Native(PhantomData<&'p mut [u8]>),
    #[cfg(feature = "emulator")]
    Emulated(super::emulated::Board<'p>),
}

/// A way into the guest.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub(super) thunk: Address,
    pub(super) function: Address,
}

impl Processor<'_> {
    pub(super) const NATIVE: Self = Self::Native(PhantomData);

    #[inline(always)]
    pub(super) fn reborrow(&mut self) -> Processor<'_> {
        match self {
            Self::Native(_) => Processor::NATIVE,
            #[cfg(feature = "emulator")]
            Self::Emulated(board) => Processor::Emulated(board.reborrow()),
        }
    }

    /// # Safety
    /// The bytes must be lent to the plug-in whose processor this is.
    #[inline(always)]
    pub(super) unsafe fn read(&self, address: Address, length: usize) -> &[u8] {
        match self {
            // SAFETY: the guest, which alone could change them, runs only under `&mut self`.
            Self::Native(_) => unsafe { core::slice::from_raw_parts(address.as_ptr(), length) },
            #[cfg(feature = "emulator")]
            Self::Emulated(board) => board.read(address, length),
        }
    }

    /// # Safety
    /// As for [`read`](Self::read).
    #[inline(always)]
    pub(super) unsafe fn write(&mut self, address: Address, bytes: &[u8]) {
        match self {
            // SAFETY: they are lent, and nothing that `read` gave is still borrowed.
            Self::Native(_) => unsafe {
                address.as_ptr().cast_mut().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
            },
            #[cfg(feature = "emulator")]
            Self::Emulated(board) => board.write(address, bytes),
        }
    }

    /// # Safety
    /// The same, and the word must be aligned.
    #[inline(always)]
    pub(super) unsafe fn word(&self, address: Address) -> u32 {
        match self {
            // SAFETY: the caller's promise.
            Self::Native(_) => unsafe { address.as_ptr().cast::<u32>().read() },
            #[cfg(feature = "emulator")]
            Self::Emulated(board) => crate::state::read(board.read(address, 4), 0),
        }
    }

    /// # Safety
    /// As for [`word`](Self::word).
    #[inline(always)]
    pub(super) unsafe fn set_word(&mut self, address: Address, word: u32) {
        match self {
            // SAFETY: the caller's promise.
            Self::Native(_) => unsafe { address.as_ptr().cast::<u32>().cast_mut().write(word) },
            #[cfg(feature = "emulator")]
            Self::Emulated(board) => board.write(address, &word.to_le_bytes()),
        }
    }

    /// Calls through a thunk, and gives any trap with its address. The emulator has a stack, and so
    /// a limit, of its own.
    ///
    /// # Safety
    /// `target` must be the plug-in's, `slots` must suit its type, and the running frame must be set.
    #[inline(always)]
    pub(super) unsafe fn enter(
        &mut self,
        target: Target,
        slots: &mut [u64],
        stack_limit: usize,
    ) -> Result<(), (Trap, Address)> {
        type Thunk = unsafe extern "C" fn(*mut u64, *mut TrapRecord, *const u8);
        match self {
            Self::Native(_) => {
                let mut record = TrapRecord { stack_limit, ..TrapRecord::default() };
                // SAFETY: a thunk has this type, and the plug-in holds its executable memory.
                unsafe {
                    let thunk = core::mem::transmute::<*const u8, Thunk>(target.thunk.as_ptr());
                    thunk(slots.as_mut_ptr(), &raw mut record, target.function.as_ptr());
                }
                match record.code {
                    0 => Ok(()),
                    code => {
                        Err((trap(TrapCode::new(code as u8)), Address::new(record.address as u64)))
                    }
                }
            }
            #[cfg(feature = "emulator")]
            Self::Emulated(board) => board.enter(target, slots),
        }
    }
}

#[cold]
pub(super) fn trap(code: TrapCode) -> Trap {
    Trap::from_code(code).unwrap_or(Trap::Unreachable)
}

/// Where generated code on this core leaves for a [`Handler`]. Pointers come as `u64`s, which hold
/// a PC's too when the guest is emulated.
pub(super) unsafe extern "C" fn dispatch(
    handler: u64,
    frame: u64,
    slots: *mut u64,
    count: u32,
) -> u32 {
    // SAFETY: the code passes so many slots of its own frame.
    let slots = unsafe { core::slice::from_raw_parts_mut(slots, count as usize) };
    // SAFETY: it passes a handler that was linked, and the frame that the call set.
    unsafe { handle(handler, frame, Processor::NATIVE, slots).into() }
}

/// # Safety
/// The numbers must be a [`Handler`] and the running frame for it.
#[inline(always)]
pub(super) unsafe fn handle(
    handler: u64,
    frame: u64,
    processor: Processor<'_>,
    slots: &mut [u64],
) -> bool {
    let [handler, frame] =
        [handler, frame].map(|it| core::ptr::with_exposed_provenance(it as usize));
    // SAFETY: the caller's promise.
    unsafe { core::mem::transmute::<*const (), Handler>(handler)(frame, processor, slots) }
}
