//! The listing with each instruction's count and cycles, then where the cycles went.

use super::Code;
use super::purpose::{Purpose, purposes};
use rvjit_emulator::Cycles;
use rvjit_ir::listing::{Line, functions, print};
use std::collections::BTreeMap;
use std::fmt::Write;

/// The functions that ran, given what was spent at each address.
pub fn profile(code: &Code, spent: &BTreeMap<u64, Cycles>) -> String {
    let at = |line: &Line| spent.get(&line.address).copied().unwrap_or_default();
    let mut functions = functions(code);
    functions.retain(|(_, lines)| lines.iter().any(|line| at(line).instructions > 0));
    let all: Cycles = spent.values().copied().sum();

    let mut text = format!("\n{:>12} {:>12}\n", "count", "cycles");
    text += &print(&functions, |line| match at(line) {
        Cycles { instructions: 0, .. } => format!("{:>12} {:>12}  {:08x}", ".", ".", line.address),
        here => format!("{:12} {:12}  {:08x}", here.instructions, here.total(), line.address),
    });

    let mut totals: Vec<(&str, Cycles)> =
        functions.iter().map(|(name, lines)| (name.as_str(), lines.iter().map(at).sum())).collect();
    totals.sort_by_key(|(_, cycles)| std::cmp::Reverse(cycles.total()));
    let _ = writeln!(
        text,
        "\n{:>12} {:>12}  (without firmware and library routines)",
        "instructions", "cycles"
    );
    for (name, cycles) in totals.into_iter().chain([("(total)", all)]) {
        let _ = writeln!(text, "{:12} {:12}  {name}", cycles.instructions, cycles.total());
    }

    let mut by_purpose = BTreeMap::<Purpose, Cycles>::new();
    for (_, lines) in &functions {
        for (line, purpose) in lines.iter().zip(purposes(lines)) {
            let sum = by_purpose.entry(purpose).or_default();
            *sum = *sum + at(line);
        }
    }
    text + &summary(&by_purpose, all.total())
}

/// Rows that add up to `all`. A guard pays for its own taken branch, since it is the cause.
fn summary(by_purpose: &BTreeMap<Purpose, Cycles>, all: u64) -> String {
    let of = |purpose| by_purpose.get(&purpose).copied().unwrap_or_default();
    let (listed, guards) = (by_purpose.values().copied().sum::<Cycles>(), of(Purpose::Guard));
    let rows = [
        ("guards", guards.executing + guards.redirects),
        ("spills and frames", of(Purpose::Spill).executing),
        ("moves", of(Purpose::Move).executing),
        ("constants", of(Purpose::Constant).executing),
        ("taken branches and jumps", listed.redirects - guards.redirects),
        ("stalls after loads", listed.load_stalls),
        ("stalls at misaligned targets", listed.fetch_stalls),
        ("stubs and shared routines", all - listed.total()),
        ("the rest", of(Purpose::Work).executing),
    ];
    let mut text = format!("\n{:>12} {:>12}\n", "cycles", "share");
    for (name, cycles) in rows {
        let share = 100.0 * cycles as f64 / all as f64;
        let _ = writeln!(text, "{cycles:12} {share:11.1}%  {name}");
    }
    text
}
