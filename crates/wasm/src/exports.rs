//! The export section.

use crate::error::{Checked, Error, Problem, Refusal, require};
use crate::module::{Module, Section, SectionAt};
use crate::reader::Reader;
use crate::sort::{Word, sort};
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

/// `room` has a word for each export, which this leaves zero.
pub(crate) fn validate(module: &Module<'_>, room: &mut [Word]) -> Result<(), Error> {
    validate_each(module, room)?;
    let name = |offset| Reader::at(module.bytes, offset).sized().unwrap_or_default();
    sort(room, &|a, b| name(a).cmp(name(b)).then(a.cmp(&b)));
    let mut previous = None;
    for word in room {
        let offset = u32::from_le_bytes(core::mem::take(word));
        if previous.replace(name(offset)) == Some(name(offset)) {
            return Err(Refusal::from(Problem::DuplicateExport).at(offset));
        }
    }
    Ok(())
}

/// Also notes where each export is in `offsets`.
fn validate_each(module: &Module<'_>, offsets: &mut [Word]) -> Result<(), Error> {
    module.for_each(Section::Export, &mut |reader, index| {
        if let Some(offset) = offsets.get_mut(index as usize) {
            *offset = reader.offset_in(module.bytes).to_le_bytes();
        }
        reader.name()?;
        let (kind, index) = read_target(reader)?;
        let (count, problem) = match kind {
            Kind::Function => (module.counts.functions, Problem::UnknownFunction),
            Kind::Table => (module.tables.count.into(), Problem::UnknownTable),
            Kind::Memory => (module.memory.is_some().into(), Problem::UnknownMemory),
            Kind::Global => (module.counts.globals, Problem::UnknownGlobal),
        };
        require(index < count, problem)
    })
}
