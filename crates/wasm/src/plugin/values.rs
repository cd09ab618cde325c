//! The Rust types that stand for WebAssembly's.

use crate::types::{EXTERNREF, FunctionType, I32_CODE, I64_CODE};

mod sealed {
    pub trait Value: Copy {
        const CODE: u8;
        fn into_bits(self) -> u64;
        fn with_bits(bits: u64) -> Self;
    }

    pub trait Values: Sized {
        const CODES: &'static [u8];
        /// A slot for each.
        type Slots: Default + AsMut<[u64]>;
        fn store(self, slots: &mut [u64]);
        fn load(slots: &[u64]) -> Self;
    }
}

/// `i32`, `u32`, `i64`, `u64`, `f32` or `f64`. An `externref` is a `u32`, with zero for null.
pub trait Value: sealed::Value {}

/// The parameters or the results of a function: `()`, one [`Value`], or a tuple of up to twelve.
pub trait Values: sealed::Values {}

macro_rules! value {
    ($($ty:ty = $code:expr, $into:expr, $with:expr;)*) => {$(
        impl Value for $ty {}

        impl sealed::Value for $ty {
            const CODE: u8 = $code;

            #[inline(always)]
            fn into_bits(self) -> u64 {
                $into(self)
            }

            #[inline(always)]
            fn with_bits(bits: u64) -> Self {
                $with(bits)
            }
        }
    )*};
}

value! {
    i32 = I32_CODE, |it| u64::from(it as u32), |bits| bits as i32;
    u32 = I32_CODE, u64::from, |bits| bits as u32;
    i64 = I64_CODE, |it| it as u64, |bits| bits as i64;
    u64 = I64_CODE, |it| it, |bits| bits;
    f32 = 0x7d, |it: f32| u64::from(it.to_bits()), |bits| f32::from_bits(bits as u32);
    f64 = 0x7c, f64::to_bits, f64::from_bits;
}

impl<A: Value> Values for A {}

impl<A: Value> sealed::Values for A {
    const CODES: &'static [u8] = &[A::CODE];
    type Slots = [u64; 1];

    #[inline(always)]
    fn store(self, slots: &mut [u64]) {
        (self,).store(slots);
    }

    #[inline(always)]
    fn load(slots: &[u64]) -> Self {
        <(A,)>::load(slots).0
    }
}

/// Calls a macro with each length of tuple: the length, and then a type and an index for each field.
macro_rules! for_tuples {
    ($each:ident) => {
        $each!(0);
        $each!(1, A 0);
        $each!(2, A 0, B 1);
        $each!(3, A 0, B 1, C 2);
        $each!(4, A 0, B 1, C 2, D 3);
        $each!(5, A 0, B 1, C 2, D 3, E 4);
        $each!(6, A 0, B 1, C 2, D 3, E 4, G 5);
        $each!(7, A 0, B 1, C 2, D 3, E 4, G 5, H 6);
        $each!(8, A 0, B 1, C 2, D 3, E 4, G 5, H 6, I 7);
        $each!(9, A 0, B 1, C 2, D 3, E 4, G 5, H 6, I 7, J 8);
        $each!(10, A 0, B 1, C 2, D 3, E 4, G 5, H 6, I 7, J 8, K 9);
        $each!(11, A 0, B 1, C 2, D 3, E 4, G 5, H 6, I 7, J 8, K 9, L 10);
        $each!(12, A 0, B 1, C 2, D 3, E 4, G 5, H 6, I 7, J 8, K 9, L 10, M 11);
    };
}
pub(super) use for_tuples;

macro_rules! tuple {
    ($count:literal $(, $name:ident $index:tt)*) => {
        impl<$($name: Value),*> Values for ($($name,)*) {}

        #[allow(unused_variables, clippy::unused_unit, reason = "the empty tuple has no fields")]
        impl<$($name: Value),*> sealed::Values for ($($name,)*) {
            const CODES: &'static [u8] = &[$($name::CODE),*];
            type Slots = [u64; $count];

            #[inline(always)]
            fn store(self, slots: &mut [u64]) {
                $(if let Some(slot) = slots.get_mut($index..).and_then(<[u64]>::first_mut) {
                    *slot = self.$index.into_bits();
                })*
            }

            #[inline(always)]
            fn load(slots: &[u64]) -> Self {
                ($($name::with_bits(slots.get($index..).and_then(<[u64]>::first).map_or(0, |&it| it)),)*)
            }
        }
    };
}
for_tuples!(tuple);

/// The type that Rust's types give a function.
pub(super) const fn type_of<P: Values, R: Values>() -> FunctionType<'static> {
    FunctionType { params: P::CODES, results: R::CODES }
}

/// Whether a function of the module's type `theirs` may be taken for one of Rust's type `ours`. No
/// `funcref` may: the firmware could make one up.
pub(super) fn agree(ours: &FunctionType<'_>, theirs: &FunctionType<'_>) -> bool {
    let plain = |&code: &u8| if code == EXTERNREF { I32_CODE } else { code };
    let same = |ours: &[u8], theirs: &[u8]| theirs.iter().map(plain).eq(ours.iter().copied());
    same(ours.params, theirs.params) && same(ours.results, theirs.results)
}

/// Gives `call` the arguments in enough slots for the results too, and takes those from there.
#[inline(always)]
pub(super) fn through_slots<P: Values, R: Values, E>(
    arguments: P,
    call: impl FnOnce(&mut [u64]) -> Result<(), E>,
) -> Result<R, E> {
    let (mut params, mut results) = (P::Slots::default(), R::Slots::default());
    let slots = if P::CODES.len() < R::CODES.len() { results.as_mut() } else { params.as_mut() };
    arguments.store(slots);
    call(slots).map(|()| R::load(slots))
}

#[inline(always)]
pub(super) fn load<V: Values>(slots: &[u64]) -> V {
    V::load(slots)
}

#[inline(always)]
pub(super) fn store<V: Values>(values: V, slots: &mut [u64]) {
    values.store(slots);
}
