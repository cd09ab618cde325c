//! The second NOR flash of QEMU's `virt` board, which takes Intel's commands and runs code in place.

use embedded_storage::nor_flash::{
    ErrorType, NorFlash, NorFlashErrorKind, ReadNorFlash, check_erase, check_read, check_write,
};

use crate::stored::{FLASH_BYTES, FLASH_START};

// The flash is two 16-bit chips side by side, and each takes the command.
const PROGRAM: u32 = 0x0040_0040;
const ERASE: u32 = 0x0020_0020;
const CONFIRM: u32 = 0x00d0_00d0;
const READ_ARRAY: u32 = 0x00ff_00ff;
const READY: u32 = 0x80;
const FAILED: u32 = 0x3a;

/// While one of its methods runs, nothing may read or run what is in the flash.
pub struct Nor;

impl Nor {
    fn word(offset: u32) -> *mut u32 {
        core::ptr::with_exposed_provenance_mut(FLASH_START + offset as usize)
    }

    /// Gives each command with its second word, then makes the flash readable again.
    fn run(
        &mut self,
        mut commands: impl Iterator<Item = (u32, [u32; 2])>,
    ) -> Result<(), NorFlashErrorKind> {
        let outcome = commands.try_for_each(|(offset, words)| {
            // SAFETY: the offset was checked to be that of a word in the flash.
            let status = unsafe {
                words.into_iter().for_each(|word| Self::word(offset).write_volatile(word));
                core::iter::repeat_with(|| Self::word(offset).read_volatile())
                    .find(|it| it & READY != 0)
            };
            status.filter(|status| status & FAILED == 0).map(drop).ok_or(NorFlashErrorKind::Other)
        });
        // SAFETY: that is the flash's first word.
        unsafe { Self::word(0).write_volatile(READ_ARRAY) };
        outcome
    }
}

impl ErrorType for Nor {
    type Error = NorFlashErrorKind;
}

impl ReadNorFlash for Nor {
    const READ_SIZE: usize = 1;

    fn read(&mut self, offset: u32, bytes: &mut [u8]) -> Result<(), Self::Error> {
        check_read(self, offset, bytes.len())?;
        // SAFETY: the range was checked, and the flash is readable between commands.
        unsafe { bytes.as_mut_ptr().copy_from(Self::word(offset).cast(), bytes.len()) };
        Ok(())
    }

    fn capacity(&self) -> usize {
        FLASH_BYTES
    }
}

impl NorFlash for Nor {
    const WRITE_SIZE: usize = 4;
    const ERASE_SIZE: usize = 256 << 10;

    fn erase(&mut self, from: u32, to: u32) -> Result<(), Self::Error> {
        check_erase(self, from, to)?;
        self.run((from..to).step_by(Self::ERASE_SIZE).map(|sector| (sector, [ERASE, CONFIRM])))
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), Self::Error> {
        check_write(self, offset, bytes.len())?;
        let words = bytes.as_chunks().0.iter().map(|&word| [PROGRAM, u32::from_le_bytes(word)]);
        self.run((offset..).step_by(Self::WRITE_SIZE).zip(words))
    }
}
