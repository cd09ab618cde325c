use super::Buffer;
#[derive(Clone, Copy)]
pub(super) struct Window;
impl Window {
    pub const EMPTY: Window = Window;
    pub fn note(&mut self, _: u32, _: Buffer<'_>, _: bool) {}
    pub fn note_branch(&mut self, _: u32) {}
}
