//! What the firmware provides and lends.

use super::*;
use rvjit::{Address, Signature, Type};
use rvjit_wasm::{Extern, Import, Limits, Problem, Region};

#[test]
fn imports_reach_the_firmware() {
    let text = r#"
        (import "env" "mix" (func $mix (param i32 f64) (result i64)))
        (import "env" "base" (global $base i32))
        (import "env" "counter" (global $counter (mut i64)))
        (import "env" "table" (table 1 funcref))
        (elem (global.get $base) $mix)
        (func $start (global.set $counter (i64.const 7))) (start $start)
        (func (export "run") (result i64)
          (i64.add (global.get $counter)
            (call_indirect (param i32 f64) (result i64)
              (i32.const 20) (f64.const 300) (global.get $base))))"#;
    for mut bed in boards() {
        let signature = Signature::new(&[Type::Ptr, Type::I32, Type::F64], &[Type::I64]);
        let mix = bed.firmware(&signature, |_, arguments| {
            Ok(vec![arguments[0] + arguments[1] + f64::from_bits(arguments[2]) as u64])
        });
        let counter = bed.machine.allocate(8).unwrap();
        let imports = |import: &Import<'_>| match import.name {
            "mix" => Some(Extern::Function {
                address: mix,
                params: &[Type::I32, Type::F64],
                result: Some(Type::I64),
                context: Some(Address::new(4000)),
            }),
            "base" => Some(Extern::Constant { ty: Type::I32, bits: 4 }),
            "counter" => Some(Extern::Variable { ty: Type::I64, address: Address::new(counter) }),
            _ => Some(Extern::Table(Limits { initial: 5, maximum: None })),
        };
        let mut guest = try_load(bed, binary(text), 0, Options::new().imports(&imports)).unwrap();
        guest.start().unwrap();
        assert_eq!(guest.bed.machine.read(counter, 8).unwrap(), 7u64.to_le_bytes());
        assert_eq!(call(&mut guest, "run", &[]), Ok(vec![4327]));
    }
}

#[test]
fn a_missing_or_mistyped_import_is_refused() {
    let bytes = binary(r#"(import "env" "limit" (global i64))"#);
    let problem = |options| match try_load(board("rv32imac", false), bytes, 0, options) {
        Err(Error::Refused { problem, .. }) => problem,
        other => panic!("{other:?}"),
    };
    assert_eq!(problem(Options::new()), Problem::UnknownImport);
    let narrow = |_: &Import<'_>| Some(Extern::Constant { ty: Type::I32, bits: 0 });
    assert_eq!(problem(Options::new().imports(&narrow)), Problem::IncompatibleImport);
}

const SAMPLE: &str = r#"
    (memory 300 400 (pagesize 1)) (data (i32.const 2) "hi")
    (table 2 funcref) (elem (i32.const 1) $twice)
    (global $total (export "total") (mut i32) (i32.const 5))
    (func (export "run") (param i32) (result i32)
      (memory.fill (i32.const 4) (i32.const 1) (local.get 0))
      (loop
        (global.set $total (i32.add (global.get $total) (i32.load8_u (local.get 0))))
        (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))
      (call_indirect (param i32) (result i32) (global.get $total) (i32.const 1)))
    (func $twice (param i32) (result i32) (i32.shl (local.get 0) (i32.const 1)))"#;

/// Instantiates `SAMPLE` in regions full of junk, and gives what became of the memory.
fn lend(memory_bytes: usize, state_bytes: usize, address: u64) -> (Result<(), Error>, Vec<u8>) {
    let mut buffers = board("rv32imac", false).buffers(4096, 16 << 10).unwrap();
    let (mut memory, mut state) = (vec![0xee; memory_bytes], vec![0xee; state_bytes]);
    let result = Module::parse(binary(SAMPLE)).unwrap().instantiate(
        &mut buffers.jit(),
        Region::new(&mut memory, Address::new(address)),
        Region::new(&mut state, Address::new(0x8000)),
        &Options::new(),
    );
    (result.map(drop), memory)
}

#[test]
fn lent_regions_are_checked_and_initialised() {
    let needed = Module::parse(binary(SAMPLE)).unwrap().state_bytes();
    let mut expected = [vec![0; 300], vec![0xee; 20]].concat();
    expected[2..4].copy_from_slice(b"hi");
    assert_eq!(lend(320, needed, 0x1000), (Ok(()), expected));
    assert_eq!(
        lend(299, needed, 0x1000),
        (Err(Error::MemoryTooSmall { needed: 300 }), vec![0xee; 299])
    );
    assert_eq!(
        lend(300, needed - 1, 0x1000).0,
        Err(Error::StateTooSmall { needed: needed as u32 })
    );
    assert_eq!(lend(300, needed, 0x1004).0, Err(Error::MisalignedRegion));
}

/// Runs `SAMPLE`, or checks that the failure names the right buffer.
fn runs_in(code_bytes: usize, workspace_bytes: usize, shortage: rvjit::Error) -> bool {
    let mut bed = board("rv32imac", true);
    let mut buffers = bed.buffers(code_bytes, workspace_bytes).unwrap();
    let module = Module::parse(binary(SAMPLE)).unwrap();
    match Guest::new(bed, &mut buffers.jit(), &module, 400, Options::new()) {
        Ok(mut guest) => {
            let total = 5 + u64::from(b'h' + b'i') + 7;
            assert_eq!(call(&mut guest, "run", &[10]), Ok(vec![2 * total]));
            assert_eq!(guest.global("total"), Some(total));
            true
        }
        Err(Error::Compile { error, .. }) if error == shortage => false,
        Err(other) => panic!("{code_bytes} of code, {workspace_bytes} of workspace: {other}"),
    }
}

#[test]
fn a_short_buffer_is_reported_as_such() {
    assert!((0..16 << 10).step_by(4).any(|bytes| runs_in(
        4096,
        bytes,
        rvjit::Error::WorkspaceFull
    )));
    assert!((2..4096).step_by(2).any(|bytes| runs_in(
        bytes,
        16 << 10,
        rvjit::Error::CodeMemoryFull
    )));
}

#[test]
fn a_refused_module_gives_its_code_memory_back() {
    let bytes = binary("(func (result i32) i32.const 1) (func (result i32) i64.const 1)");
    let mut bed = board("rv32imac", false);
    let mut buffers = bed.buffers(4096, 8192).unwrap();
    let mut jit = buffers.jit();
    let before = jit.mark();
    assert!(Guest::new(bed, &mut jit, &Module::parse(bytes).unwrap(), 0, Options::new()).is_err());
    assert_eq!(jit.mark(), before);
}

/// Every module that differs from `SAMPLE` in one byte, in a few ways, is either refused for a
/// fault of its own or stays in its sandbox.
#[test]
fn a_damaged_module_never_gets_out() {
    let original = binary(SAMPLE);
    let mut accepted = 0;
    for at in 0..original.len() {
        for change in [0x01, 0x04, 0x40, 0x80, 0xff] {
            let bytes = original.to_vec().leak();
            bytes[at] ^= change;
            match try_load(board("rv32imac", false), bytes, 400, Options::new().fuel(100)) {
                Ok(mut guest) => {
                    let result = guest.call("run", &[10]);
                    assert!(!matches!(result, Err(Stop::Fault(_))), "{at} ^ {change}: {result:?}");
                    accepted += 1;
                }
                Err(error) => assert!(!matches!(error, Error::Compile { .. }), "{at}: {error}"),
            }
        }
        let cut = try_load(board("rv32imac", false), &original[..at], 400, Options::new());
        assert!(!matches!(cut, Err(Error::Compile { .. })), "cut at {at}");
    }
    assert!(accepted > 0);
}
