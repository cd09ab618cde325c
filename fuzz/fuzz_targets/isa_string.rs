//! Case does not matter, and a target prints as a string that reads back, holds all that its
//! features imply, and has an ABI.

#![no_main]

use libfuzzer_sys::fuzz_target;
use rvjit::{Abi, Feature, Target};

fuzz_target!(|input: &[u8]| {
    let text = String::from_utf8_lossy(input);
    let parsed = Target::parse(&text);
    assert_eq!(Target::parse(&text.to_ascii_uppercase()).ok(), parsed.ok());
    match parsed {
        Ok(target) => {
            assert_eq!(Target::parse(&target.to_string()), Ok(target));
            target.features().for_each(|feature| assert_eq!(target.with(feature), Ok(target)));
            // The spec has no ABI for RV64E, which can be assembled for but not compiled for.
            let has_abi = !(target.is_rv64() && target.has(Feature::E));
            assert_eq!(Abi::for_target(&target).supports(&target), has_abi, "{target}");
        }
        Err(error) => {
            let message = error.to_string();
            assert!(!message.contains(char::is_control), "{message:?} could upset a terminal");
        }
    }
});
