//! Runs code on the emulator. Shared memory is copied whenever control passes between it and C.

use crate::failure::{Failure, Outcome};
use crate::jit::Publish;
use rvjit::{Address, CodeMemory, Config, Entry, Signature, Type};
use rvjit_emulator::{Buffers, Fault, Machine, Stop, Testbed};
use std::cell::{RefCell, RefMut};
use std::rc::Rc;

/// What every 64-bit PC passes in registers, so that a callee may ignore the last of them.
const MOST_ARGUMENTS: usize = 6;
type Callback = unsafe extern "C" fn(u64, u64, u64, u64, u64, u64) -> u64;

#[derive(Default)]
struct Shared(RefCell<Vec<(u64, *mut [u8])>>);

impl Shared {
    unsafe fn copy_in(&self, machine: &mut Machine) -> Result<(), Fault> {
        self.0.borrow().iter().try_for_each(|&(at, bytes)| machine.write(at, &*bytes))
    }

    unsafe fn copy_out(&self, machine: &Machine) -> Result<(), Fault> {
        for &(at, bytes) in self.0.borrow().iter() {
            (*bytes).copy_from_slice(machine.read(at, bytes.len())?);
        }
        Ok(())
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
            shared.copy_out(&bed.machine)?;
            let [a, b, c, d, e, f] = words;
            let bits = function(a, b, c, d, e, f);
            shared.copy_in(&mut bed.machine)?;
            Ok(results
                .iter()
                .map(|&ty| if ty == Type::I32 { bits & 0xffff_ffff } else { bits })
                .collect())
        }))
    }

    pub fn share(&self, memory: *mut [u8]) -> Outcome<Address> {
        let at = self.bed()?.machine.allocate(memory.len().max(1) as u64).map_err(fault)?;
        self.shared.0.borrow_mut().push((at, memory));
        Ok(Address::new(at))
    }

    pub fn constant(&self, bytes: &[u8]) -> Outcome<Address> {
        self.bed()?.machine.load_data(bytes).map(Address::new).map_err(fault)
    }

    pub fn unshare(&self, address: Address) {
        self.shared.0.borrow_mut().retain(|&(at, _)| at != address.get());
    }

    pub unsafe fn call(&self, entry: &Entry, values: &mut [u64], _: usize) -> Outcome<()> {
        let mut bed = self.bed()?;
        self.shared.copy_in(&mut bed.machine).map_err(fault)?;
        let outcome = bed.call_entry(entry, values);
        self.shared.copy_out(&bed.machine).map_err(fault)?;
        outcome.map_err(|stop| match stop {
            Stop::Trap { code, .. } => Failure::Trap(code),
            Stop::Fault(reason) => fault(reason),
        })
    }
}
