//! Writes the rules for known facts: one look-up by operation for each kind, for `bounds.rs` to call.

use std::fmt::Write;

use crate::Diagnostic;
use crate::select::Spec;
use crate::select::formula::{self, WIDTH};
use crate::select::identity::{Algebra, FactRule, Slot, Wanted};

/// How the rules of one look-up reach what they know.
struct Lookup {
    /// A statement that makes `facts` usable, for a rule that applies.
    prelude: &'static str,
    /// What is known of each operand, if anything is.
    facts: [Option<&'static str>; 2],
    /// What each arm gives, for the value `@`.
    result: &'static str,
}

impl Lookup {
    /// The second operand's value, if it is a constant, is `value`.
    fn arms<'r>(
        &self,
        spec: &Spec<'_>,
        rules: impl Iterator<Item = &'r FactRule<'r>>,
    ) -> Result<String, Diagnostic> {
        // Neighbours that differ only in their operation share an arm.
        let mut arms: Vec<(String, String)> = Vec::new();
        for rule in rules {
            let named = |name: &str| match rule.source.named(name) {
                None => (name == WIDTH).then(|| "(width as Int)".to_owned()),
                Some(operand) if operand.wanted.is_constant() => Some("value".to_owned()),
                Some(operand) => self.facts[usize::from(operand.slot != Slot::Root(0))]
                    .map(|fact| format!("({fact} as Int)")),
            };
            let rust = |tree| formula::rust(spec, rule.record, tree, &named);
            let mut tests = Vec::new();
            if let Wanted::Among(leaf) = rule.source.wanted_in(Slot::Root(1)) {
                tests.push(leaf.rust());
            }
            if !formula::always_holds(&rule.condition) {
                tests.push(format!("{{ {} {} != 0 }}", self.prelude, rust(&rule.condition)?));
            }
            let guard = if tests.is_empty() {
                String::new()
            } else {
                format!(" if {}", tests.join(" && "))
            };
            let result = self.result.replace('@', &format!("{} as u32", rust(&rule.fact)?));
            let rest = format!("{guard} => {{ {} {result} }}", self.prelude);
            match arms.last_mut() {
                Some((ops, same)) if *same == rest => _ = write!(ops, " | {}", rule.source.op),
                _ => arms.push((rule.source.op.to_string(), rest)),
            }
        }
        Ok(arms.into_iter().map(|(ops, rest)| format!("        {ops}{rest}\n")).collect())
    }
}

pub(super) fn functions(spec: &Spec<'_>, algebra: &Algebra<'_>) -> Result<String, Diagnostic> {
    let is_bounded =
        |rule: &&FactRule<'_>| *rule.source.wanted_in(Slot::Root(0)) == Wanted::Bounded;
    let has_constant = |rule: &&FactRule<'_>| rule.source.wanted_in(Slot::Root(1)).is_constant();
    let bits = Lookup { prelude: "", facts: [Some("first"), Some("second()")], result: "@" };
    let zeros = Lookup {
        prelude: "let [a, b] = facts();",
        facts: [Some("a"), Some("b")],
        result: "Some(@)",
    };
    let bounds = Lookup {
        prelude: "let [a, b] = facts(); if ((a | b) as Int) < 0 { return None; }",
        ..zeros
    };
    let by_constant = Lookup { prelude: "", facts: [None; 2], ..zeros };
    let start = "type Int = i32;\n    #[allow(dead_code)]\n    type Unsigned = u32;";
    Ok(format!(
        "
#[inline(always)]
pub(in crate::compiler) fn known_bits(op: Op, width: u32, b: Ref, first: u32, second: impl Fn() -> u32) -> u32 {{
    {start}
    // For any reference but a small constant, this is outside the range of those.
    let value = b.small_value();
    match op.number() {{
{}        _ if first >= 32 => 32,
{}        _ => 32,
    }}
}}

#[inline(always)]
pub(in crate::compiler) fn known_bound(op: Op, width: u32, b: Ref, facts: impl Fn() -> [u32; 2]) -> Option<u32> {{
    {start}
    let value = b.small_value();
    match op.number() {{
{}        _ => None,
    }}
}}

#[inline(always)]
pub(in crate::compiler) fn known_zeros(op: Op, width: u32, facts: impl Fn() -> [u32; 2]) -> Option<u32> {{
    {start}
    match op.number() {{
{}        _ => None,
    }}
}}

#[inline(always)]
pub(in crate::compiler) fn known_zeros_by_constant(op: Op, width: u32, value: i32) -> Option<u32> {{
    {start}
    match op.number() {{
{}        _ => None,
    }}
}}
",
        bits.arms(spec, algebra.bits.iter().filter(|rule| !is_bounded(rule)))?,
        bits.arms(spec, algebra.bits.iter().filter(is_bounded))?,
        bounds.arms(spec, algebra.bounds.iter())?,
        zeros.arms(spec, algebra.zeros.iter().filter(|rule| !has_constant(rule)))?,
        by_constant.arms(spec, algebra.zeros.iter().filter(has_constant))?,
    ))
}
