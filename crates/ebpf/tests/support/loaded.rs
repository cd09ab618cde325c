//! An object file's globals and the standard helpers, on the emulator.

use std::cell::RefCell;
use std::rc::Rc;

use rvjit::Address;
use rvjit_ebpf::{
    CoreMemory, Error, Globals, Helper, ObjectFile, Options, Program, StandardHelper,
};
use rvjit_emulator::Machine;

use super::board::Board;

struct Memory<'a>(&'a mut Machine, &'a RefCell<Vec<Vec<u8>>>);

impl CoreMemory for Memory<'_> {
    fn read(&self, address: Address, len: usize) -> Option<&[u8]> {
        Some(self.0.read(address.get(), len).expect("a helper reads only what was granted"))
    }

    fn write(&mut self, address: Address, bytes: &[u8]) -> Option<()> {
        self.0.write(address.get(), bytes).expect("a helper writes only what was granted");
        Some(())
    }

    fn log(&mut self, line: &[u8]) {
        self.1.borrow_mut().push(line.into());
    }
}

pub struct Loaded<'a> {
    pub board: Board,
    pub helpers: Vec<Helper>,
    pub log: Rc<RefCell<Vec<Vec<u8>>>>,
    file: ObjectFile<'a>,
    storage_at: u64,
    /// For the code, and for the workspace.
    room: usize,
}

impl<'a> Loaded<'a> {
    pub fn new(mut board: Board, bytes: &'a [u8]) -> Result<Self, Error> {
        let (file, log) = (ObjectFile::parse(bytes)?, Rc::new(RefCell::new(Vec::new())));
        let serve = |&helper: &StandardHelper| {
            let log = Rc::clone(&log);
            helper.at(board.bed.firmware(&Helper::SIGNATURE, move |bed, arguments| {
                Ok(vec![helper.serve(&mut Memory(&mut bed.machine, &log), arguments).unwrap()])
            }))
        };
        let helpers = StandardHelper::ALL.iter().map(serve).collect();
        // Nothing may depend on what the storage held.
        let mut storage = vec![u64::MAX / 3; file.storage_bytes() / 8];
        let storage_at = board.bed.machine.load_data(Globals::new(&file, &mut storage)?.storage());
        // The file needs no alignment, so it gets none.
        let file_at = board.bed.machine.load_data(&[&[0], bytes].concat()).unwrap() + 1;
        let storage_at = storage_at.unwrap();
        board.state.grant_globals(&file, Address::new(file_at), Address::new(storage_at));
        Ok(Loaded { board, helpers, log, file, storage_at, room: 8192 + 32 * bytes.len() })
    }

    pub fn compile(&mut self, name: &str) -> Result<Program, Error> {
        let mut buffers = self.board.bed.buffers(self.room, self.room).unwrap();
        let options = Options::new().helpers(&self.helpers);
        Program::from_object(&mut buffers.jit(), &self.file, name, &options)
    }

    /// Lets `visit` do what firmware would between runs.
    pub fn with_globals<T>(&mut self, visit: impl FnOnce(&mut Globals) -> T) -> T {
        let (machine, len) = (&mut self.board.bed.machine, self.file.storage_bytes());
        let mut storage = vec![0; len / 8];
        let mut globals = Globals::new(&self.file, &mut storage).unwrap();
        globals.storage().copy_from_slice(machine.read(self.storage_at, len).unwrap());
        let result = visit(&mut globals);
        machine.write(self.storage_at, globals.storage()).unwrap();
        result
    }
}
