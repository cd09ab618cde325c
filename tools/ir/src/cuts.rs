//! Tells the builder which handles the rest of a function uses, so that it can be cut anywhere.

use crate::{Destination, Function, Operand, Operation};

/// When a function is cut into segments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cuts {
    /// When the workspace is full.
    #[default]
    WhenFull,
    /// Also before every so many statements.
    Every(usize),
    /// When the builder does so by itself, with no word on what is still needed.
    Unasked,
}

/// Something of a function's that has a handle.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Name {
    Value(usize),
    Variable(usize),
    Slot(usize),
    Label(usize),
    /// What computed jumps share.
    Targets,
    Roots,
}

/// The statements that mention one name.
#[derive(Default)]
pub(crate) struct Mentions {
    pub last: usize,
    /// Those that take it as an operand, in order.
    reads: Vec<usize>,
}

impl Mentions {
    pub fn reads_from(&self, statement: usize) -> u32 {
        let count = self.reads.len() - self.reads.partition_point(|&at| at < statement);
        count.try_into().unwrap_or(u32::MAX)
    }
}

pub(crate) fn mentions(function: &Function) -> std::collections::HashMap<Name, Mentions> {
    let mut all = std::collections::HashMap::<_, Mentions>::new();
    let addressed = function.addressed_labels();
    for (at, statement) in function.body.iter().enumerate() {
        let reads =
            statement.operation.operands().into_iter().filter_map(|operand| match operand {
                Operand::Value(id) => Some(Name::Value(id.0)),
                Operand::Variable(id) => Some(Name::Variable(id.0)),
                Operand::Slot(id) => Some(Name::Slot(id.0)),
                _ => None,
            });
        for name in reads {
            let mentions = all.entry(name).or_default();
            mentions.reads.push(at);
            mentions.last = at;
        }
        let assigned = statement.results.iter().filter_map(|result| match result {
            Destination::Variable(id) => Some(Name::Variable(id.0)),
            Destination::Value(_) => None,
        });
        if matches!(statement.operation, Operation::LinkRoots(..) | Operation::UnlinkRoots(..)) {
            all.entry(Name::Roots).or_default().last = at;
        }
        let labels = match &statement.operation {
            Operation::Bind(label) => vec![*label],
            Operation::JumpTo(_) => {
                all.entry(Name::Targets).or_default().last = at;
                addressed.clone()
            }
            other => other.targets(),
        };
        for name in assigned.chain(labels.into_iter().map(|label| Name::Label(label.0))) {
            all.entry(name).or_default().last = at;
        }
    }
    all
}
