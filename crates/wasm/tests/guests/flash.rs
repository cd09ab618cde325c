//! Code in a flash that enforces the rules of erasing and writing, and that can lose power.

use super::lazy::{many, sum_of_many};
use super::*;
use embedded_storage::nor_flash::{
    ErrorType, NorFlash, NorFlashErrorKind, ReadNorFlash, check_erase, check_read, check_write,
};
use rvjit::{Address, Signature, StoredError, Type};
use rvjit_wasm::{Extern, Image, Import, Region, StoreError};

const SECTOR: usize = 512;
/// The image does not start at the flash's first byte.
const FIRST: usize = 2 * SECTOR;
const RUNS_AT: Address = Address::new(0x4800_0000);
const STATE_BYTES: usize = 4096;

#[derive(Clone)]
struct Flash<const WRITE: usize> {
    bytes: Vec<u8>,
    /// Which bytes were erased by this boot, and not written since.
    is_erased: Vec<bool>,
    /// A step is the erasing of a sector or the writing of a unit.
    steps: usize,
    /// The step that the power fails in, half way through.
    fails_in: usize,
}

impl<const WRITE: usize> Flash<WRITE> {
    fn new(image_bytes: usize) -> Self {
        let bytes = FIRST + image_bytes;
        Self {
            bytes: vec![0x5a; bytes],
            is_erased: vec![false; bytes],
            steps: 0,
            fails_in: usize::MAX,
        }
    }

    fn rebooted(&self, fails_in: usize) -> Self {
        Self { bytes: self.bytes.clone(), fails_in, ..Self::new(self.bytes.len() - FIRST) }
    }

    fn step(&mut self, at: usize, new: &[u8]) -> Result<(), NorFlashErrorKind> {
        assert!(at >= FIRST && self.steps <= self.fails_in, "step {} at {at}", self.steps);
        let fails = self.steps == self.fails_in;
        let done = if fails { new.len() / 2 } else { new.len() };
        self.bytes[at..at + done].copy_from_slice(&new[..done]);
        self.steps += 1;
        if fails { Err(NorFlashErrorKind::Other) } else { Ok(()) }
    }
}

impl<const WRITE: usize> ErrorType for Flash<WRITE> {
    type Error = NorFlashErrorKind;
}

impl<const WRITE: usize> ReadNorFlash for Flash<WRITE> {
    const READ_SIZE: usize = 1;

    fn read(&mut self, offset: u32, bytes: &mut [u8]) -> Result<(), Self::Error> {
        check_read(self, offset, bytes.len())?;
        bytes.copy_from_slice(&self.bytes[offset as usize..][..bytes.len()]);
        Ok(())
    }

    fn capacity(&self) -> usize {
        self.bytes.len()
    }
}

impl<const WRITE: usize> NorFlash for Flash<WRITE> {
    const WRITE_SIZE: usize = WRITE;
    const ERASE_SIZE: usize = SECTOR;

    fn erase(&mut self, from: u32, to: u32) -> Result<(), Self::Error> {
        check_erase(self, from, to).unwrap();
        for at in (from as usize..to as usize).step_by(SECTOR) {
            self.step(at, &[0xff; SECTOR])?;
            self.is_erased[at..at + SECTOR].fill(true);
        }
        Ok(())
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), Self::Error> {
        check_write(self, offset, bytes.len()).unwrap();
        for (at, unit) in (offset as usize..).step_by(WRITE).zip(bytes.chunks(WRITE)) {
            let erased = &mut self.is_erased[at..at + WRITE];
            assert!(erased.iter().all(|&it| it), "byte {at} is written twice, or without an erase");
            erased.fill(false);
            self.step(at, unit)?;
        }
        Ok(())
    }
}

/// A board with a guest's RAM, and the host's copy of that.
struct Device {
    bed: Testbed,
    memory: (Vec<u8>, Address),
    state: (Vec<u8>, Address),
    buffer_bytes: usize,
}

impl Device {
    fn new(mut bed: Testbed, memory_bytes: usize) -> Self {
        let mut ram =
            |bytes| (vec![0xa5; bytes], Address::new(bed.machine.allocate(bytes as u64).unwrap()));
        let (memory, state) = (ram(memory_bytes), ram(STATE_BYTES));
        bed.machine.map_code(RUNS_AT.get(), None, 1 << 20).unwrap();
        Self { bed, memory, state, buffer_bytes: 2048 }
    }

    fn regions(&mut self) -> (Region<'_>, Region<'_>) {
        (
            Region::new(&mut self.memory.0, self.memory.1),
            Region::new(&mut self.state.0, self.state.1),
        )
    }

    fn store<const WRITE: usize>(
        &mut self,
        flash: &mut Flash<WRITE>,
        module: &Module<'_>,
        options: &Options<'_>,
    ) -> Result<usize, StoreError<NorFlashErrorKind>> {
        let (config, sectors) = (self.bed.config(), FIRST as u32..flash.capacity() as u32);
        let (mut buffer, mut workspace) = (vec![0x33; self.buffer_bytes], vec![0; 256 << 10]);
        let (memory, state) = self.regions();
        let image = Image::new(module, &config, RUNS_AT, options);
        image.store(flash, sectors, memory, state, &mut buffer, &mut workspace)
    }

    /// Boots with junk in RAM, attaches, and calls the start function and then `run`.
    fn boot(
        &mut self,
        flash: &[u8],
        module: &Module<'_>,
        options: &Options<'_>,
    ) -> Result<u64, Error> {
        self.memory.0.fill(0xa5);
        self.state.0.fill(0xa5);
        let (config, (memory, state)) = (self.bed.config(), self.regions());
        let attached =
            Image::new(module, &config, RUNS_AT, options).attach(&flash[FIRST..], memory, state)?;
        for (bytes, address) in [&self.memory, &self.state] {
            self.bed.machine.write(address.get(), bytes).unwrap();
        }
        let image = &flash[FIRST..flash.len().min(1 << 20)];
        self.bed.machine.publisher().publish(RUNS_AT.get(), image);
        let mut values = [0];
        for function in
            attached.instance().start().into_iter().chain(attached.instance().function("run"))
        {
            self.bed.call_entry(&attached.entry(&function).unwrap(), &mut values).unwrap();
        }
        Ok(values[0])
    }
}

fn module(text: &str) -> Module<'static> {
    Module::parse(binary(text)).unwrap()
}

#[test]
fn a_module_many_times_the_buffer_runs_from_flash_of_any_word_size() {
    fn check<const WRITE: usize>(bed: Testbed, image_bytes: usize) {
        // The memory is imported, so it cannot stand in for the buffer.
        let text = many(100).replace("(memory 1)", r#"(import "env" "memory" (memory 1))"#);
        let memory =
            |_: &Import<'_>| Some(Extern::Memory(rvjit_wasm::Limits { initial: 1, maximum: None }));
        let (module, options) = (module(&text), Options::new().imports(&memory));
        let (mut device, mut flash) = (Device::new(bed, PAGE), Flash::<WRITE>::new(image_bytes));
        let bytes = device.store(&mut flash, &module, &options).unwrap();
        assert!(
            bytes > 3 * device.buffer_bytes && device.memory.0.iter().all(|&byte| byte == 0xa5)
        );
        assert!(
            flash.bytes[FIRST + bytes.next_multiple_of(SECTOR)..].iter().all(|&byte| byte == 0x5a)
        );
        assert_eq!(device.boot(&flash.bytes, &module, &options), Ok(sum_of_many(100)));
    }
    let [lenient, embedded, float, wide, padded] = boards();
    check::<1>(lenient, 64 << 10);
    check::<4>(embedded, 64 << 10);
    check::<256>(float, 64 << 10);
    check::<4>(padded, 64 << 10);
    // Stubs are of another kind in so much flash.
    check::<16>(wide, 2 << 20);
    check::<4>(board("rv32imac", false), 2 << 20);
}

#[test]
fn stored_code_knows_the_size_of_an_imported_table_and_the_imports_that_are_exported() {
    let module = module(
        r#"(import "env" "table" (table 2 externref)) (import "env" "idle" (func $idle))
        (export "idle" (func $idle))
        (func (export "run") (result i32) (i32.add (table.size 0) (ref.is_null (ref.func $idle))))"#,
    );
    let mut bed = board("rv32imac", false);
    let address = bed.firmware(&Signature::new(&[], &[]), |_, _| Ok(vec![]));
    let imports = |import: &Import<'_>| {
        Some(match import.name {
            "table" => Extern::Table(rvjit_wasm::Limits { initial: 2, maximum: None }),
            _ => Extern::Function { address, params: &[], result: None, context: None },
        })
    };
    let (mut device, mut flash) = (Device::new(bed, 8), Flash::<4>::new(8 * SECTOR));
    let options = Options::new().imports(&imports);
    device.store(&mut flash, &module, &options).unwrap();
    assert_eq!(device.boot(&flash.bytes, &module, &options), Ok(2));
}

#[test]
fn a_loss_of_power_at_any_step_leaves_the_old_image_or_none() {
    let text = |result| {
        format!(
            r#"(func (export "run") (result i32) (call 1))
            (func (result i32) (global.get 0)) (global (mut i32) (i32.const {result}))"#
        )
    };
    let (old, new, options) = (module(&text(1)), module(&text(2)), Options::new());
    let mut device = Device::new(board("rv32imac", false), 8);
    let mut stored = Flash::<4>::new(4 * SECTOR);
    device.store(&mut stored, &old, &options).unwrap();
    assert!(stored.steps > 50);
    for before in [Flash::new(4 * SECTOR), stored.clone()] {
        for step in 0..stored.steps {
            let mut flash = before.rebooted(step);
            let failed = device.store(&mut flash, &new, &options);
            assert_eq!(failed, Err(StoreError::Flash(NorFlashErrorKind::Other)));
            for module in [&old, &new] {
                let booted = device.boot(&flash.bytes, module, &options);
                // The header's padding may be all that is missing, and nothing reads that.
                let is_whole =
                    booted == Ok(2) && std::ptr::eq(module, &new) && step + 1 == stored.steps;
                assert!(
                    matches!(booted, Err(Error::Stored(_))) || is_whole,
                    "step {step}: {booted:?}"
                );
            }
            let mut flash = flash.rebooted(usize::MAX);
            device.store(&mut flash, &new, &options).unwrap();
            assert_eq!(device.boot(&flash.bytes, &new, &options), Ok(2));
        }
    }
}

#[test]
fn an_image_for_anything_else_is_stale() {
    let text = r#"(import "env" "f" (func (result i32))) (import "env" "g" (global i32))
        (memory 1) (func (export "run") (result i32) (i32.add (call 0) (global.get 0)))"#;
    let mut device = Device::new(board("rv32imac", false), PAGE);
    let address = device.bed.firmware(&Signature::new(&[], &[Type::I32]), |_, _| Ok(vec![40]));
    let imports = |address, bits| {
        move |import: &Import<'_>| match import.name {
            "f" => Some(Extern::Function {
                address,
                params: &[],
                result: Some(Type::I32),
                context: None,
            }),
            _ => Some(Extern::Constant { ty: Type::I32, bits }),
        }
    };
    let (same, moved, changed) =
        (imports(address, 2), imports(address.plus(4), 2), imports(address, 3));
    let (original, options) = (module(text), Options::new().imports(&same));
    let mut flash = Flash::<4>::new(8 * SECTOR);
    device.store(&mut flash, &original, &options).unwrap();
    assert_eq!(device.boot(&flash.bytes, &original, &options), Ok(42));

    let stale = Err(Error::Stored(StoredError::Stale));
    for other in [
        Options::new().imports(&moved),
        Options::new().imports(&changed),
        options.checked(false),
        options.fuel(1),
        options.window(0),
    ] {
        assert_eq!(device.boot(&flash.bytes, &original, &other), stale, "{other:?}");
    }
    assert_eq!(device.boot(&flash.bytes, &module(&text.replace("add", "sub")), &options), stale);
    let mut lenient = Device::new(board("rv32imac", true), PAGE);
    assert_eq!(lenient.boot(&flash.bytes, &original, &options), stale);
    device.state.1 = device.state.1.plus(8);
    assert_eq!(device.boot(&flash.bytes, &original, &options), stale);
}

#[test]
fn a_window_and_a_function_larger_than_the_buffer_go_to_flash() {
    let stores =
        (0..900).map(|at| format!("(i32.store8 offset={at} (global.get 0) (global.get 0))"));
    let text = format!(
        r#"(memory 17) (global (mut i32) (i32.const 0xff009)) (data (i32.const 0x100000) "\01")
        (func (export "run") (result i32) {}
          (i32.add (i32.load8_u (i32.const 0xff100)) (i32.load (i32.const 0x100000))))"#,
        stores.collect::<String>()
    );
    let (module, options) = (module(&text), Options::new().window(0xf_f000));
    let mut flash = Flash::<4>::new(64 << 10);
    let mut device = Device::new(board("rv32imac", false), 64 << 10);
    assert!(device.store(&mut flash, &module, &options).unwrap() > device.buffer_bytes);
    assert_eq!(device.boot(&flash.bytes, &module, &options), Ok(10));
}

#[test]
fn what_does_not_fit_or_is_invalid_is_an_error_that_says_so() {
    let (options, mut device) = (Options::new(), Device::new(board("rv32imac", false), PAGE));
    let mut store = |bytes, text: &str| {
        let mut flash = Flash::<4>::new(bytes);
        let error = device.store(&mut flash, &module(text), &options).unwrap_err();
        assert!(matches!(
            device.boot(&flash.bytes, &module(text), &options),
            Err(Error::Stored(_))
        ));
        error
    };
    assert_eq!(store(2 * SECTOR, &many(30)), StoreError::FlashFull);
    assert_eq!(store(2 * SECTOR + 4, &many(1)), StoreError::Misaligned);
    let invalid = store(8 * SECTOR, "(func) (func (result i32))");
    assert!(matches!(invalid, StoreError::Module(Error::Refused { .. })), "{invalid}");
}
