//! Builtins and intrinsics: their ids, their names, and which targets have them.

mod error;
mod tables;

use core::fmt;
use core::hash::{Hash, Hasher};

pub use error::BuiltinError;
pub(crate) use tables::Conversion;
pub use tables::{Param, Prototype};

use crate::Target;
use crate::isa::look_up;
use tables::{BUILTIN_NAMES, BUILTIN_TEXTS, Entry, Form, INTRINSIC_NAMES, INTRINSIC_TEXTS, Text};

/// A function of the machine that scripts can call, such as `__builtin_riscv_clmul_32`, for
/// [`Builder::builtin`](crate::Builder::builtin).
///
/// Take a constant such as [`Builtin::CLMUL_32`], or look one up [by name](Builtin::by_name).
/// Names are linked into a firmware only if it looks them up or displays them.
///
/// ```
/// use rvjit::{Builtin, Target, Type};
///
/// let popcount = Builtin::by_name("__builtin_popcountl").unwrap();
/// assert_eq!(popcount, Builtin::POPCOUNTL);
/// assert_eq!(popcount.prototype(&Target::RV32IMAC).params()[0].ty(), Type::I32);
/// assert!(!Builtin::CLMUL_32.is_native(&Target::RV32IMAC));
/// ```
#[derive(Clone, Copy)]
pub struct Builtin(&'static Entry);

/// One overload of an operation that builtins stand for, such as `llvm.riscv.clmul.i32`.
///
/// It converts into a [`Builtin`] that has the operation's own types, to be asked about or called.
#[derive(Clone, Copy)]
pub struct Intrinsic(&'static Entry);

/// Whether `target` has the extensions for the builtin called `name`.
pub fn has_builtin(name: &str, target: &Target) -> bool {
    Builtin::by_name(name).is_some_and(|builtin| builtin.is_native(target))
}

impl Builtin {
    /// The builtin that has `name` as one of its spellings.
    pub fn by_name(name: &str) -> Option<Builtin> {
        Builtin::ALL.get(usize::from(look_up(&BUILTIN_NAMES, name)?)).copied()
    }

    /// Those that `target` has the extensions for.
    pub fn available(target: &Target) -> impl Iterator<Item = Builtin> + use<> {
        let target = *target;
        Builtin::ALL.iter().copied().filter(move |builtin| builtin.is_native(&target))
    }

    /// Whether `target` has the extensions that it needs.
    pub fn is_native(self, target: &Target) -> bool {
        self.0.needs.iter().any(|masks| masks.hold(target))
    }

    /// Whether this build can compile it for `target` without those extensions, given
    /// [`Config::portable_builtins`](crate::Config::portable_builtins).
    pub fn is_portable(self, target: &Target) -> bool {
        self.form(target).is_portable
    }

    /// Whether its result depends on its arguments alone, and it does nothing else. Equal calls
    /// of it are then shared, and unused ones dropped.
    pub fn is_const(self) -> bool {
        self.0.is_const
    }

    /// What it takes and gives on `target`.
    pub fn prototype(self, target: &Target) -> &'static Prototype {
        self.form(target).prototype
    }

    /// The first of its spellings.
    pub fn name(self) -> &'static str {
        self.spellings().first().copied().unwrap_or_default()
    }

    /// Every name that it has.
    pub fn spellings(self) -> &'static [&'static str] {
        self.text().map_or(&[], |text| text.spellings)
    }

    /// Its prototype as C writes it, such as `int(unsigned long)`.
    pub fn prototype_text(self) -> &'static str {
        self.text().map_or("", |text| text.prototype)
    }

    /// The features that it needs, such as `(zbc|zbkc),64bit`, where `,` is and and `|` is or.
    pub fn features(self) -> &'static str {
        self.text().map_or("", |text| text.features)
    }

    fn text(self) -> Option<&'static Text> {
        let number = usize::from(self.0.number);
        BUILTIN_TEXTS
            .get(number)
            .or_else(|| INTRINSIC_TEXTS.get(number.wrapping_sub(BUILTIN_TEXTS.len())))
    }

    pub(crate) fn form(self, target: &Target) -> &'static Form {
        let ([narrow, ..], [.., wide]) = (&self.0.forms, &self.0.forms);
        if target.is_rv64() { wide } else { narrow }
    }
}

impl Intrinsic {
    /// The overload with the mangled `name`.
    pub fn by_name(name: &str) -> Option<Intrinsic> {
        Intrinsic::ALL.get(usize::from(look_up(&INTRINSIC_NAMES, name)?)).copied()
    }

    /// Its mangled name.
    pub fn name(self) -> &'static str {
        Builtin::from(self).name()
    }
}

impl From<Intrinsic> for Builtin {
    fn from(intrinsic: Intrinsic) -> Builtin {
        Builtin(intrinsic.0)
    }
}

/// `Debug` and `Format` give the number, so that they link no names.
macro_rules! identified_by_number {
    ($($id:ident),*) => {$(
        impl PartialEq for $id {
            fn eq(&self, other: &$id) -> bool {
                self.0.number == other.0.number
            }
        }

        impl Eq for $id {}

        impl Hash for $id {
            fn hash<H: Hasher>(&self, state: &mut H) {
                self.0.number.hash(state);
            }
        }

        impl fmt::Debug for $id {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($id)).field(&self.0.number).finish()
            }
        }

        impl fmt::Display for $id {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }

        #[cfg(feature = "defmt")]
        impl defmt::Format for $id {
            fn format(&self, f: defmt::Formatter<'_>) {
                defmt::write!(f, "{=str}({=u16})", stringify!($id), self.0.number);
            }
        }
    )*};
}

identified_by_number!(Builtin, Intrinsic);
