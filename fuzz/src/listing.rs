//! The round trip from machine code to text and back.

use rvjit::asm::{TextAssembler, TextError};
use rvjit::isa::Disassembly;
use rvjit::{Address, CodeMemory, Target};

const START: Address = Address::new(0x4080_0000);
const FIRMWARE: Address = Address::new(0x4200_0000);

/// Between them, every standard extension on both widths, and each way to lack one.
const ISAS: [&str; 7] = [
    "rv32imac_zicsr_zifencei",
    "rv32ec_zicsr_zifencei",
    "rv32i_zicsr_zifencei",
    "rv32gc_zba_zbb_zbc_zbs_zkn_zks_zicond_zcb_zfh_zabha_zacas_zawrs_zicbom_zicbop_zicboz",
    "rv64gc_zba_zbb_zbc_zbs_zkn_zks_zicond_zcb_zfh_zabha_zacas_zawrs_zihintpause_zihintntl",
    "rv32imac_zicsr_zifencei_zcb_zcmp_zp095b",
    "rv64imafc_zifencei_zcb_zcmp_zp095b",
];

/// The target that `input` is read for, with its name.
pub fn target_for(input: &[u8]) -> (Target, &'static str) {
    let isa = crate::choose(input, &ISAS);
    (Target::parse(isa).expect("the ISA string is valid"), isa)
}

/// The bytes of `source`, and the words of `scratch` that they took. The name `firmware` is defined.
pub fn assemble(
    source: &str,
    target: Target,
    code: &mut [u8],
    scratch: &mut [u32],
) -> Result<(Vec<u8>, usize), TextError> {
    let lookup = |name: &str| (name == "firmware").then_some(FIRMWARE);
    let mut memory = CodeMemory::staging(code, START);
    let program =
        TextAssembler::new(target).externals(&lookup).assemble(source, &mut memory, scratch)?;
    Ok((program.bytes().to_vec(), program.scratch_words()))
}

/// Panics unless the disassembly of `code`, with aliases and without, assembles to `code`.
pub fn check_listing(code: &[u8], target: Target) {
    let listing = Disassembly::new(code, &target);
    for text in [format!("{listing}"), format!("{listing:#}")] {
        let (mut room, mut scratch) = (vec![0; 4 * code.len() + 64], vec![0; text.len() + 64]);
        match assemble(&text, target, &mut room, &mut scratch) {
            Ok((again, _)) => assert_eq!(again, code, "on {target}, from\n{text}"),
            Err(error) => panic!("on {target}, {error}, in\n{text}"),
        }
    }
}
