//! Writes the tables as Rust, for `src/builtins/tables.rs` to include.

use std::collections::HashMap;
use std::fmt::Write;

use super::entry::{Entry, Form, Param};
use crate::isa::{FeatureSet, Isa};
use crate::rust;

/// Statics that entries point to, each written once.
#[derive(Default)]
struct Shared {
    numbers: HashMap<String, usize>,
    text: String,
}

impl Shared {
    fn reference(&mut self, ty: &str, value: String) -> String {
        let next = self.numbers.len();
        let number = *self.numbers.entry(format!("{ty} = {value}")).or_insert(next);
        if number == next {
            let _ = writeln!(self.text, "static SHARED_{number}: {ty} = {value};");
        }
        format!("&SHARED_{number}")
    }

    fn form(&mut self, form: &Form) -> String {
        let params: Vec<_> = form.params.iter().map(param).collect();
        let result = form
            .result
            .as_ref()
            .map_or("None".to_owned(), |result| format!("Some({})", param(result)));
        let prototype = self.reference(
            "Prototype",
            format!("Prototype {{ params: &[{}], result: {result} }}", params.join(", ")),
        );
        let op = form.op.map_or("u16::MAX".to_owned(), |op| op.to_string());
        format!(
            "Form {{ prototype: {prototype}, op: {op}, ty: Type::{:?}, is_portable: {} }}",
            form.ty, form.is_portable
        )
    }

    fn entry(&mut self, isa: &Isa, entry: &Entry<'_>, number: usize) -> String {
        let variants = |set: FeatureSet| {
            let members = isa.features.iter().zip(0..).filter(|(_, bit)| set >> bit & 1 != 0);
            members
                .map(|(feature, _)| format!("crate::Feature::{}", feature.variant))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let terms = isa.as_built(&entry.condition).terms;
        let masks: Vec<_> = terms
            .iter()
            .map(|term| {
                format!(
                    "FeatureMasks::new(&[{}], &[{}])",
                    variants(term.required),
                    variants(term.forbidden)
                )
            })
            .collect();
        let needs = self.reference(
            &format!("[FeatureMasks; {}]", masks.len()),
            format!("[{}]", masks.join(", ")),
        );
        let forms: Vec<_> = entry.forms[..widths(isa)].iter().map(|form| self.form(form)).collect();
        format!(
            "Entry {{ number: {number}, is_const: {}, needs: {needs}, forms: [{}] }}",
            entry.is_const,
            forms.join(", ")
        )
    }
}

fn widths(isa: &Isa) -> usize {
    if isa.built & isa.rv64() == 0 { 1 } else { 2 }
}

fn param(param: &Param) -> String {
    let range = param.range.map(|(min, max)| (min.max(i32::MIN.into()), max.min(i32::MAX.into())));
    format!(
        "Param {{ ty: Type::{:?}, conversion: Conversion::{}, range: {range:?} }}",
        param.ty, param.conversion
    )
}

pub(super) fn write(isa: &Isa, builtins: &[Entry<'_>], intrinsics: &[Entry<'_>]) -> String {
    let mut shared = Shared::default();
    let mut out = format!("pub(super) const WIDTHS: usize = {};\n", widths(isa));
    for (ty, entries, first) in
        [("Builtin", builtins, 0), ("Intrinsic", intrinsics, builtins.len())]
    {
        let (mut all, mut texts, mut names) =
            (String::new(), String::new(), phf_codegen::Map::new());
        let _ = writeln!(out, "\nimpl {ty} {{");
        for (entry, number) in entries.iter().zip(first..) {
            let Entry { constant, spellings, prototype, features, .. } = entry;
            let needs =
                if features.is_empty() { String::new() } else { format!(", with `{features}`") };
            out += &rust::doc("    ", &format!("`{}`: `{prototype}`{needs}.", spellings[0]));
            let _ = writeln!(
                out,
                "    pub const {constant}: {ty} = {ty}(&{});",
                shared.entry(isa, entry, number)
            );
            let _ = write!(all, "{ty}::{constant}, ");
            let quoted: Vec<_> = spellings.iter().map(|name| rust::string(name)).collect();
            let _ = writeln!(
                texts,
                "    Text {{ spellings: &[{}], prototype: {}, features: {} }},",
                quoted.join(", "),
                rust::string(prototype),
                rust::string(features)
            );
            for name in spellings {
                names.entry(name.as_str(), (number - first).to_string());
            }
        }
        let upper = ty.to_uppercase();
        let _ = writeln!(
            out,
            "\n    /// All that this build knows, on any target.\n    pub const ALL: &'static [{ty}] = &[{all}];\n}}\n"
        );
        let _ = writeln!(
            out,
            "pub(super) static {upper}_TEXTS: [Text; {}] = [\n{texts}];\n",
            entries.len()
        );
        let _ = writeln!(
            out,
            "pub(super) static {upper}_NAMES: phf::Map<&str, u16> = {};",
            names.build()
        );
    }
    out + "\n" + &shared.text
}
