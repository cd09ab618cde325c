//! The core and the ABI that Cargo is compiling the library for.
//!
//! rustc's list of features is the authority, since a custom target may have any name. But stable
//! rustc leaves `e`, `f` and `d` out of that list, and keeps the parts of a feature that was turned
//! off, so those come from the ABI, the target's name and the flags.

use super::{FeatureSet, Isa};

/// What Cargo tells a build script about a RISC-V target.
pub(crate) struct Firmware {
    is_rv64: bool,
    is_embedded_abi: bool,
    /// Whether the target implies G, whatever its name.
    is_general: bool,
    /// What follows `riscv32` or `riscv64` in the target's name.
    letters: String,
    listed: Vec<String>,
    /// The entries of `-C target-feature`, such as `+zba` and `-a`, in order.
    flags: Vec<String>,
}

impl Firmware {
    /// `None` unless the target is a RISC-V one.
    pub(crate) fn from_env() -> Option<Firmware> {
        Firmware::read(|name| std::env::var(name).unwrap_or_default())
    }

    fn read(variable: impl Fn(&str) -> String) -> Option<Firmware> {
        let architecture = variable("CARGO_CFG_TARGET_ARCH");
        let is_rv64 = architecture.strip_prefix("riscv")? == "64";
        let (target, rustflags) = (variable("TARGET"), variable("CARGO_ENCODED_RUSTFLAGS"));
        let letters = target.split('-').next().and_then(|name| name.strip_prefix(&architecture));
        let lists = rustflags.split('\x1f').filter_map(|flag| {
            flag.split_once("target-feature=").or_else(|| flag.split_once("target_feature="))
        });
        let letters = letters.filter(|letters| letters.starts_with(['i', 'e', 'g'])).unwrap_or("");
        let listed: Vec<_> =
            variable("CARGO_CFG_TARGET_FEATURE").split(',').map(str::to_owned).collect();
        let system = variable("CARGO_CFG_TARGET_OS");
        Some(Firmware {
            is_rv64,
            is_embedded_abi: variable("CARGO_CFG_TARGET_ABI") == "ilp32e"
                || listed.iter().any(|name| name == "e"),
            is_general: letters.starts_with('g')
                || ["linux", "android", "vxworks"].contains(&system.as_str()),
            letters: letters.to_owned(),
            listed,
            flags: lists.flat_map(|(_, list)| list.split(',')).map(str::to_owned).collect(),
        })
    }

    /// The extensions whose registers carry float arguments.
    pub(crate) fn float_abi(&self) -> &'static [&'static str] {
        // A flag adds instructions, but leaves the target's ABI alone.
        let has = |name: &str| {
            self.letters.split('_').next().is_some_and(|letters| letters.contains(name))
                || self.listed.iter().any(|listed| listed == name)
                    && !self.flags.iter().any(|flag| flag == "+d" || *flag == format!("+{name}"))
        };
        match () {
            () if self.is_embedded_abi => &[],
            () if self.is_general || has("d") => &["f", "d"],
            () if has("f") => &["f"],
            () => &[],
        }
    }
}

impl Isa<'_> {
    /// The features that the firmware's calling convention depends on.
    pub(super) fn abi_features(&self, firmware: &Firmware) -> FeatureSet {
        let base = [("64bit", firmware.is_rv64), ("e", firmware.is_embedded_abi)];
        let base = base.iter().filter(|(_, has)| *has).map(|(name, _)| name);
        base.chain(firmware.float_abi()).fold(0, |all, name| all | self.feature(name))
    }

    /// The features that the firmware itself is compiled with.
    pub(super) fn native_features(&self, firmware: &Firmware) -> FeatureSet {
        let listed = firmware.listed.iter().fold(0, |all, name| all | self.feature(name));
        let flagged =
            firmware.flags.iter().fold(listed, |all, flag| match flag.split_at_checked(1) {
                Some(("+", name)) => all | self.feature(name),
                // `-a` also takes Zaamo and Zalrsc, which are built by its Cargo feature.
                Some(("-", name)) => {
                    all & !self
                        .features_where(|one| one.isa_name == name || one.cargo_feature == name)
                }
                _ => all,
            });
        self.with_implied(flagged | self.abi_features(firmware))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tablegen::Reader;
    use crate::{CargoFeatures, Diagnostics};

    /// The lists are what rustc 1.95 prints for `--print cfg`.
    #[test]
    fn the_core_and_its_abi_come_from_what_rustc_reports() {
        let spec = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../spec");
        let reading = Reader::new().file(spec.join("riscv.td")).include_directory(&spec).read();
        let records = reading.records.unwrap();
        let isa = Isa::read(&records, &CargoFeatures::all(), &mut Diagnostics::new());
        let imac = "a,c,m,zaamo,zalrsc,zca";
        let without_a = "c,m,zaamo,zalrsc,zca";
        for (name, listed, flags, native, float_abi) in [
            ("riscv32imac", imac, "", "rv32imac", ""),
            ("riscv32emc", "c,m,zca", "", "rv32emc", ""),
            // ch32-hal's own target of that name, which has no divide.
            ("riscv32emc", "c,e,zca", "", "rv32ec", ""),
            ("riscv32imac", without_a, "-C\x1ftarget-feature=-a", "rv32imc", ""),
            ("riscv32imac", without_a, "-Ctarget-feature=-a,+zaamo", "rv32imc_zaamo", ""),
            ("riscv32imac", imac, "-Ctarget-feature=+relax,+f", "rv32imafc", ""),
            ("riscv32imac", "a,c,f,m", "-Ctarget-feature=+f", "rv32imafc", ""),
            ("riscv32imafc", imac, "", "rv32imafc", "f"),
            ("riscv32imafc", imac, "-Ctarget-feature=+d", "rv32imafdc", "f"),
            ("my_board", "c,f,m", "", "rv32imfc", "f"),
            ("riscv32_default", "c,m", "", "rv32imc", ""),
            ("riscv64gc", "a,c,m,zifencei", "", "rv64gc", "fd"),
            ("riscv64imac", imac, "", "rv64imac", ""),
        ] {
            let firmware = Firmware::read(|variable| match variable {
                "CARGO_CFG_TARGET_ARCH" => format!("riscv{}", &native[2..4]),
                "CARGO_CFG_TARGET_ABI" if native.starts_with("rv32e") => "ilp32e".into(),
                "CARGO_CFG_TARGET_FEATURE" => listed.into(),
                "CARGO_ENCODED_RUSTFLAGS" => flags.into(),
                "TARGET" => format!("{name}-unknown-none-elf"),
                _ => String::new(),
            });
            let firmware = firmware.unwrap();
            let found = (Some(isa.native_features(&firmware)), firmware.float_abi().concat());
            assert_eq!(found, (isa.parse_target(native), float_abi.into()), "{name} {flags}");
        }
    }
}
