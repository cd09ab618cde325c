//! As much of WASI preview 1 as a program needs to print, allocate, tell the time and exit.
//!
//! Implement [`Wasi`], and end [`Host::import`] with [`import`]. There are no files, no input and no
//! environment: any other function of WASI returns `ENOTSUP`.

use crate::plugin::{Caller, Host, HostFunction};

const MODULE: &str = "wasi_snapshot_preview1";

const SUCCESS: u32 = 0;
const BAD_DESCRIPTOR: u32 = 8;
const NOT_SUPPORTED: u32 = 58;

/// One write takes no more pieces than this, and the guest's library asks again for the rest.
const MOST_PIECES: u32 = 16;

/// Where a guest's text goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Stream {
    /// Standard output.
    Output,
    /// Standard error.
    Error,
}

/// A clock that a guest can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Clock {
    /// Counts from the start of 1970.
    Real,
    /// Counts from any moment, and never goes back.
    Monotonic,
}

/// What the firmware does for a guest's C or Rust library. What it leaves out is not supported.
pub trait Wasi: Host + 'static {
    /// Takes some of the guest's text.
    fn write(&mut self, stream: Stream, bytes: &[u8]) -> Result<(), Self::Error>;

    /// The error that ends the call of a guest that exits with `status`, zero included.
    fn exit(&mut self, status: u32) -> Self::Error;

    /// The argument `index`, of which the first is the program's name.
    fn argument(&self, _index: usize) -> Option<&str> {
        None
    }

    /// The time in nanoseconds.
    fn now(&mut self, _clock: Clock) -> Option<u64> {
        None
    }

    /// Four random bytes. Guests make keys of them, so give none that can be predicted.
    fn random(&mut self) -> Option<u32> {
        None
    }
}

/// The function of WASI that has these names.
pub fn import<T: Wasi>(module: &str, name: &str) -> Option<HostFunction<T>> {
    (module == MODULE).then(|| match name {
        "args_get" => HostFunction::new(args_get),
        "args_sizes_get" => HostFunction::new(args_sizes_get),
        "clock_time_get" => HostFunction::new(clock_time_get),
        "environ_get" => HostFunction::constant::<SUCCESS>(),
        "environ_sizes_get" => HostFunction::new(environ_sizes_get),
        "fd_fdstat_get" => HostFunction::new(fd_fdstat_get),
        // This is how a library learns that there are no more directories.
        "fd_prestat_get" => HostFunction::constant::<BAD_DESCRIPTOR>(),
        "fd_write" => HostFunction::new(fd_write),
        "proc_exit" => HostFunction::new(proc_exit),
        "random_get" => HostFunction::new(random_get),
        _ => HostFunction::constant::<NOT_SUPPORTED>(),
    })
}

type Errno<T> = Result<u32, <T as Host>::Error>;

fn arguments<T: Wasi>(host: &T) -> impl Iterator<Item = &str> {
    (0..usize::MAX).map_while(|index| host.argument(index))
}

fn args_sizes_get<T: Wasi>(caller: &mut Caller<'_, T>, count_at: u32, bytes_at: u32) -> Errno<T> {
    let (count, bytes) = arguments(caller.data).fold((0u32, 0u32), |(count, bytes), argument| {
        (count.saturating_add(1), bytes.saturating_add(argument.len() as u32).saturating_add(1))
    });
    caller.memory.write(count_at, &count.to_le_bytes())?;
    caller.memory.write(bytes_at, &bytes.to_le_bytes())?;
    Ok(SUCCESS)
}

fn args_get<T: Wasi>(
    caller: &mut Caller<'_, T>,
    mut pointer_at: u32,
    mut text_at: u32,
) -> Errno<T> {
    for argument in arguments(caller.data) {
        let end = text_at.saturating_add(argument.len() as u32);
        caller.memory.write(pointer_at, &text_at.to_le_bytes())?;
        caller.memory.write(text_at, argument.as_bytes())?;
        caller.memory.write(end, &[0])?;
        (pointer_at, text_at) = (pointer_at.saturating_add(4), end.saturating_add(1));
    }
    Ok(SUCCESS)
}

fn environ_sizes_get<T: Wasi>(
    caller: &mut Caller<'_, T>,
    count_at: u32,
    bytes_at: u32,
) -> Errno<T> {
    caller.memory.write(count_at, &[0; 4])?;
    caller.memory.write(bytes_at, &[0; 4])?;
    Ok(SUCCESS)
}

fn clock_time_get<T: Wasi>(
    caller: &mut Caller<'_, T>,
    id: u32,
    _precision: u64,
    at: u32,
) -> Errno<T> {
    let clock = [Clock::Real, Clock::Monotonic].get(id as usize).copied();
    let Some(time) = clock.and_then(|clock| caller.data.now(clock)) else {
        return Ok(NOT_SUPPORTED);
    };
    caller.memory.write(at, &time.to_le_bytes())?;
    Ok(SUCCESS)
}

fn stream(descriptor: u32) -> Option<Stream> {
    [Stream::Output, Stream::Error].get(descriptor.wrapping_sub(1) as usize).copied()
}

/// Both streams are character devices that can only be written, so a library flushes each line.
fn fd_fdstat_get<T: Wasi>(caller: &mut Caller<'_, T>, descriptor: u32, at: u32) -> Errno<T> {
    const CHARACTER_DEVICE: u64 = 2;
    const MAY_WRITE: u64 = 1 << 6;
    if stream(descriptor).is_none() {
        return Ok(BAD_DESCRIPTOR);
    }
    caller
        .memory
        .write(at, [CHARACTER_DEVICE, MAY_WRITE, 0].map(u64::to_le_bytes).as_flattened())?;
    Ok(SUCCESS)
}

fn fd_write<T: Wasi>(
    caller: &mut Caller<'_, T>,
    descriptor: u32,
    pieces: u32,
    count: u32,
    written_at: u32,
) -> Errno<T> {
    let Some(stream) = stream(descriptor) else { return Ok(BAD_DESCRIPTOR) };
    let (mut written, mut taken) = (0u32, 0);
    for piece in caller.memory.bytes(pieces, count.saturating_mul(8))?.as_chunks().0 {
        let piece = u64::from_le_bytes(*piece);
        let (pointer, length) = (piece as u32, (piece >> 32) as u32);
        let Some(sum) = written.checked_add(length).filter(|_| taken < MOST_PIECES) else { break };
        if length != 0 {
            caller.data.write(stream, caller.memory.bytes(pointer, length)?)?;
            (written, taken) = (sum, taken.wrapping_add(1));
        }
    }
    caller.memory.write(written_at, &written.to_le_bytes())?;
    Ok(SUCCESS)
}

fn proc_exit<T: Wasi>(caller: &mut Caller<'_, T>, status: u32) -> Result<(), T::Error> {
    Err(caller.data.exit(status))
}

fn random_get<T: Wasi>(caller: &mut Caller<'_, T>, mut at: u32, mut length: u32) -> Errno<T> {
    caller.memory.bytes(at, length)?;
    while length != 0 {
        let Some(word) = caller.data.random() else { return Ok(NOT_SUPPORTED) };
        let bytes = word.to_le_bytes();
        caller.memory.write(at, bytes.get(..length as usize).unwrap_or(&bytes))?;
        (at, length) = (at.wrapping_add(4), length.saturating_sub(4));
    }
    Ok(SUCCESS)
}
