//! Which patterns and expansions the tests have reached.

use rvjit::trace::{self, Event};
use std::collections::BTreeSet;

/// The rows of the selection tables that went into code that agreed with the interpreter.
#[derive(Clone, Debug, Default)]
pub struct Coverage(BTreeSet<usize>);

impl Coverage {
    pub(crate) fn add(&mut self, events: &[Event]) {
        self.0.extend(
            events
                .iter()
                .filter_map(|event| if let Event::Used(row) = event { Some(*row) } else { None }),
        );
    }

    /// Adds what `other` has reached.
    pub fn merge(&mut self, other: &Self) {
        self.0.extend(&other.0);
    }

    /// Whether the row at this position of [`trace::rows`] was reached.
    pub fn contains(&self, row: usize) -> bool {
        self.0.contains(&row)
    }

    /// What the spec says for each row that was never reached. Those of builtins have tests of
    /// their own, in `tests/builtins`.
    pub fn missing(&self) -> Vec<&'static str> {
        let rows = trace::rows().into_iter().enumerate();
        rows.filter(|(number, row)| !self.contains(*number) && !row.is_for_builtins)
            .map(|(_, row)| row.source)
            .collect()
    }
}
