//! Finds the functions that are built in the place of each call: short ones with no branch and no call.

use crate::instantiate::Context;
use crate::lookahead::skip_instruction;
use crate::module::Section;
use crate::opcode::*;
use crate::types::{check_value_type, is_reference};

/// About how many instructions a leaf may take. A call takes six, and costs the caller its registers.
const HEAVIEST: u32 = 14;
/// An access takes a test and an addition too.
const ACCESS: u32 = 3;
const MOST_BYTES: usize = 80;
const MOST_LOCALS: u8 = 4;

fn is_number(code: u8) -> bool {
    check_value_type(code).is_ok() && !is_reference(code)
}

/// Whether a function's locals and instructions are those of a leaf. It need not be valid.
fn is_leaf(body: &[u8]) -> Option<()> {
    let (&groups, mut code) = body.split_first().filter(|_| body.len() <= MOST_BYTES)?;
    let mut locals = MOST_LOCALS;
    for _ in 0..groups {
        let (&[count, ty], rest) = code.split_first_chunk()?;
        (locals, code) = (locals.checked_sub(count).filter(|_| is_number(ty))?, rest);
    }
    let (mut code, mut weight) = (code.iter(), 0u32);
    loop {
        weight = weight.wrapping_add(match skip_instruction(&mut code)? {
            END => return (code.len() == 0 && weight <= HEAVIEST).then_some(()),
            LOCAL_GET..=LOCAL_TEE | I32_CONST..=F64_CONST | DROP => 0,
            GLOBAL_GET | GLOBAL_SET | SELECT | FIRST_LOAD..=LAST_STORE => ACCESS,
            FIRST_NUMERIC..=LAST_NUMERIC => 1,
            _ => return None,
        });
    }
}

impl Context<'_, '_> {
    /// Notes in the state where each leaf is. Whatever is malformed is refused later.
    pub(crate) fn index_leaves(&mut self) -> Option<()> {
        let module = self.module;
        let (mut types, _) = module.entries(Section::Function);
        let (mut bodies, _) = module.entries(Section::Code);
        for index in module.counts.imported_functions..module.counts.functions {
            let (ty, body) = (types.u32().ok()?, bodies.sized().ok()?);
            if is_leaf(body).is_some() {
                let offset = bodies.offset_in(module.bytes).wrapping_sub(body.len() as u32);
                self.state.set_leaf(index, ty, offset);
            }
        }
        Some(())
    }
}
