//! A publish hook's way to reach a machine that it cannot borrow.

use crate::{Fault, Machine};
use std::sync::{Arc, Mutex, PoisonError};

/// Code on its way: a run address, and the bytes for it.
type Delivery = (u64, Vec<u8>);

/// Sends code from a compiler's own buffer to a [`Machine`]'s code memory.
#[derive(Clone, Debug, Default)]
pub struct Publisher(Arc<Mutex<Vec<Delivery>>>);

impl Publisher {
    /// Has the machine write and publish `code` at `run_address` before it next runs guest code.
    pub fn publish(&self, run_address: u64, code: &[u8]) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push((run_address, code.to_vec()));
    }

    fn take(&self) -> Vec<Delivery> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Machine {
    /// A handle for a publish hook to hold.
    pub fn publisher(&mut self) -> Publisher {
        self.publisher.get_or_insert_default().clone()
    }

    pub(crate) fn receive_published_code(&mut self) -> Result<(), Fault> {
        for (address, code) in self.publisher.as_ref().map(Publisher::take).unwrap_or_default() {
            self.write(address, &code)?;
            self.publish(address, code.len())?;
        }
        Ok(())
    }
}
