//! Targets, name tables, and encoding and decoding from the tables.

use rvjit::isa::{Disassembly, Instruction, OperandKind, RegisterList, decode};
use rvjit::{Csr, Feature, Reg, RegisterClass, Target};

const EXTENSIONS: &str = "_zicond_zihintpause_zihintntl_zicbom_zicbop_zicboz_zawrs_zabha_zacas\
    _zba_zbb_zbc_zbs_zkn_zks_zcb_zimop_zcmop_zalasr_zicfilp";

fn target(text: &str) -> Target {
    Target::parse(text).unwrap_or_else(|error| panic!("{text}: {error}"))
}

fn encode(march: &str, mnemonic: &str, values: &[i32]) -> Result<u32, String> {
    let target = target(march);
    let mut candidates = Instruction::by_mnemonic(mnemonic);
    let first = candidates.clone().next().unwrap();
    let instruction = candidates.find(|one| one.is_available(&target)).unwrap_or(first);
    instruction.encode(values, &target).map_err(|error| error.to_string())
}

fn text(march: &str, word: u32) -> Option<String> {
    decode(&word.to_le_bytes(), &target(march)).map(|decoded| decoded.to_string())
}

#[test]
fn isa_strings_have_many_spellings() {
    for (spelling, usual) in [
        ("RV32IMAC", "rv32imac"),
        ("rv32i2p1_m2p0_a2p1_c2", "rv32imac"),
        ("rv32icam", "rv32imac"),
        ("rv32imczba_zbb1p0", "rv32imc_zba_zbb"),
        ("rv32i_zaamo_zalrsc", "rv32ia"),
        ("rv32e_zmmul_c", "rv32ec_zmmul"),
        ("rv64gc", "rv64imafdc_zifencei"),
        ("rv64g_zicsr", "rv64imafd_zifencei"),
        ("rv32ib_zba", "rv32ib"),
        ("rv32i_zba_zbb_zbs", "rv32ib"),
        ("rv32i_zks_zknd_zkne_zknh", "rv32i_zkn_zks"),
        ("rv32id", "rv32ifd"),
        ("rv32imac_zp095b", "rv32imac_zp095b"),
    ] {
        assert_eq!(target(spelling).to_string(), usual);
        assert_eq!(target(spelling), target(usual), "{spelling}");
    }
}

#[test]
fn the_strings_of_sdks_are_taken_and_what_is_unused_is_kept() {
    let t_head = "_xtheadba_xtheadbb_xtheadbs_xtheadcmo_xtheadcondmov_xtheadfmemidx_xtheadmac\
                  _xtheadmemidx_xtheadmempair_xtheadsync";
    for (text, used, unused) in [
        ("rv32imac_zicsr_zifencei_zcb_zcmp_zcmt", "rv32imac_zifencei_zcb_zcmp_zcmt", ""),
        ("rv32imafcb_zicsr_zifencei_xesploop_xespv", "rv32imafcb_zifencei", "_xesploop_xespv"),
        ("rv32imafc_zicsr_zifencei_xespv2p1_xesploop", "rv32imafc_zifencei", "_xesploop_xespv2p1"),
        ("rv32ecxw", "rv32ec", "_xw"),
        ("RV32IMACXW", "rv32imac", "_xw"),
        ("rv32ec_zmmul_xw", "rv32ec_zmmul", "_xw"),
        ("rv32imafcpzpsfoperand_xtheade", "rv32imafc", "_p_zpsfoperand_xtheade"),
        ("rv32imafdc_xandes", "rv32imafdc", "_xandes"),
        ("rv32imafc_zba_zbb_zbc_zbs_xxldsp", "rv32imafcb_zbc", "_xxldsp"),
        ("rv32i_smepmp1p0_zkt_zic64b", "rv32i", "_zic64b_zkt_smepmp"),
        (&format!("rv32i{t_head}"), "rv32i", t_head),
    ] {
        let parsed = target(text);
        assert_eq!(parsed.to_string(), format!("{used}{unused}"));
        assert_eq!(target(&parsed.to_string()), parsed);
        assert!(parsed.features().eq(target(used).features()), "{text}");
    }
    let excess = Target::parse(&format!("rv32i{t_head}_xanothervendor")).unwrap_err();
    assert!(excess.to_string().contains("over 112 bytes"), "{excess}");
}

#[test]
fn compressed_floats_follow_from_the_width() {
    assert!(target("rv32ifc").has(Feature::Zcf));
    assert!(!target("rv64ifc").has(Feature::Zcf));
    assert!(!target("rv32if_zca").has(Feature::Zcf));
    assert!(target("rv64gc").has(Feature::Zcd));
}

#[test]
fn every_feature_survives_printing() {
    for &feature in Feature::ALL {
        let target = Target::RV32I.with(feature).unwrap();
        assert!(target.has(feature));
        assert_eq!(target.to_string().parse(), Ok(target), "{feature}");
    }
}

#[test]
fn a_bad_isa_string_says_what_is_wrong() {
    for (text, expected) in [
        ("", "starts with `rv32` or `rv64`"),
        ("rv128i", "starts with `rv32` or `rv64`"),
        ("rv32", "has one base"),
        ("rv32mac", "has one base"),
        ("rv32ie", "has one base"),
        ("rv32imac_", "at column 10"),
        ("rv32i__m", "at column 7"),
        ("rv32i m", "at column 6"),
        ("rv32ié", "at column 6"),
        ("rv32imacv", "no tables for the extension `v`"),
        ("rv32i_zve32x", "no tables for the extension `zve32x`"),
        ("rv32i_zifenci", "unknown extension `zifenci`; did you mean `zifencei`?"),
        ("rv32i_Zicrs2p0", "did you mean `zicsr`?"),
        ("rv32i_smepnp", "did you mean `smepmp`?"),
        ("rv32i_x", "unknown extension `x`"),
        ("rv32i_xa-b", "unknown extension `xa-b`"),
        ("rv32if_zfinx", "`zfinx` needs a target with no `f`"),
        ("rv64i_zilsd", "`zilsd` needs a target with RV32"),
        ("rv32ifc_zclsd", "no `zcf`"),
        ("rv32i_zbazbb", "if another follows `zba`, put `_` between them"),
        ("rv32imm", "`m` is given twice"),
        ("rv32gm", "`m` is given twice"),
        ("rv32im3p0", "or write `m2p0`"),
        ("rv32i99999999999", "unsupported version of `i`"),
        ("rv64i_zcf", "`zcf` needs a target with RV32"),
        ("rv32gc_zcmp", "`zcmp` needs a target with no `zcd`"),
        ("rv32i_zp095b_zp054b", "no `zp054b`"),
        ("rv32i_zp052b_zp053b", "no `zp052b`"),
    ] {
        let error = Target::parse(text).unwrap_err().to_string();
        assert!(error.contains(expected), "{text}: {error}");
    }
}

#[test]
fn presets_equal_their_strings() {
    assert_eq!(Target::ESP32_C3, target("rv32imc_zicsr_zifencei"));
    assert_eq!(Target::ESP32_P4_REV3, target("rv32imafcb_zicsr_zifencei"));
    assert_eq!(Target::FE310, target("rv32imc_zaamo"));
    assert_eq!(Target::CH32V203, target("rv32imc"));
    assert_eq!(Target::CH32V307, target("rv32imfc"));
    assert_eq!(Target::ESP32_C61, target("rv32imac_zicsr_zifencei"));
    assert_eq!(Target::ESP32_H4, target("rv32imafcb_zicsr_zifencei"));
    assert_eq!(Target::K210, target("rv64gc"));
    assert!(Target::CH32V003.has_register(Reg::A5) && !Target::CH32V003.has_register(Reg::A6));
}

#[test]
fn names_find_registers_classes_and_csrs() {
    for register in (0..).map_while(Reg::from_index) {
        let architectural =
            format!("{}{}", if register.is_float() { 'f' } else { 'x' }, register.number());
        assert_eq!(Reg::by_name(register.name()), Some(register));
        assert_eq!(Reg::by_name(&architectural), Some(register));
        assert_eq!(register.dwarf_number(), register.index().into());
    }
    assert_eq!(Reg::by_name("fp"), Some(Reg::X8));
    assert_eq!(Reg::by_name("x32"), None);
    assert_eq!(RegisterClass::by_name("GPR").unwrap().allocation_order()[0], Reg::A0);
    assert_eq!(RegisterClass::GPR.spill_alignment(&Target::RV64GC), 8);
    assert_eq!(Csr::by_name("cycleh", &Target::RV32I), Some(Csr::new(0xc80)));
    assert_eq!(Csr::by_name("cycleh", &Target::RV64GC), None);
    assert_eq!(Csr::new(0x341).name(&Target::RV32I), Some("mepc"));
}

/// The words are llvm-mc's.
#[test]
fn words_print_as_llvm_reads_them() {
    for (march, word, expected) in [
        ("rv32ic", 0xbfe5, "c.j -8"),
        ("rv32i_zbs", 0x2803_9f93, "bseti t6, t2, 0"),
        ("rv32i", 0x0000_8067, "ret"),
        ("rv32i", 0xfea1_2e23, "sw a0, -4(sp)"),
        ("rv32i", 0x3410_2573, "csrr a0, mepc"),
        ("rv32i", 0x0100_000f, "fence w, 0"),
        ("rv32i_zihintpause", 0x0100_000f, "pause"),
        ("rv32ia", 0x06b6_252f, "amoadd.w.aqrl a0, a1, (a2)"),
        ("rv32if", 0x00c5_f553, "fadd.s fa0, fa1, fa2"),
        ("rv32if", 0x00c5_9553, "fadd.s fa0, fa1, fa2, rtz"),
        ("rv32i_zdinx", 0x02e6_7553, "fadd.d a0, a2, a4"),
        ("rv32if_zfa", 0xf016_0553, "fli.s fa0, 0.5"),
        ("rv32i_zclsd", 0x6588, "c.ld a0, 8(a1)"),
        ("rv32i_zcmt", 0xa082, "cm.jalt 32"),
        ("rv32i_zicfilp", 0x0000_1017, "lpad 1"),
        ("rv32i_smclic", 0x3070_2573, "csrr a0, mtvt"),
        ("rv32ic", 0x757d, "c.lui a0, 1048575"),
        ("rv32i_zcmp", 0xb876, "cm.push {ra, s0-s2}, -32"),
        ("rv64i_zcmp", 0xb876, "cm.push {ra, s0-s2}, -48"),
    ] {
        assert_eq!(text(march, word).as_deref(), Some(expected), "{word:#x}");
    }
}

#[test]
fn reserved_and_absent_words_do_not_decode() {
    for (march, word) in [
        ("rv32ic", 0x6101),
        ("rv32ic", 0x6401),
        ("rv32i", 0x0001),
        ("rv32i", 0x0205_1513),
        ("rv32e", 0x0000_0813),
        ("rv32if", 0x00c5_d553),
        ("rv32i_zcmp", 0xac22),
        ("rv32i_zdinx", 0x02e6_75d3),
        ("rv32i_zilsd", 0x0005_3583),
    ] {
        assert_eq!(text(march, word), None, "{word:#x} on {march}");
    }
    assert_eq!(decode(&[0x13, 0, 0], &Target::RV32I), None);
}

#[test]
fn a_refusal_names_the_operand_and_what_is_allowed() {
    let list = RegisterList::RaS0 as i32;
    let cases: [(&str, &str, &[i32], &str); 12] = [
        (
            "rv32i",
            "addi",
            &[1, 1, 2048],
            "`imm` of `addi` must be a number from -2048 to 2047, not 2048",
        ),
        ("rv32i", "slli", &[1, 1, 63], "from 0 to 31"),
        ("rv64ib", "roriw", &[1, 1, 32], "from 0 to 31"),
        ("rv32i", "beq", &[1, 1, 3], "a multiple of 2 from -4096 to 4094"),
        ("rv32ic", "c.lui", &[1, -1], "from 1 to 31 or from 0xfffe0 to 0xfffff"),
        ("rv32i_zcmp", "cm.push", &[list, i32::MIN], "a multiple of 16 from -64 to -16"),
        ("rv32i_zcmp", "cm.mvsa01", &[8, 8], "s0 is repeated"),
        ("rv32e", "add", &[1, 16, 1], "`rs1` of `add` is a6, a register that rv32e does not have"),
        ("rv32i_zp095b", "add64", &[10, 11, 12], "an even-numbered integer register, not a1"),
        ("rv32i", "mul", &[1, 1, 1], "`mul` is not in rv32i; it needs `zmmul`"),
        ("rv32i", "rolw", &[1, 1, 1], "RV64 and (`zbb` or `zbkb`)"),
        ("rv32i", "add", &[1], "takes 3 operands, not 1"),
    ];
    for (march, mnemonic, values, expected) in cases {
        let error = encode(march, mnemonic, values).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

/// The least or the greatest value of each operand.
fn extremes(instruction: Instruction, target: &Target, greatest: bool) -> Option<Vec<i32>> {
    let pick = |values: Vec<i32>| {
        if greatest { values.into_iter().max() } else { values.into_iter().min() }
    };
    let value = |operand: rvjit::isa::Operand| match (operand.kind(), operand.range(target)) {
        (OperandKind::StackAdjustment, _) => None,
        (OperandKind::Register(class), _) => {
            pick(class.allocation_order().iter().map(|member| member.index().into()).collect())
        }
        (_, Some(bounds)) => pick(vec![bounds.min(), bounds.max()]),
        _ => pick(operand.keywords().map(|(_, value)| value).collect()),
    };
    instruction.operands().map(value).collect()
}

#[test]
fn every_instruction_decodes_to_what_was_encoded() {
    let mut untried: Vec<_> = Instruction::all().collect();
    for width in ["rv32", "rv64"] {
        for rest in ["gc_zp052b_zfh_zfa", "gc_zp054b", "gc_zp095b_zbpbo", "ia_zce_zdinx_zhinx"] {
            let pairs = if width == "rv32" && rest.starts_with('i') { "_zclsd" } else { "" };
            let target = target(&format!("{width}{rest}{pairs}{EXTENSIONS}"));
            for instruction in untried.extract_if(.., |one| one.is_available(&target)) {
                for values in [false, true].map(|end| extremes(instruction, &target, end)) {
                    let Some(values) = values.filter(|_| instruction.mnemonic() != "cm.mvsa01")
                    else {
                        continue;
                    };
                    let word = instruction.encode(&values, &target).unwrap();
                    let decoded = decode(&word.to_le_bytes(), &target).unwrap();
                    // Otherwise it is an alias, or the operands make it a special case.
                    if decoded.instruction() == instruction {
                        assert_eq!(decoded.values(), values, "{instruction}");
                    } else {
                        let is_special = decoded.values().len() < values.len();
                        assert!(
                            instruction.is_alias() || is_special,
                            "{instruction} reads {decoded}"
                        );
                    }
                }
            }
        }
    }
    assert_eq!(untried, []);
}

#[test]
fn flags_and_latencies_come_with_instructions() {
    let first = |mnemonic| Instruction::by_mnemonic(mnemonic).next().unwrap();
    assert!(first("lw").flags().may_load() && !first("lw").flags().may_store());
    assert!(first("beqz").flags().is_branch() && first("jalr").flags().is_call());
    assert!(first("kadd8").flags().has_side_effects() && !first("add8").flags().has_side_effects());
    assert!(first("div").latency() > first("mul").latency());
    assert_eq!(first("lw").scheduling_class(), "Load");
}

#[test]
fn a_listing_keeps_sizes_and_stray_bytes() {
    let code = [0x13, 0x05, 0x15, 0x00, 0x05, 0x05, 0xff, 0xff, 0xff, 0xff, 0x01, 0x61, 0x13];
    assert_eq!(
        Disassembly::new(&code, &Target::RV32IMC).to_string(),
        ".option norvc\naddi a0, a0, 1\n.option rvc\nc.addi a0, 1\n.word 0xffffffff\n.half 0x6101\n.byte 0x13\n"
    );
}
