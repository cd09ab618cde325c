//! The standard helpers, for programs that run on this core.

use rvjit::Address;

use super::{CoreMemory, StandardHelper};
use crate::{Caller, Helper, HelperFn};

/// This core's memory. Only `StandardHelper::run` uses it, which keeps to the granted regions and the
/// storage. Those are borrowed for the run, mutably if they are writable, and the program is paused.
struct ThisCore {
    log: Option<fn(&[u8])>,
}

impl CoreMemory for ThisCore {
    fn read(&self, address: Address, len: usize) -> Option<&[u8]> {
        let start = address.as_ptr();
        // SAFETY: see the type. The borrow of `self` keeps writes away from the slice.
        (!start.is_null()).then(|| unsafe { core::slice::from_raw_parts(start, len) })
    }

    fn write(&mut self, address: Address, bytes: &[u8]) -> Option<()> {
        self.copy(address, Address::of(bytes.as_ptr()), bytes.len())
    }

    fn copy(&mut self, to: Address, from: Address, len: usize) -> Option<()> {
        // SAFETY: see the type.
        unsafe { core::ptr::copy(from.as_ptr(), to.as_ptr().cast_mut(), len) };
        Some(())
    }

    fn log(&mut self, line: &[u8]) {
        self.log.inspect(|log| log(line));
    }
}

extern "C" fn body<const ID: u32>(
    caller: &mut Caller,
    r1: u64,
    r2: u64,
    r3: u64,
    r4: u64,
    r5: u64,
) -> u64 {
    let mut memory = ThisCore { log: caller.0.log() };
    let helper = StandardHelper::ALL.iter().find(|&&helper| helper as u32 == ID);
    helper.map_or(0, |helper| helper.run(&mut caller.0, &mut memory, &[r1, r2, r3, r4, r5]))
}

impl StandardHelper {
    fn function(self) -> HelperFn {
        match self {
            Self::MapLookup => body::<{ Self::MapLookup as u32 }>,
            Self::MapUpdate => body::<{ Self::MapUpdate as u32 }>,
            Self::MapDelete => body::<{ Self::MapDelete as u32 }>,
            Self::Print => body::<{ Self::Print as u32 }>,
            Self::PrintMany => body::<{ Self::PrintMany as u32 }>,
        }
    }

    /// A host's functions are no use to the code that it compiles.
    pub(crate) fn on_this_core(self) -> Option<Helper> {
        cfg!(any(target_arch = "riscv32", target_arch = "riscv64"))
            .then(|| self.at(Address::of(self.function() as *const ())))
    }
}
