//! Code compiled into RAM for flash, and checked before it is used.

use crate::*;
use rvjit::{CodeMemory, LinkError, StoredCode, StoredError};

const FLASH: Address = Address::new(0x2040_0000);

/// An image in which function 0 doubles what the first firmware function gives, by way of a
/// forward call, and function 2 is its entry.
fn image(config: Config, firmware: &[Address]) -> Vec<u8> {
    let (mut code, mut workspace) = ([0x55; 1024], [0; 4096]);
    let memory = CodeMemory::staging(&mut code, FLASH);
    let mut jit = Jit::storable(config, memory, &mut workspace, firmware).unwrap();
    let (first, second) = (jit.declare().unwrap(), jit.declare().unwrap());
    define(&mut jit, first, twice(second)).unwrap();
    assert_eq!(jit.seal(), Err(LinkError::Undefined(second).into()));
    define(&mut jit, second, |b, x| call(b, Callee::Firmware(firmware[0]), x)).unwrap();
    jit.entry_for(first, &UNARY).unwrap();
    jit.seal().unwrap().to_vec()
}

#[test]
fn stored_code_runs_from_flash() {
    let mut bed = Testbed::with_config(config()).unwrap();
    let firmware = [bed.firmware(&UNARY, |_, arguments| Ok(vec![arguments[0] + 1]))];
    let mut flash = image(bed.config(), &firmware);
    flash.resize(4096, 0xff);
    bed.machine.map_code(FLASH.get(), None, 4096).unwrap();
    bed.machine.publisher().publish(FLASH.get(), &flash);

    let stored = StoredCode::open(&flash, FLASH, &bed.config(), &firmware).unwrap();
    let [first, thunk, unknown] = [0, 2, 3].map(FunctionId::from_bits);
    assert_eq!(bed.call(stored.address(first).unwrap(), &UNARY, &[20]).unwrap(), [42]);
    let mut values = [2];
    bed.call_entry(&stored.entry(thunk, 1).unwrap(), &mut values).unwrap();
    assert_eq!((values, stored.address(unknown)), ([6], None));
    assert!(stored.pointer::<extern "C" fn(u32) -> u32>(first).is_ok());
    let mismatch = stored.pointer::<extern "C" fn()>(first).err();
    assert_eq!(mismatch, Some(LinkError::SignatureMismatch(first)));
}

#[test]
fn code_for_another_firmware_target_or_address_is_stale() {
    let (firmware, moved) = ([Address::new(0x2000_0100)], [Address::new(0x2000_0104)]);
    let image = image(config(), &firmware);
    let routines = rvjit::Routines::with_base(FLASH);
    for (start, config, firmware) in [
        (FLASH, config(), moved),
        (FLASH.plus(4), config(), firmware),
        (FLASH, Config::new(Target::RV32IMC), firmware),
        (FLASH, config().misaligned_access(true), firmware),
        (FLASH, config().routines(routines), firmware),
    ] {
        let opened = StoredCode::open(&image, start, &config, &firmware);
        assert_eq!(opened.err(), Some(StoredError::Stale), "{start} {config:?} {firmware:?}");
    }
}

#[test]
fn every_cut_and_changed_byte_is_refused() {
    let firmware = [Address::new(0x2000_0100)];
    let image = image(config(), &firmware);
    let open = |bytes: &[u8]| StoredCode::open(bytes, FLASH, &config(), &firmware).err();
    assert_eq!((open(&image), open(&[0xff; 64])), (None, Some(StoredError::NoImage)));
    for at in 0..image.len() {
        let mut changed = image.clone();
        changed[at] ^= 0x10;
        assert!(open(&changed).is_some() && open(&image[..at]).is_some(), "byte {at}");
    }
}

#[test]
fn an_address_that_the_fingerprint_misses_is_refused() {
    let (mut code, mut workspace, unlisted) = ([0; 256], [0; 4096], Address::new(0x2000_0200));
    let memory = CodeMemory::staging(&mut code, FLASH);
    let mut jit = Jit::storable(config(), memory, &mut workspace, &[]).unwrap();
    let (id, refusal) = (jit.declare().unwrap(), Err(LinkError::UnlistedFirmware(unlisted).into()));
    assert_eq!(define(&mut jit, id, |b, x| call(b, Callee::Firmware(unlisted), x)), refusal);
    assert_eq!(define(&mut jit, id, |b, _| b.address(unlisted)), refusal);
}

#[test]
fn an_image_from_the_first_release_is_stale() {
    // What release 0.1.0 sealed, and could open, for these same arguments and one empty function.
    // Its rows have two words, so they would be misread.
    let header = [0x316a_7672, 0x24, 1, 0x4f7d_0579, 0xe65c_b9ae, 0x2f25_d177];
    let words = header.into_iter().chain([0x8082, 0x18, 0x8000_0c20]);
    let image: Vec<u8> = words.flat_map(u32::to_le_bytes).collect();
    assert_eq!(StoredCode::open(&image, FLASH, &config(), &[]).err(), Some(StoredError::Stale));
}
