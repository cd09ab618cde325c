//! A plug-in on the emulator.

use super::caller::refuel;
use super::generate::DISPATCH;
use super::host::Host;
use super::index::{Index, Loaded};
use super::processor::{self, Processor, Target};
use super::{Plugin, Settings, load};
use crate::emulated::{room_for_tables, zeros};
use crate::{Error, LoadError, Module, Region, Trap, limits, state};
use rvjit::{Address, Entry, Jit};
use rvjit_emulator::{Fault, Stop, Testbed};
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::vec;
use std::vec::Vec;

#[derive(Default)]
struct Shared {
    /// By the address of the thunk.
    entries: RefCell<HashMap<u64, Entry>>,
    fault: RefCell<Option<Fault>>,
}

pub(super) struct Board<'b> {
    bed: &'b mut Testbed,
    shared: Rc<Shared>,
}

impl Board<'_> {
    pub(super) fn reborrow(&mut self) -> Board<'_> {
        Board { bed: self.bed, shared: self.shared.clone() }
    }

    pub(super) fn read(&self, address: Address, length: usize) -> &[u8] {
        self.bed.machine.read(address.get(), length).unwrap_or_default()
    }

    pub(super) fn write(&mut self, address: Address, bytes: &[u8]) {
        // Loading has mapped all that is ever written.
        let _ = self.bed.machine.write(address.get(), bytes);
    }

    pub(super) fn enter(
        &mut self,
        target: Target,
        slots: &mut [u64],
    ) -> Result<(), (Trap, Address)> {
        let entry = self.shared.entries.borrow().get(&target.thunk.get()).copied();
        let entry = entry.ok_or((Trap::Fault, target.thunk))?.to(target.function);
        self.bed.call_entry(&entry, slots).map_err(|stop| match stop {
            Stop::Trap { code, address } => (processor::trap(code), address),
            Stop::Fault(fault) => {
                let after = Address::new(fault.pc).plus(1);
                self.shared.fault.replace(Some(fault));
                (Trap::Fault, after)
            }
        })
    }

    /// Lends `work` copies of the memory and the state, and puts them on the board afterwards.
    pub(super) fn with_regions(
        &mut self,
        [(memory_at, memory_bytes), (state_at, state_bytes)]: [(Address, usize); 2],
        module: &Module<'_>,
        work: impl FnOnce(Region<'_>, Region<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut memory = zeros(memory_bytes).ok_or(Error::MemoryTooLarge)?;
        let mut state = self.read(state_at, state_bytes).to_vec();
        work(Region::new(&mut memory, memory_at), Region::new(&mut state, state_at))?;
        let size_at = Index::of(module).bytes.wrapping_add(state::MEMORY_SIZE);
        memory.truncate(state::read(&state, size_at) as usize);
        self.write(memory_at, &memory);
        self.write(state_at, &state);
        Ok(())
    }
}

impl<'a, T: Host> Plugin<'a, T> {
    /// Loads `module` onto the emulator, to test it and the [`Host`] on a PC. `jit` must be on
    /// buffers from `bed`, and the guest's memory can grow to `memory_bytes`.
    ///
    /// The guest runs on the testbed's stack, and is never really paused: where it would be, it
    /// goes on at once.
    #[allow(clippy::result_large_err, reason = "there is no heap, and a plug-in is larger")]
    pub fn emulated(
        bed: &'a mut Testbed,
        jit: &mut Jit<'_>,
        module: &Module<'a>,
        memory_bytes: usize,
        settings: Settings,
    ) -> Result<Self, LoadError<'a>> {
        let shared = Rc::new(Shared::default());
        let served = shared.clone();
        let dispatch = bed.firmware(&DISPATCH, move |bed, arguments| {
            let [handler, frame, at, count] = arguments.first_chunk().copied().unwrap_or_default();
            let bytes = bed.machine.read(at, (count as usize).saturating_mul(8))?;
            let mut slots: Vec<_> =
                bytes.as_chunks().0.iter().map(|&it| u64::from_le_bytes(it)).collect();
            let board = Processor::Emulated(Board { bed, shared: served.clone() });
            // SAFETY: only this plug-in's code calls here, as it calls `dispatch` on a device.
            let goes_on = unsafe { processor::handle(handler, frame, board, &mut slots) };
            bed.machine
                .write(at, &slots.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>())?;
            Ok(vec![goes_on.into()])
        });
        let mut place = |bytes: usize| {
            let address =
                bed.machine.allocate(bytes.max(1) as u64).or(Err(Error::MemoryTooLarge))?;
            Ok::<_, Error>((Address::new(address), bytes))
        };
        let state_bytes = module.plugin_state_bytes().saturating_add(room_for_tables(module));
        let regions = [place(memory_bytes.min(limits::BYTES as usize))?, place(state_bytes)?];
        let (bytes_at, _) = place(module.bytes.len())?;
        let mut board = Board { bed, shared };
        board.write(bytes_at, module.bytes);

        let loaded = Loaded::new(
            module,
            jit,
            regions,
            settings,
            settings.options().module_address(bytes_at),
        );
        let shared = board.shared.clone();
        let note = &mut |entry: Entry| {
            _ = shared.entries.borrow_mut().insert(entry.address().get(), entry)
        };
        let compiled = board.with_regions(regions, module, |memory, state| {
            load::compile(
                &loaded,
                jit,
                memory,
                state,
                &load::Linking::of::<T>(dispatch, refuel::<T>),
                note,
            )
        });
        compiled.map_err(|error| module.explain(error))?;
        Ok(Self::new(loaded, Processor::Emulated(board)))
    }

    /// What the emulator refused, when a call gave [`Trap::Fault`].
    pub fn fault(&self) -> Option<Fault> {
        match &self.processor {
            Processor::Emulated(board) => board.shared.fault.borrow().clone(),
            Processor::Native(_) => None,
        }
    }
}
