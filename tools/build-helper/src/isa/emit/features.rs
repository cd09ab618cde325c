//! `Feature`, and the parts of `Target` that follow from the spec.

use super::{DERIVE_FORMAT, comma_separated};
use crate::isa::{FeatureSet, Isa, ones};
use crate::rust::{doc, string};

fn variants(isa: &Isa, features: FeatureSet) -> String {
    let variant = |index: u32| format!("Feature::{}", isa.features[index as usize].variant);
    comma_separated(ones(features).map(variant))
}

pub(super) fn features(isa: &Isa) -> String {
    let mut out = String::new();
    put!(out, "/// An extension of the instruction set, or 64-bit registers.");
    put!(out, "#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]\n{DERIVE_FORMAT}");
    put!(out, "#[non_exhaustive]\npub enum Feature {{");
    // The library may name a feature that gave way, so it keeps its variant unless the user has that.
    let named = || {
        isa.features.iter().filter(|it| {
            isa.feature(it.isa_name) == isa.features_where(|other| other.record == it.record)
        })
    };
    for feature in named() {
        out += &doc("    ", &format!("{}.", feature.summary));
        put!(out, "    {},", feature.variant);
    }
    put!(out, "}}\n\nimpl Feature {{");
    put!(out, "    /// Every feature in the spec, built or not.");
    let all = isa.features_where(|_| true) & !isa.yielded;
    put!(out, "    pub const ALL: &'static [Feature] = &[{}];", variants(isa, all));
    put!(
        out,
        "    pub(super) const BASE_G: &'static [Feature] = &[{}];",
        variants(isa, isa.base_g)
    );
    for (name, list) in [("UNUSED", &isa.unused_extensions), ("LACKING", &isa.lacking_extensions)] {
        // One string takes a third of the flash of a slice of them.
        put!(out, "    pub(super) const {name}: &'static str = {};", string(&list.join(" ")));
    }
    put!(out, "    pub(super) const BUILT: usize = {};\n", isa.built.count_ones());
    put!(out, "    /// Its bit in a `Target`, which has room only for those that are built.");
    put!(out, "    #[inline(always)]\n    pub(super) const fn bit(self) -> Option<u32> {{");
    put!(
        out,
        "        #[allow(unreachable_patterns, clippy::match_single_binding)]\n        match self {{"
    );
    for (bit, index) in ones(isa.built).enumerate() {
        put!(out, "            {} => Some({bit}),", variants(isa, 1 << index));
    }
    put!(out, "            _ => None,\n        }}\n    }}\n");
    put!(out, "    const fn facts(self) -> &'static Facts {{\n        match self {{");
    for feature in named() {
        put!(
            out,
            "            Feature::{} => &Facts {{ name: {}, cargo_feature: {}, versions: &{:?}, requires: {} }},",
            feature.variant,
            string(feature.isa_name),
            string(feature.cargo_feature),
            feature.versions,
            string(&isa.describe(&feature.requires)),
        );
    }
    put!(out, "        }}\n    }}\n}}");
    out
}

pub(super) fn targets(isa: &Isa) -> String {
    let mut out = String::new();
    let built = || ones(isa.built).map(|index| &isa.features[index as usize]);
    put!(out, "impl Target {{");
    // Leaving out an extension only costs speed, unless the calling convention depends on it.
    let essential = isa.features_where(|feature| feature.changes_abi);
    let mut constant = |name: &str, summary: &str, features: FeatureSet| {
        if features & essential & !isa.built == 0 {
            out += &doc("    ", summary);
            let list = variants(isa, features & isa.built);
            put!(out, "    pub const {name}: Target = Target::BASE.adding(&[{list}]);");
        }
    };
    let abi = isa.firmware.as_ref().map(|firmware| isa.abi_features(firmware));
    let floats = abi.unwrap_or(0) & (isa.feature("f") | isa.feature("d"));
    for preset in &isa.presets {
        let fpu = if preset.has_optional_fpu { floats } else { 0 };
        constant(
            preset.name.as_str(),
            &format!("{}: {}.", preset.summary, preset.isa),
            isa.with_implied(preset.features | fpu),
        );
    }
    if let Some(firmware) = &isa.firmware {
        let native = isa.native_features(firmware);
        constant("NATIVE", "The core that this library was compiled for.", native);
    }
    let abi = abi.filter(|abi| abi & !isa.built == 0).map_or("None".into(), |abi| {
        format!("Some(Target::BASE.adding(&[{}]))", variants(isa, isa.with_implied(abi)))
    });
    put!(out, "    /// On a RISC-V core, the least target whose usual ABI is the firmware's.");
    put!(out, "    pub(crate) const FIRMWARE_ABI: Option<Target> = {abi};");

    put!(out, "\n    /// One round of adding the features that those present imply.");
    put!(out, "    #[allow(unused_mut, clippy::nonminimal_bool)]");
    put!(out, "    const fn adding_implied(mut self) -> Target {{");
    for feature in built() {
        let this = format!("Feature::{}", feature.variant);
        if feature.implies != 0 {
            let implied = variants(isa, feature.implies);
            put!(out, "        if self.has({this}) {{ self = self.adding(&[{implied}]); }}");
        }
        if isa.is_possible(&feature.implied_by) {
            let test = isa.rust_condition(&feature.implied_by, "self");
            put!(out, "        if {test} {{ self = self.adding(&[{this}]); }}");
        }
    }
    put!(out, "        self\n    }}\n\n    /// A feature whose requirements are not met.");
    put!(out, "    #[allow(clippy::nonminimal_bool)]");
    put!(out, "    const fn misfit(&self) -> Option<Feature> {{");
    for feature in built() {
        let (this, test) = (&feature.variant, isa.rust_condition(&feature.requires, "self"));
        if test != "true" {
            put!(
                out,
                "        if self.has(Feature::{this}) && !({test}) {{ return Some(Feature::{this}); }}"
            );
        }
    }
    put!(out, "        None\n    }}\n");

    let mut groups = std::collections::BTreeMap::<String, u64>::new();
    for register in &isa.registers {
        *groups.entry(isa.rust_condition(&register.condition, "self")).or_default() |=
            1 << register.index;
    }
    put!(out, "    /// The registers that it has: bit `i` stands for the one whose index is `i`.");
    put!(
        out,
        "    #[inline]\n    #[allow(unused_mut, clippy::let_and_return)]\n    pub const fn registers(&self) -> u64 {{"
    );
    put!(out, "        let mut mask = {:#x};", groups.remove("true").unwrap_or(0));
    for (test, mask) in groups.iter().filter(|(test, _)| *test != "false") {
        put!(out, "        if {test} {{ mask |= {mask:#x}; }}");
    }
    put!(out, "        mask\n    }}\n}}");
    out
}
