//! The custom section that says which way branches mostly go. Like any custom section it cannot
//! make a module invalid, so reading just stops where it is malformed.

use crate::error::Checked;
use crate::reader::Reader;

pub(crate) const SECTION: &str = "metadata.code.branch_hint";

/// The hints that translation has not come to. They are in order of function, then of offset.
pub(crate) struct Hints<'m> {
    rest: Reader<'m>,
    /// How many of the present function's are left.
    left: u32,
}

impl<'m> Hints<'m> {
    pub(crate) fn new(section: Option<Reader<'m>>) -> Self {
        let mut rest = section.unwrap_or_default();
        let is_whole = rest.sized().and_then(|_| rest.u32()).is_ok();
        Self { rest: if is_whole { rest } else { Reader::default() }, left: 0 }
    }

    /// Moves on to the function `index`.
    pub(crate) fn enter(&mut self, index: u32) {
        while !self.rest.is_empty() {
            self.is_likely(u32::MAX);
            let mut next = self.rest;
            let Ok((function, count)) = next.u32().and_then(|it| Ok((it, next.u32()?))) else {
                return;
            };
            if function > index {
                return;
            }
            (self.rest, self.left) = (next, count);
            if function == index {
                return;
            }
        }
    }

    /// Whether the condition of the instruction at `offset` in the function mostly holds.
    pub(crate) fn is_likely(&mut self, offset: u32) -> Option<bool> {
        while self.left != 0 {
            let mut next = self.rest;
            let Ok((at, value)) = read_hint(&mut next) else {
                *self = Self::new(None);
                break;
            };
            if at > offset {
                break;
            }
            (self.rest, self.left) = (next, self.left.wrapping_sub(1));
            if at == offset {
                return Some(value != [0]);
            }
        }
        None
    }
}

fn read_hint<'m>(reader: &mut Reader<'m>) -> Checked<(u32, &'m [u8])> {
    Ok((reader.u32()?, reader.sized()?))
}
