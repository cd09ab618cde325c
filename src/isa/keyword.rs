//! Operands that are one of a few words. A user's spec may add more.

include!(concat!(env!("OUT_DIR"), "/keywords.rs"));

impl RegisterList {
    /// The list of exactly the registers in `mask`, if there is one.
    pub fn from_mask(mask: u64) -> Option<RegisterList> {
        RegisterList::ALL.iter().copied().find(|list| list.mask() == mask)
    }

    /// How many registers the list with this encoding has.
    pub(super) fn count(encoding: i32) -> u32 {
        let list = RegisterList::ALL.iter().find(|&&list| list as i32 == encoding);
        list.map_or(0, |list| list.mask().count_ones())
    }
}
