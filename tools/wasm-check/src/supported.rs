//! A second opinion, from `wasmparser`, on whether `rvjit-wasm` must accept a module.

use wasmparser::{ElementItems, ElementKind, Operator, Parser, Payload, Validator, WasmFeatures};

const FEATURES: WasmFeatures = WasmFeatures::WASM1
    .union(WasmFeatures::SIGN_EXTENSION)
    .union(WasmFeatures::SATURATING_FLOAT_TO_INT)
    .union(WasmFeatures::MULTI_VALUE)
    .union(WasmFeatures::BULK_MEMORY)
    .union(WasmFeatures::CALL_INDIRECT_OVERLONG)
    .union(WasmFeatures::CUSTOM_PAGE_SIZES);

/// Whether `module` is valid and uses only what `rvjit-wasm` implements.
pub fn is_supported(module: &[u8]) -> bool {
    Validator::new_with_features(FEATURES).validate_all(module).is_ok()
        && !Parser::new(0).parse_all(module).flatten().any(uses_bulk_tables)
}

/// `wasmparser` has no switch for the half of the bulk-memory proposal that is about tables.
fn uses_bulk_tables(payload: Payload<'_>) -> bool {
    match payload {
        Payload::ElementSection(segments) => segments.into_iter().flatten().any(|segment| {
            !matches!(segment.kind, ElementKind::Active { .. })
                || !matches!(segment.items, ElementItems::Functions(_))
        }),
        Payload::CodeSectionEntry(body) => {
            let operators = body.get_operators_reader().expect("the module is valid");
            operators.into_iter().flatten().any(|operator| {
                matches!(
                    operator,
                    Operator::TableInit { .. }
                        | Operator::TableCopy { .. }
                        | Operator::ElemDrop { .. }
                )
            })
        }
        _ => false,
    }
}
