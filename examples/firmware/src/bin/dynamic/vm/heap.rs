//! Objects of two fields, and a collector that copies the live ones to the other half of the heap.

use core::ptr::with_exposed_provenance_mut;
use rvjit_firmware::{or_refuse, ram};

use super::Tagged;

/// The names of an object's fields, in order.
pub type Shape = [u8; 2];

const HALF_BYTES: usize = 256 * size_of::<Object>();

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Object {
    /// Its shape, tagged as an integer, or its new address once it has been moved.
    pub header: Tagged,
    pub fields: [Tagged; 2],
}

pub fn header(shape: Shape) -> Tagged {
    super::tagged(u16::from_le_bytes(shape).into())
}

fn object<'h>(address: Tagged) -> &'h mut Object {
    or_refuse((address & 1 == 0).then_some(()).ok_or("not an object"));
    // SAFETY: every untagged value is the address of an object, and no two are borrowed at once.
    unsafe { &mut *with_exposed_provenance_mut(address) }
}

/// The header of `value`, and the index of its field `name`.
#[inline]
pub fn find(value: Tagged, name: u8) -> (Tagged, usize) {
    let header = object(value).header;
    let index = ((header >> 1) as u16).to_le_bytes().iter().position(|&it| it == name);
    (header, or_refuse(index.ok_or("no such field")))
}

#[inline]
pub fn field(value: Tagged, name: u8) -> Tagged {
    let (_, index) = find(value, name);
    object(value).fields[index]
}

pub struct Heap {
    /// Where the next object goes, and the end of its half.
    pub next: usize,
    pub end: usize,
    other_end: usize,
    pub collections: u32,
}

impl Heap {
    pub fn new() -> Heap {
        let next = ram::take(2 * HALF_BYTES).as_mut_ptr().expose_provenance();
        Heap { next, end: next + HALF_BYTES, other_end: next + 2 * HALF_BYTES, collections: 0 }
    }

    pub fn is_full(&self) -> bool {
        self.next == self.end
    }

    #[inline]
    pub fn add(&mut self, shape: Shape, fields: [Tagged; 2]) -> Tagged {
        self.push(Object { header: header(shape), fields })
    }

    #[inline]
    fn push(&mut self, new: Object) -> Tagged {
        let address = self.next;
        *object(address) = new;
        self.next += size_of::<Object>();
        address
    }

    /// `roots` must replace each root with what its argument makes of it. Says whether there is room.
    pub fn collect(&mut self, roots: impl FnOnce(&mut dyn FnMut(Tagged) -> Tagged)) -> bool {
        (self.end, self.other_end) = (self.other_end, self.end);
        self.next = self.end - HALF_BYTES;
        self.collections += 1;
        let mut scanned = self.next;
        roots(&mut |root| self.moved(root));
        while scanned < self.next {
            let fields = object(scanned).fields.map(|field| self.moved(field));
            object(scanned).fields = fields;
            scanned += size_of::<Object>();
        }
        !self.is_full()
    }

    fn moved(&mut self, value: Tagged) -> Tagged {
        if value & 1 != 0 {
            return value;
        }
        let old = *object(value);
        let address = if old.header & 1 != 0 { self.push(old) } else { old.header };
        object(value).header = address;
        address
    }
}
