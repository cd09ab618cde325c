//! ISA strings, as `-march` takes them.

use core::fmt;

use super::spelling::{NAME_BYTES, explain_unknown};
use super::unused::Unused;
use super::{Feature, Target};

/// The versions of the base instruction set I.
const BASE_VERSIONS: &[(u8, u8)] = &[(2, 0), (2, 1)];

/// What is wrong with an ISA string or a combination of features.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct TargetError(Problem);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Problem {
    Width,
    Base,
    /// Something other than the name of an extension is at this byte offset.
    ExpectedName(usize),
    Unknown([u8; NAME_BYTES]),
    /// `None` is the base.
    Version(Option<Feature>),
    Repeated(Feature),
    NotBuilt(Feature),
    Conflict(Feature),
    #[cfg(feature = "unused-extensions")]
    TooLong,
}

enum Extension<'n> {
    Known(Feature),
    Unused(Unused<'n>),
}

impl Target {
    /// Reads an ISA string such as `rv32imac_zba`, `rv64gc` or `RV32I2p1_M2p0`.
    /// Extensions may come in any order, and bring those that they imply. A vendor's extension
    /// that the spec lacks, and a standard one that generated code has no use for, change nothing.
    ///
    /// # Errors
    ///
    /// If the string is malformed, or names an extension that is misspelt, repeated, not built
    /// or in conflict with another.
    pub fn parse(text: &str) -> Result<Target, TargetError> {
        let (mut named, rest) = match text.as_bytes() {
            [b'r' | b'R', b'v' | b'V', b'3', b'2', rest @ ..] => (Target::BASE, rest),
            [b'r' | b'R', b'v' | b'V', b'6', b'4', rest @ ..] => {
                (Target::BASE.adding_built(Feature::Rv64)?, rest)
            }
            _ => return Err(TargetError(Problem::Width)),
        };
        let (base, rest) = rest.split_first().ok_or(TargetError(Problem::Base))?;
        let (version, mut rest) = split_version(rest);
        let mut from_base: &[Feature] = &[];
        match base.to_ascii_lowercase() {
            b'i' => check_version(version, None)?,
            b'e' => {
                check_version(version, Some(Feature::E))?;
                named = named.adding_built(Feature::E)?;
            }
            b'g' if version.is_none() => from_base = Feature::BASE_G,
            _ => return Err(TargetError(Problem::Base)),
        }
        while !rest.is_empty() {
            rest = rest.strip_prefix(b"_").unwrap_or(rest);
            if !rest.first().is_some_and(u8::is_ascii_alphabetic) {
                return Err(TargetError(Problem::ExpectedName(
                    text.len().wrapping_sub(rest.len()),
                )));
            }
            let extension;
            (extension, rest) = split_extension(rest)?;
            let feature = match extension {
                Extension::Known(feature) => feature,
                Extension::Unused(unused) => {
                    named = named.adding_unused(unused)?;
                    continue;
                }
            };
            // `g` is short for its single letters; the words that it implies may be spelled out.
            if named.has(feature) || (feature.name().len() == 1 && from_base.contains(&feature)) {
                return Err(TargetError(Problem::Repeated(feature)));
            }
            named = named.adding_built(feature)?;
        }
        from_base
            .iter()
            .try_fold(named, |target, &feature| target.adding_built(feature))?
            .completed()
    }

    /// This target with or without the extension `name`, which may have a version.
    pub(crate) fn changed(self, name: &str, is_wanted: bool) -> Result<Target, TargetError> {
        match split_extension(name.as_bytes())? {
            (_, [_, ..]) => Err(TargetError::unknown(name.as_bytes())),
            (Extension::Unused(_), _) => Ok(self),
            (Extension::Known(feature), _) if is_wanted => self.with(feature),
            (Extension::Known(feature), _) => Ok(self.removing(feature)),
        }
    }
}

impl core::str::FromStr for Target {
    type Err = TargetError;

    fn from_str(text: &str) -> Result<Target, TargetError> {
        Target::parse(text)
    }
}

fn split_while(text: &[u8], test: impl Fn(&u8) -> bool) -> (&[u8], &[u8]) {
    let length = text.iter().take_while(|byte| test(byte)).count();
    text.split_at_checked(length).unwrap_or((text, &[]))
}

/// Takes a leading `2` or `2p1`.
fn split_version(text: &[u8]) -> (Option<(u8, u8)>, &[u8]) {
    let number = |digits: &[u8]| {
        digits.iter().fold(0u8, |n, digit| n.saturating_mul(10).saturating_add(digit & 0xf))
    };
    match split_while(text, u8::is_ascii_digit) {
        ([], rest) => (None, rest),
        (major, [b'p' | b'P', rest @ ..]) if rest.first().is_some_and(u8::is_ascii_digit) => {
            let (minor, rest) = split_while(rest, u8::is_ascii_digit);
            (Some((number(major), number(minor))), rest)
        }
        (major, rest) => (Some((number(major), 0)), rest),
    }
}

/// Takes a leading extension with its version.
fn split_extension(text: &[u8]) -> Result<(Extension<'_>, &[u8]), TargetError> {
    let is_word = matches!(text.first().map(u8::to_ascii_lowercase), Some(b'z' | b's' | b'x'));
    let (name, version, rest) = if is_word {
        let (word, rest) = split_while(text, |&byte| byte != b'_');
        // A name may hold digits itself, so try the longest first.
        let mut splits = (2..word.len().saturating_add(1)).rev().filter_map(|at| {
            let (name, tail) = word.split_at_checked(at)?;
            let (version, left) = split_version(tail);
            left.is_empty().then_some((name, version))
        });
        let is_known = |name| Feature::by_bytes(name).is_some() || Unused::standard(name).is_some();
        if word.len() > u8::MAX.into() {
            return Err(TargetError::unknown(word));
        }
        let found = splits.clone().find(|&(name, _)| is_known(name));
        if let (None, Some(unused)) = (found, Unused::vendor(word)) {
            return Ok((Extension::Unused(unused), rest));
        }
        let (name, version) = found.or(splits.next_back()).unwrap_or((word, None));
        (name, version, rest)
    } else {
        let (name, rest) = text.split_at_checked(1).unwrap_or((text, &[]));
        let (version, rest) = split_version(rest);
        (name, version, rest)
    };
    if matches!(name, [b'i' | b'e' | b'g' | b'I' | b'E' | b'G']) {
        return Err(TargetError(Problem::Base));
    }
    let Some(feature) = Feature::by_bytes(name) else {
        let unused = Unused::standard(name).ok_or(TargetError::unknown(name))?;
        return Ok((Extension::Unused(unused), rest));
    };
    check_version(version, Some(feature))?;
    Ok((Extension::Known(feature), rest))
}

fn check_version(version: Option<(u8, u8)>, feature: Option<Feature>) -> Result<(), TargetError> {
    let known = feature.map_or(BASE_VERSIONS, Feature::versions);
    match version {
        Some(version) if !known.is_empty() && !known.contains(&version) => {
            Err(TargetError(Problem::Version(feature)))
        }
        _ => Ok(()),
    }
}

impl TargetError {
    #[cfg(feature = "unused-extensions")]
    pub(super) const TOO_LONG: TargetError = TargetError(Problem::TooLong);

    fn unknown(name: &[u8]) -> TargetError {
        let mut kept = [0; NAME_BYTES];
        for (slot, byte) in kept.iter_mut().zip(name) {
            *slot = if byte.is_ascii_graphic() { byte.to_ascii_lowercase() } else { b'?' };
        }
        TargetError(Problem::Unknown(kept))
    }

    pub(super) const fn not_built(feature: Feature) -> TargetError {
        TargetError(Problem::NotBuilt(feature))
    }

    pub(super) const fn conflict(feature: Feature) -> TargetError {
        TargetError(Problem::Conflict(feature))
    }

    /// The feature at fault, if it is a known one.
    pub const fn feature(&self) -> Option<Feature> {
        match self.0 {
            Problem::Version(feature) => feature,
            Problem::Repeated(one) | Problem::NotBuilt(one) | Problem::Conflict(one) => Some(one),
            _ => None,
        }
    }
}

impl fmt::Display for TargetError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Problem::Width => {
                f.write_str("an ISA string starts with `rv32` or `rv64`, as in `rv32imac`")
            }
            Problem::Base => f.write_str(
                "an ISA string has one base, `i`, `e` or `g`, right after `rv32` or `rv64`",
            ),
            Problem::ExpectedName(offset) => {
                let column = offset.saturating_add(1);
                write!(f, "expected the name of an extension at column {column} of the ISA string")
            }
            Problem::Unknown(name) => {
                let name = core::str::from_utf8(&name).unwrap_or_default().trim_end_matches('\0');
                explain_unknown(f, name)
            }
            #[cfg(feature = "unused-extensions")]
            Problem::TooLong => write!(
                f,
                "the names of the extensions that rvjit does not use take over {} bytes; leave some out",
                super::unused::LIST_BYTES
            ),
            Problem::Version(feature) => {
                let name = feature.map_or("i", Feature::name);
                write!(f, "unsupported version of `{name}`; leave it out")?;
                let known = feature.map_or(BASE_VERSIONS, Feature::versions);
                known
                    .iter()
                    .try_for_each(|(major, minor)| write!(f, " or write `{name}{major}p{minor}`"))
            }
            Problem::Repeated(feature) => write!(f, "the extension `{feature}` is given twice"),
            Problem::NotBuilt(feature) => {
                let cargo = feature.cargo_feature();
                write!(f, "`{feature}` is not built in; turn on rvjit's Cargo feature `{cargo}`")
            }
            Problem::Conflict(feature) => {
                write!(f, "the extension `{feature}` needs a target with {}", feature.requirement())
            }
        }
    }
}

format_as_display!(TargetError);

impl core::error::Error for TargetError {}
