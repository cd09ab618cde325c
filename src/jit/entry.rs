//! The way in from firmware: thunks that take arguments from an array and catch traps.

use core::fmt;

use super::nesting::Nesting;
use super::{Jit, builtin_thunk};
use crate::link::{FunctionId, LinkError};
use crate::{
    Access, Address, Builder, Callee, Error, Place, Signature, TrapCode, TrapRecord, Type, Unary,
    Value,
};

const THUNK: Signature<'static> = Signature::new(&[Type::Ptr; 3], &[]);
type Thunk = unsafe extern "C" fn(*mut u64, *mut TrapRecord, *const u8);

/// A trap that ended a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Trap {
    /// What the front end gave as the reason.
    pub code: TrapCode,
    /// Where it happened, for [`Jit::trap_origin`].
    pub address: Address,
}

impl fmt::Display for Trap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", self.code, self.address)
    }
}

impl core::error::Error for Trap {}

/// A way to call a function of any signature, and to survive its traps.
///
/// On the core that compiled it, use [`call`](Self::call). In staging memory, the code at
/// [`address`](Self::address) is an
/// `extern "C" fn(values: *mut u64, record: *mut TrapRecord, function: *const u8)`. It reads one
/// argument from each element of `values`, and writes the results over them, zero-extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Entry {
    thunk: Address,
    function: Address,
    values: usize,
    id: FunctionId,
    /// The firmware's own thunk serves, so `thunk` and `id` are the function's.
    is_builtin: bool,
    nesting: Nesting,
}

impl Entry {
    pub(super) fn new(id: FunctionId, thunk: Address, values: usize, nesting: Nesting) -> Entry {
        Entry { thunk, function: Address::default(), values, id, is_builtin: false, nesting }
    }

    /// The thunk's own id, by which [`StoredCode`](crate::StoredCode) finds it again.
    pub fn id(&self) -> FunctionId {
        self.id
    }

    /// The thunk's id, unless the firmware's own thunk serves.
    pub(super) fn own_thunk(&self) -> Option<FunctionId> {
        (!self.is_builtin).then_some(self.id)
    }

    /// The address of the thunk, for code in staging memory.
    pub fn address(&self) -> Address {
        self.thunk
    }

    /// The thunk's third argument. Zero stands for the function that the thunk was compiled for.
    pub fn function(&self) -> Address {
        self.function
    }

    /// How many elements `values` must have.
    pub fn value_count(&self) -> usize {
        self.values
    }

    /// This entry, aimed at the function at `address`, which has the same signature.
    #[must_use]
    pub fn to(self, address: Address) -> Entry {
        Entry { function: address, ..self }
    }

    /// Calls the function on this core. Functions that [check their
    /// stack](crate::Builder::check_stack) trap rather than take it more than `stack_bytes` deeper.
    ///
    /// Calls may nest, and may be made from an interrupt handler. One that is made under another
    /// entry of the same `Jit` also stays within that one's limit.
    ///
    /// # Safety
    ///
    /// The code must be in executable memory, for this core, and
    /// not released. `values` must have [`value_count`](Self::value_count) elements. What the code
    /// does with memory and firmware functions must be sound.
    #[inline]
    pub unsafe fn call(&self, values: &mut [u64], stack_bytes: usize) -> Result<(), Trap> {
        let mut record = TrapRecord::default();
        let (top, function) = ((&raw const record).addr(), self.function.as_ptr());
        let enter = |limit| {
            record.stack_limit = limit;
            if self.is_builtin {
                let function = if function.is_null() { self.thunk.as_ptr() } else { function };
                // SAFETY: the caller vouches for the code, and `entry_for` for its signature.
                unsafe { builtin_thunk::call(values, &raw mut record, function) };
            } else {
                // SAFETY: a thunk has this type, and the caller vouches for the code behind it.
                unsafe {
                    let thunk = core::mem::transmute::<*const u8, Thunk>(self.thunk.as_ptr());
                    thunk(values.as_mut_ptr(), &raw mut record, function);
                }
            }
        };
        // SAFETY: the code is still in its memory.
        unsafe { self.nesting.enter(top, stack_bytes, enter) };
        let address = Address::new(record.address as u64);
        match record.code {
            0 => Ok(()),
            code => Err(Trap { code: TrapCode::new(code as u8), address }),
        }
    }
}

impl Jit<'_> {
    /// Compiles one thunk for all functions of a signature. [`Entry::to`] chooses the function;
    /// until then a call traps with [`TrapCode::UNDEFINED_FUNCTION`].
    pub fn entry(&mut self, signature: &Signature<'_>) -> Result<Entry, Error> {
        self.compile_thunk(None, signature)
    }

    /// Compiles a thunk for one function. In executable memory on ilp32, a function of up to four
    /// words that returns at most one needs none, unless it has a C signature.
    pub fn entry_for(&mut self, id: FunctionId, signature: &Signature<'_>) -> Result<Entry, Error> {
        if let Some(entry) = self.entry_without_thunk(id, signature)? {
            return Ok(entry);
        }
        let entry = self.compile_thunk(Some(id), signature)?;
        Ok(entry.to(self.address(id).unwrap_or_default()))
    }

    /// What [`entry_for`](Self::entry_for) gives, if that needs no thunk. A front end that has
    /// [thunks of its own](Self::entry_from) thus links none of the library's.
    #[inline]
    pub fn entry_without_thunk(
        &self,
        id: FunctionId,
        signature: &Signature<'_>,
    ) -> Result<Option<Entry>, Error> {
        let (_, function) = self.callable(id, signature)?;
        let stays_here = self.memory.is_executable() && self.firmware.is_none();
        Ok((stays_here && builtin_thunk::serves(&self.config, signature)).then(|| {
            let values = signature.params().len().max(signature.results().len());
            Entry { is_builtin: true, ..Entry::new(id, function, values, self.nesting) }
                .to(function)
        }))
    }

    /// An entry whose thunk is a function of the front end's own, which takes the thunk's
    /// parameters and [catches traps](crate::Builder::catch_traps).
    pub fn entry_from(&self, thunk: FunctionId, value_count: usize) -> Result<Entry, Error> {
        let address = self.address(thunk).ok_or(LinkError::Undefined(thunk))?;
        Ok(Entry::new(thunk, address, value_count, self.nesting))
    }

    /// Whether an entry's thunk has not been released.
    #[inline]
    pub(super) fn holds(&self, entry: &Entry) -> bool {
        entry.is_builtin || self.address(entry.id) == Some(entry.thunk)
    }

    #[inline(never)]
    fn compile_thunk(
        &mut self,
        id: Option<FunctionId>,
        signature: &Signature<'_>,
    ) -> Result<Entry, Error> {
        let thunk = self.compile_with_own_cuts(None, &THUNK, |b| {
            let (values, record, function) = (b.param(0), b.param(1), b.param(2));
            b.catch_traps(record);
            let function = match id {
                Some(id) => {
                    let own = b.function_address(id);
                    b.select(function, function, own)
                }
                None => {
                    b.trap_unless(function, TrapCode::UNDEFINED_FUNCTION);
                    function
                }
            };
            if signature.returns_bytes() {
                return Err(Error::EntryReturnsBytes);
            }
            for (index, ty) in (0..).map_while(|index| Some((index, signature.param_type(index)?)))
            {
                let argument = b.load(ty, Access::Whole, element(values, index));
                b.push(argument.to_bits());
            }
            b.call_with_stack(Callee::GeneratedPointer(function), signature);
            for index in (0..signature.results().len()).rev() {
                let Some(result) = b.pop().map(Value::from_bits) else { break };
                let bits = zero_extended(b, result);
                b.store(Access::Whole, element(values, index), bits);
            }
            b.ret(&[]);
            Ok(())
        })?;
        let values = signature.param_count().max(signature.results().len());
        Ok(Entry::new(thunk.id(), thunk.address(), values, self.nesting))
    }
}

fn element(values: Value, index: usize) -> Place {
    Place::new(values).offset(index.wrapping_mul(size_of::<u64>()) as i32).aligned()
}

fn zero_extended(b: &mut Builder<'_>, value: Value) -> Value {
    let is_float = matches!(value.ty(), Type::F32 | Type::F64);
    let bits = if is_float { b.unary(Unary::ToBits, value) } else { value };
    b.unary(Unary::ZextI64, bits)
}
