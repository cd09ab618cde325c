//! Whole programs on the emulator. The public conformance suite is run by `tests/conformance`.

mod support;

use rvjit_ebpf::{
    Error, Helper, MAX_FUNCTIONS, MAX_INSTRUCTIONS, Object, Options, Problem, Program, Region,
    TrapKind,
};
use support::assemble::*;
use support::board::Board;
use support::{generate, interpret};

const TARGETS: [&str; 4] = ["rv32imac", "rv64imac", "rv32ec", "rv32imc"];

fn on_each_target(program: &[Slot], check: impl Fn(&mut Board, &Program)) {
    for isa in TARGETS {
        let mut board = Board::new(isa, false);
        let program = board.compile(&program.concat(), &Options::new()).unwrap();
        check(&mut board, &program);
    }
}

fn refusal(bytecode: &[u8]) -> (u32, Problem) {
    match Board::new("rv32imac", false).compile(bytecode, &Options::new()) {
        Err(Error::Refused { index, problem }) => (index, problem),
        other => panic!("{other:?}"),
    }
}

/// `RVJIT_EBPF_SEEDS` sets the number of programs, for a longer run.
#[test]
fn random_programs_agree_with_an_interpreter() {
    let seeds = std::env::var("RVJIT_EBPF_SEEDS").map_or(400, |count| count.parse().unwrap());
    let mut finished = 0;
    for seed in 0..seeds {
        let generate::Case { program, mut memory } = generate::case(seed, false);
        let mut expected_memory = memory.clone();
        let expected = interpret::run(&program, &mut expected_memory).ok_or(TrapKind::OutOfBounds);
        let isa = TARGETS[seed as usize % 4];
        let mut board = Board::new(isa, seed & 4 != 0);
        let options = Options::new().bounds_checks(expected.is_err() || seed & 8 != 0);
        // Most programs are cut in the smaller workspace.
        let workspace_bytes = if seed % 3 == 0 { 6 << 10 } else { 64 << 10 };
        let mut buffers = board.bed.buffers(64 << 10, workspace_bytes).unwrap();
        let compiled = Program::compile(&mut buffers.jit(), &program, &options)
            .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert_eq!(board.run(&compiled, &mut memory), expected, "seed {seed} on {isa}");
        assert_eq!(memory, expected_memory, "seed {seed} on {isa}");
        finished += u64::from(expected.is_ok());
    }
    assert!(finished > seeds / 2);
}

#[test]
fn damaged_programs_are_refused_or_stay_in_bounds() {
    let (mut refused, mut ran) = (0, 0);
    for seed in 0..600 {
        let generate::Case { mut program, mut memory } = generate::case(seed, false);
        for noise in memory.as_chunks::<4>().0.iter().take(1 + seed as usize % 3) {
            let at = usize::from(u16::from_le_bytes([noise[0], noise[1]])) % program.len();
            program[at] ^= 1 << (noise[2] % 8);
        }
        let mut board = Board::new(TARGETS[seed as usize % 2], false);
        board.state.set_fuel(10_000);
        match board.compile(&program, &Options::new()) {
            // A stray access or an endless loop would be a fault, on which `run` panics.
            Ok(program) => ran += usize::from(board.run(&program, &mut memory).is_ok()),
            Err(Error::Refused { .. }) => refused += 1,
            Err(error) => panic!("seed {seed}: {error}"),
        }
    }
    assert!(refused > 50 && ran > 50, "{refused} refused, {ran} ran");
}

#[test]
fn malformed_programs_are_refused_with_the_index() {
    let [first_half, second_half] = constant(0, 1);
    let nop = imm(MOV, 0, 0);
    for (program, index, problem) in [
        (&[][..], 0, Problem::Truncated),
        (&[nop, first_half], 1, Problem::Truncated),
        (&[nop, nop], 1, Problem::FallsOffTheEnd),
        (&[nop, slot(0xff, 0, 0, 0, 0), EXIT], 1, Problem::UnknownOpcode(0xff)),
        (&[slot(0x99, 0, 1, 0, 0), EXIT], 0, Problem::UnknownOpcode(0x99)),
        (&[slot(0x30, 0, 0, 0, 0), EXIT], 0, Problem::LegacyPacketLoad),
        (&[nop, reg(ADD, 0, 11), EXIT], 1, Problem::NoSuchRegister(11)),
        (&[imm(ADD, 10, 8), EXIT], 0, Problem::WritesFramePointer),
        (&[slot(0xdb, 1, 10, 0, 0x01), EXIT], 0, Problem::WritesFramePointer),
        (&[slot(0x07, 0, 0, 1, 0), EXIT], 0, Problem::ReservedField),
        (&[slot(0xd4, 0, 0, 0, 8), EXIT], 0, Problem::ReservedField),
        (&[slot(0x05, 0, 0, 1, 0), EXIT], 0, Problem::TargetOutOfRange),
        (&[nop, slot(0x06, 0, 0, 0, i32::MIN)], 1, Problem::TargetOutOfRange),
        (
            &[slot(0x05, 0, 0, 1, 0), first_half, second_half, EXIT],
            0,
            Problem::TargetInsideInstruction,
        ),
        (&[slot(0x85, 0, 1, 0, 1), EXIT, slot(0x05, 0, 0, -2, 0)], 2, Problem::TargetOutOfRange),
        (&[slot(0x85, 0, 1, 0, 1), nop, EXIT], 1, Problem::FallsOffTheEnd),
        (&[slot(0x85, 0, 1, 0, -1), EXIT], 0, Problem::UnresolvedCall),
        (&[nop, slot(0x85, 0, 1, 0, -1), EXIT], 1, Problem::UnresolvedCall),
        (&[nop, slot(0x0d, 0, 0, 0, 0)], 1, Problem::NoJumpTables),
        (&[slot(0xbf, 1, 1, 1, 1), EXIT], 0, Problem::ArenaPointer),
        (&[EXIT, slot(0x85, 0, 0, 0, 9), EXIT], 1, Problem::UnknownHelper(9)),
        (
            &[slot(0x18, 0, 1, 0, 3), second_half, EXIT],
            0,
            Problem::UnknownObject(Object::MapByFd(3)),
        ),
    ] {
        assert_eq!(refusal(&program.concat()), (index, problem));
    }
    assert_eq!(refusal(&[&EXIT[..], &[0]].concat()), (1, Problem::Truncated));
    assert_eq!(refusal(b"\x7fELF\x02\x01\x01\0").1, Problem::Elf);
    assert_eq!(refusal(&EXIT.repeat(MAX_INSTRUCTIONS + 1)).1, Problem::TooLong);
    let calls = slot(0x85, 0, 1, 0, 200).repeat(200);
    assert_eq!(
        refusal(&[calls, EXIT.repeat(201)].concat()),
        (MAX_FUNCTIONS as u32, Problem::TooManyFunctions)
    );
}

#[test]
fn each_way_of_addressing_stops_at_the_last_byte() {
    let hide = [store(8, 10, -8, 1), load(8, 1, 10, -8)];
    for start in [-1i32, 0, 12, 13, 0x7fff, i32::MAX, i32::MIN] {
        let expected =
            if (0..=12).contains(&start) { Ok(0x0707_0707) } else { Err(TrapKind::OutOfBounds) };
        for setup in [
            vec![imm(ADD, 1, start)],
            vec![slot(0x04, 2, 0, 0, start.wrapping_sub(16)), reg(ADD, 1, 2)],
            vec![imm(ADD, 2, start), imm(SUB, 2, 16), reg(ADD, 1, 2)],
            [&hide[..], &[imm(ADD, 1, start)]].concat(),
        ] {
            on_each_target(&[&setup[..], &[load(4, 0, 1, 0), EXIT]].concat(), |board, program| {
                assert_eq!(board.run(program, &mut [7; 16]), expected, "{setup:x?}");
            });
        }
    }
    for (offset, expected) in [(-513, None), (-512, Some(0)), (-8, Some(0)), (-7, None), (0, None)]
    {
        on_each_target(&[load(8, 0, 10, offset), EXIT], |board, program| {
            assert_eq!(board.run(program, &mut []).ok(), expected, "r10 + {offset}");
        });
    }
    for address in [0, Region::EXTRA[4].address(), 8 << 32, 1 << 60 | 2 << 32, u64::MAX] {
        on_each_target(
            &[&constant(3, address)[..], &[load(1, 0, 3, 0), EXIT]].concat(),
            |board, program| {
                assert_eq!(
                    board.run(program, &mut [7; 16]),
                    Err(TrapKind::OutOfBounds),
                    "{address:#x}"
                );
            },
        );
    }
}

#[test]
fn a_check_on_one_path_proves_nothing_for_another() {
    let program =
        [load(1, 3, 1, 0), slot(0x15, 3, 0, 1, 0), load(1, 0, 1, 9), load(1, 0, 1, 5), EXIT];
    on_each_target(&program, |board, program| {
        assert_eq!(board.run(program, &mut [0; 5]), Err(TrapKind::OutOfBounds));
        assert_eq!(board.run(program, &mut [3; 10]), Ok(3));
    });
}

#[test]
fn read_only_memory_and_a_short_stack_trap() {
    on_each_target(&[load(1, 0, 1, 0), store(1, 1, 0, 0), EXIT], |board, program| {
        board.grant(Region::MEMORY, &[1], false);
        board.grant(Region::STACK, &[0; 504], true);
        assert_eq!(board.enter(program), Err(TrapKind::StackTooSmall));
        board.grant(Region::STACK, &[0; 512], true);
        assert_eq!(board.enter(program), Err(TrapKind::OutOfBounds));
    });
    on_each_target(&[slot(0xc3, 1, 2, 2, 0), EXIT], |board, program| {
        assert_eq!(board.run(program, &mut [0; 8]), Err(TrapKind::MisalignedAtomic));
    });
}

#[test]
fn fuel_bounds_loops_and_is_refilled_for_each_run() {
    on_each_target(&[imm(ADD, 0, 1), slot(0xa5, 0, 0, -2, 50), EXIT], |board, program| {
        board.state.set_fuel(99);
        assert_eq!(board.run(program, &mut []), Err(TrapKind::OutOfFuel));
        board.state.set_fuel(100);
        assert_eq!([(); 2].map(|()| board.run(program, &mut [])), [Ok(50); 2]);
    });
    on_each_target(&[slot(0x05, 0, 0, -1, 0)], |board, program| {
        assert_eq!(board.run(program, &mut []), Err(TrapKind::OutOfFuel));
    });
}

#[test]
fn jumping_back_to_an_exit_is_not_a_loop() {
    let program =
        [imm(MOV, 0, 1), slot(0x55, 2, 0, 1, 0), EXIT, imm(MOV, 0, -1), slot(0x05, 0, 0, -3, 0)];
    on_each_target(&program, |board, program| {
        board.state.set_fuel(0);
        assert_eq!(board.run(program, &mut []), Ok(1));
        assert_eq!(board.run(program, &mut [0]), Ok(u64::MAX));
    });
}

#[test]
fn local_calls_get_fresh_frames_up_to_the_depth() {
    let sum_down = [
        reg(MOV, 1, 2),
        slot(0x85, 0, 1, 0, 1),
        EXIT,
        store(8, 10, -8, 1),
        slot(0x15, 1, 0, 4, 0),
        imm(SUB, 1, 1),
        slot(0x85, 0, 1, 0, -4),
        load(8, 1, 10, -8),
        reg(ADD, 0, 1),
        EXIT,
    ];
    on_each_target(&sum_down, |board, program| {
        assert_eq!(board.run(program, &mut [0; 6]), Ok(21));
        assert_eq!(board.run(program, &mut [0; 7]), Err(TrapKind::CallTooDeep));
    });
    on_each_target(&[imm(MOV, 0, 0), slot(0x85, 0, 1, 0, -2), EXIT], |board, program| {
        assert_eq!(board.run(program, &mut []), Err(TrapKind::CallTooDeep));
    });
}

#[test]
fn facts_that_never_settle_are_dropped() {
    // Each block jumps to the one before, so what is known moves back one block in each sweep.
    let mut program = vec![slot(0x05, 0, 0, 2 * 30, 0), load(1, 0, 1, 0), EXIT];
    (0..30).for_each(|_| program.extend([imm(ADD, 1, 1), slot(0x05, 0, 0, -4, 0)]));
    on_each_target(&program, |board, program| {
        assert_eq!(board.run(program, &mut Vec::from_iter(100..140)), Ok(130));
    });
}

#[test]
fn a_function_may_end_in_a_call_that_must_not_return() {
    let [calls, stops, returns] = [slot(0x85, 0, 1, 0, 0), load(1, 0, 1, 100), EXIT];
    on_each_target(&[slot(0x55, 2, 0, 1, 0), EXIT, calls, stops, returns], |board, program| {
        assert_eq!(board.run(program, &mut []), Ok(0));
        assert_eq!(board.run(program, &mut [0]), Err(TrapKind::OutOfBounds));
        assert_eq!(board.run(program, &mut [0; 101]), Err(TrapKind::Unreachable));
    });
}

#[test]
fn helpers_and_objects_come_from_the_firmware() {
    let [table, ..] = Region::EXTRA;
    let resolve = |object| (object == Object::MapValueByIndex(4)).then_some(table.address());
    for isa in TARGETS {
        let mut board = Board::new(isa, false);
        board.grant(table, &[10, 20, 30], false);
        let sum =
            board.bed.firmware(&Helper::SIGNATURE, |_, values| Ok(vec![values[1..].iter().sum()]));
        let last = board.bed.firmware(&Helper::SIGNATURE, |_, values| Ok(vec![values[5]]));
        let helpers = [Helper::at(2, last).by_btf_id(), Helper::at(2, sum)];
        let options = Options::new().helpers(&helpers).objects(&resolve);
        let mut run = |call, length| {
            let map_value = [slot(0x18, 6, 6, 0, 4), slot(0, 0, 0, 0, 1)];
            let rest = [load(1, 1, 6, 1), imm(MOV, 5, 1), imm(0x60, 5, 40), call, EXIT];
            let program = board.compile(&[map_value.concat(), rest.concat()].concat(), &options);
            board.run(&program.unwrap(), &mut vec![0; length])
        };
        assert_eq!(run(slot(0x85, 0, 0, 0, 2), 3), Ok((1 << 40) + 33));
        assert_eq!(run(slot(0x85, 0, 2, 0, 2), 3), Ok(1 << 40));
        assert_eq!(run(slot(0x8d, 2, 0, 0, 0), 2), Ok((1 << 40) + 32));
        assert_eq!(run(slot(0x8d, 2, 0, 0, 0), 3), Err(TrapKind::UnknownHelper));
    }
}

#[test]
fn a_32_bit_loop_costs_one_instruction_for_each_of_its_own() {
    let body = [
        slot(0x0c, 0, 2, 0, 0),
        slot(0xa4, 0, 0, 0, 77),
        slot(0x14, 2, 0, 0, 1),
        slot(0x56, 2, 0, -4, 0),
    ];
    let mut board = Board::new("rv32imac", false);
    let program = board
        .compile(&[&body[..], &[EXIT]].concat().concat(), &Options::new().fuel(false))
        .unwrap();
    let [short, long] = [100, 200].map(|rounds| {
        let before = board.bed.machine.instructions();
        board.run(&program, &mut vec![0; rounds]).unwrap();
        board.bed.machine.instructions() - before
    });
    assert_eq!(long - short, 100 * body.len() as u64);
}

#[test]
fn a_compile_that_runs_out_of_room_leaves_the_jit_as_it_was() {
    let bytecode =
        [slot(0x85, 0, 1, 0, 1), EXIT, load(1, 0, 1, 0), slot(0x55, 0, 0, -2, 7), EXIT].concat();
    let mut failures = 0;
    for (code_bytes, workspace_bytes) in (0..120).flat_map(|n| [(4 * n, 8192), (8192, 28 * n)]) {
        let mut board = Board::new("rv32imac", false);
        let mut buffers = board.bed.buffers(code_bytes, workspace_bytes).unwrap();
        let mut jit = buffers.jit();
        match Program::compile(&mut jit, &bytecode, &Options::new()) {
            Ok(program) => assert_eq!(board.run(&program, &mut [7]), Ok(7)),
            Err(error) => {
                assert!(
                    matches!(
                        error,
                        Error::Compiler(rvjit::Error::CodeMemoryFull | rvjit::Error::WorkspaceFull)
                    ),
                    "{error}"
                );
                assert_eq!((jit.memory().used(), jit.check_complete()), (0, Ok(())));
                failures += 1;
            }
        }
    }
    assert!((1..240).contains(&failures));
}

#[test]
fn no_program_reads_what_the_stack_held() {
    let stack_start = constant(1, Region::STACK.address());
    let call = slot(0x85, 0, 1, 0, 1);
    let programs: [&[Slot]; 4] = [
        &[load(8, 0, 10, -512), EXIT],
        &[store(1, 10, -8, 0), load(8, 0, 10, -8), EXIT],
        &[stack_start[0], stack_start[1], load(8, 0, 1, 3), EXIT],
        &[call, EXIT, load(8, 0, 10, -16), EXIT],
    ];
    for program in programs {
        on_each_target(program, |board, program| assert_eq!(board.run(program, &mut []), Ok(0)));
    }
}

#[test]
fn an_atomic_on_shared_memory_is_one_step_or_traps() {
    const ADD: i32 = 0x00;
    const FETCH_ADD: i32 = 0x01;
    const EXCHANGE: i32 = 0xe1;
    const COMPARE_EXCHANGE: i32 = 0xf1;
    let operations = [ADD, FETCH_ADD, EXCHANGE, COMPARE_EXCHANGE];
    // How many of those the core can do, on four bytes and on eight.
    for (isa, possible) in
        [("rv32imc", [0, 0]), ("rv32imc_zaamo", [3, 1]), ("rv32imac", [4, 1]), ("rv64imac", [4, 4])]
    {
        for (bytes, possible) in [4, 8].into_iter().zip(possible) {
            for (number, operation) in operations.into_iter().enumerate() {
                let pointer = constant(1, Region::EXTRA[0].address());
                let atomic = slot(0xc3 | size_bits(bytes), 1, 2, 0, operation);
                let program =
                    [pointer[0], pointer[1], imm(MOV, 2, 5), atomic, load(8, 0, 1, 0), EXIT];
                let mut board = Board::new(isa, false);
                let program = board.compile(&program.concat(), &Options::new()).unwrap();
                let address = board.grant(Region::EXTRA[0], &[0; 8], true);
                let expected = if number < possible { Ok(5) } else { Err(TrapKind::NotAtomic) };
                assert_eq!(
                    board.run(&program, &mut []),
                    expected,
                    "{isa}, {bytes} bytes, {operation:#x}"
                );

                board.bed.machine.write(address, &[0; 8]).unwrap();
                board.state.grant_exclusive(
                    Region::EXTRA[0],
                    rvjit::Address::new(address),
                    8,
                    true,
                );
                assert_eq!(board.run(&program, &mut []), Ok(5));
            }
        }
    }
}

#[test]
fn acquire_and_release_are_single_accesses_or_trap() {
    let region = Region::EXTRA[0];
    for (isa, bytes, offset, expected) in [
        ("rv32ec", 1, 3, Ok(0xfe)),
        ("rv32imac", 2, 2, Ok(0xfffe)),
        ("rv32imac", 2, 1, Err(TrapKind::MisalignedAtomic)),
        ("rv64imac", 4, 4, Ok(0xffff_fffe)),
        ("rv64imac", 4, 16, Err(TrapKind::OutOfBounds)),
        ("rv64imac", 8, 8, Ok(u64::MAX - 1)),
        ("rv64imac", 8, 4, Err(TrapKind::NotAtomic)),
        ("rv32imac", 8, 8, Err(TrapKind::NotAtomic)),
    ] {
        let opcode = 0xc3 | size_bits(bytes);
        let (release, acquire) =
            (slot(opcode, 1, 2, offset, 0x110), slot(opcode, 0, 1, offset, 0x100));
        for accesses in
            [[release, load(bytes, 0, 1, offset)], [store(bytes, 1, offset, 2), acquire]]
        {
            let code = [&constant(1, region.address())[..], &[imm(MOV, 2, -2)], &accesses, &[EXIT]];
            let mut board = Board::new(isa, false);
            let program = board.compile(&code.concat().concat(), &Options::new()).unwrap();
            let address = board.grant(region, &[0; 16], true);
            assert_eq!(board.run(&program, &mut []), expected, "{isa}, {bytes} at {offset}");
            if expected == Err(TrapKind::NotAtomic) {
                board.state.grant_exclusive(region, rvjit::Address::new(address), 16, true);
                assert_eq!(board.run(&program, &mut []), Ok(u64::MAX - 1));
            }
        }
    }
}

#[test]
fn more_pointers_than_a_target_can_tell_apart_keep_their_values() {
    // Each round carries a new place in the memory and one in the frame over a jump target.
    let round = |n: i32| {
        let pointers = [reg(MOV, 3, 1), imm(ADD, 3, n), reg(MOV, 4, 10), imm(ADD, 4, -1 - n)];
        let uses =
            [load(1, 5, 3, 0), store(1, 4, 0, 5), load(1, 5, 10, -1 - n as i16), reg(ADD, 0, 5)];
        [&pointers[..], &[slot(0x15, 2, 0, 0, 0)], &uses].concat()
    };
    let program: Vec<_> = (0..80).flat_map(round).chain([EXIT]).collect();
    on_each_target(&program, |board, program| {
        assert_eq!(board.run(program, &mut Vec::from_iter(1..=80)), Ok(80 * 81 / 2));
        assert_eq!(board.run(program, &mut [0; 79]), Err(TrapKind::OutOfBounds));
    });
}

#[test]
fn a_jump_target_takes_twelve_bytes_of_workspace_and_other_instructions_none() {
    // Code that is never reached gives the compiler nothing, so what it takes is the front end's.
    let least_workspace = |unreached: Slot, count| {
        let bytecode = [vec![EXIT], vec![unreached; count], vec![EXIT]].concat().concat();
        let sizes = Vec::from_iter((0..1 << 15).step_by(4));
        4 * sizes.partition_point(|&bytes| {
            let mut buffers = Board::new("rv32imac", false).bed.buffers(1024, bytes).unwrap();
            Program::compile(&mut buffers.jit(), &bytecode, &Options::new()).is_err()
        })
    };
    let (plain, jump) = (imm(ADD, 0, 1), slot(0x05, 0, 0, 0, 0));
    assert_eq!(least_workspace(plain, 20_000), least_workspace(plain, 1));
    assert_eq!(least_workspace(jump, 2000) - least_workspace(jump, 1000), 12 * 1000);
}

/// Runs `count` rounds that were compiled in `workspace_bytes`, and gives the native stack that they took.
fn run_rounds(isa: &str, round: &[Slot], count: usize, workspace_bytes: usize) -> u64 {
    let mut board = Board::new(isa, true);
    let taken = std::rc::Rc::new(std::cell::Cell::new(0));
    let noted = taken.clone();
    let probe = board.bed.firmware(&Helper::SIGNATURE, move |bed, arguments| {
        let sp = bed.machine.register(rvjit_emulator::Register::SP);
        noted.set(bed.machine.stack().end - sp);
        Ok(vec![arguments[1]])
    });
    let (rounds, helpers) = (round.repeat(count), [Helper::at(1, probe)]);
    let bytecode = [&rounds[..], &[reg(MOV, 1, 0), slot(0x85, 0, 0, 0, 1), EXIT]].concat().concat();
    let mut buffers = board.bed.buffers(4 << 20, workspace_bytes).unwrap();
    let program =
        Program::compile(&mut buffers.jit(), &bytecode, &Options::new().helpers(&helpers))
            .unwrap_or_else(|error| panic!("{count} of {round:x?} on {isa}: {error}"));
    // The interpreter knows no ordered access, and those of one program are plain ones.
    let plain = rounds.iter().map(|&it| match it {
        [0xc3, registers, .., 0x00, 1, 0, 0] => [0x61, registers, 0, 0, 0, 0, 0, 0],
        [0xdb, registers, .., 0x10, 1, 0, 0] => [0x7b, registers, 0, 0, 0, 0, 0, 0],
        other => other,
    });
    let (mut memory, mut expected_memory) = ([7; 16], [7; 16]);
    let expected =
        interpret::run(&Vec::from_iter(plain.chain([EXIT])).concat(), &mut expected_memory);
    assert_eq!((board.run(&program, &mut memory).ok(), memory), (expected, expected_memory));
    taken.get()
}

#[test]
fn a_long_program_takes_no_more_workspace_and_no_more_native_stack() {
    let (acquire, release) = (slot(0xc3, 3, 1, 0, 0x100), slot(0xdb, 1, 2, 0, 0x110));
    let (atomic_add, exchange) = (slot(0xdb, 1, 2, 0, 0), slot(0xdb, 1, 3, 0, 0xe1));
    for first in [load(8, 3, 1, 0), imm(MUL, 0, 77), acquire, release, atomic_add, exchange] {
        let round = [first, reg(ADD, 0, 3), reg(ADD, 0, 2), store(8, 1, 8, 0)];
        for isa in ["rv32imac", "rv64gc"] {
            for workspace_bytes in [8 << 10, 16 << 10, 1 << 20] {
                let bytes = run_rounds(isa, &round, 800, workspace_bytes);
                assert!(bytes < 1024, "{bytes} bytes for {first:x?} on {isa} in {workspace_bytes}");
            }
        }
    }
}
