//! Keeps the optimiser from learning anything about arguments, or from dropping results.

use core::hint::black_box;

/// A value that could be any of its type.
pub fn any<T>() -> T {
    // SAFETY: none. Images that use this are only linked, and never run.
    unsafe { black_box(core::ptr::dangling::<T>()).read() }
}

pub fn keep<T>(value: T) {
    black_box(&value);
    core::mem::forget(value);
}
