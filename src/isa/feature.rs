//! Extensions of the instruction set.

use core::fmt;

struct Facts {
    name: &'static str,
    cargo_feature: &'static str,
    versions: &'static [(u8, u8)],
    requires: &'static str,
}

include!(concat!(env!("OUT_DIR"), "/features.rs"));

impl Feature {
    /// The feature that ISA strings call `name`, in either letter case. RV64 is `64bit`.
    pub fn by_name(name: &str) -> Option<Feature> {
        Feature::by_bytes(name.as_bytes())
    }

    pub(crate) fn by_bytes(name: &[u8]) -> Option<Feature> {
        Feature::ALL.iter().copied().find(|one| one.name().as_bytes().eq_ignore_ascii_case(name))
    }

    /// Its name in ISA strings.
    pub const fn name(self) -> &'static str {
        self.facts().name
    }

    /// Whether the Cargo features include it. No [`Target`](crate::Target) has one that they don't.
    #[inline(always)]
    pub const fn is_built(self) -> bool {
        self.bit().is_some()
    }

    pub(super) const fn cargo_feature(self) -> &'static str {
        self.facts().cargo_feature
    }

    /// The major and minor versions that are known. Empty allows any.
    pub(super) const fn versions(self) -> &'static [(u8, u8)] {
        self.facts().versions
    }

    /// What a target with this feature must also satisfy, in words.
    pub(super) const fn requirement(self) -> &'static str {
        self.facts().requires
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
