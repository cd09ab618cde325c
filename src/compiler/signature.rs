//! The type of a generated or called function.

use core::fmt;

use super::builder::{EXTRAS, Extras, LOWERING, Lowering};
use crate::abi::{ANY_HIDES_LONE_RESULT, Abi, CFunction, CSignature, CType, Convention};
use crate::link::Shape;
use crate::{Target, Type};

/// In a hash, what no type is.
const END_OF_TYPES: u32 = 6;

/// The parameter and result types of a function, and its calling convention.
///
/// Results that don't all fit the convention's registers are stored, laid out as a C struct,
/// through a hidden first argument.
#[derive(Clone, Copy)]
pub struct Signature<'a> {
    params: &'a [Type],
    results: &'a [Type],
    convention: Option<Convention>,
    c: Option<&'a CSignature<'a>>,
    /// Present if the builder's own handling of scalars is not enough. Only this links the rest.
    pub(super) lowering: Option<&'static Lowering>,
    /// Absent if it has only scalars, the ABI's C convention and no need of a hidden pointer.
    pub(super) extras: Option<&'static Extras>,
}

impl<'a> Signature<'a> {
    /// A function in the C convention of the ABI being compiled for.
    #[inline(always)]
    pub const fn new(params: &'a [Type], results: &'a [Type]) -> Self {
        let extras = if ANY_HIDES_LONE_RESULT || results.len() > 1 { Some(&EXTRAS) } else { None };
        Signature { params, results, convention: None, c: None, lowering: None, extras }
    }

    /// A function of any C type.
    ///
    /// | C type | Its value in the builder |
    /// |---|---|
    /// | `bool` | an `I32`; anything but zero is sent as true |
    /// | integers of up to 32 bits | an `I32`, cut to size when sent and extended when received |
    /// | 64-bit integers, `float`, `double`, pointers | `I64`, `F32`, `F64`, `Ptr` |
    /// | aggregates and 128-bit types | a `Ptr` to the bytes, aligned as the type requires |
    ///
    /// Bytes that are sent are copied. Bytes that are received are the function's own, until it
    /// returns or the same call runs again.
    pub const fn c(signature: &'a CSignature<'a>) -> Self {
        let results: &[Type] = match signature.result() {
            None => &[],
            Some(result) => match result.value_type().as_type() {
                Type::I32 => &[Type::I32],
                Type::I64 => &[Type::I64],
                Type::F32 => &[Type::F32],
                Type::F64 => &[Type::F64],
                Type::Ptr => &[Type::Ptr],
            },
        };
        Signature {
            c: Some(signature),
            lowering: Some(&LOWERING),
            extras: Some(&EXTRAS),
            ..Signature::new(&[], results)
        }
    }

    /// The [C signature](Self::c) of a Rust function type, such as `extern "C" fn(u8) -> bool`.
    pub const fn of<F: CFunction>() -> Self {
        Signature::c(&const { F::C_SIGNATURE })
    }

    /// The same types in another convention.
    #[must_use]
    #[inline]
    pub const fn with_convention(mut self, convention: Convention) -> Self {
        self.convention = Some(convention);
        self.extras = Some(&EXTRAS);
        if !convention.is_plain() {
            self.lowering = Some(&LOWERING);
        }
        self
    }

    /// The parameters given to [`new`](Self::new). A C signature has none of these.
    pub const fn params(&self) -> &'a [Type] {
        self.params
    }

    /// The types of the results.
    pub const fn results(&self) -> &'a [Type] {
        self.results
    }

    /// What was given to [`c`](Self::c), if that made this signature.
    pub const fn c_signature(&self) -> Option<&'a CSignature<'a>> {
        self.c
    }

    /// The convention given to [`with_convention`](Self::with_convention), if any.
    pub const fn convention(&self) -> Option<Convention> {
        self.convention
    }

    #[inline]
    pub(crate) fn param_count(&self) -> usize {
        self.c.map_or(self.params.len(), |c| c.params().len())
    }

    /// The type of the builder's value for a parameter.
    pub(crate) fn param_type(&self, index: usize) -> Option<Type> {
        match self.c {
            Some(c) => c.params().get(index).map(|ty| ty.value_type().as_type()),
            None => self.params.get(index).copied(),
        }
    }

    /// Whether the result is a pointer to bytes in the caller's frame.
    pub(crate) fn returns_bytes(&self) -> bool {
        self.c.and_then(CSignature::result).is_some_and(|ty| ty.value_type().is_bytes())
    }

    /// What a call and its callee must agree on.
    #[inline(never)]
    pub(crate) fn shape(&self, target: &Target) -> Shape {
        let hash_of_rest = self.extras.map_or(0, |extras| (extras.hash)(self));
        let mix = |hash: u32, item: u32| hash.wrapping_mul(7).wrapping_add(item);
        let mix_type = |hash, ty: &Type| mix(hash, ty.resolve(target.is_rv64()) as u32);
        let start = hash_of_rest.wrapping_mul(31).wrapping_add(1);
        let params = mix(self.params.iter().fold(start, mix_type), END_OF_TYPES);
        Shape::from_hash(mix(self.results.iter().fold(params, mix_type), END_OF_TYPES))
    }

    /// A hash of what `params` and `results` leave out. It is zero for an ABI's C convention.
    pub(super) fn hash_of_rest(&self) -> u32 {
        let is_special = |it: &Convention| !Abi::ALL.iter().any(|abi| abi.convention() == *it);
        let convention =
            self.convention.filter(is_special).map_or(0, |it| u32::from(it.index()) + 1);
        match (self.lowering, self.c) {
            (Some(lowering), Some(c)) => (lowering.hash)(c).wrapping_mul(257) ^ convention,
            _ => convention,
        }
    }

    pub(super) fn c_param(&self, index: usize) -> Option<&'a CType> {
        match self.c {
            Some(c) => c.params().get(index),
            None => self.params.get(index).map(|&ty| CType::of(ty)),
        }
    }

    /// The signature in C, though its parameters must be taken from `c_param`.
    pub(super) fn c_form(&self) -> CSignature<'a> {
        let plain = || CSignature::new(&[], self.results.first().map(|&ty| CType::of(ty)));
        self.c.copied().unwrap_or_else(plain)
    }
}

impl PartialEq for Signature<'_> {
    fn eq(&self, other: &Self) -> bool {
        let key = |it: &Self| {
            let c = it.c.map(|c| (c.params(), c.result(), c.named()));
            (it.params, it.results, it.convention, c)
        };
        key(self) == key(other)
    }
}

impl Eq for Signature<'_> {}

impl fmt::Debug for Signature<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Signature");
        match self.c {
            Some(c) => fields.field("c", c),
            None => fields.field("params", &self.params).field("results", &self.results),
        };
        fields.field("convention", &self.convention).finish()
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Signature<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        match self.c {
            Some(c) => defmt::write!(f, "{} in {}", c, self.convention),
            None => defmt::write!(f, "{} -> {} in {}", self.params, self.results, self.convention),
        }
    }
}
