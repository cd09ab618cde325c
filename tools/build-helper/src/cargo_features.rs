//! The Cargo features of the `rvjit` crate that is being built.

use std::collections::BTreeSet;

/// Which Cargo features are on.
#[derive(Clone, Debug)]
pub struct CargoFeatures {
    /// `None` stands for all of them.
    enabled: Option<BTreeSet<String>>,
}

impl CargoFeatures {
    /// Exactly the features in `names`.
    pub fn new<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> CargoFeatures {
        let names = names.into_iter().map(|name| normalise(name.as_ref()));
        CargoFeatures { enabled: Some(names.collect()) }
    }

    /// Every feature.
    pub fn all() -> CargoFeatures {
        CargoFeatures { enabled: None }
    }

    /// The features that Cargo gave to this build script.
    pub fn from_env() -> CargoFeatures {
        let variables = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        CargoFeatures::new(
            variables.filter_map(|name| name.strip_prefix("CARGO_FEATURE_").map(str::to_owned)),
        )
    }

    /// Whether the feature `name` is on.
    pub fn has(&self, name: &str) -> bool {
        self.enabled.as_ref().is_none_or(|enabled| enabled.contains(&normalise(name)))
    }
}

/// Cargo's environment variables lose the case of a name and the difference between `-` and `_`.
fn normalise(name: &str) -> String {
    name.to_ascii_lowercase().replace('-', "_")
}
