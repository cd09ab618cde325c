//! Code compiled into RAM for flash, and checked before it is used.

use crate::*;
use rvjit::{CodeMemory, ImageWriter, LinkError, StoredCode, StoredError, TrapCode};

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

#[test]
fn a_writer_hands_over_each_byte_once_and_its_missing_functions_trap() {
    const COUNT: u32 = 40;
    let mut bed = Testbed::with_config(config()).unwrap();
    let (mut buffer, mut workspace, mut image) = ([0x55; 256], [0; 4096], vec![None; 4096]);
    let mut write = |offset: usize, bytes: &[u8]| {
        assert_eq!((offset % 32, bytes.len() % 32), (0, 0));
        for (place, &byte) in image[offset..].iter_mut().zip(bytes) {
            assert_eq!(place.replace(byte), None, "at {offset}");
        }
        Ok::<_, Error>(())
    };
    let mut writer =
        ImageWriter::new(bed.config(), (FLASH, 4096), 32, COUNT + 1, &mut buffer, &mut workspace)
            .unwrap();
    let id = FunctionId::from_bits;
    for number in 0..COUNT {
        define(writer.jit(), id(number), |b, x| match number {
            0..20 => twice(id(number + 20))(b, x),
            20 => twice(id(COUNT))(b, x),
            _ => plus(number as i32)(b, x),
        })
        .unwrap();
        writer.flush(&mut write).unwrap();
    }
    let len = writer.finish(&[], &mut write).unwrap();
    let image: Vec<u8> = image.into_iter().map_while(|byte| byte).collect();
    assert!(image.len() == len && len > 4 * buffer.len());

    bed.machine.map_code(FLASH.get(), None, 4096).unwrap();
    bed.machine.publisher().publish(FLASH.get(), &image);
    let stored = StoredCode::open(&image, FLASH, &bed.config(), &[]).unwrap();
    let mut run = |number| bed.call(stored.address(id(number)).unwrap(), &UNARY, &[1]);
    assert_eq!((run(1), run(19)), (Ok(vec![44]), Ok(vec![80])));
    assert_eq!(run(0).unwrap_err().trap_code(), Some(TrapCode::UNDEFINED_FUNCTION));
    assert!(stored.pointer::<extern "C" fn(i32) -> i32>(id(COUNT)).is_err());
}

#[test]
fn an_image_stops_at_its_capacity() {
    let (mut buffer, mut workspace) = ([0; 256], [0; 8192]);
    let config = Config::new(Target::RV32IMAC);
    let mut writer =
        ImageWriter::new(config, (FLASH, 256), 4, 40, &mut buffer, &mut workspace).unwrap();
    let mut write = |offset: usize, bytes: &[u8]| {
        assert!(offset + bytes.len() <= 256);
        Ok::<(), Error>(())
    };
    let outcome = (0..40).try_for_each(|number| {
        define(writer.jit(), FunctionId::from_bits(number), plus(1))?;
        writer.flush(&mut write)
    });
    assert_eq!(outcome, Err(LinkError::ImageFull.into()));
}

#[test]
fn a_copy_of_all_that_is_published_opens() {
    let (mut code, mut workspace) = ([0; 256], [0; 4096]);
    let (config, flash) = (Config::new(Target::RV32IMAC), std::sync::Mutex::new([0xff; 256]));
    let copy = |piece: rvjit::Published<'_>| {
        let offset = (piece.address.get() - FLASH.get()) as usize;
        flash.lock().unwrap()[offset..][..piece.bytes.len()].copy_from_slice(piece.bytes);
    };
    let memory = CodeMemory::staging_with(&mut code, FLASH, &copy);
    let mut jit = Jit::storable(config, memory, &mut workspace, &[]).unwrap();
    let mut b = jit.function(&Signature::new(&[], &[]));
    b.ret(&[]);
    b.finish().unwrap();
    jit.seal().unwrap();
    assert!(StoredCode::open(&*flash.lock().unwrap(), FLASH, &config, &[]).is_ok());
}
