//! An error points into the text. In every convention, no two arguments share a register or a byte
//! of stack, and all lie within the stack that the layout asks for.

#![no_main]

use libfuzzer_sys::fuzz_target;
use rvjit::abi::{CSignature, CType, Fit, Location};
use rvjit::{Convention, Target};
use std::sync::LazyLock;

const MAX_TYPES: usize = 64;

/// Each convention with a target that has it.
static CONVENTIONS: LazyLock<Vec<(Convention, Target)>> = LazyLock::new(|| {
    let targets = ["rv32gc", "rv64gc", "rv32ec"].map(|isa| Target::parse(isa).unwrap());
    let with_target = |&convention: &Convention| {
        (convention, *targets.iter().find(|target| convention.supports(target)).unwrap())
    };
    Convention::ALL.iter().map(with_target).collect()
});

fuzz_target!(|input: &[u8]| {
    let text = String::from_utf8_lossy(input);
    match CSignature::parse(&text, &mut [CType::I32; MAX_TYPES]) {
        Ok(signature) => {
            for (convention, target) in CONVENTIONS.iter() {
                check_places(&signature, *convention, target);
            }
        }
        Err(error) => assert!(text.is_char_boundary(error.offset), "{error}"),
    }
});

fn check_places(signature: &CSignature, convention: Convention, target: &Target) {
    let Ok(locations) = signature.locations(convention, target) else { return };
    let shown = format!("{convention}: {locations}");
    let mut layout = signature.layout(convention, target).expect("it has locations");
    let (mut registers, mut stack) = (Vec::new(), Vec::new());
    for pieces in layout.by_ref() {
        for piece in pieces.expect("it has locations").iter() {
            let is_indirect = piece.fit == Fit::Indirect;
            let bytes = u64::from(if is_indirect { convention.pointer_size() } else { piece.size });
            match piece.location {
                Location::Reg(register) => {
                    assert!(target.has_register(register), "{shown}");
                    assert!(!registers.contains(&register), "{shown}");
                    registers.push(register);
                }
                Location::Stack(offset) => stack.push(offset.into()..u64::from(offset) + bytes),
            }
        }
    }
    stack.sort_by_key(|range| range.start);
    assert!(stack.array_windows().all(|[low, high]| low.end <= high.start), "{shown}");
    assert!(stack.iter().all(|range| range.end <= layout.stack_size().into()), "{shown}");
}
