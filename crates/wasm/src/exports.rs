//! The export section.

use crate::error::{Checked, Error, Problem, require};
use crate::module::{Module, Section, SectionAt};
use crate::reader::Reader;
use crate::types::Kind;

/// The index of the `kind` of thing that `module` exports as `name`.
pub(crate) fn find(module: &[u8], exports: SectionAt, name: &str, kind: Kind) -> Option<u32> {
    let (mut reader, count) = exports.entries(module);
    let (found, index) = search(&mut reader, count, name)?;
    (found == kind).then_some(index)
}

/// Looks for `name` among the next `count` exports, which are known to be well formed.
fn search(reader: &mut Reader<'_>, count: u32, name: &str) -> Option<(Kind, u32)> {
    for _ in 0..count {
        let matches = reader.sized().ok()? == name.as_bytes();
        let target = read_target(reader).ok()?;
        if matches {
            return Some(target);
        }
    }
    None
}

pub(crate) fn read_target(reader: &mut Reader<'_>) -> Checked<(Kind, u32)> {
    Ok((Kind::read(reader)?, reader.u32()?))
}

pub(crate) fn validate(module: &Module<'_>) -> Result<(), Error> {
    let mut first = Reader::default();
    module.for_each(Section::Export, &mut |reader, earlier| {
        if earlier == 0 {
            first = *reader;
        }
        let name = reader.name()?;
        require(search(&mut { first }, earlier, name).is_none(), Problem::DuplicateExport)?;
        let (kind, index) = read_target(reader)?;
        let (count, problem) = match kind {
            Kind::Function => (module.counts.functions, Problem::UnknownFunction),
            Kind::Table => (module.table.is_some().into(), Problem::UnknownTable),
            Kind::Memory => (module.memory.is_some().into(), Problem::UnknownMemory),
            Kind::Global => (module.counts.globals, Problem::UnknownGlobal),
        };
        require(index < count, problem)
    })
}
