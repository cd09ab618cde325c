//! Writes the names of the operations.

use std::fmt::Write;

use super::MOST_OPERATIONS;
use crate::Diagnostic;
use crate::rust::{self, Ident};
use crate::select::Spec;

/// The constants of `Op`, and the public enums.
pub(super) fn names(spec: &Spec<'_>) -> Result<String, Diagnostic> {
    let named = || {
        spec.operations
            .all
            .iter()
            .enumerate()
            .filter(|(_, op)| !op.is_branch && !op.is_intrinsic)
            .map(|(n, op)| (n, op.record))
    };
    let (mut out, mut unaligned) =
        (String::from("#[allow(dead_code)]\nimpl Op {\n"), String::new());
    // An absent operation has a number of its own, past the table, where it has no rows.
    let mut spare = (0..=MOST_OPERATIONS).rev();
    for (number, record) in named() {
        let is_absent = spec.operations.all[number].is_absent;
        let number = is_absent.then(|| spare.next()).flatten().unwrap_or(number);
        let _ = writeln!(
            out,
            "    pub(in crate::compiler) const {}: Op = Op::numbered({number});",
            Ident::upper_case(record.name(), record)?.as_str()
        );
        if let Some(twin) =
            record.optional_def("Unaligned")?.and_then(|twin| spec.operations.number(twin.name()))
        {
            let _ = writeln!(unaligned, "            {number} => Op::numbered({twin}),");
        }
    }
    out += &comparisons(spec)?;
    let _ = writeln!(
        out,
        "    pub(in crate::compiler) fn unaligned(self) -> Op {{\n        match self.number() {{\n{unaligned}            _ => self,\n        }}\n    }}\n}}"
    );
    for (name, summary) in [
        ("Unary", "An operation on one value"),
        ("Binary", "An operation on two values of one type"),
    ] {
        let (mut variants, mut all, mut names) = (String::new(), String::new(), String::new());
        let mut for_floats = Vec::new();
        for (number, record) in
            named().filter(|(_, record)| record.string("Enum").is_ok_and(|of| of == name))
        {
            let variant = Ident::camel_case(record.name(), record)?;
            let variant = variant.as_str();
            let _ = writeln!(
                variants,
                "{}    {variant} = {number},",
                rust::doc("    ", record.string("Summary")?)
            );
            let _ = write!(all, "Self::{variant}, ");
            if spec.operations.all[number].is_for_floats() {
                for_floats.push(format!("Self::{variant}"));
            }
            let _ =
                writeln!(names, "            Self::{variant} => {},", rust::string(record.name()));
        }
        let _ = write!(
            out,
            "
/// {summary}, for [`Builder::{}`](crate::Builder::{0}).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = \"defmt\", derive(defmt::Format))]
#[non_exhaustive]
#[repr(u8)]
pub enum {name} {{
{variants}}}

impl {name} {{
    /// Every operation.
    pub const ALL: &[Self] = &[{all}];

    /// The name in the spec, in snake case.
    pub const fn name(self) -> &'static str {{
        match self {{
{names}        }}
    }}

    /// Whether it takes or gives a float. Firmware links soft float only if it may build such a one.
    #[inline(always)]
    pub const fn is_for_floats(self) -> bool {{
        matches!(self, {})
    }}

    pub(in crate::compiler) const fn op(self) -> Op {{
        Op::numbered(self as u32)
    }}
}}
",
            name.to_lowercase(),
            for_floats.join(" | ")
        );
    }
    Ok(out)
}

/// Rust that maps the operation `number` as `pairs` say. Where they all flip the same bits, as
/// opposites do, it needs no table.
pub(super) fn operation_for(number: &str, pairs: &[(usize, usize)], otherwise: &str) -> String {
    let flipped = pairs.first().map_or(0, |(from, to)| from ^ to);
    let arms: String = if pairs.iter().all(|(from, to)| from ^ to == flipped) {
        let all: Vec<_> = pairs.iter().map(|pair| pair.0.to_string()).collect();
        format!("number @ ({}) => number ^ {flipped}, ", all.join(" | "))
    } else {
        pairs.iter().map(|(from, to)| format!("{from} => {to}, ")).collect()
    };
    format!("match {number} {{ {arms}_ => {otherwise} }}")
}

/// The methods of `Op` that relate the comparisons to one another and to their branches.
fn comparisons(spec: &Spec<'_>) -> Result<String, Diagnostic> {
    let (mut numbers, mut opposites, mut branches) = (Vec::new(), Vec::new(), String::new());
    for (branch, operation) in spec.operations.all.iter().enumerate().filter(|(_, op)| op.is_branch)
    {
        let record = operation.record;
        let find = |name: &str| {
            spec.operations
                .number(name)
                .ok_or_else(|| record.error(format!("`{name}` is not an operation")))
        };
        let (own, opposite) = (find(record.name())?, find(record.string("Opposite")?)?);
        numbers.push(own.to_string());
        opposites.push((own, opposite));
        let _ = write!(branches, "{own} => {branch}, ");
    }
    Ok(format!(
        "
    /// Whether it is one of the integer comparisons.
    pub(in crate::compiler) const fn is_comparison(self) -> bool {{
        matches!(self.number(), {})
    }}

    /// The comparison that holds when this one does not.
    pub(in crate::compiler) const fn inverse(self) -> Op {{
        Op::numbered(({}) as u32)
    }}

    /// The root of the patterns that branch on this comparison.
    pub(in crate::compiler) const fn branch(self) -> Op {{
        Op::numbered(match self.number() {{ {branches}_ => 0 }})
    }}

",
        numbers.join(" | "),
        operation_for("self.number()", &opposites, "0"),
    ))
}
