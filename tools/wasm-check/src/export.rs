//! Adds an export to a finished module.

use wasm_encoder::{ExportKind, ExportSection, RawSection};
use wasmparser::{Parser, Payload};

/// `module`, which is valid and has exports, with its global number `index` exported as `name` too.
pub fn export_global(module: &[u8], index: u32, name: &str) -> Vec<u8> {
    let mut rewritten = wasm_encoder::Module::new();
    for payload in Parser::new(0).parse_all(module).flatten() {
        if let Payload::ExportSection(earlier) = payload {
            let mut exports = ExportSection::new();
            for export in earlier.into_iter().flatten() {
                let kind = match export.kind {
                    wasmparser::ExternalKind::Global => ExportKind::Global,
                    wasmparser::ExternalKind::Memory => ExportKind::Memory,
                    wasmparser::ExternalKind::Table => ExportKind::Table,
                    _ => ExportKind::Func,
                };
                exports.export(export.name, kind, export.index);
            }
            rewritten.section(exports.export(name, ExportKind::Global, index));
        } else if let Some((id, range)) = payload.as_section() {
            let data = &module[range.start as usize..range.end as usize];
            rewritten.section(&RawSection { id, data });
        }
    }
    rewritten.finish()
}
