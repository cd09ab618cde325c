//! How much workspace a module needs.

use crate::lookahead::skip_instruction;
use crate::module::{Module, Section};
use crate::opcode::{BLOCK, END, IF};
use crate::reader::Reader;

/// What any function compiles in, if it has no more than `USUAL` bytes of locals and open blocks.
const LEAST: usize = 16 << 10;
const USUAL: usize = 6 << 10;
const FOR_FUNCTION: usize = 16;
/// Their words on the builder's stack, and what crosses a cut for them.
const FOR_BLOCK: usize = 18;
const FOR_LOCAL: usize = 14;
const FOR_WIDE_LOCAL: usize = 24;

/// What the locals and the deepest blocks of a function take. It stops at what is malformed.
fn growing_bytes(body: &[u8]) -> Option<usize> {
    let (mut body, mut locals) = (Reader::new(body), 0usize);
    for _ in 0..body.u32().ok()? {
        let (count, ty) = (body.u32().ok()?, crate::types::value_type(body.byte().ok()?));
        let each = if ty.size(false) > 4 { FOR_WIDE_LOCAL } else { FOR_LOCAL };
        locals = locals.saturating_add((count as usize).saturating_mul(each));
    }
    let (mut code, mut depth, mut deepest) = (body.rest(), 0usize, 0);
    while let Some(opcode) = skip_instruction(&mut code) {
        depth = depth.saturating_add(matches!(opcode, BLOCK..=IF).into());
        depth = depth.saturating_sub((opcode == END).into());
        deepest = deepest.max(depth);
    }
    Some(locals.saturating_add(deepest.saturating_mul(FOR_BLOCK)))
}

impl Module<'_> {
    /// About how much workspace to lend a `Jit` that holds only this module, for instance after
    /// [`WorkspaceFull`](rvjit::Error::WorkspaceFull). It reads all the code.
    ///
    /// That is 16 KiB and 16 bytes a function, unless one has hundreds of locals or nested blocks.
    pub fn workspace_bytes(&self) -> usize {
        let (mut bodies, count) = self.entries(Section::Code);
        let bodies = (0..count).map_while(|_| bodies.sized().ok());
        let most = bodies.filter_map(growing_bytes).max().unwrap_or(0);
        let table = (self.id_count() as usize).wrapping_mul(FOR_FUNCTION);
        most.saturating_sub(USUAL).saturating_add(LEAST).saturating_add(table)
    }
}
