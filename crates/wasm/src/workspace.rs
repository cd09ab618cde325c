//! How much workspace a module needs.

use crate::lookahead::skip_instruction;
use crate::module::{Module, Section};
use crate::opcode::*;
use crate::reader::Reader;
use crate::translate::numeric_operands;
use crate::types::{FunctionType, value_type};

/// What any function compiles in, if it has no more than `USUAL` bytes of what follows.
const LEAST: usize = 16 << 10;
const USUAL: usize = 6 << 10;
const FOR_FUNCTION: usize = 16;
/// Their words on the builder's stack, and what crosses a cut for them.
const FOR_BLOCK: usize = 18;
const FOR_LOCAL: usize = 14;
const FOR_WIDE_LOCAL: usize = 24;
const FOR_OPERAND: usize = 48;
/// These two are for each word. A block's result has a variable and a word of the stack.
const FOR_BLOCK_RESULT: usize = 28;
/// All parameters are received before the first cut can come, and none comes within a call.
const FOR_PASSED: usize = 128;

/// The words of the parameters or of the results, whichever are more.
fn words_of(ty: &FunctionType<'_>) -> usize {
    let words =
        |codes: &[u8]| codes.iter().map(|&code| words_of_code(code)).fold(0, usize::wrapping_add);
    words(ty.params).max(words(ty.results))
}

fn words_of_code(code: u8) -> usize {
    value_type(code).size(false) as usize / 4
}

/// How many operands wait after an instruction, if `before` did. It takes none to wait across a call
/// or a branch, which is so in nearly all compilers' output.
fn operands_after(opcode: u8, before: usize) -> usize {
    let (taken, given) = match opcode {
        LOCAL_GET | GLOBAL_GET | MEMORY_SIZE | I32_CONST..=F64_CONST => (0, 1),
        LOCAL_TEE | FIRST_LOAD..FIRST_STORE => (1, 1),
        LOCAL_SET | GLOBAL_SET | DROP => (1, 0),
        FIRST_STORE..=LAST_STORE => (2, 0),
        FIRST_NUMERIC..=LAST_NUMERIC => (numeric_operands(opcode), 1),
        SELECT => (3, 1),
        _ => (before, 0),
    };
    before.saturating_sub(taken).saturating_add(given)
}

/// What the locals of a function take, and its blocks and operands where those take most. It stops at what is
/// malformed. No type of the module has more than `widest` words.
fn growing_bytes(body: &[u8], widest: usize) -> Option<usize> {
    let (mut body, mut locals) = (Reader::new(body), 0usize);
    for _ in 0..body.u32().ok()? {
        let (count, words) = (body.u32().ok()?, words_of_code(body.byte().ok()?));
        let each = if words > 1 { FOR_WIDE_LOCAL } else { FOR_LOCAL };
        locals = locals.saturating_add((count as usize).saturating_mul(each));
    }
    let (mut code, mut depth, mut operands, mut most) = (body.rest().iter(), 0usize, 0, 0);
    let mut results = OpenResults::default();
    while let (instruction, Some(opcode)) = (code.as_slice(), skip_instruction(&mut code)) {
        if let [BLOCK..=IF, ty, ..] = *instruction {
            // A type's code reads as a negative number, and an index as a positive one.
            let words = if (EMPTY_TYPE..0x80).contains(&ty) { words_of_code(ty) } else { widest };
            results.open(depth, if ty == EMPTY_TYPE { 0 } else { words });
            depth = depth.saturating_add(1);
        } else if opcode == END {
            depth = depth.saturating_sub(1);
            results.close(depth);
        }
        operands = operands_after(opcode, operands);
        let blocks = depth
            .saturating_mul(FOR_BLOCK)
            .saturating_add(results.words().saturating_mul(FOR_BLOCK_RESULT));
        most = most.max(blocks.saturating_add(operands.saturating_mul(FOR_OPERAND)));
    }
    Some(locals.saturating_add(most))
}

/// A bound on the results of the open blocks, since there is no room to list those.
#[derive(Default)]
struct OpenResults {
    blocks: usize,
    widest: usize,
    /// No block outside this depth has a result.
    outermost: usize,
}

impl OpenResults {
    fn open(&mut self, depth: usize, words: usize) {
        if self.blocks == 0 {
            (self.outermost, self.widest) = (depth, 0);
        }
        self.blocks = self.blocks.saturating_add((words != 0).into());
        self.widest = self.widest.max(words);
    }

    fn close(&mut self, depth: usize) {
        self.blocks = self.blocks.min(depth.saturating_sub(self.outermost));
    }

    fn words(&self) -> usize {
        self.blocks.saturating_mul(self.widest)
    }
}

impl Module<'_> {
    /// About how much workspace to lend a `Jit` that holds only this module, for instance after
    /// [`WorkspaceFull`](rvjit::Error::WorkspaceFull). It reads all the code.
    ///
    /// That is 16 KiB and 16 bytes a function, unless one has hundreds of locals or nested blocks, or
    /// very many parameters or waiting operands.
    pub fn workspace_bytes(&self) -> usize {
        let (mut types, count) = self.entries(Section::Type);
        let types = (0..count).map_while(|_| FunctionType::read(&mut types).ok());
        let widest = types.map(|ty| words_of(&ty)).max().unwrap_or(0);
        let (mut bodies, count) = self.entries(Section::Code);
        let bodies = (0..count).map_while(|_| bodies.sized().ok());
        let most = bodies.filter_map(|body| growing_bytes(body, widest)).max().unwrap_or(0);
        let most = most.saturating_add(widest.saturating_mul(FOR_PASSED));
        let table = (self.id_count() as usize).wrapping_mul(FOR_FUNCTION);
        most.saturating_sub(USUAL).saturating_add(LEAST).saturating_add(table)
    }
}
