//! The list in `docs/builtins.md` is the spec's. `UPDATE_DOCS=1` rewrites it.

use rvjit::{Builtin, Target};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/builtins.md");
const MARKER: &str = "<!-- The rest is generated. UPDATE_DOCS=1 cargo test --test builtins -->\n";

/// The values of `pairs` by key, both in the order in which they come.
fn grouped<K: PartialEq, V>(pairs: impl IntoIterator<Item = (K, V)>) -> Vec<(K, Vec<V>)> {
    let mut groups: Vec<(K, Vec<V>)> = Vec::new();
    for (key, value) in pairs {
        match groups.iter_mut().find(|group| group.0 == key) {
            Some(group) => group.1.push(value),
            None => groups.push((key, vec![value])),
        }
    }
    groups
}

fn columns(builtin: Builtin) -> String {
    let targets = ["rv32i", "rv64i"].map(|isa| Target::parse(isa).unwrap());
    let mut ranges: Vec<_> = targets
        .iter()
        .flat_map(|target| {
            builtin.prototype(target).params().iter().filter_map(|param| param.range())
        })
        .collect();
    ranges.dedup();
    let ranges: Vec<_> =
        ranges.iter().map(|range| format!("{} to {}", range.start(), range.end())).collect();
    let portable = match targets.map(|target| builtin.is_portable(&target)) {
        [true, true] => "yes",
        [false, true] => "RV64",
        [true, false] => "RV32",
        [false, false] => "",
    };
    let is_const = if builtin.is_const() { "yes" } else { "" };
    format!(
        "`{}` | {} | {is_const} | {portable}",
        builtin.prototype_text(),
        ranges.join("; on RV64 ")
    )
}

#[test]
fn the_list_is_current() {
    let mut list = String::new();
    for (features, builtins) in
        grouped(Builtin::ALL.iter().map(|&builtin| (builtin.features(), builtin)))
    {
        let title = if features.is_empty() {
            "Every target".to_owned()
        } else {
            format!("With `{features}`")
        };
        list += &format!(
            "\n### {title}\n\n| Names | Prototype | Constant | Const | Portable |\n|---|---|---|---|---|\n"
        );
        for (columns, names) in
            grouped(builtins.into_iter().map(|builtin| (columns(builtin), builtin.name())))
        {
            list += &format!("| `{}` | {columns} |\n", names.join("` `"));
        }
    }
    let page = std::fs::read_to_string(PAGE).unwrap().replace("\r\n", "\n");
    let (prose, written) = page.split_once(MARKER).unwrap();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, [prose, MARKER, &list].concat()).unwrap();
    } else {
        assert!(written == list, "docs/builtins.md is out of date; run with UPDATE_DOCS=1");
    }
}
