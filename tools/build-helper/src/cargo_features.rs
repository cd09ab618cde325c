//! The Cargo features of the `rvjit` crate that is being built.

use std::collections::BTreeSet;

use crate::isa::Firmware;

/// Which Cargo features are on.
#[derive(Clone, Debug)]
pub struct CargoFeatures {
    enabled: BTreeSet<String>,
    /// The features that can be off; `None` if any can.
    declared: Option<BTreeSet<String>>,
}

impl CargoFeatures {
    /// Exactly the features in `names`.
    pub fn new<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> CargoFeatures {
        let enabled = names.into_iter().map(|name| normalise(name.as_ref())).collect();
        CargoFeatures { enabled, declared: None }
    }

    /// Every feature.
    pub fn all() -> CargoFeatures {
        CargoFeatures { enabled: BTreeSet::new(), declared: Some(BTreeSet::new()) }
    }

    /// The features that Cargo gave to this build script, and those that the firmware's ABI needs.
    pub fn from_env() -> CargoFeatures {
        let variables = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let given =
            variables.filter_map(|name| name.strip_prefix("CARGO_FEATURE_").map(str::to_owned));
        CargoFeatures::new(given.chain(Self::needed_by_abi().iter().map(|&name| name.to_owned())))
    }

    /// Without these, generated code could not pass floats as the firmware does.
    pub(crate) fn needed_by_abi() -> &'static [&'static str] {
        Firmware::from_env().map_or(&[], |firmware| firmware.float_abi())
    }

    /// Counts as on every feature that `manifest`, the text of rvjit's `Cargo.toml`, lacks.
    ///
    /// Users cannot add Cargo features to rvjit, so an extension of theirs could never be turned on.
    #[must_use]
    pub fn declared_in(self, manifest: &str) -> CargoFeatures {
        let table =
            manifest.lines().map(str::trim).skip_while(|&line| line != "[features]").skip(1);
        let entries =
            table.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('='));
        CargoFeatures {
            declared: Some(entries.map(|(name, _)| normalise(name.trim())).collect()),
            ..self
        }
    }

    /// The preprocessor's names for the features that were given: `WITH_PACKED_SIMD` and so on.
    pub fn macros(&self) -> Vec<String> {
        self.enabled.iter().map(|name| format!("WITH_{}", name.to_ascii_uppercase())).collect()
    }

    /// Whether the feature `name` is on.
    pub fn has(&self, name: &str) -> bool {
        let name = normalise(name);
        self.enabled.contains(&name)
            || self.declared.as_ref().is_some_and(|declared| !declared.contains(&name))
    }
}

/// Cargo's environment variables lose the case of a name and the difference between `-` and `_`.
fn normalise(name: &str) -> String {
    name.to_ascii_lowercase().replace('-', "_")
}
