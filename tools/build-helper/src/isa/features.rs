//! Features, what they imply, and named targets.

use super::{Condition, FeatureSet, Firmware, Isa, ones};
use crate::rust::Ident;
use crate::tablegen::{Record, Records};
use crate::{CargoFeatures, Diagnostic, Diagnostics};

/// An extension, or the register width.
pub struct Feature<'a> {
    /// Where it is defined.
    pub record: Record<'a>,
    /// Its name in ISA strings.
    pub isa_name: &'a str,
    /// Its variant of `rvjit::Feature`.
    pub variant: Ident,
    /// One line of documentation.
    pub summary: &'a str,
    /// The features that it brings with it directly.
    pub implies: FeatureSet,
    /// What must hold on a target that has it.
    pub requires: Condition,
    /// Where this holds, the target has the feature.
    pub implied_by: Condition,
    /// The major and minor versions that are accepted; empty for any.
    pub versions: Vec<(u8, u8)>,
    /// Empty if it is always built.
    pub cargo_feature: &'a str,
    /// Whether a target without it has another calling convention.
    pub changes_abi: bool,
}

/// A named target.
pub struct Preset<'a> {
    /// Where it is defined.
    pub record: Record<'a>,
    /// The name of the constant.
    pub name: Ident,
    /// Its ISA string.
    pub isa: &'a str,
    /// One line of documentation.
    pub summary: &'a str,
    /// Its features, implied ones included.
    pub features: FeatureSet,
    /// Whether the chip has an FPU that its string leaves out.
    pub has_optional_fpu: bool,
}

impl<'a> Isa<'a> {
    pub(super) fn read_features(
        &mut self,
        records: &'a Records,
        cargo: &CargoFeatures,
        errors: &mut Diagnostics,
    ) {
        // A record can only name earlier ones, so one pass resolves everything.
        for record in records.derived_from("Predicate") {
            let condition = if record.is_a("Feature") {
                self.read_feature(record).map(|feature| {
                    self.features.push(feature);
                    Condition::all_of(1 << (self.features.len() - 1))
                })
            } else {
                record.value("Condition").and_then(|value| self.read_predicate(&value, record))
            };
            self.predicates.extend(errors.check(condition).map(|found| (record.name(), found)));
        }
        let base_g = records.require("BaseG").and_then(|record| self.read_implied(record));
        self.base_g = errors.check(base_g).unwrap_or(0);
        let others = |field| records.require("OtherExtensions")?.strings(field);
        self.unused_extensions = errors.check(others("Unused")).unwrap_or_default();
        self.lacking_extensions = errors.check(others("Lacking")).unwrap_or_default();

        let chosen =
            self.features_where(|f| f.cargo_feature.is_empty() || cargo.has(f.cargo_feature));
        // A feature implied on RV32 alone is still needed by a build that also has RV64.
        self.built = self.with_implied(chosen | self.with_implied(chosen & !self.rv64()));
        self.firmware = Firmware::from_env();
    }

    fn read_feature(&self, record: Record<'a>) -> Result<Feature<'a>, Diagnostic> {
        if self.features.len() == FeatureSet::BITS as usize {
            return Err(record.error(format!("there are more than {} features", FeatureSet::BITS)));
        }
        let isa_name = record.string("Name")?;
        let is_rv64 = record.name() == "IsRV64";
        let is_plain = isa_name.bytes().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
        let is_letter = isa_name.len() == 1 && isa_name.as_bytes()[0].is_ascii_lowercase();
        if !(is_rv64 || is_plain && (is_letter || isa_name.starts_with(['z', 's', 'x']))) {
            return Err(record
                .error(format!("{isa_name:?} cannot be written in an ISA string"))
                .help("use lower-case letters and digits, and start a vendor's name with `x`"));
        }
        let version = |text: &str| {
            let parts = text.split_once('p').and_then(|(a, b)| a.parse().ok().zip(b.parse().ok()));
            parts.ok_or_else(|| record.error(format!("{text:?} is not a version such as \"1p0\"")))
        };
        let implied_by = record.defs("ImpliedBy")?.into_iter().map(|p| self.condition(&[p.name()]));
        Ok(Feature {
            record,
            isa_name,
            variant: Ident::camel_case(if is_rv64 { "rv64" } else { isa_name }, record)?,
            summary: record.string("Summary")?,
            implies: self.read_implied(record)?,
            requires: self.condition_of(record, "Requires")?,
            implied_by: implied_by.fold(Condition::never(), |any, one| any.or(&one)),
            versions: record
                .strings("Versions")?
                .into_iter()
                .map(version)
                .collect::<Result<_, _>>()?,
            cargo_feature: record.string("CargoFeature")?,
            changes_abi: record.bit("ChangesAbi")?,
        })
    }

    fn read_implied(&self, record: Record) -> Result<FeatureSet, Diagnostic> {
        record.defs("Implies")?.into_iter().try_fold(0, |all, implied| {
            match self.features_where(|feature| feature.record.name() == implied.name()) {
                0 => {
                    Err(record
                        .error(format!("`{implied}` is not a feature, so it can't be implied")))
                }
                one => Ok(all | one),
            }
        })
    }

    pub(super) fn read_preset(&self, record: Record<'a>) -> Result<Preset<'a>, Diagnostic> {
        let isa = record.string("Isa")?;
        let features = self.parse_target(isa).ok_or_else(|| {
            record.error(format!(
                "{isa:?} has an unknown feature, a version, or features in conflict"
            ))
        })?;
        let name = Ident::new(record.written_name(), record)?;
        let has_optional_fpu = record.is_a("OptionalFpu");
        let summary = record.string("Summary")?;
        Ok(Preset { record, name, isa, summary, features, has_optional_fpu })
    }

    pub(super) fn features_where(&self, test: impl Fn(&Feature<'a>) -> bool) -> FeatureSet {
        self.features.iter().zip(0..).filter(|(f, _)| test(f)).map(|(_, bit)| 1 << bit).sum()
    }

    /// The set that holds only the feature called `isa_name`; empty if there is none.
    pub fn feature(&self, isa_name: &str) -> FeatureSet {
        // A user's comes after ours of the same name.
        let found = self.features.iter().rposition(|feature| feature.isa_name == isa_name);
        found.map_or(0, |index| 1 << index)
    }

    /// The set that holds only the feature of 64-bit registers.
    pub fn rv64(&self) -> FeatureSet {
        self.feature("64bit")
    }

    /// `features` and all that they imply.
    pub fn with_implied(&self, mut features: FeatureSet) -> FeatureSet {
        loop {
            let before = features;
            features =
                ones(features).fold(features, |all, i| all | self.features[i as usize].implies);
            features |= self.features_where(|feature| feature.implied_by.holds(features));
            if features == before {
                return features;
            }
        }
    }

    /// The features of a lower-case ISA string without versions, as the spec writes them.
    pub fn parse_target(&self, text: &str) -> Option<FeatureSet> {
        let (mut features, rest) = match text.split_at_checked(4)? {
            ("rv32", rest) => (0, rest),
            ("rv64", rest) => (self.rv64(), rest),
            _ => return None,
        };
        let mut parts = rest.split('_');
        let letters = parts.next()?.split("").filter(|letter| !letter.is_empty());
        for name in letters.chain(parts) {
            features |= match name {
                "i" => 0,
                "g" => self.base_g,
                _ => Some(self.feature(name)).filter(|&found| found != 0)?,
            };
        }
        let features = self.with_implied(features);
        ones(features)
            .all(|i| self.features[i as usize].requires.holds(features))
            .then_some(features)
    }
}
