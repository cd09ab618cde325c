//! What a module may not exceed. `docs/wasm.md` and the messages of `Problem` repeat these.

/// Keeps every offset and size within an `i32`, for the module and for guest memory.
pub(crate) const BYTES: u32 = i32::MAX as u32;
/// Of types and of exports, each of which is compared with all those before it.
pub(crate) const COMPARED_ENTRIES: u32 = 4096;
/// Of imports, functions, globals, segments and table elements. Keeps the state under 2 GiB.
pub(crate) const ENTRIES: u32 = 1_000_000;
/// Of the parameters, and of the results, of one type.
pub(crate) const ARITY: u32 = 1000;
/// Of one function, parameters included.
pub(crate) const LOCALS: u32 = 50_000;
