//! The safe face of a [`State`], for the firmware that runs a program and for its helpers.
//!
//! Invariant (granted means borrowed): while a program runs, every region in its state is memory
//! that the context or the run has borrowed, mutably if the region is writable.

use core::marker::PhantomData;

use rvjit::Address;

use crate::state::Abort;
use crate::{Globals, ObjectFile, Region, State};

/// The memory and fuel that programs run with. It can be used for many runs and many programs.
#[derive(Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Context<'a> {
    pub(crate) state: State,
    /// The file whose globals are granted.
    file: Option<ObjectFile<'a>>,
    granted: PhantomData<&'a mut [u8]>,
}

impl<'a> Context<'a> {
    /// A context with fuel for a million instructions. `stack` needs
    /// [`Program::stack_bytes`](crate::Program::stack_bytes), which is 64 words for a program
    /// without local calls. Each run finds it zero.
    pub fn new(stack: &'a mut [u64]) -> Self {
        let mut state = State::new();
        state.grant(Region::STACK, Address::of(stack.as_mut_ptr()), size_of_val(stack), true);
        Context { state, file: None, granted: PhantomData }
    }

    /// Lets programs read and write `bytes` at one of the [extra](Region::EXTRA) regions. Returns
    /// `false`, and does nothing, for the other two.
    pub fn grant(&mut self, region: Region, bytes: &'a mut [u8]) -> bool {
        self.grant_extra(region, Address::of(bytes.as_mut_ptr()), bytes.len(), true)
    }

    /// Like [`grant`](Self::grant), for reading only.
    pub fn grant_read_only(&mut self, region: Region, bytes: &'a [u8]) -> bool {
        self.grant_extra(region, Address::of(bytes.as_ptr()), bytes.len(), false)
    }

    /// Like [`grant`](Self::grant), for memory that an interrupt or another core also uses. An
    /// atomic operation on it that the core cannot do in one step traps with
    /// [`TrapKind::NotAtomic`](crate::TrapKind::NotAtomic).
    ///
    /// # Safety
    ///
    /// `bytes` must be valid for reads and writes while the context is in use, and helpers must
    /// not take a slice of any part that something else changes meanwhile.
    pub unsafe fn grant_shared(&mut self, region: Region, bytes: *mut [u8]) -> bool {
        let is_extra = Region::EXTRA.contains(&region);
        if is_extra {
            self.state.grant(region, Address::of(bytes.cast::<u8>()), bytes.len(), true);
        }
        is_extra
    }

    fn grant_extra(&mut self, region: Region, start: Address, len: usize, writable: bool) -> bool {
        let is_extra = Region::EXTRA.contains(&region);
        if is_extra {
            self.state.grant_exclusive(region, start, len, writable);
        }
        is_extra
    }

    /// Lends an object file's constants, variables and maps, in place of any earlier ones.
    pub fn set_globals(&mut self, globals: Globals<'a>) {
        let Globals { file, storage } = globals;
        let (file_at, storage_at) = (file.bytes().as_ptr(), storage.as_mut_ptr());
        self.state.grant_globals(&file, Address::of(file_at), Address::of(storage_at));
        self.file = Some(file);
    }

    /// The globals that were [set](Self::set_globals), to read or change between runs.
    pub fn globals(&mut self) -> Option<Globals<'_>> {
        let (file, start) = (self.file?, self.state.storage().start.as_ptr().cast_mut());
        // SAFETY: `set_globals` took this slice for as long as the context lives, and the borrow
        // of `self` keeps programs and other slices away from it.
        let storage = unsafe { core::slice::from_raw_parts_mut(start, file.storage_bytes()) };
        Some(Globals { file, storage })
    }

    /// Has `log` called with each line that a program gives to `bpf_printk`. Without this, they
    /// are dropped. The bytes are the program's, so they may be anything.
    pub fn set_log(&mut self, log: fn(&[u8])) {
        self.state.set_log(log);
    }

    /// Sets the fuel that each run starts with, up to `i32::MAX`.
    ///
    /// Entering a loop or going round it costs the loop's length, and a local call the length of
    /// the function. So a run executes no more instructions than its fuel plus the program's length.
    pub fn set_fuel(&mut self, instructions: u32) {
        self.state.set_fuel(instructions);
    }
}

/// The running program, as a helper sees it.
#[derive(Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(transparent)]
pub struct Caller(pub(crate) State);

impl Caller {
    /// The `len` bytes at the program's `address`, if it may read them all.
    pub fn bytes(&self, address: u64, len: u64) -> Option<&[u8]> {
        let start = self.0.translate(address, len, false)?.as_ptr();
        // SAFETY: granted means borrowed, and the program is paused while `self` exists.
        Some(unsafe { core::slice::from_raw_parts(start, len as usize) })
    }

    /// The `len` bytes at the program's `address`, if it may write them all.
    pub fn bytes_mut(&mut self, address: u64, len: u64) -> Option<&mut [u8]> {
        let start = self.0.translate(address, len, true)?.as_ptr().cast_mut();
        // SAFETY: as in `bytes`; the borrow of `self` keeps this the only slice.
        Some(unsafe { core::slice::from_raw_parts_mut(start, len as usize) })
    }

    /// Ends the run with [`TrapKind::Aborted`](crate::TrapKind::Aborted) once the helper returns.
    pub fn abort(&mut self) {
        self.0.abort(Abort::Asked);
    }
}

#[cfg(all(test, target_pointer_width = "64"))]
mod tests {
    use super::*;

    #[test]
    fn helpers_reach_granted_memory_and_nothing_else() {
        let (mut stack, mut counters, constants) = ([0; 64], [1, 2, 3, 4], [5, 6]);
        let [first, second, unused, ..] = Region::EXTRA;
        let mut context = Context::new(&mut stack);
        assert!(context.grant(first, &mut counters));
        assert!(context.grant_read_only(second, &constants));
        assert!(!context.grant_read_only(Region::STACK, &constants));
        let mut caller = Caller(context.state);

        caller.bytes_mut(first.address() + 1, 3).unwrap().fill(9);
        assert_eq!(caller.bytes(first.address(), 4), Some(&[1, 9, 9, 9][..]));
        assert_eq!(caller.bytes(second.address() + 1, 1), Some(&[6][..]));
        assert_eq!(caller.bytes_mut(second.address(), 1), None);
        for (address, len) in [
            (first.address() + 1, 4),
            (first.address() + 1, u64::MAX),
            (first.address(), 1 << 32),
            (first.address() - 1, 1),
            (unused.address(), 0),
            (0, 0),
            (u64::MAX, 1),
        ] {
            assert_eq!(caller.bytes(address, len), None, "{len} bytes at {address:#x}");
        }
    }
}
