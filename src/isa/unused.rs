//! Extensions that an ISA string may name, and that change nothing in what rvjit does.

use super::Feature;

#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "unused-extensions"), allow(dead_code))]
pub(super) enum Unused<'n> {
    /// An index into [`standard_names`].
    Standard(u8),
    /// What follows the `x`. Only the vendor knows where the name ends and a version starts.
    Vendor(&'n [u8]),
}

pub(super) fn standard_names() -> impl Iterator<Item = &'static [u8]> {
    Feature::UNUSED.as_bytes().split(|&byte| byte == b' ')
}

impl<'n> Unused<'n> {
    pub(super) fn standard(name: &[u8]) -> Option<Unused<'n>> {
        let found = standard_names().zip(0..u8::MAX).find(|it| it.0.eq_ignore_ascii_case(name));
        found.map(|(_, index)| Unused::Standard(index))
    }

    pub(super) fn vendor(word: &'n [u8]) -> Option<Unused<'n>> {
        let [b'x' | b'X', name @ ..] = word else { return None };
        let is_name = !name.is_empty() && name.iter().all(u8::is_ascii_alphanumeric);
        is_name.then_some(Unused::Vendor(name))
    }
}

#[cfg(feature = "unused-extensions")]
pub(super) use list::{LIST_BYTES, UnusedList};

#[cfg(feature = "unused-extensions")]
mod list {
    use core::fmt::{self, Write};

    use super::{Unused, standard_names};

    /// Enough for all of T-Head's extensions, or all of CORE-V's.
    pub(in crate::isa) const LIST_BYTES: usize = 112;
    const VENDOR: u8 = b'X';
    const FIRST_STANDARD: u8 = 0x80;

    /// Entries in ascending order, so that equal sets are equal, and then zeros. A standard
    /// extension takes one byte. A vendor's is its name, in lower case but for the `X`.
    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    pub(in crate::isa) struct UnusedList([u8; LIST_BYTES]);

    impl UnusedList {
        pub(in crate::isa) const EMPTY: UnusedList = UnusedList([0; LIST_BYTES]);

        /// `None` if there is no room.
        pub(in crate::isa) fn with(&self, extension: Unused<'_>) -> Option<UnusedList> {
            let (first, rest): (u8, &[u8]) = match extension {
                Unused::Standard(index) => (FIRST_STANDARD.checked_add(index)?, &[]),
                Unused::Vendor(name) => (VENDOR, name),
            };
            let new = || [first].into_iter().chain(rest.iter().map(u8::to_ascii_lowercase));
            let before = self.entries().filter(|old| old.iter().copied().lt(new()));
            let after = self.entries().filter(|old| old.iter().copied().gt(new()));
            let mut bytes = before.flatten().copied().chain(new()).chain(after.flatten().copied());
            let mut list = UnusedList::EMPTY;
            list.0.iter_mut().for_each(|byte| *byte = bytes.next().unwrap_or(0));
            bytes.next().is_none().then_some(list)
        }

        fn entries(&self) -> impl Iterator<Item = &[u8]> {
            let mut rest = self.0.as_slice();
            core::iter::from_fn(move || {
                let (_, after) = rest.split_first().filter(|(first, _)| **first != 0)?;
                let goes_on = |byte: &&u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
                let len = after.iter().take_while(goes_on).count().wrapping_add(1);
                let entry;
                (entry, rest) = rest.split_at_checked(len)?;
                Some(entry)
            })
        }
    }

    /// Each name after a `_`, the standard ones first.
    impl fmt::Display for UnusedList {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            let standard =
                |byte: &u8| standard_names().nth(byte.checked_sub(FIRST_STANDARD)?.into());
            let vendors = self.entries().filter(|entry| entry.first() == Some(&VENDOR));
            self.0.iter().filter_map(standard).chain(vendors).try_for_each(|name| {
                f.write_char('_')?;
                name.iter().try_for_each(|byte| f.write_char(byte.to_ascii_lowercase().into()))
            })
        }
    }
}
