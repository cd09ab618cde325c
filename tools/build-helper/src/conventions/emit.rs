//! Writes the conventions and ABIs as Rust, for `rvjit::abi` to include.

use std::collections::BTreeMap;

use super::convention::ROLES;
use super::rules::{intern, register_index};
use super::{Automaton, Convention, Tables};
use crate::isa::Isa;
use crate::rust::{self, Ident};
use crate::tablegen::{Record, Records};
use crate::{Diagnostic, Diagnostics, GeneratedFile};

/// A convention's index is one byte.
const MAX_CONVENTIONS: usize = 256;

/// The methods of `Abi` that give a convention: the name, the record's field and the documentation.
const COMPANIONS: [(&str, &str, &str); 4] = [
    ("convention", "C", "The convention that C compilers follow."),
    ("fast", "Fast", "The convention for calls between generated functions."),
    ("preserve_most", "PreserveMost", "The convention in which a callee saves nearly everything."),
    ("interrupt", "Interrupt", "The convention of machine-mode interrupt handlers."),
];

/// Writes the conventions that the Cargo features allow.
pub fn generate(records: &Records, isa: &Isa, diagnostics: &mut Diagnostics) -> GeneratedFile {
    let possible =
        |record| isa.condition_of(record, "Predicates").is_ok_and(|it| isa.is_possible(&it));
    let errors_before = diagnostics.len();
    for record in records.derived_from("Convention") {
        diagnostics.check(isa.condition_of(record, "Predicates"));
    }
    let conventions = super::build(records, &possible, diagnostics);
    let mut writer = Writer { isa, arrays: Vec::new(), names: BTreeMap::new() };
    let text = (diagnostics.len() == errors_before).then(|| writer.file(records, &conventions));
    let text = text.and_then(|text| diagnostics.check(text));
    GeneratedFile::new("conventions.rs", text.unwrap_or_default())
}

struct Writer<'a> {
    isa: &'a Isa<'a>,
    /// The element type and the elements of each array. Equal arrays are written once.
    arrays: Vec<(&'static str, Vec<String>)>,
    /// The name of each convention's constant.
    names: BTreeMap<Record<'a>, Ident>,
}

impl<'a> Writer<'a> {
    fn file(&mut self, records: &'a Records, all: &[Convention<'a>]) -> Result<String, Diagnostic> {
        if let Some(extra) = all.get(MAX_CONVENTIONS) {
            return Err(extra
                .record
                .error(format!("there are over {MAX_CONVENTIONS} conventions")));
        }
        let mut text = String::from(
            "#[allow(unused_imports)]\n\
             use super::table::{Automaton, Classifier, Cut, Extension, Form, Node, Step, Tables};\n\
             #[allow(unused_imports)]\n\
             use super::{Convention, Fit, ValueType};\n\
             use crate::isa::{Reg, Target};\n\n",
        );
        let roles = records.require("RegisterRoles")?;
        for role in ROLES {
            let (name, register) = (Ident::upper_case(role, roles)?, register(roles.def(role)?)?);
            text += &format!("#[allow(dead_code)]\npub(crate) const {name}: Reg = {register};\n");
        }
        text += &self.constants(all)?;
        text += &summary(all);
        text += &self.abis(records, all)?;
        for (index, convention) in all.iter().enumerate() {
            text += &self.tables(index, convention);
        }
        for (index, (ty, elements)) in self.arrays.iter().enumerate() {
            let per_line = 96 / (elements[0].len() + 2);
            let lines = elements.chunks(per_line.max(1));
            let lines: String = lines.map(|line| format!("    {},\n", line.join(", "))).collect();
            text += &format!("\nstatic ARRAY_{index}: [{ty}; {}] = [\n{lines}];\n", elements.len());
        }
        Ok(text)
    }

    /// A slice expression for `elements`.
    fn array<T>(&mut self, ty: &'static str, elements: &[T], write: fn(&T) -> String) -> String {
        if elements.is_empty() {
            return "&[]".to_owned();
        }
        let index = intern(&mut self.arrays, (ty, elements.iter().map(write).collect()));
        format!("&ARRAY_{index}")
    }

    fn constants(&mut self, all: &[Convention<'a>]) -> Result<String, Diagnostic> {
        let (mut constants, mut listed, mut names) = (String::new(), String::new(), String::new());
        let (mut extensions, mut supports) = (String::new(), String::new());
        for (index, &Convention { record, .. }) in all.iter().enumerate() {
            let name = self.name(record)?;
            let summary = Some(record.string("Summary")?).filter(|text| !text.trim().is_empty());
            constants += &rust::doc("    ", summary.unwrap_or("A convention from the spec."));
            constants +=
                &format!("    pub const {name}: Convention = Convention(&{name}_TABLES);\n");
            listed += &format!("        Self::{name},\n");
            names += &format!("    {},\n", rust::string(record.name()));
            extensions += &format!("    &{name}_EXTENSION,\n");
            supports +=
                &format!("        {index} => {},\n", self.test(&record.defs("Predicates")?));
        }
        let count = all.len();
        Ok(format!(
            "\nimpl Convention {{\n{constants}\n    \
             /// Every convention that the Cargo features allow.\n    \
             pub const ALL: &'static [Convention] = &[\n{listed}    ];\n}}\n\n\
             pub(super) static NAMES: [&str; {count}] = [\n{names}];\n\n\
             pub(super) static EXTENSIONS: [&Extension; {count}] = [\n{extensions}];\n\n\
             #[allow(unused_variables, clippy::all)]\n\
             pub(super) fn supports(index: u8, target: &Target) -> bool {{\n    \
             match index {{\n{supports}        _ => false,\n    }}\n}}\n"
        ))
    }

    fn name(&mut self, record: Record<'a>) -> Result<Ident, Diagnostic> {
        if record.is_anonymous() {
            return Err(record.error("a convention needs a name").help("write `def NAME : ...`"));
        }
        let name = Ident::upper_case(record.name(), record)?;
        let clash = self.names.iter().find(|(_, taken)| **taken == name);
        if clash.is_some() || name.as_str() == "ALL" {
            let error =
                record.error(format!("`Convention::{name}` already exists; rename `{record}`"));
            return Err(match clash {
                Some((&other, _)) => error.note_at(other, "this one has the name"),
                None => error,
            });
        }
        self.names.insert(record, name.clone());
        Ok(name)
    }

    /// A Rust test of `target` for all of `predicates`.
    fn test(&self, predicates: &[Record]) -> String {
        let names: Vec<_> = predicates.iter().map(|predicate| predicate.name()).collect();
        self.isa.rust_condition(&self.isa.condition(&names), "target")
    }

    fn abis(&self, records: &'a Records, all: &[Convention<'a>]) -> Result<String, Diagnostic> {
        let (mut variants, mut listed, mut defaults) = (String::new(), Vec::new(), Vec::new());
        let (mut arms, mut trap_frames) = ([const { String::new() }; 4], String::new());
        for abi in records.derived_from("Abi") {
            let c = abi.def("C")?;
            let Some(constant) = self.names.get(&c) else { continue };
            if all.iter().any(|it| it.record == c && !it.tables.suits_routines()) {
                return Err(abi.error(format!("`{c}` cannot be the C convention of an ABI")).note(
                    "library routines need one that passes scalars unconverted, in whole words, \
                     and has registers for two 64-bit arguments and a 64-bit result",
                ));
            }
            let variant = Ident::camel_case(c.name(), c)?;
            let path = format!("Abi::{variant}");
            if listed.contains(&path) {
                return Err(abi.error(format!("`{path}` already exists")));
            }
            variants +=
                &format!("    /// The ABI of [`Convention::{constant}`].\n    {variant},\n");
            let trap_frame = abi.def("TrapFrame")?;
            let trap_bit = 1u64 << register_index(trap_frame)?;
            for (arms, (_, field, _)) in arms.iter_mut().zip(COMPANIONS) {
                let companion = abi.def(field)?;
                let loses_it = |it: &Convention| u64::from(it.frame.kept) & trap_bit == 0;
                if all.iter().any(|it| it.record == companion && loses_it(it)) {
                    return Err(abi
                        .error(format!("`{trap_frame}` cannot be the trap frame"))
                        .note(format!("`{companion}` must save it, and pass nothing in it")));
                }
                let name = self.names.get(&companion).ok_or_else(|| {
                    abi.error(format!("`{companion}` needs Cargo features that `{c}` does not"))
                })?;
                *arms += &format!("            {path} => Convention::{name},\n");
            }
            trap_frames += &format!("            {path} => {},\n", register(trap_frame)?);
            if abi.bit("CanBeDefault")? {
                defaults.push((self.test(&c.defs("Predicates")?), path.clone()));
            }
            listed.push(path);
        }
        let Some(((_, fallback), others)) = defaults.split_first() else {
            return Err(Diagnostic::unlocated("the spec has no `Abi` for these Cargo features"));
        };
        let choice =
            |(test, path): &_| format!("if {test} {{\n            {path}\n        }} else ");
        let choices: String = others.iter().rev().map(choice).collect();
        let method = |name: &str, ty: &str, doc: &str, arms: &str| {
            format!(
                "\n    /// {doc}\n    #[inline]\n    pub const fn {name}(self) -> {ty} {{\n        \
                 match self {{\n{arms}        }}\n    }}\n"
            )
        };
        let companions = COMPANIONS.iter().zip(&arms);
        let mut methods: String = companions
            .map(|((name, _, doc), arms)| method(name, "Convention", doc, arms))
            .collect();
        let doc = "The register that points at the trap record while generated code runs.";
        methods += &method("trap_frame", "Reg", doc, &trap_frames);
        let listed = listed.join(", ");
        Ok(format!(
            "\n/// A C calling convention, with its companions for generated code.\n\
             #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]\n\
             #[cfg_attr(feature = \"defmt\", derive(defmt::Format))]\n\
             #[non_exhaustive]\npub enum Abi {{\n{variants}}}\n\n\
             impl Abi {{\n    /// Every ABI that the Cargo features allow.\n    \
             pub const ALL: &'static [Abi] = &[{listed}];\n\n    \
             /// The ABI that makes the most use of the float registers of `target`.\n    \
             #[inline]\n    #[allow(unused_variables, unused_braces, clippy::all)]\n    \
             pub const fn for_target(target: &Target) -> Abi {{\n        \
             {choices}{{\n            {fallback}\n        }}\n    }}\n{methods}}}\n"
        ))
    }

    fn tables(&mut self, index: usize, convention: &Convention<'a>) -> String {
        let Convention { record, frame, tables } = convention;
        let name = self.names[record].clone();
        let forms = self.array("Form", &tables.forms, |form| {
            let pieces = form.pieces.map(|(fit, ty)| format!("(Fit::{fit:?}, ValueType::{ty:?})"));
            let (cut, bytes, pieces) = (form.cut, form.stack_bytes, pieces.join(", "));
            format!("Form {{ cut: Cut::{cut:?}, stack_bytes: {bytes}, pieces: [{pieces}] }}")
        });
        let arguments = self.automaton(&tables.arguments, &forms, frame.stack_start);
        let results = self.automaton(&tables.results, &forms, 0);
        let predicates =
            tables.predicates.iter().map(|&it| format!("|target| {}", self.test(&[it])));
        let questions = tables.questions.iter();
        let questions = questions.map(|(name, count)| format!("({}, {count})", rust::string(name)));
        format!(
            "\n#[allow(unused_variables, clippy::all)]\n\
             static {name}_TABLES: Tables = Tables {{\n    \
             saved: {:#x},\n    kept: {:#x},\n    reserved: {:#x},\n    \
             arguments: {arguments},\n    \
             results: {results},\n    predicates: &[{}],\n    index: {index},\n    \
             stack_alignment: {},\n    saved_float_size: {},\n    pointer_size: {},\n    \
             interrupt: {},\n    plain: {},\n}};\n\n\
             static {name}_EXTENSION: Extension = Extension {{\n    \
             questions: &[{}],\n    arguments: {},\n    results: {},\n}};\n",
            frame.saved,
            frame.kept,
            frame.reserved,
            predicates.collect::<Vec<_>>().join(", "),
            frame.stack_alignment,
            frame.saved_float_size,
            frame.pointer_size,
            frame.interrupt,
            tables.is_plain(),
            questions.collect::<Vec<_>>().join(", "),
            self.classifier(&tables.arguments),
            self.classifier(&tables.results),
        )
    }

    fn steps(&mut self, steps: &[u32]) -> String {
        self.array("Step", steps, |step| format!("Step({step:#010x})"))
    }

    fn automaton(&mut self, automaton: &Automaton, forms: &str, stack_start: u8) -> String {
        let Automaton { starts, plain_columns, .. } = automaton;
        let steps = self.steps(&automaton.plain_steps);
        format!(
            "Automaton {{\n        steps: {steps},\n        forms: {forms},\n        \
             starts: &{starts:?},\n        columns: {plain_columns:?},\n        \
             stack_start: {stack_start},\n    }}"
        )
    }

    fn classifier(&mut self, automaton: &Automaton) -> String {
        let Automaton { root, states, .. } = automaton;
        let node = |(a, b, c, d): &_| format!("Node({a:2}, {b:2}, {c:#06x}, {d:#06x})");
        let nodes = self.array("Node", &automaton.nodes, node);
        let steps = self.steps(&automaton.other_steps);
        format!("Classifier {{ nodes: {nodes}, steps: {steps}, root: {root}, states: {states} }}")
    }
}

/// Facts about all the conventions together, which let the builder leave out what none needs.
fn summary(all: &[Convention]) -> String {
    let any = |holds: fn(&Tables) -> bool| all.iter().any(|convention| holds(&convention.tables));
    let facts = [
        ("ALL_ARE_PLAIN", !any(|it| !it.is_plain())),
        ("ANY_ASKS_TARGET", any(|it| !it.predicates.is_empty())),
        ("ANY_HIDES_LONE_RESULT", any(|it| it.results.hides_first)),
        (
            "ANY_USES_FLOAT_REGISTERS",
            any(|it| it.arguments.uses_float_registers || it.results.uses_float_registers),
        ),
    ];
    facts.map(|(name, holds)| format!("\npub(crate) const {name}: bool = {holds};\n")).concat()
}

fn register(record: Record) -> Result<String, Diagnostic> {
    Ok(format!("Reg::from_index_wrapping({})", register_index(record)?))
}
