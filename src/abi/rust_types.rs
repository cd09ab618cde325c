//! The C signatures of Rust's `extern "C" fn` types.

use super::{CSignature, CType};
use core::ptr::NonNull;

/// A Rust type that can cross a C call.
///
/// For a `#[repr(C)]` struct or union, list the members:
///
/// ```
/// use rvjit::abi::{CFunction, CType, CValue};
///
/// #[repr(C)]
/// struct Sample {
///     volts: f32,
///     channel: u8,
/// }
///
/// impl CValue for Sample {
///     const C_TYPE: CType = CType::structure(&[f32::C_TYPE, u8::C_TYPE]);
/// }
///
/// let signature = <extern "C" fn(Sample) -> bool>::C_SIGNATURE;
/// assert_eq!(signature.params(), [Sample::C_TYPE]);
/// assert_eq!(signature.result(), Some(&CType::BOOL));
/// ```
///
/// A description of the wrong size or alignment fails the build:
///
/// ```compile_fail,E0080
/// # use rvjit::abi::{CFunction, CType, CValue};
/// #[repr(C)]
/// struct Pair(u32, u32);
///
/// impl CValue for Pair {
///     const C_TYPE: CType = CType::U32;
/// }
///
/// let signature = <extern "C" fn(Pair)>::C_SIGNATURE;
/// ```
pub trait CValue: Sized {
    /// The same type in C.
    const C_TYPE: CType;
}

macro_rules! c_values {
    ($($(@$pointee:ident)? $rust:ty => $c:ident,)*) => {$(
        impl$(<$pointee>)? CValue for $rust {
            const C_TYPE: CType = CType::$c;
        }
    )*};
}

c_values! {
    bool => BOOL, i8 => I8, u8 => U8, i16 => I16, u16 => U16, i32 => I32, u32 => U32,
    i64 => I64, u64 => U64, isize => WORD, usize => WORD, f32 => F32, f64 => F64,
    @T *const T => PTR, @T *mut T => PTR, @T &T => PTR, @T &mut T => PTR, @T NonNull<T> => PTR,
    @T Option<&T> => PTR, @T Option<&mut T> => PTR, @T Option<NonNull<T>> => PTR,
}

impl<T: CValue, const N: usize> CValue for [T; N] {
    const C_TYPE: CType = T::C_TYPE.array(if N > u32::MAX as usize { u32::MAX } else { N as u32 });
}

/// As a result, this is `void`.
impl CValue for () {
    const C_TYPE: CType = CType::structure(&[]);
}

/// The C type of `T`, once it is known to have the layout that Rust gives `T` on this machine.
const fn checked<T: CValue>() -> CType {
    const {
        let pointer_size = size_of::<usize>() as u32;
        let size = T::C_TYPE.size(pointer_size) as usize;
        let alignment = T::C_TYPE.alignment(pointer_size) as usize;
        // Some 32-bit hosts align 64-bit scalars less than RISC-V does, and so pad less too.
        let comparable = align_of::<u64>() == 8;
        assert!(
            !comparable || (size == size_of::<T>() && alignment == align_of::<T>()),
            "`CValue::C_TYPE` does not have the size and alignment of the Rust type"
        );
        T::C_TYPE
    }
}

/// An `extern "C" fn` type of up to twelve [`CValue`]s.
pub trait CFunction: Copy + sealed::Sealed {
    /// The signature of a function of this type.
    const C_SIGNATURE: CSignature<'static>;

    /// The function's code.
    fn as_ptr(self) -> *const ();
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! c_function {
    ($($unsafety:ident)?; $($param:ident)*) => {
        impl<R, $($param),*> sealed::Sealed for $($unsafety)? extern "C" fn($($param),*) -> R {}

        impl<R: CValue, $($param: CValue),*> CFunction
            for $($unsafety)? extern "C" fn($($param),*) -> R
        {
            const C_SIGNATURE: CSignature<'static> = CSignature::new(
                &const { [$(checked::<$param>()),*] },
                if size_of::<R>() == 0 { None } else { Some(&const { checked::<R>() }) },
            );

            fn as_ptr(self) -> *const () {
                self as *const ()
            }
        }
    };
}

macro_rules! c_functions {
    ($($first:ident $($rest:ident)*)?) => {
        c_function!(; $($first $($rest)*)?);
        c_function!(unsafe; $($first $($rest)*)?);
        $(c_functions!($($rest)*);)?
    };
}

c_functions!(A B C D E F G H I J K L);
