//! Sections: which one a statement is in, and which one a walk emits.
//!
//! They are laid out as a linker would: `.init`, `.text`, other code and then data in the order of
//! their first mention, and last the `.comm` symbols. The first walk finds them all. Each later walk
//! goes on from a section to the next if the text does, so a section for each function costs little.

use super::Parser;
use super::error::{Problem, Refusal, Span};
use super::names::{self, MEANING, Record, WALK};
use crate::Feature;
use crate::asm::buffer::Padding;

/// The most walks that laying out may take. Text that keeps reopening sections needs one for each.
pub(super) const MAX_WALKS: u32 = 256;

pub(super) const MAX_SECTION_DEPTH: usize = 8;

/// Data starts on a word boundary, so that a first `.word` needs no alignment of its own.
const DATA_ALIGNMENT_LOG2: u32 = 2;

/// Sections for debuggers and linkers, which take no memory whatever their flags.
const UNALLOCATED: [&str; 7] =
    [".debug", ".comment", ".note", ".stab", ".stabstr", ".llvm", ".riscv.attributes"];

// The words of a section's record.
const NEXT: u32 = 0;
const KIND: u32 = 1;
const ALIGNMENT_LOG2: u32 = 2;
/// The numbers of its first and last statements, or zero if it has none.
const FIRST: u32 = 3;
const LAST: u32 = 4;
const WORDS: usize = 5;

/// In the order of the layout.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
enum Kind {
    Init,
    Text,
    Code,
    Data,
    Common,
}

impl Kind {
    const ALL: [Kind; 5] = [Kind::Init, Kind::Text, Kind::Code, Kind::Data, Kind::Common];

    fn of(name: &str, flags: Option<&[u8]>) -> Option<Kind> {
        let has =
            |letters: &[u8]| flags.is_some_and(|flags| flags.iter().any(|it| letters.contains(it)));
        let is_of_family = |family: &&str| {
            let rest = name.strip_prefix(family);
            rest.is_some_and(|rest| !rest.bytes().next().is_some_and(|it| it.is_ascii_alphabetic()))
        };
        Some(match name {
            ".init" => Kind::Init,
            ".text" => Kind::Text,
            _ if name.starts_with(".text.") || name == ".fini" || has(b"x") => Kind::Code,
            _ if UNALLOCATED.iter().any(is_of_family) && !has(b"a") => {
                return None;
            }
            _ if [".data", ".rodata", ".bss"].iter().any(|prefix| name.starts_with(prefix)) => {
                Kind::Data
            }
            _ if flags.is_some() && !has(b"aw") => return None,
            _ => Kind::Data,
        })
    }
}

/// A section's record. One that takes no memory has none.
pub(super) type Section = Option<Record>;

/// The first and the last section of each kind.
#[derive(Default)]
pub(super) struct Sections([(Section, Section); Kind::ALL.len()]);

impl Parser<'_, '_> {
    /// The section that statements are in until one names another.
    pub(super) fn text_section(&mut self) -> Section {
        self.only_section(Kind::Text)
    }

    pub(super) fn common_section(&mut self) -> Section {
        self.only_section(Kind::Common)
    }

    fn only_section(&mut self, kind: Kind) -> Section {
        self.sections.0.get(kind as usize)?.0.or_else(|| self.new_section(kind))
    }

    fn new_section(&mut self, kind: Kind) -> Section {
        let section = self.buffer.allocate(WORDS).map(Record)?;
        section.set(&mut self.buffer, KIND, kind as u32);
        let (first, last) = self.sections.0.get_mut(kind as usize)?;
        first.get_or_insert(section);
        if let Some(before) = last.replace(section) {
            before.set(&mut self.buffer, NEXT, section.0);
        }
        Some(section)
    }

    /// Goes into the section called `name`. Only its first mention needs `flags`.
    pub(super) fn enter_section(&mut self, name: Span, flags: Option<&[u8]>) {
        self.mode.previous = self.mode.section;
        self.mode.section = match Kind::of(self.cursor.text(name), flags) {
            Some(kind @ (Kind::Init | Kind::Text)) => {
                if kind == Kind::Init && !core::mem::replace(&mut self.plan.has_init, true) {
                    self.plan.is_outdated = true;
                }
                self.only_section(kind)
            }
            kind => {
                let record = self.intern(name, names::Kind::Section);
                if record.get(&self.buffer, WALK) == 0 {
                    let section = kind.and_then(|kind| self.new_section(kind));
                    record.set(&mut self.buffer, MEANING, section.map_or(0, |it| it.0));
                    record.set(&mut self.buffer, WALK, self.walk.number);
                }
                record.link(&self.buffer, MEANING)
            }
        };
    }

    pub(super) fn push_section(&mut self, directive: Span) -> Result<(), Refusal> {
        let pushed = self.mode.pushed_sections.push([self.mode.section, self.mode.previous]);
        let too_deep = Problem::too_deep("`.pushsection`", MAX_SECTION_DEPTH as u32);
        pushed.map_err(|_| directive.refuse(too_deep))?;
        self.section_directive()
    }

    pub(super) fn pop_section(&mut self, directive: Span) -> Result<(), Refusal> {
        let popped = self.mode.pushed_sections.pop();
        [self.mode.section, self.mode.previous] =
            popped.ok_or(directive.refuse(Problem::Unmatched))?;
        Ok(())
    }

    /// Reads the operands of `.section`.
    pub(super) fn section_directive(&mut self) -> Result<(), Refusal> {
        let start = self.cursor.offset();
        if self.cursor.at_statement_end() {
            return Err(self.cursor.refuse(Problem::Expected("the name of a section")));
        }
        self.cursor.skip_statement()?;
        let text = self.cursor.text(self.cursor.span_from(start)).as_bytes();
        let quote = usize::from(text.starts_with(b"\""));
        let ends_name = |byte: &u8| *byte == b'"' || quote == 0 && b", \t#/".contains(byte);
        let len = text.iter().skip(quote).take_while(|byte| !ends_name(byte)).count();
        let rest = text.get(len.wrapping_add(2 * quote)..).unwrap_or_default().trim_ascii_start();
        if let [b',', after @ ..] = rest
            && after.trim_ascii_start().first().is_some_and(u8::is_ascii_digit)
        {
            // A subsection would change the order of the code.
            return Err(self.cursor.span_from(start).refuse(Problem::Unsupported));
        }
        let flags =
            rest.strip_prefix(b",").and_then(|rest| rest.split(|&byte| byte == b'"').nth(1));
        self.enter_section(Span::new(start.wrapping_add(quote), len), flags);
        Ok(())
    }

    pub(super) fn is_in_code(&self) -> bool {
        self.mode.section.is_some_and(|section| section.get(&self.buffer, KIND) < Kind::Data as u32)
    }

    /// Whether this walk emits the present statement. Call it before emitting anything.
    pub(super) fn is_emitted(&mut self) -> bool {
        let (Some(section), number) = (self.mode.section, self.statement.number) else {
            return false;
        };
        if self.walk.number == 1 {
            if section.get(&self.buffer, FIRST) == 0 {
                section.set(&mut self.buffer, FIRST, number);
            }
            section.set(&mut self.buffer, LAST, number);
        } else if section.get(&self.buffer, FIRST) == number
            && self.walk.may_go_on
            && self.walk.section.is_some_and(|done| done.get(&self.buffer, LAST) < number)
            && self.next_section() == Some(section)
        {
            self.start_section(Some(section));
            self.statement.offset = self.buffer.len();
        }
        self.walk.section == Some(section)
    }

    /// Notes that the present section must start at a multiple of two to this power.
    pub(super) fn note_alignment(&mut self, log2: u32) {
        if let Some(section) = self.mode.section {
            let greatest = log2.max(section.get(&self.buffer, ALIGNMENT_LOG2));
            section.set(&mut self.buffer, ALIGNMENT_LOG2, greatest);
        }
    }

    /// The section after the one being emitted, of those that have statements.
    pub(super) fn next_section(&self) -> Section {
        let after = |section: &Record| {
            let later = self
                .sections
                .0
                .iter()
                .skip((section.get(&self.buffer, KIND) as usize).wrapping_add(1));
            section
                .link(&self.buffer, NEXT)
                .or_else(|| later.map(|&(first, _)| first).find(Option::is_some)?)
        };
        let mut later = core::iter::successors(after(&self.walk.section?), after);
        later.find(|section| section.get(&self.buffer, FIRST) != 0)
    }

    /// Makes `next` the section that is emitted, after the padding that it needs.
    pub(super) fn start_section(&mut self, next: Section) {
        let is_data = |section: Section| {
            section.is_some_and(|it| it.get(&self.buffer, KIND) >= Kind::Data as u32)
        };
        let least = match (is_data(self.walk.section), is_data(next)) {
            (false, true) => DATA_ALIGNMENT_LOG2,
            (_, false) if self.widest_target.expand().has(Feature::Zca) => 1,
            (_, false) => 2,
            (true, true) => 0,
        };
        self.walk.section = next;
        if let (Some(next), false) = (next, self.walk.patching) {
            self.buffer.align(least.max(next.get(&self.buffer, ALIGNMENT_LOG2)), Padding::Byte(0));
        }
    }
}

impl<'a: 'e, 'e> Parser<'a, 'e> {
    /// Walks the text until every section has been emitted.
    pub(super) fn walk_sections(&mut self) -> Result<(), Refusal> {
        let first = self.only_section(if self.plan.has_init { Kind::Init } else { Kind::Text });
        (self.walk.section, self.walk.may_go_on) = (first, false);
        self.plan.rewind();
        for _ in 0..MAX_WALKS {
            self.walk_text()?;
            let Some(next) = self.next_section().filter(|_| !self.plan.is_outdated) else {
                return Ok(());
            };
            self.start_section(Some(next));
            self.walk.may_go_on = true;
        }
        self.check_room(Span::default())?;
        Err(Span::new(self.names.source().len(), 0).refuse(Problem::TooManySections))
    }
}
