//! The decision diagram that takes an input to its column.

use super::inputs::{Attribute, Division, Inputs};
use super::rules::intern;

/// A link from this number up names a column.
const COLUMN: usize = 0x8000;

/// The most boxes that the inputs may be divided into.
const MAX_BOXES: usize = 100_000;

/// An attribute, a threshold, and the links for values below it and for the rest.
pub type Node = (u8, u8, u16, u16);

/// Sorts inputs into numbered classes.
#[derive(Clone, PartialEq)]
pub(super) enum Tree {
    Class(usize),
    /// Each arm applies from its threshold up to the next arm's. The first threshold is unused.
    Switch(Attribute, Vec<(u8, Tree)>),
}

impl Tree {
    /// Divides `inputs` until `classify` has an answer for each part. `None` if there are too many.
    pub fn grow(
        inputs: &Inputs,
        boxes: &mut usize,
        classify: &mut dyn FnMut(&Inputs) -> Result<usize, Division>,
    ) -> Option<Tree> {
        *boxes += 1;
        if *boxes > MAX_BOXES {
            return None;
        }
        let division = match classify(inputs) {
            Ok(class) => return Some(Tree::Class(class)),
            Err(division) => division,
        };
        let mut arms = Vec::new();
        for (threshold, side) in [0, division.threshold].into_iter().zip(inputs.divide(division)) {
            if let Some(side) = side {
                arms.push((threshold, Tree::grow(&side, boxes, classify)?));
            }
        }
        // With no arms, no real type is in `inputs`, so any class will do.
        Some(if arms.is_empty() { Tree::Class(0) } else { Tree::Switch(division.attribute, arms) })
    }

    pub fn class_of(&self, value_of: &dyn Fn(Attribute) -> u8) -> usize {
        match self {
            Tree::Class(class) => *class,
            Tree::Switch(attribute, arms) => {
                let arm = arms.iter().rfind(|(threshold, _)| *threshold <= value_of(*attribute));
                arm.unwrap_or(&arms[0]).1.class_of(value_of)
            }
        }
    }

    /// The same decisions with each class renumbered, less the tests that then decide nothing.
    pub fn renumbered(&self, numbers: &[usize]) -> Tree {
        let (attribute, arms) = match self {
            Tree::Class(class) => return Tree::Class(numbers[*class]),
            Tree::Switch(attribute, arms) => (*attribute, arms),
        };
        let mut flat = Vec::new();
        for (threshold, arm) in arms {
            match arm.renumbered(numbers) {
                Tree::Switch(inner, mut inner_arms) if inner == attribute => {
                    inner_arms[0].0 = *threshold;
                    flat.extend(inner_arms);
                }
                arm => flat.push((*threshold, arm)),
            }
        }
        flat.dedup_by(|later, earlier| later.1 == earlier.1);
        flat[0].0 = 0;
        if flat.len() == 1 { flat.remove(0).1 } else { Tree::Switch(attribute, flat) }
    }

    /// Adds the tree to `nodes`, sharing equal ones, and gives the link to it.
    pub fn link(&self, nodes: &mut Vec<Node>) -> u16 {
        match self {
            Tree::Class(column) => (COLUMN + column) as u16,
            Tree::Switch(attribute, arms) => bisect(*attribute, arms, nodes),
        }
    }
}

fn bisect(attribute: Attribute, arms: &[(u8, Tree)], nodes: &mut Vec<Node>) -> u16 {
    if let [(_, only)] = arms {
        return only.link(nodes);
    }
    let (below, rest) = arms.split_at(arms.len() / 2);
    let links = [below, rest].map(|arms| bisect(attribute, arms, nodes));
    intern(nodes, (attribute.0, rest[0].0, links[0], links[1])) as u16
}
