//! The library routines that generated code calls for what its core cannot do in hardware.
//!
//! Floats go in and out as integer bits, so one routine serves every ABI. Results round to
//! nearest even, and a NaN result is the canonical one, as RISC-V hardware gives.

mod convert;
mod float;
mod fused;
mod integer;
#[cfg(test)]
mod tests;

use core::hash::{Hash, Hasher};

use crate::Address;
use convert::*;
use float::{double, single};
use fused::*;
use integer::*;

/// Defines [`Routine`] and its tables from rows of `Name = function(parameter types) -> type`.
/// A row's `cfg` says on which cores the routine is linked with the rest.
macro_rules! routines {
    ($(
        #[doc = $doc:literal] $(#[cfg($linked:meta)])?
        $name:ident = $($function:ident)::+ ($first:ty $(, $second:ty $(, $third:ty)?)?)
            -> $result:ty;
    )*) => {
        /// A library routine. Each is an `extern "C"` function of one to three integers.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        #[non_exhaustive]
        #[repr(u8)]
        pub enum Routine {
            $(#[doc = $doc] $name,)*
        }

        impl Routine {
            /// Every routine, in the order that [`Routines::with_base`] uses.
            pub const ALL: &[Routine] = &[$(Routine::$name),*];

            /// The size in bytes of each parameter: 4 or 8.
            pub const fn parameter_bytes(self) -> &'static [u8] {
                match self {
                    $(Routine::$name => {
                        const {
                            &[
                                size_of::<$first>() as u8
                                $(, size_of::<$second>() as u8 $(, size_of::<$third>() as u8)?)?
                            ]
                        }
                    })*
                }
            }

            /// The size in bytes of the result: 4 or 8.
            pub const fn result_bytes(self) -> u8 {
                match self {
                    $(Routine::$name => size_of::<$result>() as u8,)*
                }
            }

            /// Runs the routine here, for an emulator. Operands are cut to their size, a routine
            /// of one parameter ignores `b`, and the result is zero-extended. Any third is zero.
            pub fn evaluate(self, a: u64, b: u64) -> u64 {
                self.evaluate_on([a, b, 0])
            }

            /// Like [`evaluate`](Self::evaluate), with all the operands that any routine takes.
            pub fn evaluate_on(self, [a, b, c]: [u64; 3]) -> u64 {
                match self {
                    $(Routine::$name => {
                        let result: $result =
                            $($function)::+(a as $first $(, b as $second $(, c as $third)?)?);
                        result.into()
                    })*
                }
            }
        }

        /// This program's own routines but for the rare ones, and without `FLOATS`, but for soft float.
        pub(crate) fn native_address<const FLOATS: bool>(routine: Routine) -> Option<Address> {
            let function = match routine {
                $($(#[cfg($linked)])? Routine::$name if FLOATS || Routine::$name.is_for_integers() => $($function)::+ as *const (),)*
                #[allow(unreachable_patterns)]
                _ => return None,
            };
            Some(Address::of(function))
        }
    };
}

routines! {
    /// `f32` addition.
    AddF32 = single::add(u32, u32) -> u32;
    /// `f32` subtraction.
    SubF32 = single::sub(u32, u32) -> u32;
    /// `f32` multiplication.
    MulF32 = single::mul(u32, u32) -> u32;
    /// `f32` division.
    DivF32 = single::div(u32, u32) -> u32;
    /// The lesser `f32`; NaN if either is, and -0 is below +0.
    MinF32 = single::min(u32, u32) -> u32;
    /// The greater `f32`; NaN if either is, and -0 is below +0.
    MaxF32 = single::max(u32, u32) -> u32;
    /// `f32` square root.
    SqrtF32 = single::sqrt(u32) -> u32;
    /// Rounds an `f32` up to a whole number.
    CeilF32 = single::ceil(u32) -> u32;
    /// Rounds an `f32` down to a whole number.
    FloorF32 = single::floor(u32) -> u32;
    /// Rounds an `f32` toward zero.
    TruncF32 = single::trunc(u32) -> u32;
    /// Rounds an `f32` to the nearest whole number, with ties to even.
    NearestF32 = single::nearest(u32) -> u32;
    /// `f32` `==`, as 0 or 1.
    EqF32 = single::eq(u32, u32) -> u32;
    /// `f32` `<`, as 0 or 1.
    LtF32 = single::lt(u32, u32) -> u32;
    /// `f32` `<=`, as 0 or 1.
    LeF32 = single::le(u32, u32) -> u32;
    /// `f64` addition.
    AddF64 = double::add(u64, u64) -> u64;
    /// `f64` subtraction.
    SubF64 = double::sub(u64, u64) -> u64;
    /// `f64` multiplication.
    MulF64 = double::mul(u64, u64) -> u64;
    /// `f64` division.
    DivF64 = double::div(u64, u64) -> u64;
    /// The lesser `f64`; NaN if either is, and -0 is below +0.
    MinF64 = double::min(u64, u64) -> u64;
    /// The greater `f64`; NaN if either is, and -0 is below +0.
    MaxF64 = double::max(u64, u64) -> u64;
    /// `f64` square root.
    SqrtF64 = double::sqrt(u64) -> u64;
    /// Rounds an `f64` up to a whole number.
    CeilF64 = double::ceil(u64) -> u64;
    /// Rounds an `f64` down to a whole number.
    FloorF64 = double::floor(u64) -> u64;
    /// Rounds an `f64` toward zero.
    TruncF64 = double::trunc(u64) -> u64;
    /// Rounds an `f64` to the nearest whole number, with ties to even.
    NearestF64 = double::nearest(u64) -> u64;
    /// `f64` `==`, as 0 or 1.
    EqF64 = double::eq(u64, u64) -> u32;
    /// `f64` `<`, as 0 or 1.
    LtF64 = double::lt(u64, u64) -> u32;
    /// `f64` `<=`, as 0 or 1.
    LeF64 = double::le(u64, u64) -> u32;
    /// Rust's `f32 as i32`: truncates, saturates, and gives 0 for NaN.
    F32ToS32 = f32_to_s32(u32) -> u32;
    /// Rust's `f32 as u32`.
    F32ToU32 = f32_to_u32(u32) -> u32;
    /// Rust's `f32 as i64`.
    F32ToS64 = f32_to_s64(u32) -> u64;
    /// Rust's `f32 as u64`.
    F32ToU64 = f32_to_u64(u32) -> u64;
    /// Rust's `f64 as i32`.
    F64ToS32 = f64_to_s32(u64) -> u32;
    /// Rust's `f64 as u32`.
    F64ToU32 = f64_to_u32(u64) -> u32;
    /// Rust's `f64 as i64`.
    F64ToS64 = f64_to_s64(u64) -> u64;
    /// Rust's `f64 as u64`.
    F64ToU64 = f64_to_u64(u64) -> u64;
    /// The `f32` nearest to an `i32`.
    S32ToF32 = s32_to_f32(u32) -> u32;
    /// The `f32` nearest to a `u32`.
    U32ToF32 = u32_to_f32(u32) -> u32;
    /// The `f32` nearest to an `i64`.
    S64ToF32 = s64_to_f32(u64) -> u32;
    /// The `f32` nearest to a `u64`.
    U64ToF32 = u64_to_f32(u64) -> u32;
    /// The `f64` equal to an `i32`.
    S32ToF64 = s32_to_f64(u32) -> u64;
    /// The `f64` equal to a `u32`.
    U32ToF64 = u32_to_f64(u32) -> u64;
    /// The `f64` nearest to an `i64`.
    S64ToF64 = s64_to_f64(u64) -> u64;
    /// The `f64` nearest to a `u64`.
    U64ToF64 = u64_to_f64(u64) -> u64;
    /// The `f64` equal to an `f32`.
    F32ToF64 = f32_to_f64(u32) -> u64;
    /// The `f32` nearest to an `f64`.
    F64ToF32 = f64_to_f32(u64) -> u32;
    /// Wrapping 64-bit multiplication.
    Mul64 = mul_64(u64, u64) -> u64;
    /// The upper half of an unsigned 64-bit product.
    MulHighU64 = mul_high_u64(u64, u64) -> u64;
    /// Signed 64-bit division: `x / 0` is -1, and `MIN / -1` is `MIN`.
    DivS64 = div_s64(u64, u64) -> u64;
    /// Unsigned 64-bit division: `x / 0` is all ones.
    DivU64 = div_u64(u64, u64) -> u64;
    /// Signed 64-bit remainder: `x % 0` is `x`, and `MIN % -1` is 0.
    RemS64 = rem_s64(u64, u64) -> u64;
    /// Unsigned 64-bit remainder: `x % 0` is `x`.
    RemU64 = rem_u64(u64, u64) -> u64;
    /// `mul`, for cores without M.
    #[cfg(not(target_feature = "m"))]
    Mul32 = mul_32(u32, u32) -> u32;
    /// `mulhu`, for cores without M.
    #[cfg(not(target_feature = "m"))]
    MulHighU32 = mul_high_u32(u32, u32) -> u32;
    /// `div`, for cores without M.
    #[cfg(not(target_feature = "m"))]
    DivS32 = div_s32(u32, u32) -> u32;
    /// `divu`, for cores without M.
    #[cfg(not(target_feature = "m"))]
    DivU32 = div_u32(u32, u32) -> u32;
    /// `rem`, for cores without M.
    #[cfg(not(target_feature = "m"))]
    RemS32 = rem_s32(u32, u32) -> u32;
    /// `remu`, for cores without M.
    #[cfg(not(target_feature = "m"))]
    RemU32 = rem_u32(u32, u32) -> u32;
    /// `f32` `a * b + c`, rounded once.
    #[cfg(any())]
    MulAddF32 = mul_add_f32(u32, u32, u32) -> u32;
    /// `f64` `a * b + c`, rounded once.
    #[cfg(any())]
    MulAddF64 = mul_add_f64(u64, u64, u64) -> u64;
}

impl Routine {
    /// Whether it multiplies or divides integers. Such a routine must leave the float registers
    /// alone, so that an interrupt handler that calls it need not save them.
    pub const fn is_for_integers(self) -> bool {
        use Routine::*;
        matches!(self, Mul64 | MulHighU64 | DivS64 | DivU64 | RemS64 | RemU64)
            || matches!(self, Mul32 | MulHighU32 | DivS32 | DivU32 | RemS32 | RemU32)
    }

    /// Whether only firmware that asks for it links it. The tables never call such a routine.
    const fn is_rare(self) -> bool {
        matches!(self, Routine::MulAddF32 | Routine::MulAddF64)
    }
}

/// Where generated code finds each [`Routine`].
///
/// The default is [`native`](Self::native) on RISC-V and [`none`](Self::none) elsewhere.
#[derive(Clone, Copy, Debug)]
pub struct Routines(Source, Careful);

pub(crate) type Lookup = fn(Routine) -> Option<Address>;

/// Where the [careful path](crate::careful) is.
#[derive(Clone, Copy, Debug)]
enum Careful {
    Nowhere,
    /// Its address is taken only by what needs it, so other firmware does not link it.
    Native,
    At(Address),
}

#[derive(Clone, Copy, Debug)]
enum Source {
    Lookup(Lookup),
    /// It has no pointer, so that firmware links only the routines that its builder calls may need.
    Native,
    Table(Address),
}

impl Routines {
    /// The bytes from one routine to the next under [`with_base`](Self::with_base).
    pub const STRIDE: usize = 4;

    /// This program's own routines, for code that runs where it is compiled. Firmware built with
    /// M lacks the ones that stand in for it.
    pub const fn native() -> Self {
        let careful =
            if cfg!(target_arch = "riscv32") { Careful::Native } else { Careful::Nowhere };
        Routines(Source::Native, careful)
    }

    /// No routines: compiling an operation that needs one is an error, and none reaches flash.
    pub const fn none() -> Self {
        Self::from_fn(|_| None)
    }

    /// The addresses that `lookup` gives, such as those in a device's firmware image.
    pub const fn from_fn(lookup: fn(Routine) -> Option<Address>) -> Self {
        Routines(Source::Lookup(lookup), Careful::Nowhere)
    }

    /// A jump table at `base`, with an entry of [`STRIDE`](Self::STRIDE) bytes for each of
    /// [`Routine::ALL`].
    pub const fn with_base(base: Address) -> Self {
        Routines(Source::Table(base), Careful::Nowhere)
    }

    /// The same with the [careful path](crate::careful) at `address`, which is what
    /// [`careful_path`](Self::careful_path) gives in the firmware that will run the code. Without
    /// one, each access in a [`Sandbox`](crate::Sandbox) makes its own tests.
    #[must_use]
    pub const fn with_careful_path(self, address: Address) -> Self {
        Routines(self.0, Careful::At(address))
    }

    /// The address of the [careful path](crate::careful), if there is one.
    pub fn careful_path(&self) -> Option<Address> {
        match self.1 {
            Careful::Nowhere => None,
            Careful::Native => crate::careful::native_address(),
            Careful::At(address) => Some(address),
        }
    }

    pub(crate) fn has_careful_path(&self) -> bool {
        !matches!(self.1, Careful::Nowhere)
    }

    /// The address of `routine`, if there is one.
    pub fn address(&self, routine: Routine) -> Option<Address> {
        match (self.0, routine) {
            (Source::Native, Routine::MulAddF32) => Some(Address::of(mul_add_f32 as *const ())),
            (Source::Native, Routine::MulAddF64) => Some(Address::of(mul_add_f64 as *const ())),
            _ => self.usual_address(routine, native_address::<true>),
        }
    }

    /// The same for a routine that is not rare, linking only those of this program's own that `native` has.
    pub(crate) fn usual_address(&self, routine: Routine, native: Lookup) -> Option<Address> {
        match self.0 {
            Source::Lookup(lookup) => lookup(routine),
            Source::Native => native(routine),
            Source::Table(base) => {
                Some(Address::new(base.get().wrapping_add(routine as u64 * Self::STRIDE as u64)))
            }
        }
    }

    /// What `Default` gives, for constant contexts.
    pub(crate) const DEFAULT: Self = if cfg!(any(target_arch = "riscv32", target_arch = "riscv64"))
    {
        Self::native()
    } else {
        Self::none()
    };
}

impl Default for Routines {
    fn default() -> Self {
        Self::DEFAULT
    }
}

// Equal when generated code would be, wherever the addresses come from.
impl PartialEq for Routines {
    fn eq(&self, other: &Self) -> bool {
        Routine::ALL.iter().all(|&routine| self.address(routine) == other.address(routine))
            && self.careful_path() == other.careful_path()
    }
}

impl Eq for Routines {}

impl Hash for Routines {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // Stored code lists a rare routine among the firmware's functions.
        for &routine in Routine::ALL.iter().filter(|routine| !routine.is_rare()) {
            let address = self.usual_address(routine, native_address::<true>);
            state.write_u64(address.map_or(0, Address::get));
        }
        state.write_u64(self.careful_path().map_or(0, Address::get));
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Routines {
    fn format(&self, f: defmt::Formatter<'_>) {
        match self.0 {
            Source::Lookup(_) | Source::Native => defmt::write!(f, "routines by lookup"),
            Source::Table(base) => defmt::write!(f, "routines at {}", base),
        }
    }
}
