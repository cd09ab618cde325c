//! The files that repeat what the spec says are current. `UPDATE_DOCS=1` rewrites the manual's.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use rvjit_build::isa::{Condition, ImmediateKind, Instruction, Isa, Operand, OperandType, syntax};
use rvjit_build::tablegen::{Reader, Records};
use rvjit_build::{CargoFeatures, Diagnostics};

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn records() -> Records {
    let reader =
        Reader::new().file(in_project("spec/riscv.td")).include_directory(in_project("spec"));
    reader.read().records.unwrap_or_else(|errors| panic!("{errors}"))
}

fn model(records: &Records) -> Isa<'_> {
    let mut errors = Diagnostics::new();
    let isa = Isa::read(records, &CargoFeatures::all(), &mut errors);
    assert!(errors.is_empty(), "{errors}");
    isa
}

#[test]
fn every_feature_has_its_cargo_feature() {
    let manifest = std::fs::read_to_string(in_project("Cargo.toml")).unwrap();
    for feature in &model(&records()).features {
        let name = feature.cargo_feature;
        assert!(manifest.contains(&format!("\n{name} = [")), "Cargo.toml lacks `{name}`");
    }
}

#[test]
fn the_list_of_instructions_is_current() {
    let records = records();
    let isa = model(&records);
    let text = [INTRODUCTION, &features(&isa), &presets(&isa), &instructions(&isa), &aliases(&isa)];
    let (path, text) = (in_project("docs/instructions.md"), text.concat());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &text).unwrap();
    }
    let is_current = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n") == text;
    assert!(is_current, "run `UPDATE_DOCS=1 cargo test -p rvjit-build --test isa_documents`");
}

const INTRODUCTION: &str = "# Extensions, presets and instructions

Generated from `spec/` by `UPDATE_DOCS=1 cargo test -p rvjit-build --test isa_documents`.
[Targets](targets.md) explains how to choose among them.
";

fn features(isa: &Isa) -> String {
    let mut out =
        "\n## Extensions\n\n| Name | What it is | Implies | Needs | Cargo feature |\n".to_owned();
    out += "|---|---|---|---|---|\n";
    for feature in &isa.features {
        let implies = isa.describe(&Condition::all_of(feature.implies)).replace(" and ", ", ");
        let (name, summary, cargo) = (feature.isa_name, feature.summary, feature.cargo_feature);
        let needs = isa.describe(&feature.requires);
        writeln!(out, "| `{name}` | {summary} | {implies} | {needs} | `{cargo}` |").unwrap();
    }
    out
}

fn presets(isa: &Isa) -> String {
    let mut out = "\n## Presets\n\n| `Target::` | ISA string | For |\n|---|---|---|\n".to_owned();
    for preset in &isa.presets {
        writeln!(out, "| `{}` | `{}` | {} |", preset.name, preset.isa, preset.summary).unwrap();
    }
    out
}

fn range(isa: &Isa, operand: &Operand) -> Option<String> {
    let allowed = match operand.ty {
        OperandType::Register(class) => {
            let class = &isa.classes[class];
            (class.members.len() < 32).then(|| class.summary.clone())?
        }
        OperandType::Keyword(keyword) => isa.keywords[keyword].summary.to_owned(),
        OperandType::Immediate(index) => {
            let immediate = &isa.immediates[index];
            let [rv32, rv64] = [false, true].map(|rv64| immediate.range(rv64));
            let notes = [
                (rv32 != rv64, format!(" ({} on RV64)", rv64.end())),
                (immediate.low_zeros != 0, format!(" in steps of {}", 1 << immediate.low_zeros)),
                (immediate.non_zero, ", not 0".to_owned()),
                (immediate.written_width != 0, format!(", modulo 2^{}", immediate.written_width)),
                (
                    matches!(immediate.kind, ImmediateKind::StackAdjustment { .. }),
                    " beyond the registers' room".to_owned(),
                ),
            ];
            let notes: String =
                notes.into_iter().filter_map(|(on, note)| on.then_some(note)).collect();
            format!("{} to {}{notes}", rv32.start(), rv32.end())
        }
    };
    Some(format!("`{}`: {allowed}", operand.name))
}

/// All that a row of the table says about an instruction besides its mnemonic.
fn columns(isa: &Isa, instruction: &Instruction) -> String {
    let operands = match syntax("", &instruction.operands).trim() {
        "" => String::new(),
        operands => format!("`{operands}`"),
    };
    let ranges: Vec<_> = instruction.operands.iter().filter_map(|one| range(isa, one)).collect();
    let flags = instruction.flags;
    let effects = [
        (instruction.operands.iter().any(|one| one.is_input && one.is_output), "reads `rd`"),
        (flags.may_load, "loads"),
        (flags.may_store, "stores"),
        (flags.has_side_effects, "side effects"),
        (flags.is_branch, "branch"),
        (flags.is_call, "call"),
        (flags.is_return, "return"),
    ];
    let effects: Vec<_> = effects.iter().filter_map(|&(on, name)| on.then_some(name)).collect();
    format!("{operands} | {} | {} | {}", ranges.join("; "), effects.join(", "), instruction.latency)
}

/// Groups `values` by key, keeping the order of first mention.
fn grouped<K: PartialEq, V>(values: impl IntoIterator<Item = (K, V)>) -> Vec<(K, Vec<V>)> {
    let mut groups: Vec<(K, Vec<V>)> = Vec::new();
    for (key, value) in values {
        match groups.iter_mut().find(|(known, _)| *known == key) {
            Some((_, group)) => group.push(value),
            None => groups.push((key, vec![value])),
        }
    }
    groups
}

fn union<'c>(conditions: impl IntoIterator<Item = &'c Condition>) -> Condition {
    conditions.into_iter().fold(Condition::never(), |any, one| any.or(one))
}

fn instructions(isa: &Isa) -> String {
    let mut out =
        "\n## Instructions\n\nLatency is in cycles, on a typical in-order core.\n".to_owned();
    let forms =
        isa.instructions.iter().map(|one| ((one.mnemonic, columns(isa, one)), &one.condition));
    let forms =
        grouped(forms).into_iter().map(|(form, where_)| (isa.describe(&union(where_)), form));
    for (needs, forms) in grouped(forms) {
        let title =
            if needs.is_empty() { "Every target".to_owned() } else { format!("With {needs}") };
        writeln!(out, "\n### {title}\n\n| Mnemonics | Operands | Ranges | Effects | Latency |")
            .unwrap();
        out += "|---|---|---|---|--:|\n";
        for (columns, mnemonics) in
            grouped(forms.into_iter().map(|(name, columns)| (columns, name)))
        {
            writeln!(out, "| `{}` | {columns} |", mnemonics.join("` `")).unwrap();
        }
    }
    out
}

fn aliases(isa: &Isa) -> String {
    let mut out = "\n## Aliases\n\n| Written | A form of | Needs |\n|---|---|---|\n".to_owned();
    let mut rows = BTreeMap::<_, Vec<_>>::new();
    for alias in &isa.aliases {
        let real = isa.instructions[alias.instruction].mnemonic;
        rows.entry((syntax(alias.mnemonic, &alias.operands), real))
            .or_default()
            .push(&alias.condition);
    }
    for alias in &isa.mnemonic_aliases {
        rows.insert((alias.from.to_owned(), alias.to), Vec::new());
    }
    for ((written, real), conditions) in rows {
        let needs =
            if conditions.is_empty() { String::new() } else { isa.describe(&union(conditions)) };
        writeln!(out, "| `{written}` | `{real}` | {needs} |").unwrap();
    }
    out
}
