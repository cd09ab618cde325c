//! An object file is refused, or each of its programs stays in its regions, ends within its fuel,
//! and does the same on a 32-bit core as on a 64-bit one.

#![no_main]

#[allow(dead_code, reason = "the front end's tests use the rest")]
#[path = "../../crates/ebpf/tests/support"]
mod support {
    pub mod board;
    pub mod loaded;
}

use libfuzzer_sys::fuzz_target;
use rvjit_ebpf::{Error, ObjectFile, TrapKind};
use support::{board::Board, loaded::Loaded};

const FUEL: u32 = 5000;
const MOST_PROGRAMS: usize = 3;
/// More would only make the fuzzer slow.
const MOST_STORAGE_BYTES: usize = 1 << 16;

fuzz_target!(|input: &[u8]| {
    match ObjectFile::parse(input) {
        Ok(file) if file.storage_bytes() <= MOST_STORAGE_BYTES => {
            for name in file.programs().take(MOST_PROGRAMS) {
                let [narrow, wide] = ["rv32imac", "rv64imac"].map(|isa| run(input, name, isa));
                // Either may be short of room alone.
                narrow.zip(wide).inspect(|(narrow, wide)| assert_eq!(narrow, wide, "{name}"));
            }
        }
        Ok(_) => {}
        Err(error) => drop(error.to_string()),
    }
});

/// How the program ends, and then its memory, its storage and the lines that it printed.
type Outcome = (Result<u64, TrapKind>, Vec<Vec<u8>>);

fn run(bytes: &[u8], name: &str, isa: &str) -> Option<Outcome> {
    let mut loaded = Loaded::new(Board::new(isa, false), bytes).unwrap();
    let program = match loaded.compile(name) {
        Ok(program) => program,
        Err(Error::Refused { .. } | Error::File(_)) => return None,
        Err(Error::Compiler(rvjit::Error::CodeMemoryFull | rvjit::Error::WorkspaceFull)) => {
            return None;
        }
        Err(error) => panic!("on {isa}: {error}"),
    };
    loaded.board.state.set_fuel(FUEL);
    let mut memory: Vec<u8> = (0..64u8).map(|at| at.wrapping_mul(157)).collect();
    // A stray access or an endless loop would be a fault, on which `run` panics.
    let result = loaded.board.run(&program, &mut memory);
    let storage = loaded.with_globals(|globals| {
        // The seeds' names, so that the firmware's side meets what the program left.
        _ = globals.variable("seed");
        globals
            .map("flows")
            .inspect(|map| map.for_each(|key, value| assert_eq!(map.get(key), Some(value))));
        globals.storage().to_vec()
    });
    Some((result, [vec![memory, storage], loaded.log.take()].concat()))
}
