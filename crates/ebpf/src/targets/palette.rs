//! The sixteen shapes that a register can have at a function's jump targets, so that each takes
//! four bits there.

use core::cell::Cell;

use crate::facts::{Base, Part, Shape};

pub(super) const CODE_BITS: usize = 4;

/// Every shape is covered by one of these.
const FIXED: [Shape; 9] = [
    Shape::WIDE,
    Shape::NARROW,
    Shape::ZERO,
    Shape::at(Base::Memory, Part::None),
    Shape::at(Base::Memory, Part::Narrow),
    Shape::at(Base::Memory, Part::Wide),
    Shape::at(Base::Frame, Part::Wide),
    Shape::at(Base::File, Part::Wide),
    Shape::at(Base::Storage, Part::Wide),
];

/// After the fixed shapes come the first other pointers that reach a target. A free place is wide.
pub(super) struct Palette([Cell<Shape>; 1 << CODE_BITS]);

impl Palette {
    pub fn new() -> Self {
        Palette(core::array::from_fn(|at| Cell::new(*FIXED.get(at).unwrap_or(&Shape::WIDE))))
    }

    /// The shape for the low bits of `codes`.
    pub fn shape(&self, codes: u32) -> Shape {
        self.0.get(codes as usize % self.0.len()).map_or(Shape::WIDE, Cell::get)
    }

    fn find(&self, shape: Shape) -> Option<usize> {
        self.0.iter().position(|known| known.get() == shape)
    }

    fn add(&self, shape: Shape) -> Option<usize> {
        let mut places = self.0.iter().enumerate().skip(FIXED.len());
        let (code, free) = places.find(|(_, place)| place.get() == Shape::WIDE)?;
        free.set(shape);
        Some(code)
    }

    /// The code of `shape`, or of one that covers it.
    pub fn code(&self, shape: Shape) -> u32 {
        let is_pointer = shape.base != Base::Zero;
        let exact = self.find(shape).or_else(|| is_pointer.then(|| self.add(shape))?);
        let covering = |part| self.find(shape.join(Shape::at(shape.base, part)));
        exact.or_else(|| covering(Part::Narrow)).or_else(|| covering(Part::Wide)).unwrap_or(0)
            as u32
    }
}
