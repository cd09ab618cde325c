//! Compares through the low-level API: every export, the globals, and the fuel to the unit.

use super::generate::CALLBACK;
use super::oracle::{self, MOST_FUEL};
use super::{Failure, ROUNDS, Trial};
use crate::campaign::Calls;
use crate::profile;
use fastrand::Rng;
use rvjit::{Entry, Signature, Type};
use rvjit_emulator::Stop;
use rvjit_wasm::{Extern, Import, Options};
use std::cell::OnceCell;
use std::rc::Rc;

/// The import's result when its call back traps, so that the guest goes on after a trap.
const INSTEAD_OF_TRAP: u32 = u32::MAX;

pub fn compare(trial: &Trial<'_>, rng: &mut Rng, calls: &mut Calls) -> Result<(), Failure> {
    let &Trial { case, ref module, profile, workspace_bytes } = trial;
    let mut bed = profile.testbed();
    let callback = Rc::new(OnceCell::<Entry>::new());
    let (params, entry) = (&[Type::I32], callback.clone());
    let address = bed.firmware(&Signature::new(params, params), move |bed, arguments| {
        let mut values = arguments.to_vec();
        match bed.call_entry(entry.get().expect("the guest is loaded"), &mut values) {
            Ok(_) => Ok(values),
            Err(Stop::Trap { .. }) => Ok(vec![INSTEAD_OF_TRAP.into()]),
            Err(Stop::Fault(fault)) => Err(fault),
        }
    });
    let import = Extern::Function { address, params, result: Some(Type::I32), context: None };
    let imports = |_: &Import<'_>| Some(import);
    let options = Options::new().imports(&imports);
    let options = if case.is_metered { options.fuel(MOST_FUEL) } else { options };
    let (mut guest, jit) =
        profile::load_in(workspace_bytes, profile, bed, module, case.memory_bytes, options)?;
    let function = guest.instance().function(CALLBACK).expect("it is exported");
    _ = callback.set(function.entry(&mut jit.borrow_mut())?);

    let mut reference = oracle::start(case, Some(INSTEAD_OF_TRAP))?;
    for name in (0..ROUNDS).flat_map(|_| &case.exports) {
        let fuel = if case.is_metered { rng.u32(..MOST_FUEL) >> rng.u8(..8) } else { MOST_FUEL };
        let (call, left) = oracle::call(&mut reference, name, fuel, rng);
        if case.is_metered {
            guest.set_fuel(fuel)?;
        } else if left == 0 {
            break;
        }
        reference.compare(&mut guest, &call, calls)?;
        if case.is_metered && guest.fuel() != left {
            return Err(format!("after {name:?}: fuel {}, wasmi {left}", guest.fuel()).into());
        }
    }
    Ok(())
}
