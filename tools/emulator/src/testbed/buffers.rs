//! The memory that a testbed lends to a compiler.

use crate::Publisher;
use rvjit::{Address, CodeMemory, Config, Jit, Published};
use std::fmt;

/// Host memory for a [`Jit`]: a workspace, and the write side of a [`Testbed`](crate::Testbed)'s
/// code memory. The machine sees only what is published, so code that is not stays stale.
///
/// For a `Jit<'static>` that a firmware function can share, `Box::leak` the buffers.
pub struct Buffers {
    config: Config,
    address: Address,
    code: Vec<u8>,
    workspace: Vec<u8>,
    publish: Box<dyn Fn(Published<'_>) + Send + Sync>,
}

impl Buffers {
    pub(super) fn new(
        config: Config,
        address: Address,
        publisher: Publisher,
        code_bytes: usize,
        workspace_bytes: usize,
    ) -> Self {
        Self {
            config,
            address,
            code: vec![0; code_bytes],
            workspace: vec![0; workspace_bytes],
            publish: Box::new(move |code| publisher.publish(code.address.get(), code.bytes)),
        }
    }

    /// A compiler on these buffers, with the testbed's configuration. It starts with no code.
    pub fn jit(&mut self) -> Jit<'_> {
        let config = self.config;
        let (memory, workspace) = self.split();
        Jit::new(config, memory, workspace)
    }

    /// The code memory, empty, and the workspace.
    pub fn split(&mut self) -> (CodeMemory<'_>, &mut [u8]) {
        (
            CodeMemory::staging_with(&mut self.code, self.address, &*self.publish),
            &mut self.workspace,
        )
    }
}

impl fmt::Debug for Buffers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffers")
            .field("address", &self.address)
            .field("code_bytes", &self.code.len())
            .field("workspace_bytes", &self.workspace.len())
            .finish_non_exhaustive()
    }
}
