//! What to say about an extension's name that is not known.

use core::fmt;

use super::{Feature, unused};

/// How much of an unknown name an error keeps.
pub(super) const NAME_BYTES: usize = 24;

/// `name` is in lower case.
pub(super) fn explain_unknown(f: &mut fmt::Formatter<'_>, name: &str) -> fmt::Result {
    let mut lacking = Feature::LACKING.as_bytes().split(|&byte| byte == b' ');
    if lacking.any(|start| name.as_bytes().starts_with(start)) {
        return write!(f, "rvjit has no tables for the extension `{name}`; leave it out");
    }
    write!(f, "unknown extension `{name}`")?;
    let name = name.as_bytes();
    let known = || {
        let features = Feature::ALL.iter().map(|feature| feature.name().as_bytes());
        features.chain(unused::standard_names()).filter(|known| known.len() > 1)
    };
    let text = |bytes| core::str::from_utf8(bytes).unwrap_or_default();
    let runs_on =
        |known: &&[u8]| matches!(name.strip_prefix(*known), Some([b'z' | b's' | b'x', _, ..]));
    if let Some(first) = known().find(runs_on) {
        return write!(f, "; if another follows `{}`, put `_` between them", text(first));
    }
    let nearest = known().map(|known| (edits(name, known), known)).min_by_key(|it| it.0);
    match nearest.filter(|&(edits, _)| usize::from(edits) <= (name.len() / 2).min(2)) {
        Some((_, known)) => write!(f, "; did you mean `{}`?", text(known)),
        None => Ok(()),
    }
}

/// How many letters must be added, dropped or changed to make one name the other.
fn edits(name: &[u8], known: &[u8]) -> u8 {
    // Entry `i` is for the first `i + 1` letters of `name`, and as much of `known` as has been seen.
    let mut row: [u8; NAME_BYTES] = core::array::from_fn(|index| (index as u8).wrapping_add(1));
    let mut left = 0;
    for (letter, seen) in known.iter().zip(0..u8::MAX) {
        let mut diagonal = seen;
        left = seen.wrapping_add(1);
        for (above, own) in row.iter_mut().zip(name) {
            let changed = diagonal.saturating_add((own != letter).into());
            left = changed.min(left.min(*above).saturating_add(1));
            diagonal = core::mem::replace(above, left);
        }
    }
    left
}
