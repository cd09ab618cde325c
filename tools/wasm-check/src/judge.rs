//! Whatever the bytes, `rvjit-wasm` must accept them exactly if `wasmparser` does, and then keep
//! the module in its sandbox.

use crate::profile::{self, Profile};
use crate::supported::is_supported;
use rvjit_wasm::emulated::Stop;
use rvjit_wasm::{Error, Module, Options, Problem};

/// Whether the module was accepted and run, or else what `rvjit-wasm` did wrong.
pub fn judge(bytes: &[u8], profile: Profile) -> Result<bool, String> {
    let guest = Module::parse(bytes).and_then(|module| {
        profile::load(profile.testbed(), &module, 4 << 16, Options::new().fuel(1000))
    });
    let mut guest = match guest {
        Ok(_) if !is_supported(bytes) => return Err("accepted, but wasmparser refuses it".into()),
        Ok(guest) => guest,
        Err(error @ Error::Compile { .. }) => return Err(error.to_string()),
        Err(error) if is_supported(bytes) && !can_befall_a_valid_module(error) => {
            return Err(format!("wasmparser accepts it, but: {error}"));
        }
        Err(_) => return Ok(false),
    };
    for (name, function) in guest.instance().clone().functions() {
        if let Err(Stop::Fault(fault)) = guest.call(name, &vec![1; function.ty().params().len()]) {
            return Err(format!("{name:?}: {fault}"));
        }
    }
    Ok(true)
}

fn can_befall_a_valid_module(error: Error) -> bool {
    match error {
        Error::Refused { problem, .. } => matches!(
            problem,
            Problem::UnknownImport
                | Problem::DataOutOfBounds
                | Problem::ElementsOutOfBounds
                | Problem::TooManyEntries
        ),
        other => matches!(other, Error::MemoryTooSmall { .. } | Error::MemoryTooLarge),
    }
}
