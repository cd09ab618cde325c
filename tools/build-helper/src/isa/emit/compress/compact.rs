//! `shorten`: the same function as `compress_inline`, arranged for flash when the opcode varies.
//!
//! It has three stages, and each ends in a jump to a function of the next. Unlike blocks, those are
//! not copied or merged again by the optimiser.
//!
//! 1. Find the instruction, and with it the 16-bit opcode.
//! 2. Test its operands. Instructions whose patterns differ only in opcode, such as `and`, `or`
//!    and `xor`, share this code.
//! 3. Move the bits. The most used lists of moves are code, and the others are rows of a table.

use std::collections::BTreeMap;

use super::{rust_test, target_test};
use crate::isa::compression::{Compression, Test};
use crate::isa::emit::{Pool, comma_separated};
use crate::isa::{Condition, FeatureSet, Field, Isa, OperandType};

/// A move takes about nine bytes and three instructions as code, or two and six in the table.
/// So a list is code if it is short, and enough patterns share it.
const MOST_WRITTEN_MOVES: usize = 3;
const FEWEST_SHARERS: usize = 3;
/// A move in the table is a `u16`: a count for a right shift, and above it a mask. No operand is in
/// a result's two low bits, so the five bits of the count push the mask only this far left.
const MASK_SHIFT: u32 = 3;
/// The move that ends a row, if no other has the sign bit. It shifts every bit of its mask away.
const IDLE_MOVE: u32 = 0x801f;
/// The low bits, which are the same in every 32-bit instruction.
const WIDE_MASK: u32 = 0b11;
/// Opcodes are passed this far left, where one `lui` can load them.
const OPCODE_SHIFT: u32 = 16;

/// What is left of a pattern once its instruction is known.
#[derive(PartialEq)]
struct Choice {
    tests: Vec<String>,
    /// How the 16-bit opcode differs from that of the instruction's first pattern.
    opcode_change: u32,
    moves: Field,
}

struct Stages<'i, 'a> {
    isa: &'i Isa<'a>,
    /// The features that every pattern needs, which are tested once.
    shared: FeatureSet,
    /// The masks of the register fields, which the tests name.
    registers: Vec<u32>,
    /// The lists of moves, each with the patterns that it serves.
    move_lists: Vec<(Field, Vec<&'i Compression<'a>>)>,
    choices: Pool<Vec<Choice>>,
    /// For each instruction, its index in `choices`.
    uses: Vec<usize>,
    written_moves: Pool<Field>,
    table_rows: Pool<Vec<u16>>,
}

pub(super) fn shorten(isa: &Isa, patterns: &[&Compression], shared: FeatureSet) -> String {
    let mut stages = Stages {
        isa,
        shared,
        registers: register_fields(isa, patterns),
        move_lists: share_moves(patterns),
        choices: Pool::new(),
        uses: Vec::new(),
        written_moves: Pool::new(),
        table_rows: Pool::new(),
    };
    let mut out = String::new();
    put!(out, "#[inline(never)]\npub(crate) fn shorten(word: u32, target: &Target) -> u32 {{");
    let test = isa.rust_condition(&Condition::all_of(shared), "target");
    put!(out, "    if !({test}) {{\n        return word;\n    }}");
    put!(out, "{}    word\n}}", stages.find_instruction(patterns, WIDE_MASK, 1));

    let registers: String =
        stages.registers.iter().map(|&mask| format!("{}: u32, ", register_name(mask))).collect();
    for (index, choices) in std::mem::take(&mut stages.choices.0).iter().enumerate() {
        let is_shared = stages.uses.iter().filter(|&&used| used == index).count() > 1
            && choices.iter().any(|choice| !choice.tests.is_empty());
        put!(out, "\n#[inline({})]", if is_shared { "never" } else { "always" });
        put!(
            out,
            "fn operands_{index}(word: u32, opcode: u32, {registers}target: &Target) -> u32 {{"
        );
        put!(out, "{}    word\n}}", stages.test_operands(choices, &[], 1));
    }
    for (index, moves) in stages.written_moves.0.iter().enumerate() {
        put!(out, "\n#[inline(never)]\nfn moves_{index}(word: u32, opcode: u32) -> u32 {{");
        put!(out, "    opcode >> OPCODE_SHIFT ^ ({})\n}}", moves.rust_insert("word"));
    }
    let table = stages.table_rows.0.concat();
    let entries = comma_separated(table.iter().map(|entry| format!("{entry:#x}")));
    put!(out, "\npub(super) static MOVES: [u16; {}] = [{entries}];", table.len());
    put!(out, "pub(super) const MASK_SHIFT: u32 = {MASK_SHIFT};");
    put!(out, "pub(super) const OPCODE_SHIFT: u32 = {OPCODE_SHIFT};");
    out
}

impl<'i, 'a> Stages<'i, 'a> {
    /// Tells the instructions of `patterns` apart, given that the bits in `known` suit them all.
    fn find_instruction(&mut self, patterns: &[&Compression], known: u32, depth: usize) -> String {
        let indent = "    ".repeat(depth);
        let fixed = |pattern: &Compression| self.isa.instructions[pattern.instruction].mask;
        let common = patterns.iter().fold(!known, |common, pattern| common & fixed(pattern));
        let is_found = patterns.iter().all(|one| one.instruction == patterns[0].instruction);
        if common == 0 || (is_found && known != WIDE_MASK) {
            let Some(first) = patterns.first() else { return String::new() };
            let opcode = self.opcode_and_moves(first).0;
            let list = patterns.iter().map(|one| self.choice(one, known, opcode)).collect();
            let index = self.choices.index(list);
            self.uses.push(index);
            let registers: String =
                self.registers.iter().map(|&mask| register_name(mask) + ", ").collect();
            let call = format!("operands_{index}(word, {opcode:#x}, {registers}target)");
            return format!("{indent}return {call}; // {}\n", first.mnemonic);
        }
        let key = lowest_run(common);
        let mut groups = BTreeMap::<u32, Vec<_>>::new();
        for &pattern in patterns {
            groups.entry((pattern.bits & key) >> key.trailing_zeros()).or_default().push(pattern);
        }
        let mut out = format!("{indent}match {} {{\n", extraction(key));
        for (value, group) in groups {
            put!(out, "{indent}    {value:#x} => {{");
            // Each major opcode extracts its own registers, as most need few of them or none.
            for &mask in self.registers.iter().filter(|_| known == WIDE_MASK) {
                put!(out, "{indent}        let {} = {};", register_name(mask), extraction(mask));
            }
            put!(out, "{}{indent}    }}", self.find_instruction(&group, known | key, depth + 2));
        }
        put!(out, "{indent}    _ => {{}}\n{indent}}}");
        out
    }

    /// The list of moves that serves `pattern`, and the opcode that undoes those it doesn't want.
    fn opcode_and_moves(&self, pattern: &Compression) -> (u32, Field) {
        let serves = |users: &[&Compression]| users.iter().any(|&one| std::ptr::eq(one, pattern));
        let list = self.move_lists.iter().find(|(_, users)| serves(users));
        let moves = list.map_or(&pattern.moves, |(moves, _)| moves);
        let unwanted = moves.bits().filter(|&bit| pattern.moves.bits().all(|own| own != bit));
        let strays =
            unwanted.fold(0, |strays, (from, to)| strays ^ (pattern.bits >> from & 1) << to);
        ((pattern.short_bits ^ strays) << OPCODE_SHIFT, moves.clone())
    }

    fn choice(&self, pattern: &Compression, known: u32, first_opcode: u32) -> Choice {
        let register = |mask: u32| self.registers.contains(&mask).then(|| register_name(mask));
        let equals = |mask: u32| format!("word & {mask:#x} == {:#x}", pattern.bits & mask);
        let mut tests = Vec::new();
        let instruction = &self.isa.instructions[pattern.instruction];
        if instruction.mask & !known != 0 {
            tests.push(equals(instruction.mask & !known));
        }
        let mut rest = pattern.mask & !instruction.mask;
        for field in register_fields(self.isa, &[pattern]) {
            if rest & field != 0 {
                let shift = field.trailing_zeros();
                let (mask, bits) = ((rest & field) >> shift, (pattern.bits & field) >> shift);
                tests.push(format!("{} & {mask:#x} == {bits:#x}", register_name(field)));
                rest &= !field;
            }
        }
        for test in &pattern.tests {
            let on_registers = match test {
                Test::Differs { mask, bits } => register(*mask)
                    .map(|name| format!("{name} != {}", bits >> mask.trailing_zeros())),
                Test::Repeats(field) if field.segments.len() == 1 => {
                    let names = register(field.value_mask()).zip(register(field.word_mask()));
                    names.map(|(first, second)| format!("{first} == {second}"))
                }
                _ => None,
            };
            tests.push(on_registers.unwrap_or_else(|| rust_test(test)));
        }
        if rest != 0 {
            tests.push(equals(rest));
        }
        tests.extend(target_test(self.isa, pattern, self.shared));
        let (opcode, moves) = self.opcode_and_moves(pattern);
        Choice { tests, opcode_change: opcode ^ first_opcode, moves }
    }

    /// Tries `choices` in order, given that the tests in `passed` hold. Neighbours share a test.
    fn test_operands(&mut self, mut choices: &[Choice], passed: &[&str], depth: usize) -> String {
        let indent = "    ".repeat(depth);
        let mut out = String::new();
        while let [first, ..] = choices {
            let sharing = |test| choices.iter().take_while(|one| one.tests.contains(test)).count();
            let open = first.tests.iter().filter(|test| !passed.contains(&test.as_str()));
            // Of equals, the last is the maximum, so going backwards keeps the tests in order.
            let Some(test) = open.rev().max_by_key(|&test| sharing(test)) else {
                put!(out, "{indent}return {};", self.move_bits(first));
                break;
            };
            let (group, others) = choices.split_at(sharing(test));
            let inner = self.test_operands(group, &[passed, &[test]].concat(), depth + 1);
            put!(out, "{indent}if {test} {{\n{inner}{indent}}}");
            choices = others;
        }
        out
    }

    /// An expression for the result of `choice`.
    fn move_bits(&mut self, Choice { opcode_change, moves, .. }: &Choice) -> String {
        let opcode = format!("opcode ^ {opcode_change:#x}");
        if moves.segments.is_empty() {
            return format!("({opcode}) >> OPCODE_SHIFT");
        }
        let lists = self.move_lists.iter().filter(|(list, _)| list == moves);
        let sharers: usize = lists.map(|(_, users)| users.len()).sum();
        let is_code = by_distance(moves).len() <= MOST_WRITTEN_MOVES && sharers >= FEWEST_SHARERS;
        match table_row(moves).filter(|_| !is_code) {
            Some(row) => {
                let index = self.table_rows.index(row);
                let start: usize = self.table_rows.0[..index].iter().map(Vec::len).sum();
                format!("move_by_table(word, {opcode}, {start})")
            }
            None => format!("moves_{}(word, {opcode})", self.written_moves.index(moves.clone())),
        }
    }
}

/// Groups the patterns that one list of moves can serve. A pattern can put up with moves that it
/// doesn't want if it fixes the bits that they take: `c.xor` uses those of `c.addi`.
fn share_moves<'i, 'a>(patterns: &[&'i Compression<'a>]) -> Vec<(Field, Vec<&'i Compression<'a>>)> {
    let mut lists: Vec<(Field, Vec<_>)> = Vec::new();
    let mut longest_first = patterns.to_vec();
    longest_first.sort_by_key(|pattern| std::cmp::Reverse(pattern.moves.bits().count()));
    for pattern in longest_first {
        let has = |moves: &Field, bit| moves.bits().any(|other| other == bit);
        let joined = lists.iter_mut().find_map(|(moves, users): &mut (Field, Vec<_>)| {
            let added = pattern.moves.bits().filter(|&bit| !has(moves, bit));
            let union = Field::from_bits(moves.bits().chain(added));
            let suits = |user: &&Compression| {
                union.bits().all(|bit| has(&user.moves, bit) || user.mask >> bit.0 & 1 != 0)
            };
            // A long row may grow by one move, so that `c.beqz` can take either register.
            let length = |moves| by_distance(moves).len();
            let is_cheap = union == *moves
                || length(&pattern.moves) > MOST_WRITTEN_MOVES
                    && length(&union) <= length(&pattern.moves) + 1
                    && table_row(&union).is_some();
            (is_cheap && suits(&pattern) && users.iter().all(suits))
                .then_some((moves, users, union))
        });
        match joined {
            Some((moves, users, union)) if !pattern.moves.segments.is_empty() => {
                *moves = union;
                users.push(pattern);
            }
            _ => lists.push((pattern.moves.clone(), vec![pattern])),
        }
    }
    lists
}

/// For each distance to the right, the bits of the result that come that far.
fn by_distance(moves: &Field) -> BTreeMap<i32, u32> {
    let mut masks = BTreeMap::new();
    for (from, to) in moves.bits() {
        *masks.entry(from as i32 - to as i32).or_default() |= 1 << to;
    }
    masks
}

/// `moves` as `move_by_table` reads them, if they fit.
fn table_row(moves: &Field) -> Option<Vec<u16>> {
    let mut masks = by_distance(moves);
    let staying = masks.remove(&0).unwrap_or(0);
    let entry = |(distance, mask): (i32, u32)| {
        let count = u32::try_from(distance).ok()?.checked_sub(MASK_SHIFT)?;
        Some(mask << MASK_SHIFT | count)
    };
    let mut entries = masks.into_iter().map(entry).collect::<Option<Vec<_>>>()?;
    entries.sort_unstable();
    match entries.iter().filter(|&&entry| (entry as i16) < 0).count() {
        0 => entries.push(IDLE_MOVE),
        1 => {}
        _ => return None,
    }
    [staying].into_iter().chain(entries).map(|entry| entry.try_into().ok()).collect()
}

/// The masks of the register operands of the patterns' 32-bit instructions, from the lowest.
fn register_fields(isa: &Isa, patterns: &[&Compression]) -> Vec<u32> {
    let operands = patterns.iter().flat_map(|one| &isa.instructions[one.instruction].operands);
    let registers = operands.filter(|operand| matches!(operand.ty, OperandType::Register(_)));
    let mut masks: Vec<_> = registers.map(|operand| operand.field.word_mask()).collect();
    masks.retain(|&mask| mask != 0 && lowest_run(mask) == mask);
    masks.sort_unstable();
    masks.dedup();
    masks
}

fn register_name(mask: u32) -> String {
    format!("register_{}_{}", mask.ilog2(), mask.trailing_zeros())
}

/// The lowest run of ones in `mask`.
fn lowest_run(mask: u32) -> u32 {
    mask & !mask.wrapping_add(mask & mask.wrapping_neg())
}

/// An expression for the neighbouring bits in `mask`, as a number.
fn extraction(mask: u32) -> String {
    format!("(word >> {}) & {:#x}", mask.trailing_zeros(), mask >> mask.trailing_zeros())
}
