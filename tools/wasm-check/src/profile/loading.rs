//! Loading a module lazily or in a small workspace, for the profiles that ask for that.

use super::{Profile, WORKSPACE_BYTES, buffers};
use rvjit::Jit;
use rvjit_emulator::{Buffers, Testbed};
use rvjit_wasm::emulated::Guest;
use rvjit_wasm::{Error, Module, Options};
use std::cell::RefCell;
use std::rc::Rc;

/// So little that long functions are cut into segments.
pub const CRAMPED_WORKSPACE_BYTES: usize = 5 << 10;

/// Loads as `profile` says.
pub fn load_for(
    profile: Profile,
    bed: Testbed,
    module: &Module<'static>,
    memory_bytes: usize,
    options: Options<'_>,
) -> Result<Guest<'static>, Error> {
    let workspace_bytes = match profile.is_cramped {
        true => cramped_workspace(profile, module, memory_bytes, options),
        false => WORKSPACE_BYTES,
    };
    load_in(workspace_bytes, profile, bed, module, memory_bytes, options).map(|(guest, _)| guest)
}

/// Loads in a workspace of the given size, and also gives the `Jit` that holds the guest.
pub fn load_in(
    workspace_bytes: usize,
    profile: Profile,
    mut bed: Testbed,
    module: &Module<'static>,
    memory_bytes: usize,
    options: Options<'_>,
) -> Result<(Guest<'static>, SharedJit), Error> {
    let jit = shared_jit(buffers(&mut bed, workspace_bytes));
    let guest = match profile.is_lazy {
        true => Guest::lazy(bed, &jit, module, memory_bytes, options)?,
        false => Guest::new(bed, &mut jit.borrow_mut(), module, memory_bytes, options)?,
    };
    Ok((guest, jit))
}

/// The least workspace that holds the module's functions, locals and operands, within a factor of two.
fn cramped_workspace(
    profile: Profile,
    module: &Module<'_>,
    memory_bytes: usize,
    options: Options<'_>,
) -> usize {
    let sizes = std::iter::successors(Some(CRAMPED_WORKSPACE_BYTES), |bytes| Some(bytes * 2));
    let mut sizes = sizes.take_while(|&bytes| bytes < WORKSPACE_BYTES);
    let suffices = |&bytes: &usize| {
        let mut bed = profile.testbed();
        let mut buffers = buffers(&mut bed, bytes);
        let loaded = Guest::new(bed, &mut buffers.jit(), module, memory_bytes, options);
        !matches!(loaded, Err(Error::Compile { error: rvjit::Error::WorkspaceFull, .. }))
    };
    sizes.find(suffices).unwrap_or(WORKSPACE_BYTES)
}

type SharedJit = Rc<RefCell<Jit<'static>>>;

/// A lazy guest's hook needs a `Jit<'static>`. Its buffers are freed by a later call of this, once
/// the guest is gone, since a long run makes very many.
fn shared_jit(buffers: Buffers) -> SharedJit {
    thread_local! {
        static LENT: RefCell<Vec<(SharedJit, *mut Buffers)>> = RefCell::default();
    }
    let buffers = Box::into_raw(Box::new(buffers));
    // SAFETY: nothing else reaches the buffers until this `Jit` is gone.
    let jit = Rc::new(RefCell::new(unsafe { &mut *buffers }.jit()));
    LENT.with_borrow_mut(|lent| {
        for (unused, buffers) in lent.extract_if(.., |(jit, _)| Rc::strong_count(jit) == 1) {
            drop(unused);
            // SAFETY: they came from a box, and the only `Jit` that borrowed them has just gone.
            drop(unsafe { Box::from_raw(buffers) });
        }
        lent.push((jit.clone(), buffers));
    });
    jit
}
