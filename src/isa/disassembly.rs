//! Whole listings.

use core::fmt;

use super::decode::is_wide;
use super::{Target, compress, decode};

/// Machine code that displays as assembly, one instruction a line.
///
/// Any bytes are accepted, and assembling the text for the same target gives them back. To that
/// end, 16-bit instructions keep their `c.` names, `.option norvc` precedes a 32-bit one that
/// would otherwise be compressed, and whatever is not an instruction is shown as data. The
/// alternate form, `{:#}`, uses no aliases.
#[derive(Clone, Copy)]
pub struct Disassembly<'a> {
    code: &'a [u8],
    target: Target,
}

impl<'a> Disassembly<'a> {
    /// The listing of `code`, as `target` would read it.
    pub const fn new(code: &'a [u8], target: &Target) -> Disassembly<'a> {
        Disassembly { code, target: *target }
    }
}

impl fmt::Display for Disassembly<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = self.code;
        let mut compressing = true;
        while !rest.is_empty() {
            let size = match decode(rest, &self.target) {
                Some(decoded) => {
                    let is_short = decoded.size() == 2;
                    let matters = is_short || compress(decoded.word(), &self.target).is_some();
                    if matters && compressing != is_short {
                        compressing = is_short;
                        f.write_str(if is_short { ".option rvc\n" } else { ".option norvc\n" })?;
                    }
                    fmt::Display::fmt(&decoded, f)?;
                    decoded.size()
                }
                None => write_data(f, rest)?,
            };
            f.write_str("\n")?;
            rest = rest.get(size..).unwrap_or_default();
        }
        Ok(())
    }
}

/// Writes as many bytes as their first announces, or as remain, and returns how many.
fn write_data(f: &mut fmt::Formatter<'_>, bytes: &[u8]) -> Result<usize, fmt::Error> {
    match *bytes {
        [a, b, c, d, ..] if is_wide(a) => {
            write!(f, ".word {:#010x}", u32::from_le_bytes([a, b, c, d])).map(|()| 4)
        }
        [a, b, ..] => write!(f, ".half {:#06x}", u16::from_le_bytes([a, b])).map(|()| 2),
        [a] => write!(f, ".byte {a:#04x}").map(|()| 1),
        [] => Ok(0),
    }
}

format_as_display!(Disassembly<'_>);
