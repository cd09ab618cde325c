//! A second opinion, from `wasmparser`, on whether `rvjit-wasm` must accept a module.

use wasmparser::{Validator, WasmFeatures};

const FEATURES: WasmFeatures = WasmFeatures::WASM2
    .difference(WasmFeatures::SIMD)
    .union(WasmFeatures::TAIL_CALL)
    .union(WasmFeatures::EXTENDED_CONST)
    .union(WasmFeatures::CUSTOM_PAGE_SIZES);

/// Whether `module` is valid and uses only what `rvjit-wasm` implements.
pub fn is_supported(module: &[u8]) -> bool {
    Validator::new_with_features(FEATURES).validate_all(module).is_ok()
}
