//! The listing with execution counts, and cycles estimated for a single-issue, in-order core.
//!
//! An instruction takes a cycle, and waits until the latency of each of its inputs has passed. A
//! taken branch costs what a jump does, and a division holds the core for its whole latency.
//! Waits are followed along straight-line code only, and
//! caches, flash wait states and branch prediction are left out.

use super::Code;
use rvjit::isa::{Decoded, Instruction, OperandKind};
use rvjit_ir::listing::{Line, functions, print};
use std::collections::BTreeMap;
use std::fmt::Write;

/// The functions that ran, given how often each address was executed.
pub fn profile(code: &Code, counts: &BTreeMap<u64, u64>) -> String {
    let count = |line: &Line| counts.get(&line.address).copied().unwrap_or(0);
    let mut functions = functions(code);
    functions.retain(|(_, lines)| lines.iter().any(|line| count(line) > 0));

    let mut cycles = BTreeMap::new();
    let mut totals = Vec::new();
    for (name, lines) in &functions {
        let counts: Vec<_> = lines.iter().map(count).collect();
        let estimates = estimate(lines, &counts);
        totals.push((estimates.iter().sum::<u64>(), counts.iter().sum::<u64>(), name.as_str()));
        cycles.extend(lines.iter().map(|line| line.address).zip(estimates));
    }
    totals.sort_by_key(|&(cycles, ..)| std::cmp::Reverse(cycles));
    totals.push((
        totals.iter().map(|row| row.0).sum(),
        totals.iter().map(|row| row.1).sum(),
        "(total)",
    ));

    let mut text = format!("\n{:>12} {:>12}\n", "count", "cycles");
    text += &print(&functions, |line| match count(line) {
        0 => format!("{:>12} {:>12}  {:08x}", ".", ".", line.address),
        count => format!("{count:12} {:12}  {:08x}", cycles[&line.address], line.address),
    });
    let _ = writeln!(
        text,
        "\n{:>12} {:>12}  (without stubs, firmware and library routines)",
        "instructions", "cycles"
    );
    for (cycles, instructions, name) in totals {
        let _ = writeln!(text, "{instructions:12} {cycles:12}  {name}");
    }
    text
}

/// Small cores do slower operations than this step by step, and nothing else meanwhile.
const LONGEST_PIPELINED: u32 = 8;

/// A result on its way.
#[derive(Clone, Copy)]
struct Pending {
    /// The cycle in which it can be used.
    ready: u64,
    /// How many executions came straight from its instruction to the present one.
    count: u64,
}

/// The cycles that each of `lines` took in all.
fn estimate(lines: &[Line], counts: &[u64]) -> Vec<u64> {
    let jump_latency = Instruction::by_mnemonic("jal").next().map_or(1, Instruction::latency);
    let mut pending: BTreeMap<i32, Pending> = BTreeMap::new();
    let mut now = 0;
    let cost = |(at, line): (usize, &Line)| {
        let (Some(decoded), count) = (line.decoded, counts[at]) else { return 0 };
        pending.values_mut().for_each(|result| result.count = result.count.min(count));
        let inputs = registers(&decoded, false).filter_map(|register| pending.get(&register));
        let latest = inputs.max_by_key(|result| result.ready);
        let (wait, waiting) =
            latest.map_or((0, 0), |result| (result.ready.saturating_sub(now), result.count));
        now += wait;
        let (latency, flags) = (decoded.instruction().latency(), decoded.instruction().flags());
        pending.extend(
            registers(&decoded, true)
                .map(|register| (register, Pending { ready: now + u64::from(latency), count })),
        );
        let own = if latency > LONGEST_PIPELINED { latency.into() } else { 1 };
        now += own;

        let jumps =
            flags.is_call() || flags.is_return() || (flags.is_branch() && latency == jump_latency);
        let taken = match (jumps, flags.is_branch()) {
            (true, _) => count,
            (_, true) => count.saturating_sub(counts.get(at + 1).copied().unwrap_or(0)),
            _ => 0,
        };
        if jumps {
            pending.clear();
        }
        count * own + wait * waiting + taken * u64::from(jump_latency - 1)
    };
    lines.iter().enumerate().map(cost).collect()
}

/// The registers that an instruction writes, or else those that it reads.
fn registers(decoded: &Decoded, written: bool) -> impl Iterator<Item = i32> {
    let operands = decoded.instruction().operands().zip(decoded.values());
    operands
        .filter(|(operand, _)| matches!(operand.kind(), OperandKind::Register(_)))
        .filter(move |(operand, _)| if written { operand.is_output() } else { operand.is_input() })
        .map(|(_, &register)| register)
}
