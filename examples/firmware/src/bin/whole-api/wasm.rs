//! The WebAssembly front end.

use core::hint::black_box;
use embedded_storage::nor_flash::{ErrorType, NorFlash, NorFlashErrorKind, ReadNorFlash};
use rvjit_wasm as wasm;

use crate::reach::reach;
use crate::{keep, link_use};

#[path = "plugin.rs"]
mod plugin;

pub fn link() {
    plugin::link();
    reach! {
        wasm::Module: parse memory memory_bytes state_bytes fingerprint instantiate window_start workspace_bytes;
        wasm::Options: new checked fuel positions imports module_address window;
        wasm::Lazy: new stack_bytes instantiate compiles error;
        wasm::Image: new attach;
        wasm::Attached: instance entry;
        wasm::Region: new native;
        wasm::Instance: start function global memory_bytes fuel set_fuel instruction_count unload;
        wasm::Function: ty id entry entry_on_own_stack;
        wasm::GlobalType: value_type is_mutable;
        wasm::MemoryType: pages page_bytes;
        wasm::Trap: from_code code;
    }
    keep(wasm::Image::store::<Flash> as *const ());
    link_use(|instance: &wasm::Instance, ty: wasm::FunctionType| {
        instance.functions().for_each(keep);
        instance.function_ids().for_each(keep);
        ty.params().chain(ty.results()).for_each(keep);
    });
}

/// A flash of which the optimiser knows nothing.
struct Flash;

impl ErrorType for Flash {
    type Error = NorFlashErrorKind;
}

impl ReadNorFlash for Flash {
    const READ_SIZE: usize = 1;

    fn read(&mut self, offset: u32, bytes: &mut [u8]) -> Result<(), Self::Error> {
        self.write(offset, bytes)
    }

    fn capacity(&self) -> usize {
        black_box(0)
    }
}

impl NorFlash for Flash {
    const WRITE_SIZE: usize = 4;
    const ERASE_SIZE: usize = 4096;

    fn erase(&mut self, from: u32, to: u32) -> Result<(), Self::Error> {
        black_box((from, to, Ok(()))).2
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), Self::Error> {
        black_box((offset, bytes, Ok(()))).2
    }
}
