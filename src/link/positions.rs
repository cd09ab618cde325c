//! The address map of one function: pairs of a code offset and the front end's position, in
//! rising order of offset, then their count. It lies just before the function's code.
//!
//! Each segment of a function has its own, whose last pair is never filled but leads to the next.

const WORD: usize = size_of::<u32>();
const PAIR: usize = 2 * WORD;

/// The way to the code that makes a map, which only firmware that asks for one links.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mapping(pub for<'a> fn(&'a mut [u8]) -> Positions<'a>);

impl Mapping {
    pub const NEW: Mapping = Mapping(|bytes| Positions::new(bytes));
}

/// Its address must not change the fingerprint of stored code.
impl core::hash::Hash for Mapping {
    fn hash<H: core::hash::Hasher>(&self, _: &mut H) {}
}

/// Room for a function's positions, to be filled in order.
pub(crate) struct Positions<'a> {
    room: &'a mut [u8],
    push: fn(&mut &'a mut [u8], u32, u32),
}

impl<'a> Positions<'a> {
    /// How far before a segment's code is the word that says how much further on the next starts.
    pub const LINK: u32 = 2 * WORD as u32;

    pub fn bytes_for(count: usize) -> usize {
        count.saturating_mul(PAIR).saturating_add(WORD)
    }

    /// For a function that has no map.
    pub fn none() -> Self {
        Positions { room: &mut [], push: |_, _, _| () }
    }

    /// Pairs that are never filled keep an offset that no code reaches.
    fn new(bytes: &'a mut [u8]) -> Self {
        let Some((room, count)) = bytes.split_last_chunk_mut() else { return Positions::none() };
        *count = ((room.len() / PAIR) as u32).to_le_bytes();
        room.fill(0xff);
        Positions { room, push: push_pair }
    }

    /// Says that the code from `code_offset` on was made for `position`.
    pub fn push(&mut self, code_offset: u32, position: u32) {
        (self.push)(&mut self.room, code_offset, position);
    }
}

fn push_pair(room: &mut &mut [u8], code_offset: u32, position: u32) {
    if let Some((pair, rest)) = core::mem::take(room).split_first_chunk_mut::<PAIR>() {
        *pair = (u64::from(position) << 32 | u64::from(code_offset)).to_le_bytes();
        *room = rest;
    }
}

/// The position of the code at `offset` in the function that starts at `start` in `code`.
pub(crate) fn position_at(code: &[u8], mut start: usize, mut offset: usize) -> Option<u32> {
    let mut found = None;
    loop {
        let (pairs, count) = code.get(..start)?.split_last_chunk()?;
        let bytes = (u32::from_le_bytes(*count) as usize).checked_mul(PAIR)?;
        let pairs = pairs.get(pairs.len().checked_sub(bytes)?..)?.as_chunks::<PAIR>().0;
        let mut pairs = pairs
            .iter()
            .map(|&pair| u64::from_le_bytes(pair))
            .map(|it| (it as u32, (it >> 32) as u32));
        let link = pairs
            .clone()
            .next_back()
            .filter(|&(at, next)| at == u32::MAX && (1..=offset).contains(&(next as usize)));
        found =
            pairs.rfind(|&(at, _)| at as usize <= offset).map(|(_, position)| position).or(found);
        let Some((_, next)) = link else { return found };
        (start, offset) = (start.wrapping_add(next as usize), offset.wrapping_sub(next as usize));
    }
}
