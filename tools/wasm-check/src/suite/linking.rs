//! Instances cannot import from each other, but firmware can pass a call on.

use rvjit::Signature;
use rvjit_emulator::Testbed;
use rvjit_wasm::emulated::{Guest, Stop};
use rvjit_wasm::{Extern, Import, ImportType};
use std::cell::RefCell;
use std::rc::Rc;

pub type Shared = Rc<RefCell<Guest<'static>>>;

thread_local! {
    /// Why a call that was passed on has just failed, which the caller sees only as a fault.
    pub static PASSED_ON: RefCell<Option<Stop>> = const { RefCell::new(None) };
}

/// What stands on `bed` for the export of `other` that `import` names.
pub fn provide(
    bed: &mut Testbed,
    other: &Shared,
    import: &Import<'static>,
) -> Option<Extern<'static>> {
    let guest = other.borrow();
    let ImportType::Function(_) = import.ty else { return None };
    let ty = guest.instance().function(import.name)?.ty();
    let [params, results]: [&[_]; 2] =
        [Vec::from_iter(ty.params()).leak(), Vec::from_iter(ty.results()).leak()];
    let (other, name) = (other.clone(), import.name);
    let address = bed.firmware(&Signature::new(params, results), move |bed, arguments| {
        other.borrow_mut().call(name, arguments).map_err(|stop| {
            PASSED_ON.set(Some(stop));
            bed.machine.fault("another module stopped")
        })
    });
    Some(Extern::Function { address, params, result: results.first().copied(), context: None })
}
