//! Sorts words of the instance state. `core`'s sort takes kilobytes of flash, and can panic.

use core::cmp::Ordering;

pub(crate) type Word = [u8; 4];
pub(crate) type Order<'o> = &'o dyn Fn(u32, u32) -> Ordering;

/// A heapsort, which no input makes slow.
pub(crate) fn sort(mut words: &mut [Word], order: Order<'_>) {
    for root in (0..words.len() / 2).rev() {
        sift_down(words, root, order);
    }
    while let [greatest, .., last] = words {
        core::mem::swap(greatest, last);
        words = words.split_last_mut().map_or(&mut [], |(_, rest)| rest);
        sift_down(words, 0, order);
    }
}

fn sift_down(heap: &mut [Word], mut parent: usize, order: Order<'_>) {
    let is_less =
        |a: &Word, b: &Word| order(u32::from_le_bytes(*a), u32::from_le_bytes(*b)).is_lt();
    loop {
        let mut child = parent.wrapping_mul(2).wrapping_add(1);
        if let Some([left, right, ..]) = heap.get(child..) {
            child = child.wrapping_add(is_less(left, right).into());
        }
        match heap.get_disjoint_mut([parent, child]) {
            Ok([above, below]) if is_less(above, below) => core::mem::swap(above, below),
            _ => return,
        }
        parent = child;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn agrees_with_the_standard_library() {
        for len in 0..=40u32 {
            let mut numbers = [0; 40];
            let numbers = &mut numbers[..len as usize];
            (1..).zip(&mut *numbers).for_each(|(at, it)| *it = at * (len + 7) * 31 % 23);
            let mut words = [[0; 4]; 40];
            let words = &mut words[..len as usize];
            words.iter_mut().zip(&*numbers).for_each(|(word, it)| *word = u32::to_le_bytes(*it));
            super::sort(words, &|a, b| a.cmp(&b));
            numbers.sort_unstable();
            assert!(words.iter().map(|&word| u32::from_le_bytes(word)).eq(numbers.iter().copied()));
        }
    }
}
