//! Generates the tables of builtins and intrinsics from `spec/builtins/`.

mod emit;
mod entry;
mod features;
mod prototype;

use std::collections::HashMap;

use crate::isa::Isa;
use crate::select::Ways;
use crate::tablegen::Records;
use crate::{Diagnostics, GeneratedFile};
use entry::{Entry, Reader};

/// Checks the builtins and the intrinsics, and writes their tables.
pub(crate) fn generate<'a>(
    records: &'a Records,
    isa: &Isa<'a>,
    ways: &Ways<'a>,
    diagnostics: &mut Diagnostics,
) -> GeneratedFile {
    let reader = Reader { isa, ways };
    let intrinsics = records.derived_from("Intrinsic").into_iter();
    let intrinsics: Vec<_> = intrinsics
        .filter_map(|record| diagnostics.check(reader.intrinsic(record)))
        .flatten()
        .collect();
    let builtins = records.derived_from("Builtin").into_iter();
    let builtins: Vec<_> =
        builtins.filter_map(|record| diagnostics.check(reader.builtin(record))).collect();
    check_names(&builtins, diagnostics);
    check_names(&intrinsics, diagnostics);
    let text = if diagnostics.is_empty() {
        emit::write(isa, &builtins, &intrinsics)
    } else {
        String::new()
    };
    GeneratedFile::new("builtins.rs", text)
}

fn check_names(entries: &[Entry<'_>], diagnostics: &mut Diagnostics) {
    let (mut spellings, mut constants) = (HashMap::new(), HashMap::new());
    for entry in entries {
        let constant = entry.constant.as_str();
        let spelled = entry
            .spellings
            .iter()
            .find_map(|name| Some((name.as_str(), spellings.insert(name, entry.record)?)));
        if let Some((name, first)) =
            spelled.or(constants.insert(constant, entry.record).map(|first| (constant, first)))
        {
            diagnostics.push(
                entry
                    .record
                    .error(format!("the name `{name}` is taken"))
                    .note_at(first, "this has it too"),
            );
        } else if constant == "ALL" {
            diagnostics.push(entry.record.error("the name `ALL` is taken by the list of them all"));
        }
    }
}
