//! The formats of `bpf_printk`.

/// The most bytes of a line. The rest is dropped.
pub const MAX_LINE_BYTES: usize = 256;

pub(super) struct Line {
    bytes: [u8; MAX_LINE_BYTES],
    len: usize,
}

/// What comes between a `%` and its letter.
#[derive(Default)]
struct Style {
    left: bool,
    zeros: bool,
    /// What goes before a signed number that is not negative.
    plus: Option<u8>,
    width: usize,
    is_long: bool,
}

impl Style {
    fn take(format: &mut &[u8]) -> Style {
        let mut style = Style::default();
        while let [next, rest @ ..] = *format {
            match next {
                b'-' => style.left = true,
                b'+' | b' ' => style.plus = style.plus.max(Some(*next)),
                b'0' if style.width == 0 => style.zeros = true,
                b'0'..=b'9' => {
                    style.width = (style.width * 10 + usize::from(next - b'0')).min(MAX_LINE_BYTES);
                }
                b'l' => style.is_long = true,
                _ => break,
            }
            *format = rest;
        }
        style
    }
}

/// The digits of `number`, at the end of `room`.
fn digits(room: &mut [u8; 20], mut number: u64, letter: u8) -> &[u8] {
    let mut start = room.len();
    for place in room.iter_mut().rev() {
        let digit;
        (number, digit) = match letter {
            b'x' | b'X' => (number / 16, (number % 16) as u8),
            _ => (number / 10, (number % 10) as u8),
        };
        *place = if digit < 10 { b'0' + digit } else { letter - (b'x' - b'a') + (digit - 10) };
        start -= 1;
        if number == 0 {
            break;
        }
    }
    room.get(start..).unwrap_or_default()
}

impl Line {
    pub fn new() -> Self {
        Line { bytes: [0; MAX_LINE_BYTES], len: 0 }
    }

    pub fn bytes(&self) -> &[u8] {
        self.bytes.get(..self.len).unwrap_or_default()
    }

    #[inline(never)]
    fn push(&mut self, byte: u8) {
        if let Some(place) = self.bytes.get_mut(self.len) {
            *place = byte;
            self.len += 1;
        }
    }

    fn padded(&mut self, style: &Style, sign: Option<u8>, text: &[u8]) {
        let spare = style.width.saturating_sub(text.len() + usize::from(sign.is_some()));
        let spare = spare.min(MAX_LINE_BYTES - self.len);
        let (before, zeros, after) = match (style.left, style.zeros) {
            (true, _) => (0, 0, spare),
            (false, true) => (0, spare, 0),
            (false, false) => (spare, 0, 0),
        };
        (0..before).for_each(|_| self.push(b' '));
        sign.inspect(|&sign| self.push(sign));
        (0..zeros).for_each(|_| self.push(b'0'));
        text.iter().for_each(|&byte| self.push(byte));
        (0..after).for_each(|_| self.push(b' '));
    }

    /// Appends `format`, or gives `None` if it is not one that Linux would take, or has too few
    /// `arguments`. `read` gives up to so many bytes at an address of the program's.
    pub fn format<'m>(
        &mut self,
        mut format: &[u8],
        arguments: &mut dyn Iterator<Item = u64>,
        read: &dyn Fn(u64, usize) -> &'m [u8],
    ) -> Option<()> {
        while let Some(&byte) = format.split_off_first() {
            if byte != b'%' {
                self.push(byte);
            } else if let [b'%', rest @ ..] = format {
                format = rest;
                self.push(b'%');
            } else {
                self.convert(&mut format, arguments.next()?, read)?;
            }
        }
        Some(())
    }

    /// Does the conversion that `format` starts with, after its `%`.
    fn convert<'m>(
        &mut self,
        format: &mut &[u8],
        argument: u64,
        read: &dyn Fn(u64, usize) -> &'m [u8],
    ) -> Option<()> {
        let (mut style, mut room) = (Style::take(format), [0; 20]);
        let (letter, mut sign) = (*format.split_off_first()?, None);
        let text = match (letter, *format) {
            (b'd' | b'i', _) => {
                let number = if style.is_long { argument as i64 } else { (argument as i32).into() };
                sign = if number < 0 { Some(b'-') } else { style.plus };
                digits(&mut room, number.unsigned_abs(), letter)
            }
            (b'u' | b'x' | b'X', _) => {
                let number = if style.is_long { argument } else { (argument as u32).into() };
                digits(&mut room, number, letter)
            }
            (b'c', _) => &[argument as u8],
            (b's', _) => read(argument, MAX_LINE_BYTES).split(|&byte| byte == 0).next()?,
            (b'p', [b'I', b'4', rest @ ..]) => {
                *format = rest;
                for (position, &byte) in read(argument, 4).iter().enumerate() {
                    let dot = (position != 0).then_some(b'.');
                    self.padded(&Style::default(), dot, digits(&mut room, byte.into(), b'u'));
                }
                return Some(());
            }
            (b'p', [next, ..]) if next.is_ascii_alphanumeric() => return None,
            (b'p', _) => {
                style = Style { zeros: true, width: 16, ..Style::default() };
                digits(&mut room, argument, b'x')
            }
            _ => return None,
        };
        style.zeros &= !matches!(letter, b'c' | b's');
        self.padded(&style, sign, text);
        Some(())
    }
}
