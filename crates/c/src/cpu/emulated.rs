//! Runs code on the emulator. Its loads and stores reach shared memory in place, as on a device.

use crate::failure::{Failure, Outcome};
use crate::jit::Publish;
use rvjit::{Address, CodeMemory, Config, Entry, Signature, Type};
use rvjit_emulator::{Buffers, Stop, Testbed};
use std::cell::{RefCell, RefMut};
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

/// What every 64-bit PC passes in registers, so that a callee may ignore the last of them.
const MOST_ARGUMENTS: usize = 6;
type Callback = unsafe extern "C" fn(u64, u64, u64, u64, u64, u64) -> u64;

/// Memory of the C program's, which it vouches for whenever generated code touches it.
struct Lent(*mut [u8]);

impl Deref for Lent {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: see the type.
        unsafe { &*self.0 }
    }
}

impl DerefMut for Lent {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: see the type. The emulator holds one such reference at a time, and not across C.
        unsafe { &mut *self.0 }
    }
}

/// Each shared range, with its address on the emulator.
#[derive(Default)]
struct Shared(RefCell<Vec<(u64, *mut [u8])>>);

impl Shared {
    /// The address that `memory` already has, as part of some range.
    fn on_guest(&self, memory: *mut [u8]) -> Option<u64> {
        self.0.borrow().iter().find_map(|&(at, bytes)| {
            let offset = memory.addr().checked_sub(bytes.addr())?;
            (offset + memory.len() <= bytes.len()).then_some(at + offset as u64)
        })
    }

    fn on_host(&self, address: u64) -> Option<u64> {
        self.0.borrow().iter().find_map(|&(at, bytes)| {
            let offset = address.checked_sub(at).filter(|&it| it < bytes.len() as u64)?;
            Some(bytes.cast::<u8>() as u64 + offset)
        })
    }
}

pub(crate) struct Cpu {
    bed: Box<RefCell<Testbed>>,
    shared: Rc<Shared>,
    /// Code memories point into these, so they must not move.
    buffers: RefCell<std::collections::LinkedList<Buffers>>,
}

fn fault(reason: impl ToString) -> Failure {
    Failure::Fault(reason.to_string())
}

impl Cpu {
    pub fn new(config: Config, _: Publish) -> Outcome<(Cpu, Config)> {
        let bed = Testbed::with_config(config).map_err(fault)?;
        let config = bed.config();
        Ok((
            Cpu { bed: Box::new(bed.into()), shared: Rc::default(), buffers: RefCell::default() },
            config,
        ))
    }

    fn bed(&self) -> Outcome<RefMut<'_, Testbed>> {
        self.bed.try_borrow_mut().or(Err(Failure::Argument("on a PC, calls do not nest")))
    }

    pub unsafe fn code_memory(
        &'static self,
        code: &'static mut [u8],
    ) -> Outcome<CodeMemory<'static>> {
        let mut all = self.buffers.borrow_mut();
        let buffers: *mut Buffers =
            all.push_back_mut(self.bed()?.buffers(code.len(), 0).map_err(fault)?);
        Ok((*buffers).split().0)
    }

    pub unsafe fn firmware(
        &self,
        function: unsafe extern "C" fn(),
        signature: &Signature<'_>,
    ) -> Outcome<Address> {
        let (params, results) = (signature.params().to_vec(), signature.results().to_vec());
        if params.len() > MOST_ARGUMENTS
            || params.iter().any(|it| it.is_float())
            || results.iter().any(|&it| it.is_float() || it == Type::Ptr)
        {
            return Err(Failure::Argument(
                "on a PC, a C function takes up to six integers or pointers, and returns an integer",
            ));
        }
        let function = std::mem::transmute::<unsafe extern "C" fn(), Callback>(function);
        let shared = Rc::clone(&self.shared);
        Ok(self.bed()?.firmware(signature, move |bed, arguments| {
            let mut words = [0; MOST_ARGUMENTS];
            for ((word, &bits), &ty) in words.iter_mut().zip(arguments).zip(&params) {
                *word = match ty {
                    Type::Ptr if bits != 0 => shared
                        .on_host(bits)
                        .ok_or_else(|| bed.machine.fault("a pointer is not to shared memory"))?,
                    _ => bits,
                };
            }
            let [a, b, c, d, e, f] = words;
            let bits = function(a, b, c, d, e, f);
            Ok(results
                .iter()
                .map(|&ty| if ty == Type::I32 { bits & 0xffff_ffff } else { bits })
                .collect())
        }))
    }

    pub fn share(&self, memory: *mut [u8]) -> Outcome<Address> {
        if let Some(at) = self.shared.on_guest(memory) {
            return Ok(Address::new(at));
        }
        let at = self.bed()?.machine.lend(Lent(memory)).map_err(fault)?;
        self.shared.0.borrow_mut().push((at, memory));
        Ok(Address::new(at))
    }

    pub fn constant(&self, bytes: &[u8]) -> Outcome<Address> {
        self.bed()?.machine.load_data(bytes).map(Address::new).map_err(fault)
    }

    /// Shares `memory` only while `work` runs.
    pub fn lending<T>(
        &self,
        memory: *mut [u8],
        work: impl FnOnce(Address) -> Outcome<T>,
    ) -> Outcome<T> {
        let at = self.bed()?.machine.lend(Lent(memory)).map_err(fault)?;
        let outcome = work(Address::new(at));
        self.bed()?.machine.end_loan(at);
        outcome
    }

    pub unsafe fn call(
        &self,
        entry: &Entry,
        values: &mut [u64],
        stack_bytes: usize,
    ) -> Outcome<()> {
        let outcome = self.bed()?.call_entry_within(entry, values, stack_bytes);
        outcome.map_err(|stop| match stop {
            Stop::Trap { code, .. } => Failure::Trap(code),
            Stop::Fault(reason) => fault(reason),
        })
    }
}
