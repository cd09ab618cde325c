//! The stack of open texts: the source, included files, and expansions of macros and `.irp`.
//!
//! Each text that a walk enters gets the next free range of offsets, so a span tells which text it
//! is in, and every walk gives a statement the same offsets.
//!
//! Invariant (closed texts): only the cursor refers to a text from one statement to the next, so an
//! expansion's bytes are free once it has been left.

use super::Parser;
use super::conditional::Conditions;
use super::cursor::Cursor;
use super::error::{Origin, Problem, Refusal, Span, TextError, place_of};
use super::expansions::{Expansions, Extent};
use super::names::{Kind, Record};
use crate::asm::Error;

pub(super) const MAX_TEXT_DEPTH: u32 = 100;
/// Bounds the time that a short source can take.
pub(super) const MAX_REPEATED_BYTES: usize = 16 << 20;
/// What entering a text counts as besides its length.
const BYTES_PER_TEXT: usize = 16;

// The words of a frame. There is one for each depth, which every text at that depth uses.
const OUTER: u32 = 0;
const INNER: u32 = 1;
/// The name of the file or the macro; none for `.irp`.
const NAME: u32 = 2;
const BASE: u32 = 3;
const LEN: u32 = 4;
/// The bytes of the expansions, up to and including this one.
const EXPANDED: u32 = 5;
// The rest are about the outer text.
const OPENED_AT: u32 = 6;
const RESUME_AT: u32 = 7;
const REPEATS: u32 = 8;
const CONDITIONS: u32 = 9;
const FIRST_CONDITION: u32 = 10;
const WORDS: usize = 11;

/// Writes a text a piece at a time. It is called twice: to measure, and to store.
pub(super) type Expander<'x, 'a, 'e> =
    &'x dyn Fn(&Parser<'a, 'e>, &mut dyn FnMut(&str)) -> Result<(), Refusal>;

pub(super) struct Texts<'a> {
    pub(super) expansions: Expansions<'a>,
    /// The frame of the present text; none for the source.
    open: Option<Record>,
    outermost: Option<Record>,
    depth: u32,
    /// The last offset that this walk has given out.
    last_offset: u32,
    repeated_bytes: usize,
}

impl<'a> Texts<'a> {
    pub(super) fn new(expansions: Expansions<'a>) -> Self {
        Texts {
            expansions,
            open: None,
            outermost: None,
            depth: 0,
            last_offset: 0,
            repeated_bytes: 0,
        }
    }

    pub(super) fn is_in_source(&self) -> bool {
        self.open.is_none()
    }

    pub(super) fn forget_frames(&mut self) {
        (self.open, self.outermost) = (None, None);
    }

    /// Counts `bytes` against the limit, which must leave room for `to_come`.
    pub(super) fn charge(
        &mut self,
        bytes: usize,
        to_come: usize,
        span: Span,
    ) -> Result<(), Refusal> {
        self.repeated_bytes = self.repeated_bytes.saturating_add(bytes);
        if self.repeated_bytes.saturating_add(to_come) > MAX_REPEATED_BYTES {
            return Err(span.refuse(Problem::TooRepetitive));
        }
        Ok(())
    }
}

impl<'a: 'e, 'e> Parser<'a, 'e> {
    pub(super) fn rewind_to_source(&mut self) {
        let source = self.names.source();
        self.cursor = Cursor::new(source, 0);
        (self.texts.open, self.texts.depth) = (None, 0);
        (self.texts.last_offset, self.texts.repeated_bytes) = (source.len() as u32, 0);
    }

    /// `.include "name"`.
    pub(super) fn include(&mut self, directive: Span) -> Result<(), Refusal> {
        let quoted = self.cursor.quoted("the name of a file in quotes")?;
        self.cursor.expect_statement_end()?;
        let name = self.intern(quoted, Kind::File);
        self.check_room(quoted)?;
        let text = self.file_text(name).ok_or(quoted.refuse(Problem::NoSuchFile))?;
        self.texts.charge(text.len(), 0, directive)?;
        self.enter(directive, Some(name), text, self.expanded_bytes())
    }

    /// Goes on in the text that `expand` writes. The cursor must be at the end of a statement.
    pub(super) fn enter_expansion(
        &mut self,
        opening: Span,
        name: Option<Record>,
        expand: Expander<'_, 'a, 'e>,
    ) -> Result<(), Refusal> {
        let mut len = 0usize;
        expand(self, &mut |piece| len = len.saturating_add(piece.len()))?;
        self.texts.charge(len, 0, opening)?;
        let extent = Extent { depth: self.expanded_bytes().wrapping_add(len), len };
        // SAFETY: the parser's buffer and expansions were made from one scratch.
        let room = unsafe { self.texts.expansions.reserve(&mut self.buffer, extent.depth) };
        // SAFETY: these bytes are beyond those of every open text (closed texts).
        let room = room.and_then(|()| unsafe { self.texts.expansions.bytes_mut(extent) });
        let room = room.ok_or(opening.refuse(Error::ScratchFull))?;
        let mut free = room.iter_mut();
        expand(self, &mut |piece| piece.bytes().zip(&mut free).for_each(|(from, to)| *to = from))?;
        // This fails only if an included file has changed between the two calls.
        let text = str::from_utf8(room).map_err(|_| opening.refuse(Problem::NoSuchFile))?;
        self.enter(opening, name, text, extent.depth)
    }

    fn enter(
        &mut self,
        opening: Span,
        name: Option<Record>,
        text: &'e str,
        expanded: usize,
    ) -> Result<(), Refusal> {
        if self.texts.depth == MAX_TEXT_DEPTH {
            return Err(
                opening.refuse(Problem::too_deep("macros and included files", MAX_TEXT_DEPTH))
            );
        }
        self.texts.charge(BYTES_PER_TEXT, 0, opening)?;
        let frame = self.inner_frame().ok_or(opening.refuse(Error::ScratchFull))?;
        let base = self.texts.last_offset.wrapping_add(1);
        let conditions = core::mem::replace(&mut self.mode.conditions, Conditions::NONE);
        for (field, word) in [
            (NAME, name.map_or(0, |name| name.0)),
            (BASE, base),
            (LEN, text.len() as u32),
            (EXPANDED, expanded as u32),
            (OPENED_AT, opening.start),
            (RESUME_AT, self.cursor.offset() as u32),
            (REPEATS, self.mode.repeats.len() as u32),
            (CONDITIONS, conditions.open),
            (FIRST_CONDITION, conditions.first),
        ] {
            frame.set(&mut self.buffer, field, word);
        }
        self.texts.last_offset = base.wrapping_add(text.len() as u32);
        (self.texts.open, self.texts.depth) = (Some(frame), self.texts.depth.wrapping_add(1));
        self.cursor = Cursor::new(text, base);
        Ok(())
    }

    fn inner_frame(&mut self) -> Option<Record> {
        let Texts { open, outermost, .. } = self.texts;
        open.map_or(outermost, |open| open.link(&self.buffer, INNER)).or_else(|| {
            let frame = Record(self.buffer.allocate(WORDS)?);
            self.texts.outermost.get_or_insert(frame);
            if let Some(open) = open {
                open.set(&mut self.buffer, INNER, frame.0);
                frame.set(&mut self.buffer, OUTER, open.0);
            }
            Some(frame)
        })
    }

    /// Goes back to the text that opened this one, and gives the offset at which it did.
    pub(super) fn leave_text(&mut self) -> Option<usize> {
        let frame = self.texts.open?;
        let field = |field| frame.get(&self.buffer, field);
        self.mode.repeats.truncate(field(REPEATS) as usize);
        self.mode.conditions =
            Conditions { open: field(CONDITIONS), first: field(FIRST_CONDITION) };
        self.texts.open = frame.link(&self.buffer, OUTER);
        self.texts.depth = self.texts.depth.wrapping_sub(1);
        self.cursor = match self.texts.open {
            Some(outer) => {
                Cursor::new(self.text_of(outer).unwrap_or(""), outer.get(&self.buffer, BASE))
            }
            None => Cursor::new(self.names.source(), 0),
        };
        self.cursor.seek(field(RESUME_AT) as usize);
        Some(field(OPENED_AT) as usize)
    }

    fn text_of(&self, frame: Record) -> Option<&'e str> {
        if let Some(file) = self.name_of(frame, Kind::File) {
            return self.file_text(file);
        }
        let [depth, len] = [EXPANDED, LEN].map(|field| frame.get(&self.buffer, field) as usize);
        // SAFETY: `enter_expansion` checked these bytes, and the text is still open.
        unsafe { self.texts.expansions.text(Extent { depth, len }) }
    }

    pub(super) fn file_text(&self, name: Record) -> Option<&'e str> {
        (self.files)(str::from_utf8(self.names.spelling(&self.buffer, name)).ok()?)
    }

    fn name_of(&self, frame: Record, kind: Kind) -> Option<Record> {
        frame.link(&self.buffer, NAME).filter(|name| name.kind(&self.buffer) == kind)
    }

    /// The name of the present text, if it is one of this kind.
    pub(super) fn open_name(&self, kind: Kind) -> Option<Record> {
        self.name_of(self.texts.open?, kind)
    }

    fn expanded_bytes(&self) -> usize {
        self.texts.open.map_or(0, |frame| frame.get(&self.buffer, EXPANDED) as usize)
    }

    /// How many `.rept` were open before the present text.
    pub(super) fn outer_repeats(&self) -> usize {
        self.texts.open.map_or(0, |frame| frame.get(&self.buffer, REPEATS) as usize)
    }

    /// Finds the place of `refusal` in the source, and in the innermost macro and file on the way.
    pub(super) fn locate(&mut self, mut refusal: Refusal) -> TextError {
        while !self.cursor.whole().reaches(refusal.span.start) && self.leave_text().is_some() {}
        if refusal.problem == Error::ScratchFull.into()
            && self.texts.expansions.is_largest_scratch()
        {
            refusal.problem = Error::TooLarge.into();
        }
        let wrong = self.cursor.text(refusal.span);
        let (mut in_macro, mut in_file) = (Origin::NONE, Origin::NONE);
        loop {
            let whole = self.cursor.whole();
            let before = Span { len: refusal.span.start.wrapping_sub(whole.start), ..whole };
            let (line, column) = place_of(self.cursor.text(before));
            let spelling = |name| self.names.spelling(&self.buffer, name);
            match (self.open_name(Kind::Macro), self.open_name(Kind::File)) {
                _ if in_file != Origin::NONE => {}
                // An expansion starts with the end of the line that has `.macro`.
                (Some(name), _) if in_macro == Origin::NONE => {
                    in_macro = Origin::new(spelling(name), line.wrapping_sub(1).max(1));
                }
                (_, Some(name)) => in_file = Origin::new(spelling(name), line),
                _ => {}
            }
            let Some(opened_at) = self.leave_text() else {
                return TextError::new(refusal, wrong, (line, column), in_macro, in_file);
            };
            self.cursor.seek(opened_at);
            refusal.span = self.cursor.word().unwrap_or(Span::new(opened_at, 0));
        }
    }
}
