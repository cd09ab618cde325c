//! The compiler: a builder that makes records, and the passes that turn them into code.

mod allocate;
mod analysis;
mod berthed;
mod bounds;
mod builder;
mod compiled;
mod config;
#[cfg(all(feature = "trace", not(target_os = "none")))]
mod dump;
mod emit;
mod error;
mod function;
mod guards;
mod linker;
mod record;
mod roles;
#[cfg(all(feature = "trace", not(target_os = "none")))]
mod rows;
mod segment;
mod select;
mod sets;
mod side_exit;
mod signature;
mod tables;
mod trap;
mod workspace;

pub(crate) use berthed::Berthed;
pub(crate) use builder::Spare;
pub use builder::{
    Access, Atomic, Builder, Callee, Condition, Diagnosis, IntoValue, Label, Live, Patchable,
    Place, Results, Roots, Rounding, Sandbox, SandboxPlace, Slot, Survivors, Targets, Value,
    Variable,
};
pub use compiled::Compiled;
pub use config::Config;
pub(crate) use emit::LANDING_PAD;
pub use error::{Error, Limit, Operation, Unpinnable};
pub(crate) use linker::{Linker, Shared};
#[cfg(all(feature = "trace", not(target_os = "none")))]
pub use rows::{Row, Shape, rows};
pub use side_exit::SideExit;
pub use signature::Signature;
pub(crate) use signature::Typed;
pub use tables::{Binary, Unary};
pub(crate) use tables::{SANDBOX_LIMIT, primitive};
pub(crate) use trap::TrapWord;
pub use trap::{TrapCode, TrapRecord};

use allocate::{Guards, Job};
use analysis::Plan;
use function::Function;
use linker::Summary;
use roles::Roles;
use workspace::Arena;

/// The pipeline. `guards` are there if the function has any.
fn compile<'a>(
    function: &Function<'a>,
    guards: Option<&'static Guards>,
    arena: &mut Arena<'a>,
    config: &Config,
    linker: &mut Linker<'_>,
) -> Result<Summary, Error> {
    let roles = Roles::of(function, config);
    let roles = roles.as_ref().map_err(|error| *error)?;
    let mut plan = Plan::EMPTY;
    plan.make(function, config, roles, arena)?;
    if let Some(guards) = guards {
        (guards.place)(function, &plan, arena).ok_or(Error::WorkspaceFull)?;
    }
    #[cfg(all(feature = "trace", not(target_os = "none")))]
    dump::before_walk(function, &plan);
    // One more leads to the next segment's.
    let positions = function.counts.positions.wrapping_add(function.segments().is_some().into());
    let positions = config.tracks_positions().then_some(positions as usize);
    let job = Job { function, config, roles, plan: &plan, guards };
    allocate::allocate_and_emit(
        &job,
        arena,
        linker.output(positions).as_mut().map_err(|error| *error)?,
    )
}
