//! Calls between Rust and generated code, checked by Rust's function types.

use core::fmt;
use core::marker::PhantomData;

use super::{Entry, Jit, Trap};
use crate::abi::CFunction;
use crate::link::{Flags, FunctionId, LinkError, Row, Shape};
use crate::{Address, Builder, Callee, Error, Results, Signature, Type, Value};

/// The most parameters of an [`ExternFn`].
const MAX_PARAMS: usize = 12;

/// The stack limit of a [`Typed`] that was given none.
const DEFAULT_STACK_BYTES: usize = 2048;

mod sealed {
    pub trait Sealed {}
}
use sealed::Sealed;

/// A Rust type that generated code can take or return.
pub trait Scalar: Copy + Sealed {
    /// The compiler's type for it.
    const TYPE: Type;
    #[doc(hidden)]
    fn to_slot(self) -> u64;
    #[doc(hidden)]
    fn from_slot(bits: u64) -> Self;
}

macro_rules! scalars {
    ($($(@$pointee:ident)? $rust:ty: $ty:ident, $to:expr, $from:expr;)*) => {$(
        impl$(<$pointee>)? Sealed for $rust {}
        impl$(<$pointee>)? Scalar for $rust {
            const TYPE: Type = Type::$ty;
            fn to_slot(self) -> u64 {
                $to(self)
            }
            fn from_slot(bits: u64) -> Self {
                $from(bits)
            }
        }
    )*};
}

scalars! {
    i32: I32, |x| u64::from(x as u32), |bits| bits as i32;
    u32: I32, u64::from, |bits| bits as u32;
    i64: I64, i64::cast_unsigned, u64::cast_signed;
    u64: I64, u64::from, u64::from;
    isize: Ptr, |x| x as usize as u64, |bits| bits as isize;
    usize: Ptr, |x| x as u64, |bits| bits as usize;
    f32: F32, |x| u64::from(f32::to_bits(x)), |bits| f32::from_bits(bits as u32);
    f64: F64, f64::to_bits, f64::from_bits;
    @T *const T: Ptr, |x: Self| x.expose_provenance() as u64,
        |bits| core::ptr::with_exposed_provenance(bits as usize);
    @T *mut T: Ptr, |x: Self| x.expose_provenance() as u64,
        |bits| core::ptr::with_exposed_provenance_mut(bits as usize);
}

/// What an [`ExternFn`] returns: a [`Scalar`] or nothing.
pub trait Returned: Sealed {
    /// The compiler's types for it.
    const TYPES: &'static [Type];
    #[doc(hidden)]
    fn from_first_slot(bits: u64) -> Self;
}

impl Sealed for () {}
impl Returned for () {
    const TYPES: &'static [Type] = &[];
    fn from_first_slot(_: u64) {}
}

impl<T: Scalar> Returned for T {
    const TYPES: &'static [Type] = &[T::TYPE];
    fn from_first_slot(bits: u64) -> T {
        T::from_slot(bits)
    }
}

/// An `extern "C" fn` type of up to twelve [`Scalar`]s, whose signature the compiler knows.
///
/// ```
/// use rvjit::{ExternFn, Signature, Type};
///
/// type Scale = extern "C" fn(*const u8, f32) -> u64;
/// assert_eq!(Scale::SIGNATURE, Signature::new(&[Type::Ptr, Type::F32], &[Type::I64]));
/// ```
pub trait ExternFn: Copy + Sealed {
    /// The parameters, as a tuple.
    type Arguments;
    /// The result.
    type Output: Returned;
    /// The signature of a function of this type.
    const SIGNATURE: Signature<'static>;
    /// The address of the function on this core.
    fn address(self) -> Address;
    #[doc(hidden)]
    fn to_slots(arguments: Self::Arguments, slots: &mut [u64; MAX_PARAMS]);
    #[doc(hidden)]
    unsafe fn call_at(address: Address, arguments: Self::Arguments) -> Self::Output;
}

macro_rules! extern_fn {
    ($($unsafety:ident)?; $($name:ident: $param:ident),*) => {
        impl<R, $($param),*> Sealed for $($unsafety)? extern "C" fn($($param),*) -> R {}
        impl<R: Returned, $($param: Scalar),*> ExternFn
            for $($unsafety)? extern "C" fn($($param),*) -> R
        {
            type Arguments = ($($param,)*);
            type Output = R;
            const SIGNATURE: Signature<'static> = Signature::new(&[$($param::TYPE),*], R::TYPES);

            fn address(self) -> Address {
                Address::of(self as *const ())
            }

            fn to_slots(($($name,)*): Self::Arguments, slots: &mut [u64; MAX_PARAMS]) {
                let bits: &[u64] = &[$($name.to_slot()),*];
                slots.iter_mut().zip(bits).for_each(|(slot, bits)| *slot = *bits);
            }

            unsafe fn call_at(address: Address, ($($name,)*): Self::Arguments) -> R {
                // SAFETY: the caller has checked that a function of this type is there.
                unsafe { core::mem::transmute::<*const u8, Self>(address.as_ptr())($($name),*) }
            }
        }
    };
}

macro_rules! extern_fns {
    ($($first:ident: $first_param:ident $(, $name:ident: $param:ident)*)?) => {
        extern_fn!(; $($first: $first_param $(, $name: $param)*)?);
        extern_fn!(unsafe; $($first: $first_param $(, $name: $param)*)?);
        $(extern_fns!($($name: $param),*);)?
    };
}

extern_fns!(a: A, b: B, c: C, d: D, e: E, f: F, g: G, h: H, i: I, j: J, k: K, l: L);

/// A function of type `F` with its entry, for [`Jit::call`].
#[derive(Clone, Copy, Debug)]
pub struct Typed<F> {
    id: FunctionId,
    entry: Entry,
    /// What the function's row said of its signature when that was checked, unless that is spelled out.
    shape: Option<Shape>,
    stack_bytes: usize,
    function_type: PhantomData<F>,
}

impl<F> Typed<F> {
    /// Limits the stack of functions that [check it](crate::Builder::check_stack). The limit is
    /// 2,048 bytes otherwise.
    #[must_use]
    pub fn with_stack_limit(self, stack_bytes: usize) -> Self {
        Typed { stack_bytes, ..self }
    }
}

/// A function of type `F` that is called directly. It borrows its [`Jit`], so the code cannot be
/// released while it exists:
///
/// ```compile_fail,E0502
/// # fn example(mut jit: rvjit::Jit, id: rvjit::FunctionId, mark: rvjit::Mark) {
/// let function = jit.pointer::<extern "C" fn()>(id).unwrap();
/// jit.release(mark);
/// unsafe { function.call(()) };
/// # }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Pointer<'j, F> {
    address: Address,
    borrow: PhantomData<(&'j (), F)>,
}

impl<F: ExternFn> Pointer<'_, F> {
    pub(super) fn new(address: Address) -> Self {
        Pointer { address, borrow: PhantomData }
    }

    /// Calls the function, at the cost of any call through a pointer.
    ///
    /// # Safety
    ///
    /// The code's target and ABI must be this firmware's, stored code must be executable where it
    /// is, and what the code does with memory and firmware functions must be sound.
    #[inline]
    pub unsafe fn call(self, arguments: F::Arguments) -> F::Output {
        // SAFETY: the type and the code were checked, and the borrow has kept them.
        unsafe { F::call_at(self.address, arguments) }
    }
}

#[cfg(feature = "defmt")]
impl<F> defmt::Format for Typed<F> {
    fn format(&self, f: defmt::Formatter<'_>) {
        self.id.format(f);
    }
}

#[cfg(feature = "defmt")]
impl<F> defmt::Format for Pointer<'_, F> {
    fn format(&self, f: defmt::Formatter<'_>) {
        self.address.format(f);
    }
}

/// Why [`Jit::call`] gave no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum CallError {
    /// The call was not made.
    Refused(Error),
    /// The function trapped.
    Trapped(Trap),
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            CallError::Refused(error) => error.fmt(f),
            CallError::Trapped(trap) => trap.fmt(f),
        }
    }
}

impl core::error::Error for CallError {}

impl Jit<'_> {
    /// Checks that a function has type `F`, and makes an entry for it.
    pub fn typed<F: ExternFn>(&mut self, id: FunctionId) -> Result<Typed<F>, Error> {
        let entry = self.entry_for(id, &F::SIGNATURE)?;
        self.table.row_mut(id)?.add(Flags::TYPED);
        let shape = Some(self.table.row(id)?.shape()).filter(|it| it.spelling_offset(0).is_none());
        Ok(Typed { id, entry, shape, stack_bytes: DEFAULT_STACK_BYTES, function_type: PhantomData })
    }

    /// Calls a function on this core, and catches its traps. It refuses code that is released,
    /// incomplete or not in executable memory.
    ///
    /// # Safety
    ///
    /// The `Jit`'s target and ABI must be this firmware's, and what the code does with memory and
    /// firmware functions must be sound.
    #[inline(always)]
    pub unsafe fn call<F: ExternFn>(
        &self,
        function: Typed<F>,
        arguments: F::Arguments,
    ) -> Result<F::Output, CallError> {
        if self.is_unchanged_and_harmless(&function) {
            // SAFETY: the code has this type and cannot trap, so it needs no entry.
            return Ok(unsafe { F::call_at(function.entry.function(), arguments) });
        }
        // SAFETY: the caller's promises are the same.
        unsafe { self.call_through_entry(function, arguments) }
    }

    #[inline(never)]
    unsafe fn call_through_entry<F: ExternFn>(
        &self,
        function: Typed<F>,
        arguments: F::Arguments,
    ) -> Result<F::Output, CallError> {
        self.check_entry(function.id, &function.entry, function.shape, &F::SIGNATURE)
            .map_err(CallError::Refused)?;
        let mut slots = [0; MAX_PARAMS];
        F::to_slots(arguments, &mut slots);
        let used = F::SIGNATURE.params().len().max(1);
        let values = slots.get_mut(..used).unwrap_or_default();
        // SAFETY: the code was checked just now, and there is a slot for every parameter.
        let outcome = unsafe { function.entry.call(values, function.stack_bytes) };
        outcome.map_err(CallError::Trapped)?;
        let [result, ..] = slots;
        Ok(F::Output::from_first_slot(result))
    }

    #[inline(always)]
    fn is_unchanged_and_harmless<F>(&self, function: &Typed<F>) -> bool {
        let row = self.unchanged_row(function.id, &function.entry, function.shape);
        row.is_some_and(|row| {
            !row.has(Flags::TRAPS | Flags::CALLS | Flags::LAZY | Flags::REPLACEABLE)
        })
    }

    /// The row of `id`, if it is plain that all is as when the entry was made, and may run.
    #[inline(always)]
    fn unchanged_row(&self, id: FunctionId, entry: &Entry, shape: Option<Shape>) -> Option<&Row> {
        self.table.row(id).ok().filter(|row| {
            row.has(Flags::TYPED)
                && Some(row.shape()) == shape
                && row.entrance().address(self.totals.origin) == Some(entry.function())
                && self.totals.dangling == 0
                && self.runs_here()
        })
    }

    /// A function of type `F` that cannot trap, to call directly.
    pub fn pointer<F: ExternFn>(&self, id: FunctionId) -> Result<Pointer<'_, F>, Error> {
        self.direct_address(id, &F::SIGNATURE).map(Pointer::new)
    }

    /// A function that was defined with [`Signature::of`] `F` and cannot trap, as a plain Rust
    /// function pointer. Unlike [`pointer`](Self::pointer), it can have any C types.
    ///
    /// From here on, replacing a function that the pointer may reach with code that may trap
    /// fails with [`LinkError::MayTrap`].
    ///
    /// # Safety
    ///
    /// The pointer must not be called after the code is released, and every call must meet the
    /// conditions of [`Pointer::call`]. Each [`CValue`](crate::abi::CValue) in `F` must describe its
    /// type truly. No other thread may be in this method for the same `Jit`.
    pub unsafe fn c_function<F: CFunction>(&self, id: FunctionId) -> Result<F, Error> {
        let code = self.direct_address(id, &Signature::of::<F>())?.as_ptr();
        if code.is_null() {
            return Err(LinkError::NotExecutable.into());
        }
        self.totals.trap_free.add(id, self.table.row(id)?.has(Flags::CALLS | Flags::LAZY));
        // SAFETY: `CFunction` is sealed, so `F` is a function pointer, and `code` is not null.
        Ok(unsafe { core::ptr::from_ref(&code).cast::<F>().read() })
    }

    fn direct_address(&self, id: FunctionId, signature: &Signature<'_>) -> Result<Address, Error> {
        let (row, address) = self.callable(id, signature)?;
        let any_traps = || self.table.rows().iter().any(|row| row.has(Flags::TRAPS_OR_LOADS));
        if row.has(Flags::TRAPS) || row.has(Flags::CALLS | Flags::LAZY) && any_traps() {
            return Err(LinkError::MayTrap(id).into());
        }
        self.check_runnable()?;
        Ok(address)
    }

    fn check_entry(
        &self,
        id: FunctionId,
        entry: &Entry,
        shape: Option<Shape>,
        ty: &Signature<'_>,
    ) -> Result<(), Error> {
        if self.unchanged_row(id, entry, shape).is_some() && self.holds(entry) {
            return Ok(());
        }
        let (row, address) = self.callable(id, ty)?;
        if !row.has(Flags::TYPED) || address != entry.function() || !self.holds(entry) {
            return Err(LinkError::Unknown(id).into());
        }
        self.check_runnable()
    }

    fn check_runnable(&self) -> Result<(), Error> {
        self.check_complete()?;
        if self.runs_here() { Ok(()) } else { Err(LinkError::NotExecutable.into()) }
    }

    #[inline]
    fn runs_here(&self) -> bool {
        let is_this_core = match self.config.target().is_rv64() {
            true => cfg!(target_arch = "riscv64"),
            false => cfg!(target_arch = "riscv32"),
        };
        is_this_core && self.memory.is_executable()
    }
}

impl Builder<'_> {
    /// Calls a function of this firmware, with the signature that its Rust type gives.
    /// For small integers and structs use [`call_c`](Self::call_c), which takes more flash.
    pub fn call_firmware<F: ExternFn>(&mut self, function: F, arguments: &[Value]) -> Results {
        self.call(Callee::Firmware(function.address()), &F::SIGNATURE, arguments)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{CodeMemory, Config, Target, TrapCode};

    const NOTHING: Signature<'static> = Signature::new(&[], &[]);

    fn define(jit: &mut Jit, id: FunctionId, body: impl FnOnce(&mut Builder)) -> Result<(), Error> {
        let mut b = jit.define(id, &NOTHING);
        body(&mut b);
        b.ret(&[]);
        b.finish().map(drop)
    }

    fn calls(callee: FunctionId) -> impl FnOnce(&mut Builder) {
        move |b| _ = b.call(Callee::Function(callee), &NOTHING, &[])
    }

    fn traps(b: &mut Builder) {
        b.trap(TrapCode::new(1));
    }

    #[test]
    fn no_replacement_leads_a_plain_pointer_to_a_trap() {
        let (mut code, mut workspace) = ([0; 1024], [0; 4096]);
        let memory = CodeMemory::staging(&mut code, Address::new(0x2000_0000));
        let jit = &mut Jit::new(Config::new(Target::RV32IMAC), memory, &mut workspace);
        let [pointed, helper] = [(); 2].map(|()| jit.declare_replaceable(&NOTHING).unwrap());
        for id in [pointed, helper] {
            define(jit, id, |_| ()).unwrap();
        }
        // This is what `c_function` does, which gives no pointer on a host.
        jit.totals.trap_free.add(pointed, false);
        let refused = |id| Err(LinkError::MayTrap(id).into());
        assert_eq!(define(jit, pointed, traps), refused(pointed));

        let undefined = jit.declare().unwrap();
        assert_eq!(define(jit, pointed, calls(undefined)), refused(pointed));

        let mark = jit.mark();
        let lazy = jit.declare_lazy(&NOTHING, Address::default(), Address::default()).unwrap();
        assert_eq!(define(jit, pointed, calls(lazy)), refused(pointed));
        jit.release(mark).unwrap();

        assert_eq!(define(jit, pointed, calls(helper)), Ok(()));
        assert_eq!(define(jit, helper, traps), refused(helper));
    }
}
