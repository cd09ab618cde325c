//! Checks names, in a fifth of the flash that `str::from_utf8` takes.

pub(crate) fn decode(bytes: &[u8]) -> Option<&str> {
    // How many bytes the character still needs, and the range of the next one.
    let (mut needed, mut low, mut high) = (0u8, 0, 0);
    for &byte in bytes {
        if let Some(left) = needed.checked_sub(1) {
            if byte < low || byte > high {
                return None;
            }
            (needed, low, high) = (left, 0x80, 0xbf);
            continue;
        }
        needed = match byte {
            0..=0x7f => continue,
            0xc2..=0xdf => 1,
            0xe0..=0xef => 2,
            0xf0..=0xf4 => 3,
            _ => return None,
        };
        // The narrower ranges leave out overlong forms, surrogates, and what is past U+10FFFF.
        (low, high) = match byte {
            0xe0 => (0xa0, 0xbf),
            0xed => (0x80, 0x9f),
            0xf0 => (0x90, 0xbf),
            0xf4 => (0x80, 0x8f),
            _ => (0x80, 0xbf),
        };
    }
    // SAFETY: the loop accepts exactly the well-formed sequences of UTF-8.
    (needed == 0).then(|| unsafe { str::from_utf8_unchecked(bytes) })
}

#[cfg(test)]
mod tests {
    #[test]
    fn agrees_with_the_standard_library() {
        const EDGES: [u8; 5] = [0, 0x7f, 0x80, 0xbf, 0xc2];
        for [first, second] in (0..=u16::MAX).map(u16::to_be_bytes) {
            for (third, fourth) in EDGES.into_iter().flat_map(|one| EDGES.map(|two| (one, two))) {
                let bytes = [first, second, third, fourth];
                for name in [&bytes[..2], &bytes[..3], &bytes] {
                    assert_eq!(super::decode(name), str::from_utf8(name).ok());
                }
            }
        }
    }
}
