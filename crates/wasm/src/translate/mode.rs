//! What a walk over a function can be for. All make the same checks, from the same
//! source; firmware links only the walk that it uses.

use rvjit::{Builder, Type, Value};

pub(crate) trait Mode: Copy {
    /// Whether instructions reach the builder. If not, only its stack is used.
    const BUILDS: bool;

    /// When nothing is built, what stands for any value of type `ty`.
    fn stand_in(&self, ty: Type) -> Value;

    /// Whether code that runs out of fuel asks for more, by [`use_fuel`](Self::use_fuel), and does
    /// not trap.
    const REFUELS: bool = false;

    /// Takes `cost` from the fuel in the `state`.
    fn use_fuel(&self, _: &mut Builder<'_>, _state: Value, _cost: Value) {}

    /// Whether [`note_call`](Self::note_call) builds anything.
    fn notes_calls(&self) -> bool {
        false
    }

    /// Builds what goes before a call, or after it.
    #[inline(always)]
    fn note_call(&self, _: &mut Builder<'_>, _has_returned: bool) {}
}

/// Validates and builds.
#[derive(Clone, Copy)]
pub(crate) struct Building;

impl Mode for Building {
    const BUILDS: bool = true;

    fn stand_in(&self, _: Type) -> Value {
        Value::from_bits(0)
    }
}

/// Only validates, so one builder serves a whole module.
#[derive(Clone, Copy)]
pub(crate) struct Validating([Value; 4]);

impl Validating {
    pub(crate) fn new(b: &mut Builder<'_>) -> Self {
        Self([Type::I32, Type::I64, Type::F32, Type::F64].map(|ty| b.constant(ty, 0)))
    }
}

impl Mode for Validating {
    const BUILDS: bool = false;

    #[inline(always)]
    fn stand_in(&self, ty: Type) -> Value {
        let [int, long, single, double] = &self.0;
        *match ty {
            Type::I32 | Type::Ptr => int,
            Type::I64 => long,
            Type::F32 => single,
            Type::F64 => double,
        }
    }
}
