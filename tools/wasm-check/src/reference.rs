//! An instance in `wasmi`, whose calls and state a guest's must match.

use crate::campaign::Calls;
use fastrand::Rng;
use rvjit_wasm::Trap;
use rvjit_wasm::emulated::{Guest, Stop};
use wasmi::{Engine, Extern, Instance, Linker, Store, TrapCode, Val, ValType};

pub struct Reference {
    pub store: Store<()>,
    pub instance: Instance,
}

/// A call, and what came of it in `wasmi`.
pub struct Call {
    pub name: String,
    pub arguments: Vec<u64>,
    result_types: Vec<ValType>,
    outcome: Result<Vec<u64>, wasmi::Error>,
}

pub fn validate(bytes: &[u8]) -> Result<wasmi::Module, String> {
    let mut config = wasmi::Config::default();
    config.wasm_custom_page_sizes(true);
    wasmi::Module::new(&Engine::new(&config), bytes).map_err(|error| format!("wasmi: {error}"))
}

impl Reference {
    pub fn start(module: &wasmi::Module, imports: &Linker<()>) -> Result<Self, wasmi::Error> {
        let mut store = Store::new(module.engine(), ());
        let instance = imports.instantiate_and_start(&mut store, module)?;
        Ok(Self { store, instance })
    }

    pub fn exported_functions(&self) -> Vec<String> {
        let exports = self.instance.exports(&self.store);
        exports.filter(|it| it.clone().into_func().is_some()).map(|it| it.name().into()).collect()
    }

    /// Calls the export `name` with random arguments.
    pub fn call(&mut self, name: &str, rng: &mut Rng) -> Call {
        let function = self.instance.get_func(&self.store, name).expect("it is exported");
        let ty = function.ty(&self.store);
        let arguments: Vec<Val> = ty.params().iter().map(|&ty| argument(ty, rng)).collect();
        let mut results = vec![Val::I32(0); ty.results().len()];
        let outcome = function.call(&mut self.store, &arguments, &mut results);
        Call {
            name: name.into(),
            arguments: arguments.iter().map(bits).collect(),
            result_types: ty.results().into(),
            outcome: outcome.map(|()| results.iter().map(bits).collect()),
        }
    }

    /// Repeats on `guest` the latest call, and compares the outcome, the globals and the memory.
    pub fn compare(
        &self,
        guest: &mut Guest<'_>,
        call: &Call,
        calls: &mut Calls,
    ) -> Result<(), String> {
        call.compare(guest.call(&call.name, &call.arguments), calls)?;
        for export in self.instance.exports(&self.store) {
            let name = export.name();
            let Extern::Global(global) = export.into_extern() else { continue };
            let ty = global.ty(&self.store).content();
            let ours = guest.global(name).map(|it| comparable((&it, &ty)));
            if ours != Some(bits(&global.get(&self.store))) {
                return Err(format!("after {:?}: global {name:?} differs", call.name));
            }
        }
        self.compare_memory(guest.memory(), call)
    }

    pub fn compare_memory(&self, ours: &[u8], after: &Call) -> Result<(), String> {
        match self.instance.exports(&self.store).find_map(|it| it.into_memory()) {
            Some(memory) if memory.data(&self.store) != ours => {
                Err(format!("after {:?}: memory differs", after.name))
            }
            _ => Ok(()),
        }
    }
}

impl Call {
    pub fn compare(&self, ours: Result<Vec<u64>, Stop>, calls: &mut Calls) -> Result<(), String> {
        let Self { name, arguments, result_types, outcome } = self;
        let ours = ours.map(|all| all.iter().zip(result_types).map(comparable).collect::<Vec<_>>());
        match (ours, outcome) {
            (Ok(ours), Ok(theirs)) if ours == *theirs => calls.returned += 1,
            (Err(Stop::Trap(trap, _)), Err(error)) if same_trap(trap, error) => calls.trapped += 1,
            (ours, theirs) => {
                return Err(format!("{name:?}{arguments:x?}: {ours:x?}, wasmi {theirs:x?}"));
            }
        }
        Ok(())
    }
}

fn argument(ty: ValType, rng: &mut Rng) -> Val {
    let (integer, float) = match rng.u8(..4) {
        0 => (rng.i64(..), f64::from_bits(rng.u64(..))),
        1 => (rng.i64(-2..=2), f64::from(rng.i8(-2..=2))),
        _ => (rng.i64(0..70_000), (rng.f64() - 0.5) * 1e4),
    };
    match ty {
        ValType::I32 => Val::I32(integer as i32),
        ValType::I64 => Val::I64(integer),
        ValType::F32 => Val::F32((float as f32).into()),
        ValType::F64 => Val::F64(float.into()),
        reference => Val::default_for_ty(reference),
    }
}

/// Of a reference, only whether it is null can be compared.
fn comparable((&bits, ty): (&u64, &ValType)) -> u64 {
    if ty.is_ref() { (bits != 0).into() } else { bits }
}

fn bits(value: &Val) -> u64 {
    match value {
        Val::I32(value) => u64::from(*value as u32),
        Val::I64(value) => *value as u64,
        Val::F32(value) => value.to_bits().into(),
        Val::F64(value) => value.to_bits(),
        Val::FuncRef(function) => (!function.is_null()).into(),
        Val::ExternRef(reference) => (!reference.is_null()).into(),
        other => panic!("{other:?} is not a number"),
    }
}

pub fn same_trap(ours: Trap, theirs: &wasmi::Error) -> bool {
    theirs.as_trap_code()
        == Some(match ours {
            // `wasmi` is given modules that count their own fuel.
            Trap::Unreachable | Trap::OutOfFuel => TrapCode::UnreachableCodeReached,
            Trap::MemoryOutOfBounds => TrapCode::MemoryOutOfBounds,
            Trap::DivideByZero => TrapCode::IntegerDivisionByZero,
            Trap::IntegerOverflow => TrapCode::IntegerOverflow,
            Trap::InvalidConversion => TrapCode::BadConversionToInteger,
            Trap::UndefinedElement | Trap::TableOutOfBounds => TrapCode::TableOutOfBounds,
            Trap::UninitializedElement => TrapCode::IndirectCallToNull,
            Trap::IndirectCallTypeMismatch => TrapCode::BadSignature,
            _ => return false,
        })
}
