//! Links functions without calling them, so that the optimiser knows nothing of their arguments.

/// The address of a function. A table of these takes less flash than code that names each one.
pub struct Reached(#[allow(dead_code, reason = "only the linker follows it")] pub *const ());

// SAFETY: nothing is read or written through the pointer.
unsafe impl Sync for Reached {}

/// `reach!(Type: method other_method)`, with a `;` between types.
macro_rules! reach {
    ($($owner:ty: $($method:ident)*;)*) => {{
        use crate::reach::Reached;
        static REACHED: [Reached; [$($(stringify!($method),)*)*].len()] =
            [$($(Reached(<$owner>::$method as *const ()),)*)*];
        core::hint::black_box(&REACHED);
    }};
}
pub(crate) use reach;
