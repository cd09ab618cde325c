//! Running a module whose code is in flash. Nothing here needs the compiler.

use rvjit::{Address, Config, Routines};
use rvjit_firmware::board::{self, GUEST_STACK_BYTES};
use rvjit_firmware::request::Request;
use rvjit_firmware::{guest, measure, or_refuse, ram};
use rvjit_wasm::{Error, Image, Module, Options, Region};

pub const FLASH_START: usize = 0x2200_0000;
pub const FLASH_BYTES: usize = 1 << 20;
const STATE_BYTES: usize = 64 << 10;

/// All that an image is made for.
pub struct Guest {
    module: Module<'static>,
    config: Config,
}

/// The guest's RAM. Its address is the same in every firmware for this board.
pub struct Ram {
    memory: &'static mut [u8],
    state: &'static mut [u8],
}

impl Ram {
    pub fn take() -> Ram {
        let (state, memory) = ram::take_code(usize::MAX).split_at_mut(STATE_BYTES);
        Ram { memory, state }
    }

    pub fn regions(&mut self) -> (Region<'_>, Region<'_>) {
        (Region::native(self.memory), Region::native(self.state))
    }
}

impl Guest {
    /// With an argument in the request, the code calls none of the library's routines. Their
    /// addresses differ from one firmware to the next, so only then can two share an image.
    pub fn of(request: &Request) -> Guest {
        let routines =
            if request.arguments().len() == 0 { Routines::native() } else { Routines::none() };
        let module = or_refuse(Module::parse(request.program));
        Guest { module, config: board::config(request).routines(routines) }
    }

    pub fn image(&self) -> Image<'_, 'static, 'static> {
        Image::new(&self.module, &self.config, Address::new(FLASH_START as u64), &Options::new())
    }

    /// Attaches the image and calls the export `name`.
    pub fn run(&self, ram: &mut Ram, name: &str) -> Result<(), Error> {
        let start = core::ptr::with_exposed_provenance(FLASH_START);
        // SAFETY: the flash is mapped there, and is not written while this borrow lasts.
        let flash = unsafe { core::slice::from_raw_parts(start, FLASH_BYTES) };
        let (memory, state) = ram.regions();
        let (attached, time) = measure::time(|| self.image().attach(flash, memory, state));
        let attached = attached?;
        defmt::println!("attach_instructions {=u64}", time.instructions);
        let entry = attached.entry(&guest::export(attached.instance(), name));
        // SAFETY: the image is for this firmware and this RAM, and the board fetches from its flash.
        unsafe { guest::run(or_refuse(entry.ok_or("no entry")), GUEST_STACK_BYTES, || ()) };
        Ok(())
    }
}
