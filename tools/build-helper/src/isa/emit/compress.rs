//! `compress_inline`, as a decision tree over the bits of the 32-bit word.
//!
//! Patterns that move the same bits share the code that does so: a leaf of the tree picks the
//! 16-bit opcode and breaks out to that code.

mod compact;

use std::collections::BTreeMap;

use super::Pool;
use crate::isa::compression::{Compression, Test};
use crate::isa::{Condition, FeatureSet, Field, Isa, Term};

struct Tree<'i, 'a> {
    isa: &'i Isa<'a>,
    /// The features that every pattern needs, which are tested once.
    shared: FeatureSet,
    moves: Pool<&'i Field>,
    out: String,
}

pub(super) fn compress(isa: &Isa) -> String {
    let patterns: Vec<_> =
        isa.compressions.iter().filter(|one| isa.is_possible(&one.condition)).collect();
    let terms = patterns.iter().flat_map(|pattern| &pattern.condition.terms);
    let shared = terms.map(|term| isa.with_implied(term.required)).reduce(|a, b| a & b);
    let mut out = compact::shorten(isa, &patterns, shared.unwrap_or(0)) + "\n";
    put!(out, "/// `compress` for a constant opcode, where it shrinks to that opcode's patterns.");
    put!(out, "#[cfg_attr(not(debug_assertions), inline(always))]");
    put!(out, "pub(crate) fn compress_inline(word: u32, target: &Target) -> Option<u16> {{");
    let Some(shared) = shared else { return out + "    None\n}\n" };

    let mut tree = Tree { isa, shared, moves: Pool::new(), out: String::new() };
    tree.branch(&patterns, 0, 2);
    let test = isa.rust_condition(&Condition::all_of(shared), "target");
    put!(out, "    if !({test}) {{\n        return None;\n    }}\n    let opcode: u32;");
    let labels: String =
        (0..tree.moves.0.len()).rev().map(|i| format!(" 'moves_{i}: {{")).collect();
    put!(out, "   {labels}\n{}        return None;", tree.out);
    for moves in &tree.moves.0 {
        put!(out, "    }}\n    return Some((opcode | {}) as u16);", moves.rust_insert("word"));
    }
    out + "}\n"
}

impl<'i, 'a> Tree<'i, 'a> {
    /// Tells `patterns` apart, given that the bits in `known` suit them all.
    fn branch(&mut self, patterns: &[&'i Compression<'a>], known: u32, depth: usize) {
        let indent = "    ".repeat(depth);
        let common = patterns.iter().fold(!known, |common, pattern| common & pattern.mask);
        if common == 0 || patterns.len() == 1 {
            return patterns.iter().for_each(|pattern| self.leaf(pattern, known, &indent));
        }
        let shift = common.trailing_zeros();
        let key = u32::MAX >> (u32::BITS - (common >> shift).trailing_ones());
        // The two low bits are the same in every 32-bit instruction.
        let (shift, key) = if shift == 0 && key > 0b11 { (2, key >> 2) } else { (shift, key) };
        let mut groups = BTreeMap::<u32, Vec<_>>::new();
        for &pattern in patterns {
            groups.entry(pattern.bits >> shift & key).or_default().push(pattern);
        }
        put!(self.out, "{indent}match (word >> {shift}) & {key:#x} {{");
        for (value, group) in groups {
            put!(self.out, "{indent}    {value:#x} => {{");
            self.branch(&group, known | key << shift | 0b11, depth + 2);
            put!(self.out, "{indent}    }}");
        }
        put!(self.out, "{indent}    _ => {{}}\n{indent}}}");
    }

    fn leaf(&mut self, pattern: &'i Compression<'a>, known: u32, indent: &str) {
        let mut tests = Vec::new();
        let mask = pattern.mask & !known;
        if mask != 0 {
            tests.push(format!("word & {mask:#x} == {:#x}", pattern.bits & mask));
        }
        tests.extend(pattern.tests.iter().map(rust_test));
        tests.extend(target_test(self.isa, pattern, self.shared));
        let test = if tests.is_empty() { "true".to_owned() } else { tests.join(" && ") };
        let (opcode, moves) = (pattern.short_bits, self.moves.index(&pattern.moves));
        put!(
            self.out,
            "{indent}if {test} {{\n{indent}    opcode = {opcode:#x}; // {}",
            pattern.mnemonic
        );
        put!(self.out, "{indent}    break 'moves_{moves};\n{indent}}}");
    }
}

/// The test for what `pattern` needs of the target besides the features in `shared`, if anything.
fn target_test(isa: &Isa, pattern: &Compression, shared: FeatureSet) -> Option<String> {
    let terms = pattern.condition.terms.iter();
    let rest = terms.map(|&term| Term { required: term.required & !shared, ..term });
    let test = isa.rust_condition(&Condition::new(rest), "target");
    (test != "true").then(|| format!("({test})"))
}

fn rust_test(test: &Test) -> String {
    match test {
        Test::Differs { mask, bits } => format!("word & {mask:#x} != {bits:#x}"),
        Test::Uniform(mask) if mask.leading_ones() == mask.count_ones() => {
            format!("(word as i32 >> {}).wrapping_add(1) as u32 <= 1", mask.trailing_zeros())
        }
        Test::Uniform(mask) => format!("(word & {mask:#x} == 0 || !word & {mask:#x} == 0)"),
        Test::Repeats(field) => {
            format!("(({}) ^ word) & {:#x} == 0", field.rust_insert("word"), field.word_mask())
        }
        Test::OneOf { field, set } => {
            format!("({set:#x}u32 >> ({})) & 1 != 0", field.rust_insert("word"))
        }
    }
}
