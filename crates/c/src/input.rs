//! Checks what C passes.

use crate::enums::TYPE;
use crate::failure::{Failure, Outcome};
use core::ffi::{CStr, c_char};
use core::mem::MaybeUninit;
use rvjit::{Signature, Type};

/// The most parameters that a signature has.
pub const RVJIT_MAX_PARAMS: usize = 16;
const BAD_POINTER: Failure =
    Failure::Argument("a pointer is null or misaligned, or a size is too large");

/// Any C function, cast to this type.
pub type rvjit_function = Option<unsafe extern "C" fn()>;

/// A function's types, each an `rvjit_type`: `{2, {RVJIT_PTR, RVJIT_I32}, 1, RVJIT_I32}`.
#[repr(C)]
pub struct rvjit_signature {
    param_count: u8,
    pub(crate) params: [u8; RVJIT_MAX_PARAMS],
    /// 0 or 1.
    result_count: u8,
    result: u8,
}

#[derive(Clone, Copy)]
pub(crate) struct Types {
    params: [Type; RVJIT_MAX_PARAMS],
    count: usize,
    pub result: Option<Type>,
}

impl Types {
    pub(crate) unsafe fn read(signature: *const rvjit_signature) -> Outcome<Types> {
        let signature = one(signature)?;
        let given = signature
            .params
            .get(..signature.param_count.into())
            .filter(|_| signature.result_count <= 1);
        let given = given.ok_or(Failure::Argument("a signature has too many types"))?;
        let mut params = [Type::I32; RVJIT_MAX_PARAMS];
        for (to, &from) in params.iter_mut().zip(given) {
            *to = pick(TYPE, from.into())?;
        }
        let result = (signature.result_count == 1).then(|| pick(TYPE, signature.result.into()));
        Ok(Types { params, count: given.len(), result: result.transpose()? })
    }

    pub(crate) fn params(&self) -> &[Type] {
        self.params.get(..self.count).unwrap_or_default()
    }

    pub(crate) fn signature(&self) -> Signature<'_> {
        Signature::new(self.params(), self.result.as_slice())
    }
}

pub(crate) fn pick<T: Copy>(table: &[T], number: u32) -> Outcome<T> {
    table.get(number as usize).copied().ok_or(Failure::Argument("an enum is out of range"))
}

fn checked<T>(start: *const T, count: usize) -> Outcome<*mut T> {
    if count == 0 {
        return Ok(core::ptr::dangling_mut());
    }
    let is_good =
        !start.is_null() && start.is_aligned() && count <= isize::MAX as usize / size_of::<T>();
    is_good.then_some(start.cast_mut()).ok_or(BAD_POINTER)
}

pub(crate) unsafe fn list<T>(start: *const T, count: usize) -> Outcome<&'static [T]> {
    Ok(core::slice::from_raw_parts(checked(start, count)?, count))
}

pub(crate) unsafe fn list_mut<T>(start: *mut T, count: usize) -> Outcome<&'static mut [T]> {
    Ok(core::slice::from_raw_parts_mut(checked(start, count)?, count))
}

pub(crate) unsafe fn one<T>(pointer: *const T) -> Outcome<&'static T> {
    Ok(&*checked(pointer, 1)?)
}

pub(crate) unsafe fn out<T>(pointer: *mut T) -> Outcome<&'static mut MaybeUninit<T>> {
    Ok(&mut *checked(pointer, 1)?.cast())
}

pub(crate) unsafe fn text(start: *const c_char) -> Outcome<&'static str> {
    CStr::from_ptr(checked(start, 1)?).to_str().or(Err(Failure::Argument("a text is not UTF-8")))
}

/// A `T` in storage of type `C` that C declared. Its address tells whether it was ever filled in.
#[repr(C)]
pub(crate) struct Stored<T> {
    seal: usize,
    value: T,
}

impl<T> Stored<T> {
    fn place<C>(storage: *mut C) -> Outcome<*mut Self> {
        const { assert!(size_of::<Self>() <= size_of::<C>() && align_of::<Self>() <= align_of::<C>()) };
        Ok(checked(storage, 1)?.cast())
    }

    /// Makes the storage hold nothing.
    pub(crate) unsafe fn clear<C>(storage: *mut C) -> Outcome<()> {
        (*Self::place(storage)?).seal = 0;
        Ok(())
    }

    pub(crate) unsafe fn put<C>(storage: *mut C, value: T) -> Outcome<()> {
        Self::place(storage)?.write(Stored { seal: !(storage as usize), value });
        Ok(())
    }

    #[inline(always)]
    pub(crate) unsafe fn get<C>(storage: *mut C) -> Outcome<*mut T> {
        let place = Self::place(storage)?;
        if (*place).seal != !(storage as usize) {
            return Err(Failure::Argument("an object is not initialised, or has moved"));
        }
        Ok(core::ptr::addr_of_mut!((*place).value))
    }
}
