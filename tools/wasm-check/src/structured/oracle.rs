//! The module in `wasmi`, with instructions added that count fuel as `rvjit-wasm` does.

use super::assemble;
use super::generate::{CALLBACK, Case, USE_FUEL};
use crate::reference::{self, Call, Reference};
use fastrand::Rng;
use wasmi::{Caller, Linker};

/// A call that needs more ends the comparison, since the emulator would take too long.
pub const MOST_FUEL: u32 = 2000;

const COUNT_DOWN: &str = "
    (if (i32.eqz (global.get $fuel)) (then unreachable))
    (global.set $fuel (i32.sub (global.get $fuel) (i32.const 1)))";
const FUEL_GAUGE: &str = r#"
    (global $fuel (mut i32) (i32.const 0))
    (func (export "swap fuel") (param i32) (result i32)
      (global.get $fuel) (global.set $fuel (local.get 0)))"#;

/// The import gives `instead_of_trap`, if there is one, when its call back traps.
pub fn start(case: &Case, instead_of_trap: Option<u32>) -> Result<Reference, String> {
    let text = case.text.replace(USE_FUEL, COUNT_DOWN) + FUEL_GAUGE;
    let module = reference::validate(&assemble(&text))?;
    let call_back = move |mut caller: Caller<'_, ()>, argument: u32| {
        let callback = caller.get_export(CALLBACK).and_then(|it| it.into_func());
        let callback = callback.expect("it is exported").typed::<u32, u32>(&caller)?;
        callback.call(&mut caller, argument).or_else(|trap| instead_of_trap.ok_or(trap))
    };
    let mut imports = Linker::new(module.engine());
    imports.func_wrap("host", "call back", call_back).expect("it is the only import");
    Reference::start(&module, &imports).map_err(|error| format!("wasmi: {error}"))
}

/// Also gives the fuel that is left.
pub fn call(reference: &mut Reference, name: &str, fuel: u32, rng: &mut Rng) -> (Call, u32) {
    swap_fuel(reference, fuel);
    (reference.call(name, rng), swap_fuel(reference, 0))
}

fn swap_fuel(Reference { store, instance }: &mut Reference, fuel: u32) -> u32 {
    let swap = instance.get_typed_func(&store, "swap fuel").expect("it was added");
    swap.call(store, fuel).expect("it cannot trap")
}
