//! The type of a generated or called function.

use core::fmt;

use super::builder::{EXTRAS, Extras, INTERRUPT_EXTRAS, LOWERING, Lowering};
use crate::abi::{ANY_HIDES_LONE_RESULT, CFunction, CSignature, CType, Convention};
use crate::link::{Shape, Spelling};
use crate::{Config, Type};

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
    pub(crate) is_in_sandbox: bool,
}

impl<'a> Signature<'a> {
    /// A function in the C convention of the ABI being compiled for.
    #[inline(always)]
    pub const fn new(params: &'a [Type], results: &'a [Type]) -> Self {
        let extras = if ANY_HIDES_LONE_RESULT || results.len() > 1 { Some(&EXTRAS) } else { None };
        Signature {
            params,
            results,
            convention: None,
            c: None,
            lowering: None,
            extras,
            is_in_sandbox: false,
        }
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
        self.extras = Some(if convention.is_interrupt() { &INTERRUPT_EXTRAS } else { &EXTRAS });
        if !convention.is_plain() {
            self.lowering = Some(&LOWERING);
        }
        self
    }

    /// The same types for a function that only code in the same [`Sandbox`](crate::Sandbox) calls.
    /// It finds the sandbox's registers set, and leaves them so. It may call nothing unless it
    /// [uses](crate::Builder::use_sandbox) that sandbox itself, and has the ABI's own convention.
    #[must_use]
    pub const fn in_sandbox(mut self) -> Self {
        self.is_in_sandbox = true;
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

/// A signature under a configuration, which settles what its pointers and its convention are.
pub(crate) struct Typed<'s>(pub &'s Signature<'s>, pub &'s Config);

impl Typed<'_> {
    fn special_convention(&self) -> Option<Convention> {
        self.0.convention.filter(|&named| named != self.1.abi.convention())
    }
}

impl Spelling for Typed<'_> {
    /// A one, two bits for each parameter and any result, a bit that says if there is a result, and
    /// one for a sandbox.
    #[inline]
    fn whole(&self) -> Option<Shape> {
        const MOST_TYPES: usize = (Shape::WHOLE_BITS as usize - 3) / 2;
        let Signature { params, results, c, .. } = *self.0;
        let fits = results.len() <= 1 && params.len() < MOST_TYPES;
        (fits && c.is_none() && self.special_convention().is_none()).then(|| {
            let add = |bits: u32, ty: &Type| bits << 2 | ty.resolve(self.1.target.is_rv64()) as u32;
            let types = results.iter().fold(params.iter().fold(1, add), add);
            Shape::from_bits(
                (types << 1 | results.len() as u32) << 1 | u32::from(self.0.is_in_sandbox),
            )
        })
    }

    fn spell(&self, put: &mut dyn FnMut(u8)) {
        const END: u8 = 0xff;
        let Typed(signature, config) = *self;
        put(self.special_convention().map_or(END, Convention::index));
        put(u8::from(signature.c.is_some()) | u8::from(signature.is_in_sandbox) << 1);
        if let (Some(lowering), Some(c)) = (signature.lowering, signature.c) {
            return (lowering.describe)(c, config.word_bytes(), put);
        }
        for types in [signature.params, signature.results] {
            types.iter().for_each(|ty| put(ty.resolve(config.target.is_rv64()) as u8));
            put(END);
        }
    }
}

impl PartialEq for Signature<'_> {
    fn eq(&self, other: &Self) -> bool {
        let key = |it: &Self| {
            let c = it.c.map(|c| (c.params(), c.result(), c.named()));
            (it.params, it.results, it.convention, c, it.is_in_sandbox)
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
