//! The core that code is generated for.

use core::fmt;

#[cfg(feature = "unused-extensions")]
use super::unused::{Unused, UnusedList};
use super::{Feature, Reg, TargetError};

const WORD_BITS: u32 = u32::BITS;
const WORDS: usize = Feature::BUILT / WORD_BITS as usize + 1;

/// A RISC-V core: its register width and its extensions.
///
/// Take a constant such as [`Target::RV32IMAC`], or [parse](Target::parse) an ISA string. On a
/// RISC-V core, `Target::NATIVE` is the one that the library was compiled for.
///
/// An ISA string may name extensions that rvjit makes no use of. With the Cargo feature
/// `unused-extensions` a target keeps their names, and displays them.
///
/// A constant has only those of its extensions that the Cargo features include. If it needs
/// `rv64`, `e`, `f` or `d`, which change the calling convention, it exists only with them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Target {
    /// Invariant: closed under implication, and every feature's requirements are met.
    features: [u32; WORDS],
    #[cfg(feature = "unused-extensions")]
    unused: UnusedList,
}

/// A target less the names of its unused extensions, for places that are short of room.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct CompactTarget([u32; WORDS]);

impl CompactTarget {
    #[inline(always)]
    pub(crate) const fn expand(self) -> Target {
        Target {
            features: self.0,
            #[cfg(feature = "unused-extensions")]
            unused: UnusedList::EMPTY,
        }
    }
}

/// One alternative of a feature expression: what a target must have, and what it must not.
pub(crate) struct FeatureMasks {
    required: [u32; WORDS],
    forbidden: [u32; WORDS],
}

impl FeatureMasks {
    pub(crate) const fn new(required: &[Feature], forbidden: &[Feature]) -> FeatureMasks {
        FeatureMasks {
            required: Target::BASE.adding(required).features,
            forbidden: Target::BASE.adding(forbidden).features,
        }
    }

    pub(crate) fn hold(&self, target: &Target) -> bool {
        let masks = self.required.iter().zip(&self.forbidden);
        masks
            .zip(&target.features)
            .all(|((required, forbidden), has)| required & !has | forbidden & has == 0)
    }
}

include!(concat!(env!("OUT_DIR"), "/targets.rs"));

impl Target {
    pub(super) const BASE: Target = CompactTarget([0; WORDS]).expand();

    /// Has the 16-bit form of every branch and jump that has one on any target.
    pub(crate) const COMPRESSING: Target = Target::BASE.adding(&[Feature::Zca]);

    #[inline(always)]
    pub(crate) const fn compact(&self) -> CompactTarget {
        CompactTarget(self.features)
    }

    /// Whether it has `feature`. This is a constant `false` for a feature that is not built.
    #[inline(always)]
    pub const fn has(&self, feature: Feature) -> bool {
        let Some(bit) = feature.bit() else { return false };
        match self.features.split_at_checked((bit / WORD_BITS) as usize) {
            Some((_, [word, ..])) => *word >> (bit % WORD_BITS) & 1 != 0,
            _ => false,
        }
    }

    /// Whether its integer registers have 64 bits.
    #[inline(always)]
    pub const fn is_rv64(&self) -> bool {
        self.has(Feature::Rv64)
    }

    /// The bits in an integer register.
    #[inline(always)]
    pub const fn xlen(&self) -> u32 {
        if self.is_rv64() { 64 } else { 32 }
    }

    /// Whether it has `register`.
    #[inline]
    pub const fn has_register(&self, register: Reg) -> bool {
        register.is_in(self.registers())
    }

    /// Its features, implied ones included.
    pub fn features(&self) -> impl Iterator<Item = Feature> + use<> {
        let target = *self;
        Feature::ALL.iter().copied().filter(move |&feature| target.has(feature))
    }

    /// This target with `feature` too, and whatever that implies.
    ///
    /// # Errors
    ///
    /// If the feature is not built, or can't be combined with the others.
    pub fn with(self, feature: Feature) -> Result<Target, TargetError> {
        self.adding_built(feature)?.completed()
    }

    /// May break the invariant, which `completed` restores.
    pub(super) fn adding_built(self, feature: Feature) -> Result<Target, TargetError> {
        if !feature.is_built() {
            return Err(TargetError::not_built(feature));
        }
        Ok(self.adding(&[feature]))
    }

    #[cfg(feature = "unused-extensions")]
    pub(super) fn adding_unused(self, extension: Unused<'_>) -> Result<Target, TargetError> {
        Ok(Target { unused: self.unused.with(extension).ok_or(TargetError::TOO_LONG)?, ..self })
    }

    #[cfg(not(feature = "unused-extensions"))]
    pub(super) fn adding_unused(self, _: super::unused::Unused<'_>) -> Result<Target, TargetError> {
        Ok(self)
    }

    pub(super) fn completed(self) -> Result<Target, TargetError> {
        let target = self.closed();
        target.misfit().map_or(Ok(target), |feature| Err(TargetError::conflict(feature)))
    }

    const fn adding(mut self, mut features: &[Feature]) -> Target {
        while let [feature, rest @ ..] = features {
            if let Some(bit) = feature.bit()
                && let Some((_, [word, ..])) =
                    self.features.split_at_mut_checked((bit / WORD_BITS) as usize)
            {
                *word |= 1 << (bit % WORD_BITS);
            }
            features = rest;
        }
        self
    }

    fn closed(mut self) -> Target {
        while self.adding_implied() != self {
            self = self.adding_implied();
        }
        self
    }

    /// What this target has of `named` and of what those imply, besides its base. Zicsr and Zifencei
    /// stay, since older ISA strings imply them.
    pub(crate) fn limited_to(&self, named: impl Iterator<Item = Feature>) -> Target {
        let base = Target::BASE.adding(&[Feature::Zicsr, Feature::Zifencei]);
        let base = self
            .features()
            .filter(|it| matches!(it, Feature::Rv64 | Feature::E))
            .chain(named)
            .fold(base, |all, one| all.adding(&[one]));
        let allowed = base.closed();
        self.features()
            .filter(|&one| allowed.has(one))
            .fold(Target::BASE, |all, one| all.adding(&[one]))
    }

    /// This target less `feature` and all that implies it. This may break the invariant.
    pub(super) fn removing(&self, feature: Feature) -> Target {
        // What is left of C would still compress everything.
        let feature = if feature == Feature::C { Feature::Zca } else { feature };
        self.features()
            .filter(|&one| !Target::BASE.adding(&[one]).closed().has(feature))
            .fold(Target::BASE, |all, one| all.adding(&[one]))
    }

    /// The features of both. This may break the invariant.
    pub(crate) fn joined(&self, other: &Target) -> Target {
        other.features().fold(*self, |all, one| all.adding(&[one]))
    }

    /// The same features but for `feature`. This may break the invariant.
    fn without(&self, feature: Feature) -> Target {
        let others = self.features().filter(|&other| other != feature);
        others.fold(Target::BASE, |target, other| target.adding(&[other]))
    }
}

/// The shortest usual ISA string, which [`Target::parse`] reads back.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rv{}{}", self.xlen(), if self.has(Feature::E) { 'e' } else { 'i' })?;
        let extensions =
            || self.features().filter(|one| !matches!(one, Feature::Rv64 | Feature::E));
        for letter in extensions().filter(|one| one.name().len() == 1) {
            write!(f, "{letter}")?;
        }
        // A group and its parts imply each other, so each is dropped before the next is judged.
        let mut kept = *self;
        for word in extensions().filter(|one| one.name().len() > 1) {
            if kept.without(word).closed().features == self.features {
                kept = kept.without(word);
            } else {
                write!(f, "_{word}")?;
            }
        }
        #[cfg(feature = "unused-extensions")]
        write!(f, "{}", self.unused)?;
        Ok(())
    }
}

format_as_display!(Target);
