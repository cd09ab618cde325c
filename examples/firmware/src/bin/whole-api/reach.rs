//! Links functions without calling them, so that the optimiser knows nothing of their arguments.

/// `reach!(Type: method other_method)`, with a `;` between types.
macro_rules! reach {
    ($($owner:ty: $($method:ident)*;)*) => {
        $($(core::hint::black_box(<$owner>::$method as *const ());)*)*
    };
}
pub(crate) use reach;
