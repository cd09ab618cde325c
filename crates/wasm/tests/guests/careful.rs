//! What the careful path meets after the access that brought it on.

use super::*;
use rvjit::{Signature, Type};
use rvjit_wasm::{Extern, Import};

/// The load is misaligned, and the loop's sums wrap. Some amount of `padding` puts a cut between them.
#[test]
fn a_sum_may_wrap_in_a_later_segment() {
    for address in ["(local.get $i)", "(i32.add (local.get $i) (local.get $table))"] {
        for count in (0..1200).step_by(50) {
            let padding = "(local.set $x (i32.mul (local.get $x) (local.get $x)))".repeat(count);
            let text = format!(
                r#"(memory 1 1)
                (func (export "run") (param $from i32) (param $table i32) (result i32)
                  (local $x i32) (local $i i32)
                  (local.set $x (i32.load (local.get $from)))
                  {padding}
                  (local.set $i (i32.const -16))
                  (loop
                    (i32.store8 (i32.add {address} (i32.const 128)) (local.get $x))
                    (br_if 0 (local.tee $i (i32.add (local.get $i) (i32.const 1)))))
                  (local.get $x))"#
            );
            let mut bed = board("rv32imac", false);
            let mut buffers = bed.buffers(64 << 10, 16 << 10).unwrap();
            let module = Module::parse(binary(&text)).unwrap();
            let mut guest =
                Guest::new(bed, &mut buffers.jit(), &module, PAGE, Options::new()).unwrap();
            assert_eq!(call(&mut guest, "run", &[1, 0]), Ok(vec![0]), "{address} after {count}");
        }
    }
}

/// An import's address in a table has its lowest bit set, which a jump ignores.
#[test]
fn an_import_is_called_through_a_table() {
    let text = r#"
        (import "env" "next" (func $next (param i32) (result i32)))
        (memory 1 1) (table funcref (elem $next))
        (func (export "run") (param i32) (result i32)
          (call_indirect (param i32) (result i32) (i32.load (local.get 0)) (i32.const 0)))"#;
    let mut bed = board("rv32imac", false);
    let signature = Signature::new(&[Type::I32], &[Type::I32]);
    let address = bed.firmware(&signature, |_, arguments| Ok(vec![arguments[0] + 1]));
    let imports = |_: &Import<'_>| {
        let (params, result) = (&[Type::I32], Some(Type::I32));
        Some(Extern::Function { address, params, result, context: None })
    };
    let mut guest = try_load(bed, binary(text), PAGE, Options::new().imports(&imports)).unwrap();
    assert_eq!(call(&mut guest, "run", &[1]), Ok(vec![1]));
}

/// The guard raises this trap itself, since the careful path would not see the sum wrap.
#[test]
fn a_far_offset_from_a_negative_address_traps_at_its_position() {
    let bytes = binary(
        r#"(memory 1 1)
        (func (export "run") (param i32) (result i32)
          (i32.store (i32.const 0) (i32.load offset=4096 (local.get 0)))
          (i32.load8_u (i32.const 8)))"#,
    );
    let load = bytes.windows(4).position(|it| it == [0x28, 2, 0x80, 0x20]).unwrap();
    let mut bed =
        Testbed::with_config(Config::new(Target::RV32IMAC).track_positions(true)).unwrap();
    let mut buffers = bed.buffers(4096, 16 << 10).unwrap();
    let (mut jit, module) = (buffers.jit(), Module::parse(bytes).unwrap());
    let mut guest =
        Guest::new(bed, &mut jit, &module, PAGE, Options::new().positions(true)).unwrap();
    assert_eq!(call(&mut guest, "run", &[1]), Ok(vec![0]));
    for address in [0x1_0000, 0xffff_fffc] {
        let Err(Stop::Trap(_, at)) = guest.call("run", &[address]) else { panic!() };
        assert_eq!(jit.trap_origin(at).unwrap().position, Some(load as u32), "{address:#x}");
    }
}
