//! Plain numbers as operands, and short names for common operations.

use super::{Access, Builder, Place, Value};
use crate::Type;
use crate::compiler::{Binary, Unary};

mod sealed {
    pub trait Sealed {}
}

/// A second operand: a [`Value`], or a plain number that takes the type of the first.
///
/// An integer suits an `i64`, and an `i32` if it fits in 32 bits, signed or not. A float suits
/// either float type, to which it is rounded. Any other pair is a mismatch of types.
pub trait IntoValue: sealed::Sealed {
    #[doc(hidden)]
    fn into_value(self, builder: &mut Builder<'_>, ty: Type) -> Value;
}

macro_rules! operands {
    ($($($type:ty)|*: |$it:ident, $builder:pat_param, $ty:pat_param| $value:expr;)*) => {$($(
        impl sealed::Sealed for $type {}

        impl IntoValue for $type {
            #[inline]
            #[allow(clippy::unnecessary_cast, clippy::useless_conversion, reason = "the type varies")]
            fn into_value(self, $builder: &mut Builder<'_>, $ty: Type) -> Value {
                let $it = self;
                $value
            }
        }
    )*)*};
}

operands! {
    Value: |it, _, _| it;
    i32 | u32 | i64 | u64: |it, b, ty| {
        let fits = i32::try_from(it).is_ok() || u32::try_from(it).is_ok();
        if fits && ty != Type::I64 { b.i32(it as i32) } else { b.i64(it as i64) }
    };
    f32 | f64: |it, b, ty| if ty == Type::F32 { b.f32(it as f32) } else { b.f64(it.into()) };
}

macro_rules! binary {
    ($($name:ident $op:ident),*) => {$(
        #[doc = concat!("Short for [`binary`](Self::binary) with [`Binary::", stringify!($op), "`].")]
        #[inline]
        pub fn $name<B: IntoValue>(&mut self, a: Value, b: B) -> Value {
            self.binary(Binary::$op, a, b)
        }
    )*};
}

macro_rules! unary {
    ($($name:ident $op:ident),*) => {$(
        #[doc = concat!("Short for [`unary`](Self::unary) with [`Unary::", stringify!($op), "`].")]
        #[inline]
        pub fn $name(&mut self, a: Value) -> Value {
            self.unary(Unary::$op, a)
        }
    )*};
}

impl Builder<'_> {
    binary!(add Add, sub Sub, mul Mul, and And, or Or, xor Xor, shl Shl, shr_s ShrS, shr_u ShrU);
    binary!(f_add FAdd, f_sub FSub, f_mul FMul, f_div FDiv);
    unary!(f_neg FNeg, f_abs FAbs, f_sqrt FSqrt);

    /// Loads a whole `ty` from `offset` bytes past `pointer`, which is a multiple of its size.
    #[inline]
    pub fn load_aligned(&mut self, ty: Type, pointer: Value, offset: i32) -> Value {
        self.load(ty, Access::Whole, Place::new(pointer).offset(offset).aligned())
    }

    /// Stores all of `value` at `offset` bytes past `pointer`, which is a multiple of its size.
    #[inline]
    pub fn store_aligned(&mut self, pointer: Value, offset: i32, value: Value) {
        self.store(Access::Whole, Place::new(pointer).offset(offset).aligned(), value);
    }
}
