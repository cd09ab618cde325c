//! The extensions that put two registers or a float where one integer usually is, and that the
//! compiler's code is right on a core that has them. `tests/conformance` compares more with QEMU.

use rvjit::asm::TextAssembler;
use rvjit::{Address, Binary, CodeMemory, Signature, Target, Type};
use rvjit_emulator::{Cause, Fault, Machine, Testbed};

const DATA: u64 = 0x2000_0000;

/// Runs `source` with the address of the bytes 0 to 15 in `a0`.
fn run(isa: &str, source: &str) -> Result<u64, Fault> {
    run_with_pads(isa, source, false)
}

fn run_with_pads(isa: &str, source: &str, enforced: bool) -> Result<u64, Fault> {
    let (mut code, mut scratch) = ([0; 128], [0; 64]);
    let mut memory = CodeMemory::staging(&mut code, Address::new(0));
    let assembler = TextAssembler::new(Target::parse(isa).unwrap());
    let program = assembler.assemble(source, &mut memory, &mut scratch).unwrap();
    let mut machine = Machine::new(isa.parse().unwrap());
    machine.enforce_landing_pads(enforced);
    machine.map(DATA, 4096).unwrap();
    machine.write(DATA, &std::array::from_fn::<u8, 16, _>(|at| at as u8)).unwrap();
    let function = machine.load_code(program.bytes()).unwrap();
    machine.call(function, &[DATA])
}

#[test]
fn pairs_are_loaded_and_stored_low_half_first() {
    for isa in ["rv32i_zilsd", "rv32i_zclsd"] {
        assert_eq!(run(isa, "ld a0, 8(a0); sub a0, a1, a0; ret").unwrap(), 0x0404_0404);
        assert_eq!(run(isa, "li a2, 1; li a3, 2; sd a2, (a0); lw a0, 4(a0); ret").unwrap(), 2);
        // The pair at `zero` does not include `ra`.
        assert_eq!(run(isa, "ld zero, (a0); sd zero, (a0); lw a0, 4(a0); ret").unwrap(), 0);
        let fault = run(isa, "ld a2, 4(a0); ret").unwrap_err();
        assert_eq!(fault.cause, Cause::Misaligned(DATA + 4));
    }
}

#[test]
fn floats_are_computed_in_integer_registers() {
    let third = "li a0, 1; li a1, 3; fcvt.d.w a2, a0; fcvt.d.w a4, a1; fdiv.d a2, a2, a4";
    let upper = run("rv32i_zdinx", &format!("{third}; mv a0, a3; ret")).unwrap();
    assert_eq!(upper, (1f64 / 3.0).to_bits() >> 32);
    let single = run("rv64i_zdinx", &format!("{third}; fneg.d a2, a2; fcvt.s.d a0, a2; ret"));
    assert_eq!(single.unwrap(), (-1f32 / 3.0).to_bits() as i32 as u64);
}

#[test]
fn zfa_loads_constants_and_rounds() {
    let source = "fli.d fa0, 2.5; fround.d fa0, fa0, rne; fmvh.x.d a0, fa0; ret";
    assert_eq!(run("rv32id_zfa", source).unwrap(), 2f64.to_bits() >> 32);
}

#[test]
fn indirect_jumps_need_landing_pads_once_those_are_enforced() {
    let lands = |isa, source: &str, enforced| match run_with_pads(isa, source, enforced) {
        Ok(_) => true,
        Err(Fault { cause: Cause::NoLandingPad(_), .. }) => false,
        Err(fault) => panic!("{source}: {fault}"),
    };
    for isa in ["rv32ic_zicfilp", "rv64ic_zicfilp"] {
        for (base, destination, is_allowed) in [
            ("t1", "1: lpad 0", true),
            ("t1", "1: lpad 5", true),
            ("t1", "1: lpad 6", false),
            ("t1", "1: auipc a0, 0", false),
            ("t1", "c.nop; 1: lpad 0", false),
            ("a1", "1:", false),
            ("t0", "1:", true),
            ("t2", "1:", true),
        ] {
            let source = format!(
                "lpad 0; lui t2, 5; lla {base}, 1f; jr {base}; .balign 4; {destination}; ret"
            );
            assert_eq!(lands(isa, &source, true), is_allowed, "{isa}: {source}");
            assert!(lands(isa, &source, false), "{isa}: {source}");
        }
        assert!(!lands(isa, "nop; nop; ret", true), "the host calls through a pointer");
    }
    assert!(lands("rv32ic", "nop; nop; ret", true));
}

#[test]
fn compiled_floats_are_right_on_every_kind_of_core() {
    const SIGNATURE: Signature = Signature::new(&[Type::F64; 2], &[Type::F64]);
    for isa in [
        "rv32imc_zfinx",
        "rv32imc_zdinx_zhinx_zclsd",
        "rv64imc_zdinx",
        "rv32imafdc_zfa",
        "rv32imaf_zce_zimop_zcmop_zalasr_zicfilp",
        "rv32imafcpzpsfoperand_zkt_smepmp_xtheade",
        "rv32ecxw",
    ] {
        let mut board = Testbed::new(Target::parse(isa).unwrap()).unwrap();
        let mut buffers = board.buffers(512, 4096).unwrap();
        let mut jit = buffers.jit();
        let mut b = jit.function(&SIGNATURE);
        let (x, y) = (b.param(0), b.param(1));
        let product = b.binary(Binary::FMul, x, y);
        let sum = b.binary(Binary::FAdd, product, x);
        b.ret(&[sum]);
        let function = b.finish().unwrap();
        let results = board.call(function.address(), &SIGNATURE, &[0.1, 3.0].map(f64::to_bits));
        assert_eq!(results.unwrap(), [(0.1f64 * 3.0 + 0.1).to_bits()], "{isa}");
    }
}
