//! The assembler for text in GNU syntax.
//!
//! Nothing of the text is stored; it is walked more than once instead. A layout walk emits
//! the statements of one section, or of a few that follow each other. A statement whose operands
//! depend on the layout, other than a plain branch or call, takes a form of fixed size and is
//! *deferred*. Once the buffer has placed everything, a patch walk assembles just those again
//! over their old bytes.
//!
//! Invariant (same walk): labels, assignments, `.rept`, `.option` and section changes take
//! effect in every walk, so each statement has the same number and sees the same symbols.

mod cursor;
mod deferred;
mod directive;
mod error;
mod expression;
mod insn;
mod instruction;
mod pseudo;
mod section;
mod symbols;

use core::fmt;

use self::cursor::{Cursor, Lowercase};
use self::deferred::DeferredList;
use self::directive::Mode;
pub use self::error::TextError;
use self::error::{Problem, Refusal, Span};
use self::section::{Section, Sections};
use self::symbols::SymbolTable;
use super::buffer::{Buffer, Fault, Label};
use super::{Assembled, Error};
use crate::{Address, CodeMemory, Target};

/// How often the patch walks may be repeated for symbols that depend on later ones.
const MAX_PATCH_ROUNDS: u32 = 8;

type Externals<'e> = &'e dyn Fn(&str) -> Option<Address>;

/// Assembles text in GNU syntax, without a heap.
///
/// ```
/// use rvjit::asm::TextAssembler;
/// use rvjit::{Address, CodeMemory, Target};
///
/// let (mut code, mut scratch) = ([0; 64], [0; 64]);
/// let mut memory = CodeMemory::staging(&mut code, Address::new(0x4080_0000));
/// let firmware = |name: &str| (name == "print").then_some(Address::new(0x4200_0000));
/// let program = TextAssembler::new(Target::RV32I)
///     .externals(&firmware)
///     .assemble("nop; hello: li a0, 'H'; tail print", &mut memory, &mut scratch)?;
/// assert_eq!(program.symbol("hello"), Some(Address::new(0x4080_0004)));
/// # Ok::<(), rvjit::asm::TextError>(())
/// ```
#[derive(Clone, Copy)]
pub struct TextAssembler<'e> {
    target: Target,
    externals: Externals<'e>,
}

impl<'e> TextAssembler<'e> {
    /// An assembler for `target`.
    pub fn new(target: Target) -> Self {
        TextAssembler { target, externals: &|_| None }
    }

    /// Lets the text name addresses of the firmware, which `lookup` gives by name.
    #[must_use]
    pub fn externals(self, lookup: &'e dyn Fn(&str) -> Option<Address>) -> Self {
        TextAssembler { externals: lookup, ..self }
    }

    /// Assembles `source` at the next free address of `memory`, and publishes it.
    ///
    /// `scratch` needs about ten words for each symbol and section, three for each branch, six for each
    /// other use of a label, and one for every 128 bytes of source.
    ///
    /// # Errors
    ///
    /// The first mistake in the text, or that `memory` or `scratch` is full. `memory` is then
    /// as it was.
    pub fn assemble<'a>(
        &self,
        source: &'a str,
        memory: &'a mut CodeMemory<'_>,
        scratch: &'a mut [u32],
    ) -> Result<Program<'a>, TextError> {
        let (code, start, uncommitted) = memory.open();
        let mut buffer = Buffer::new(code, start, self.target, scratch);
        let mut parser = Parser {
            cursor: Cursor::new(source),
            symbols: SymbolTable::new(&mut buffer, source),
            buffer,
            externals: self.externals,
            walk: Walk::default(),
            mode: Mode::START,
            deferred: DeferredList::default(),
            statement: Statement::default(),
            sections: Sections::default(),
            full_target: self.target,
            capitalised_registers: 0,
            unresolved: false,
        };
        let result = if u32::try_from(source.len()).is_ok() {
            parser.assemble(source)
        } else {
            Err(Span::default().refuse(Error::TooLarge))
        };
        match result {
            Ok(()) => {
                let code = Assembled::commit(parser.buffer, uncommitted);
                Ok(Program { code, symbols: parser.symbols })
            }
            Err(refusal) => Err(TextError::new(refusal, source)),
        }
    }
}

/// Finished, published code with its symbols. Dropping this leaves the code in its memory.
pub struct Program<'a> {
    code: Assembled<'a>,
    symbols: SymbolTable<'a>,
}

impl Program<'_> {
    /// The run address of the first byte.
    pub fn address(&self) -> Address {
        self.code.address()
    }

    /// The machine code, followed by the data sections.
    pub fn bytes(&self) -> &[u8] {
        self.code.bytes()
    }

    /// The run address of the label `name`.
    pub fn symbol(&self, name: &str) -> Option<Address> {
        self.code.label_address(self.symbols.label(&self.code.buffer, name)?)
    }

    /// How many of the scratch words were needed.
    pub fn scratch_words(&self) -> usize {
        self.code.scratch_words()
    }
}

/// One trip through the text.
#[derive(Clone, Copy, Default)]
struct Walk {
    /// Counts from 1.
    number: u32,
    /// The section whose statements are emitted.
    section: Section,
    /// Whether it may go on to emit the next section.
    may_go_on: bool,
    patching: bool,
    /// Whether a value that is still unknown is an error.
    last_round: bool,
}

#[derive(Clone, Copy, Default)]
struct Statement {
    /// Counts from 1 in each walk.
    number: u32,
    /// The length of the buffer before it.
    offset: usize,
    /// Whether it is evaluated in every walk, not just in those of its section.
    in_every_walk: bool,
    /// Whether it takes its fixed form, in the layout walk and in the patch walk alike.
    deferred: bool,
    /// The label that was made for its `.`.
    location: Option<Label>,
    /// The label that it mentioned last.
    last_label: Option<Label>,
}

struct Parser<'a, 'e> {
    cursor: Cursor<'a>,
    buffer: Buffer<'a>,
    symbols: SymbolTable<'a>,
    externals: Externals<'e>,
    walk: Walk,
    mode: Mode<'a>,
    deferred: DeferredList,
    statement: Statement,
    sections: Sections,
    /// The target, of which `.attribute arch` can leave the buffer a part.
    full_target: Target,
    /// One bit for each register that was named with a capital, as a symbol could be.
    capitalised_registers: u64,
    /// Whether this round of patching met a value that it did not know.
    unresolved: bool,
}

impl<'a> Parser<'a, '_> {
    fn assemble(&mut self, source: &'a str) -> Result<(), Refusal> {
        self.check_room(Span::default())?;
        self.walk_sections(source)?;
        if let Err(fault) = self.buffer.finish() {
            let label = self.buffer.faulty_label();
            let name = self.symbols.mention(&self.buffer, label);
            return Err(match (fault, name) {
                (Fault::UnboundLabel, Some(name)) => self.refuse_unbound(name),
                (Fault::OutOfReach, Some(name)) => name.refuse(Error::OddDestination),
                _ => Span::new(source.len(), 0).refuse(Error::from_fault(fault, label)),
            });
        }
        let len = self.buffer.len();
        self.walk.patching = true;
        self.unresolved = !self.deferred.is_empty();
        for round in 1..=MAX_PATCH_ROUNDS {
            if !core::mem::take(&mut self.unresolved) {
                break;
            }
            self.walk.last_round = round == MAX_PATCH_ROUNDS;
            self.deferred.rewind();
            self.walk_sections(source)?;
        }
        self.buffer.seek(len);
        Ok(())
    }

    fn walk_text(&mut self) -> Result<(), Refusal> {
        self.walk.number = self.walk.number.wrapping_add(1);
        (self.cursor, self.mode) = (self.cursor.rewound(), Mode::START);
        (self.statement.number, self.mode.section) = (0, self.text_section());
        self.buffer.set_target(self.full_target);
        while !self.mode.ended && self.cursor.next_statement() {
            let number = self.statement.number.wrapping_add(1);
            let offset = self.buffer.len();
            self.statement = Statement { number, offset, ..Statement::default() };
            let Some(name) = self.cursor.word() else {
                return Err(self.cursor.refuse(if self.cursor.at_comment() {
                    Problem::UnclosedComment
                } else {
                    Problem::Expected("an instruction, a directive or a label")
                }));
            };
            let result = self.statement(name);
            self.check_room(name)?;
            result?;
        }
        self.buffer.set_target(self.full_target);
        self.mode.check_closed()
    }

    fn statement(&mut self, name: Span) -> Result<(), Refusal> {
        if self.cursor.eat(b':') {
            return self.define_label(name);
        }
        let lowercase = Lowercase::new(self.cursor.text(name));
        let keyword = lowercase.as_str();
        if self.cursor.eat(b'=') {
            self.assign(name)?;
        } else if !self.structural_directive(keyword, name)? {
            if !self.is_emitted() || (self.walk.patching && !self.resume_deferred()) {
                if self.walk.number == 1 {
                    self.survey_alignment(keyword);
                }
                return self.cursor.skip_statement();
            }
            if keyword.starts_with('.') {
                self.emitting_directive(keyword, name)?;
            } else if !self.pseudo_instruction(keyword)? {
                self.instruction(keyword, name)?;
            }
        }
        self.cursor.expect_statement_end()
    }

    fn check_room(&self, span: Span) -> Result<(), Refusal> {
        Error::of(&self.buffer).map_or(Ok(()), |error| Err(span.refuse(error)))
    }

    fn target(&self) -> &Target {
        self.buffer.target()
    }
}

impl fmt::Debug for TextAssembler<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TextAssembler").field("target", &self.target).finish_non_exhaustive()
    }
}

impl fmt::Debug for Program<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Program").field(&self.code).finish()
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for TextAssembler<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "text assembler for {}", self.target);
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Program<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        self.code.format(f);
    }
}
