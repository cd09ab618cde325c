//! Branches of every distance land on their labels. Gaps are zeros, which trap if executed.

use rvjit::asm::{Error, Label};
use rvjit::{Address, Assembler, CodeMemory, Reg};

use crate::{Random, START, build, build_in, hex, machine, run, target};

const MIB: usize = 1 << 20;

fn gap(a: &mut Assembler, bytes: usize) {
    a.data(&vec![0; bytes]);
}

fn give(a: &mut Assembler, value: i64) {
    a.li(Reg::A0, value);
    a.ret();
}

/// Ways to go to a label when a0 is 0 and a1 is 1, and whether a0 = 1 stays.
type Transfer = (fn(&mut Assembler, Label), bool);
const TRANSFERS: [Transfer; 4] = [
    (|a, to| a.beqz(Reg::A0, to), true),
    (|a, to| a.bltu(Reg::A0, Reg::A1, to), true),
    (|a, to| a.j(to), false),
    (|a, to| a.tail(to), false),
];

#[test]
fn transfers_land_on_both_sides_of_every_range_edge() {
    for (isa, step) in [("rv32imc", 2), ("rv32i", 4), ("rv64imc", 2)] {
        let gaps = [256, 2048, 4096, MIB].into_iter().flat_map(|e| (e - 28..e + 8).step_by(step));
        for bytes in gaps {
            for (index, (transfer, conditional)) in TRANSFERS.into_iter().enumerate() {
                if bytes > 8192 && (index == 3 || isa == "rv64imc" && index != 0) {
                    continue;
                }
                // Forward over the gap, then back over it.
                let code = build_in(isa, bytes + 256, |a| {
                    let (ahead, back) = (a.label(), a.label());
                    transfer(a, ahead);
                    give(a, 5);
                    a.bind(back);
                    give(a, 7);
                    gap(a, bytes);
                    a.bind(ahead);
                    transfer(a, back);
                });
                let mut machine = machine(isa, &code.unwrap());
                let case = format!("{isa}, transfer {index}, gap {bytes}");
                assert_eq!(machine.call(START, &[0, 1]).expect(&case), 7, "{case}");
                if conditional {
                    assert_eq!(machine.call(START, &[1, 1]).expect(&case), 5, "{case}");
                }
            }
        }
    }
}

#[test]
fn each_form_is_kept_up_to_its_last_byte_of_reach() {
    let forward = |transfer: usize, bytes| {
        let code = build_in("rv32imc", bytes + 16, |a| {
            let to = a.label();
            TRANSFERS[transfer].0(a, to);
            gap(a, bytes);
            a.bind(to);
        });
        code.unwrap().len() - bytes
    };
    let backward = |transfer: usize, bytes| {
        let code = build_in("rv32imc", bytes + 16, |a| {
            let to = a.here();
            gap(a, bytes);
            TRANSFERS[transfer].0(a, to);
        });
        code.unwrap().len() - bytes
    };
    // The transfer, the reach of a form, its size, the size of its skip, and the next size.
    for (transfer, reach, size, skip, next) in [
        (0, 256, 2, 0, 4),
        (0, 4096, 4, 0, 6),
        (0, MIB, 6, 2, 10),
        (1, 4096, 4, 0, 8),
        (1, MIB, 8, 4, 12),
        (2, 2048, 2, 0, 4),
        (2, MIB, 4, 0, 8),
    ] {
        let most = reach - 2 - (size - skip);
        assert_eq!([forward(transfer, most), forward(transfer, most + 2)], [size, next]);
        let most = reach - skip;
        assert_eq!([backward(transfer, most), backward(transfer, most + 2)], [size, next]);
    }
}

#[test]
fn a_branch_at_its_limit_grows_when_one_that_it_spans_does() {
    for (transfer, reach) in [(0, 256), (2, 2048), (1, 4096)] {
        for bytes in (reach - 16..reach).step_by(2) {
            let code = build("rv32imc", |a| {
                let (outer, inner) = (a.label(), a.label());
                TRANSFERS[transfer].0(a, outer);
                a.bnez(Reg::A0, inner);
                gap(a, bytes);
                a.bind(outer);
                give(a, 1);
                gap(a, 5000);
                a.bind(inner);
                give(a, 2);
            });
            let mut machine = machine("rv32imc", &code.unwrap());
            assert_eq!(machine.call(START, &[0, 1]).unwrap(), 1, "gap {bytes}");
            let other = if TRANSFERS[transfer].1 { 2 } else { 1 };
            assert_eq!(machine.call(START, &[1, 1]).unwrap(), other, "gap {bytes}");
        }
    }
}

#[test]
fn a_long_chain_in_which_each_jump_pushes_the_one_before_still_lands() {
    for (reach, size) in [(256, 2), (4096, 4)] {
        let links = 300;
        let code = build_in("rv32imc", 2 * MIB, |a| {
            let mut arriving = None;
            for link in 0..=links {
                // Each branch spans the next one, and just reaches while that is short.
                let next = a.label();
                let on = a.label();
                a.beqz(Reg::A0, next);
                if let Some(label) = arriving.replace(next) {
                    a.bind(label);
                }
                a.addi(Reg::A1, Reg::A1, 1);
                a.j(on);
                let jump = if reach > 2048 { 4 } else { 2 };
                gap(a, reach - 4 - 2 * size - jump + if link == links { 64 } else { 0 });
                a.bind(on);
            }
            a.bind(arriving.unwrap());
            a.mv(Reg::A0, Reg::A1);
            a.ret();
        });
        let mut machine = machine("rv32imc", &code.unwrap());
        // A branch that is taken passes over the next one.
        assert_eq!(machine.call(START, &[0, 0]).unwrap(), links / 2);
        assert_eq!(machine.call(START, &[1, 0]).unwrap(), links + 1);
    }
}

#[test]
fn jumps_that_push_one_another_past_a_mebibyte_land_or_are_refused() {
    let chain = |links: usize| {
        build_in("rv32i", 2 * MIB, |a| {
            let labels: Vec<Label> = (0..links).map(|_| a.label()).collect();
            labels.iter().for_each(|&label| a.j(label));
            // The last is just out of reach, and each other one is once all after it have grown.
            gap(a, MIB + 4 - 8 * links);
            for (link, &label) in (0..).zip(&labels) {
                a.bind(label);
                give(a, link);
            }
        })
    };
    let mut machine = machine("rv32i", &chain(15).unwrap());
    for link in 0..15 {
        assert_eq!(machine.call(START + 8 * link, &[]).unwrap(), link);
    }
    assert_eq!(chain(100).err(), Some(Error::TooLarge));
}

#[test]
fn an_inline_constant_survives_a_pending_branch_at_every_padding() {
    for bytes in (4040..4110).step_by(2) {
        let code = build("rv32imc", |a| {
            let (load, constant, far) = (a.label(), a.label(), a.label());
            a.bnez(Reg::A0, far);
            a.j(load);
            gap(a, bytes);
            a.bind(load);
            a.la(Reg::A0, constant);
            a.lw(Reg::A0, 0, Reg::A0);
            a.ret();
            a.align(4);
            a.bind(constant);
            a.data(&0x1234_5678u32.to_le_bytes());
            a.bind(far);
            give(a, 9);
        });
        let mut machine = machine("rv32imc", &code.unwrap());
        assert_eq!(machine.call(START, &[0]).unwrap(), 0x1234_5678, "gap {bytes}");
        assert_eq!(machine.call(START, &[1]).unwrap(), 9, "gap {bytes}");
    }
}

#[test]
fn random_blocks_run_in_order_and_sit_where_their_labels_say() {
    for seed in 0..150 {
        let isa = ["rv32imc", "rv32i", "rv64imc"][seed as usize % 3];
        let mut random = Random::new(seed);
        let count = 2 + random.below(60);
        let mut order: Vec<usize> = (0..count).collect();
        for index in 1..count {
            order.swap(index, random.below(index + 1));
        }
        let (mut code, mut scratch) = (vec![0xaa; MIB], vec![0; 1024]);
        let mut memory = CodeMemory::staging(&mut code, Address::new(START));
        let mut a = Assembler::new(target(isa), &mut memory, &mut scratch);
        let labels: Vec<Label> = (0..=count).map(|_| a.label()).collect();
        let mut alignments = vec![1; count];
        for &block in &order {
            gap(&mut a, 4 * random.below([1, 16, 200, 1500][seed as usize / 3 % 4]));
            if random.below(5) == 0 {
                alignments[block] = 4 << random.below(5);
                a.align(alignments[block]);
            }
            a.bind(labels[block]);
            // Sums the addresses that the blocks really have, weighted by their order.
            a.auipc(Reg::A3, 0);
            a.slli(Reg::A2, Reg::A2, 1);
            a.add(Reg::A2, Reg::A2, Reg::A3);
            TRANSFERS[random.below(4)].0(&mut a, labels[block + 1]);
        }
        a.bind(labels[count]);
        a.mv(Reg::A0, Reg::A2);
        a.ret();
        let done = a.finish().unwrap();
        let addresses = labels[..count].iter().map(|&l| done.label_address(l).unwrap().get());
        let addresses: Vec<u64> = addresses.collect();
        let sum = addresses.iter().fold(0u64, |sum, &address| (sum << 1).wrapping_add(address));
        let result = machine(isa, done.bytes()).call(addresses[0], &[0, 1, 0]).unwrap();
        assert_eq!(result as u32, sum as u32, "seed {seed}");
        for (address, alignment) in addresses.into_iter().zip(alignments) {
            assert_eq!(address % u64::from(alignment), 0, "seed {seed}");
        }
    }
}

#[test]
fn a_skip_resumes_just_after_ret_with_and_without_compression() {
    for (compress, expected) in [(true, "19c12e8582803285"), (false, "630605001385050067800000")] {
        let code = build("rv32imc", |a| {
            a.set_compression(compress);
            let past = a.label();
            a.beqz(Reg::A0, past);
            a.mv(Reg::A0, Reg::A1);
            a.ret();
            a.bind(past);
            a.mv(Reg::A0, Reg::A2);
            a.ret();
        });
        let code = code.unwrap();
        assert!(hex(&code).starts_with(expected), "{}", hex(&code));
        assert_eq!([run("rv32imc", &code, &[0, 1, 2]), run("rv32imc", &code, &[9, 1, 2])], [2, 1]);
    }
}

#[test]
fn calls_and_tail_calls_reach_any_address() {
    let near = [0x800, 0x1000, 0xf_fff0, 0x10_0000, 1_048_908, 0x180_0000, -0x10_0000, -0x10_0010];
    let far = [0x5fff_f000, 0x7fff_f7f0, 0x7fff_f800, 0x8000_0000, -0x3000_0000];
    let wide = [0x1_0000_0000, 0x1234_5678_9ab0, -0x8000_0800, -0x8000_0810];
    for isa in ["rv32imc", "rv32i", "rv64imc"] {
        let wide = if isa == "rv64imc" { wide.as_slice() } else { &[] };
        for &distance in near.iter().chain(&far).chain(wide) {
            let address = START.wrapping_add_signed(distance);
            let code = build(isa, |a| {
                a.mv(Reg::T2, Reg::RA);
                a.call(Address::new(address));
                a.mv(Reg::RA, Reg::T2);
                a.tail(Address::new(address));
            });
            let callee = build(isa, |a| {
                a.addi(Reg::A0, Reg::A0, 3);
                a.ret();
            });
            let mut machine = machine(isa, &code.unwrap());
            machine.load_code_at(address, &callee.unwrap()).unwrap();
            let case = format!("{isa}, distance {distance:#x}");
            assert_eq!(machine.call(START, &[1]).expect(&case), 7, "{case}");
        }
    }
}

#[test]
fn misused_labels_are_errors() {
    let mut first = None;
    let unbound = build("rv32i", |a| {
        let label = *first.insert(a.label());
        a.j(label);
    });
    let label = first.unwrap();
    assert_eq!(unbound, Err(Error::UnboundLabel(label)));
    let twice = build("rv32i", |a| {
        let label = a.here();
        a.bind(label);
    });
    assert_eq!(twice, Err(Error::ReboundLabel(label)));
    assert_eq!(build("rv32i", |a| a.bind(label)), Err(Error::ReboundLabel(label)));
    assert_eq!(build("rv32i", |a| a.j(label)), Err(Error::UnboundLabel(label)));
    let odd = build("rv32imc", |a| {
        let label = a.here();
        a.data(&[1]);
        a.j(label);
    });
    assert_eq!(odd, Err(Error::OddDestination));
    assert_eq!(build("rv32i", |a| a.call(Address::new(1))), Err(Error::OddDestination));
}
