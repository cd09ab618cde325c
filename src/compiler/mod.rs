//! The compiler: a builder that makes records, and the passes that turn them into code.

mod allocate;
mod analysis;
mod bounds;
mod builder;
mod compiled;
mod config;
mod error;
mod function;
mod linker;
mod record;
#[cfg(all(feature = "trace", not(target_os = "none")))]
mod rows;
mod select;
mod sets;
mod signature;
mod tables;
mod trap;
mod workspace;

pub(crate) use builder::Spare;
pub use builder::{
    Access, Atomic, Builder, Callee, Condition, Label, Place, Results, Slot, Value, Variable,
};
pub use compiled::Compiled;
pub use config::Config;
pub use error::{Error, Limit, Operation};
pub(crate) use linker::{Linker, Shared};
#[cfg(all(feature = "trace", not(target_os = "none")))]
pub use rows::{Row, Shape, rows};
pub use signature::Signature;
pub(crate) use signature::Typed;
pub(crate) use tables::primitive;
pub use tables::{Binary, Unary};
pub(crate) use trap::TrapWord;
pub use trap::{TrapCode, TrapRecord};

use function::Function;
use linker::Summary;
use workspace::Arena;

/// The pipeline. It also gives how many words of the arena it never touched.
fn compile<'a>(
    function: &Function<'a>,
    mut arena: Arena<'a>,
    config: &'a Config,
    linker: &mut Linker<'_>,
) -> Result<(Summary, usize), Error> {
    let found;
    let mut variables = &analysis::Variables::NONE;
    if function.last_variable != record::Ref::NONE || function.loops != 0 {
        found = analysis::Variables::of(function, &mut arena);
        variables = found.as_ref().ok_or(Error::WorkspaceFull)?;
    }
    let (summary, free) = allocate::allocate_and_emit(function, variables, config, arena, linker)?;
    Ok((summary, free.min(variables.spare_words)))
}
