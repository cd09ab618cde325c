//! Tells overhead from work by reading the listing, as a person would.
//!
//! It knows nothing of the compiler's decisions, so a few instructions are put under the wrong
//! heading: uses are followed in order of address, not along every path.

use rvjit::Reg;
use rvjit::isa::{Decoded, OperandKind};
use rvjit_ir::listing::{Destination, Line};
use std::collections::BTreeMap;

/// The most instructions from a failed guard to the jump that leaves the function.
const LONGEST_WAY_OUT: usize = 6;
/// Holds the code of a trap.
const TRAP_CODE: Reg = Reg::T2;

/// Why an instruction is there.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    /// A test of bounds, alignment, stack or fuel, or what only such tests read.
    Guard,
    /// An access through `sp`, or a change of it.
    Spill,
    Move,
    Constant,
    Work,
}

/// The purpose of each of a function's `lines`.
pub fn purposes(lines: &[Line]) -> Vec<Purpose> {
    let mut purposes = vec![Purpose::Work; lines.len()];
    // For each register that is read further on, whether only guards read it.
    let mut only_guards_read = BTreeMap::new();
    for (at, line) in lines.iter().enumerate().rev() {
        let Some(decoded) = line.decoded else { continue };
        if transfers(line) && !is_conditional(line) {
            only_guards_read.clear();
        }
        let feeds_guards = written(line).and_then(|register| only_guards_read.remove(&register));
        purposes[at] = match overhead(lines, at) {
            Some(purpose) => purpose,
            None if feeds_guards == Some(true) || is_guard(lines, at) => Purpose::Guard,
            None => Purpose::Work,
        };
        for register in registers(&decoded, false) {
            *only_guards_read.entry(register).or_insert(true) &= purposes[at] == Purpose::Guard;
        }
    }
    purposes
}

fn overhead(lines: &[Line], at: usize) -> Option<Purpose> {
    let line = &lines[at];
    let decoded = line.decoded?;
    let flags = decoded.instruction().flags();
    let reads = |register| registers(&decoded, false).any(|read| read == index(register));
    let completes_lui = || {
        let before = at.checked_sub(1).map(|before| &lines[before]);
        before.is_some_and(|before| mnemonic(before) == "lui" && written(before) == written(line))
    };
    let uses_frame = (flags.may_load() || flags.may_store()) && reads(Reg::SP);
    Some(match mnemonic(line) {
        "cm.push" | "cm.pop" | "cm.popret" | "cm.popretz" => Purpose::Spill,
        _ if uses_frame || written(line) == Some(index(Reg::SP)) => Purpose::Spill,
        "li" | "lui" => Purpose::Constant,
        "addi" | "addiw" if reads(Reg::ZERO) || completes_lui() => Purpose::Constant,
        "addi" if decoded.values().last() == Some(&0) => Purpose::Move,
        "mv" | "cm.mva01s" | "cm.mvsa01" => Purpose::Move,
        _ => return None,
    })
}

/// Whether this is a branch with a trap or a slow path on one side.
fn is_guard(lines: &[Line], at: usize) -> bool {
    if !is_conditional(&lines[at]) {
        return false;
    }
    let taken = match lines[at].destination {
        Some(Destination::Inside(address)) => lines.partition_point(|line| line.address < address),
        _ => return true,
    };
    let tests_low_bits = at.checked_sub(1).map(|before| &lines[before]).is_some_and(|before| {
        mnemonic(before) == "andi"
            && matches!(
                before.decoded.as_ref().and_then(|and| and.values().last()),
                Some(1 | 3 | 7)
            )
    });
    [&lines[at + 1..], &lines[taken..]]
        .into_iter()
        .any(|way| leaves(way) || (tests_low_bits && copies_bytes(way)))
}

/// Whether `way` soon traps, or goes to one of the compiler's own routines.
fn leaves(way: &[Line]) -> bool {
    // The way out of a sandbox's guard first tests again.
    let is_last =
        |line: &Line| transfers(line) && !(is_conditional(line) && line.text.contains("t1"));
    let Some(end) = way.iter().take(LONGEST_WAY_OUT).position(is_last) else { return false };
    let sets_trap_code = way[..end].iter().any(|line| written(line) == Some(index(TRAP_CODE)));
    let flags = way[end].decoded.map(|decoded| decoded.instruction().flags());
    match way[end].destination {
        Some(Destination::Unnamed) => true,
        None => sets_trap_code && flags.is_some_and(|flags| flags.is_call()),
        Some(Destination::Inside(_) | Destination::Named) => false,
    }
}

fn copies_bytes(way: &[Line]) -> bool {
    let straight = way.iter().take_while(|line| !transfers(line));
    straight.filter(|line| matches!(mnemonic(line), "lb" | "lbu" | "sb")).count() >= 2
}

/// The same for a compressed instruction as for the one that it stands for.
fn mnemonic(line: &Line) -> &'static str {
    let name = line.decoded.map_or("", |decoded| decoded.instruction().mnemonic());
    name.strip_prefix("c.").unwrap_or(name)
}

fn transfers(line: &Line) -> bool {
    let flags = line.decoded.map(|decoded| decoded.instruction().flags());
    flags.is_some_and(|flags| flags.is_branch() || flags.is_call() || flags.is_return())
}

fn is_conditional(line: &Line) -> bool {
    transfers(line) && mnemonic(line).starts_with('b')
}

fn index(register: Reg) -> i32 {
    register.index().into()
}

fn written(line: &Line) -> Option<i32> {
    registers(line.decoded.as_ref()?, true).next()
}

/// The registers that an instruction writes, or else those that it reads.
fn registers(decoded: &Decoded, written: bool) -> impl Iterator<Item = i32> {
    let operands = decoded.instruction().operands().zip(decoded.values());
    operands
        .filter(|(operand, _)| matches!(operand.kind(), OperandKind::Register(_)))
        .filter(move |(operand, _)| if written { operand.is_output() } else { operand.is_input() })
        .map(|(_, &register)| register)
}
