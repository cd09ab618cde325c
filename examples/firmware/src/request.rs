//! What `tools/board` asks of an image. The board loads it beside the firmware, so that one image
//! serves all files, and a front end reads the program in place as it would from flash.
//!
//! The layout is a flags word, the workspace size, and five byte strings, each after its length.
//! Numbers take eight bytes and strings are padded to eight.

unsafe extern "C" {
    static _request: u64;
}

/// One program and how to run it.
pub struct Request {
    pub unchecked: bool,
    pub misaligned: bool,
    /// What to lend the compiler, besides a front end's state.
    pub workspace_bytes: usize,
    /// The ISA string to compile for.
    pub march: &'static str,
    /// The export or kernel to call.
    pub name: &'static str,
    arguments: &'static [u8],
    pub program: &'static [u8],
    /// An eBPF program's memory.
    pub memory: &'static [u8],
}

impl Request {
    /// Reads the request that the board loaded.
    pub fn read() -> Self {
        let mut cursor = Cursor(&raw const _request);
        let flags = cursor.number();
        Request {
            unchecked: flags & 1 != 0,
            misaligned: flags & 2 != 0,
            workspace_bytes: cursor.number(),
            march: cursor.text(),
            name: cursor.text(),
            arguments: cursor.bytes(),
            program: cursor.bytes(),
            memory: cursor.bytes(),
        }
    }

    /// The bits of each argument of the call.
    pub fn arguments(&self) -> impl ExactSizeIterator<Item = u64> {
        self.arguments.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes))
    }
}

struct Cursor(*const u64);

impl Cursor {
    fn number(&mut self) -> usize {
        // SAFETY: the cursor follows the layout that `tools/board` wrote.
        let number = unsafe { self.0.read_volatile() };
        self.0 = self.0.wrapping_add(1);
        number as usize
    }

    fn text(&mut self) -> &'static str {
        // SAFETY: `tools/board` encodes text as UTF-8.
        unsafe { str::from_utf8_unchecked(self.bytes()) }
    }

    fn bytes(&mut self) -> &'static [u8] {
        let len = self.number();
        // SAFETY: as in `number`, and nothing writes to the request.
        let bytes = unsafe { core::slice::from_raw_parts(self.0.cast(), len) };
        self.0 = self.0.wrapping_add(len.div_ceil(8));
        bytes
    }
}
