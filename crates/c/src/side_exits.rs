//! Ways out of a function that hand some of its values to C.

use crate::builder::{build, rvjit_value};
use crate::failure::Failure;
use crate::input::{list, list_mut};
use crate::jit::{present, rvjit};
use ::rvjit::{Address, Live, SideExit, Value};

/// The most values that one side exit hands over.
pub const RVJIT_MAX_LIVE: usize = 32;

/// What a handler of side exits gets. It is good until the handler returns.
#[repr(C)]
pub struct rvjit_exit {
    table: usize,
    registers: usize,
}

/// Names the C function that this function's side exits call, and whose result it then returns.
/// On a PC this is an error.
#[no_mangle]
pub unsafe extern "C" fn rvjit_handle_side_exits(
    jit: *mut rvjit,
    handler: Option<unsafe extern "C" fn(taken: rvjit_exit) -> usize>,
) {
    build(jit, |b| {
        if cfg!(not(target_os = "none")) {
            return Err(Failure::Argument("side exits run only on the device"));
        }
        b.handle_side_exits(Address::of(present(handler)? as *const ()));
        Ok(())
    })
}

/// Leaves by the handler if `test` is not zero.
#[no_mangle]
pub unsafe extern "C" fn rvjit_side_exit_if(
    jit: *mut rvjit,
    test: rvjit_value,
    number: u16,
    live: *const rvjit_value,
    count: usize,
) {
    build(jit, |b| {
        let mut all = [const { core::mem::MaybeUninit::<Live>::uninit() }; RVJIT_MAX_LIVE];
        let all = all.get_mut(..count).ok_or(Failure::Argument("an exit has too many values"))?;
        for (to, &from) in all.iter_mut().zip(list::<Value>(live.cast(), count)?) {
            to.write(from.into());
        }
        b.side_exit_if(test.into(), number, all.assume_init_ref());
        Ok(())
    })
}

/// Gives an exit's number, and copies up to `count` 32-bit words of its values.
#[no_mangle]
pub unsafe extern "C" fn rvjit_read_exit(taken: rvjit_exit, words: *mut u32, count: usize) -> u16 {
    if taken.table == 0 {
        return 0;
    }
    let taken = core::mem::transmute::<rvjit_exit, SideExit>(taken);
    list_mut(words, count)
        .unwrap_or_default()
        .iter_mut()
        .zip(taken.words())
        .for_each(|(to, from)| *to = from);
    taken.number()
}
