//! Runs code on the core that compiled it.

use crate::failure::{Failure, Outcome};
use crate::jit::Publish;
use rvjit::{Address, CodeMemory, Config, Entry, Published, Signature};

pub(crate) struct Cpu(Publish);

impl Cpu {
    pub fn new(config: Config, publish: Publish) -> Outcome<(Cpu, Config)> {
        if config.target().xlen() != usize::BITS {
            return Err(Failure::Argument("the ISA is not this core's"));
        }
        Ok((Cpu(publish), config))
    }

    pub unsafe fn code_memory(
        &'static self,
        code: &'static mut [u8],
    ) -> Outcome<CodeMemory<'static>> {
        /// A closure has no name to store it by, but this one is only its captured pointer.
        unsafe fn closure_at<F>(captured: &'static Publish, _: F) -> &'static F {
            const { assert!(size_of::<F>() == size_of::<Publish>()) };
            &*core::ptr::from_ref(captured).cast()
        }
        let publish = self.0;
        let hook = closure_at(&self.0, move |code: Published<'_>| match publish {
            Some(publish) => publish(code.bytes.as_ptr().cast(), code.bytes.len()),
            None => rvjit::fence_i(code),
        });
        Ok(CodeMemory::executable(code, hook))
    }

    pub fn firmware(
        &self,
        function: unsafe extern "C" fn(),
        _: &Signature<'_>,
    ) -> Outcome<Address> {
        Ok(Address::of(function as *const ()))
    }

    pub fn share(&self, memory: *mut [u8]) -> Outcome<Address> {
        Ok(Address::of(memory.cast::<u8>()))
    }

    pub fn constant(&self, bytes: &[u8]) -> Outcome<Address> {
        Ok(Address::of(bytes.as_ptr()))
    }

    pub fn lending<T>(
        &self,
        memory: *mut [u8],
        work: impl FnOnce(Address) -> Outcome<T>,
    ) -> Outcome<T> {
        work(self.share(memory)?)
    }

    pub unsafe fn call(
        &self,
        entry: &Entry,
        values: &mut [u64],
        stack_bytes: usize,
    ) -> Outcome<()> {
        entry.call(values, stack_bytes).map_err(|trap| Failure::Trap(trap.code))
    }
}

/// The library has no path to this, but `no_std` asks for it.
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    extern "C" {
        fn abort() -> !;
    }
    // SAFETY: it is the C library's.
    unsafe { abort() }
}
