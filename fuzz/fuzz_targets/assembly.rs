//! An error points into the text. Code does not depend on what the buffers held or on spare
//! scratch, and survives disassembly.

#![no_main]

use libfuzzer_sys::fuzz_target;
use rvjit_fuzz::{assemble, check_listing, target_for};

/// Enough to put a conditional branch out of reach.
const CODE_BYTES: usize = 1 << 14;
const SCRATCH_WORDS: usize = 1 << 12;
/// Longer code is mostly padding, and slow to list.
const MOST_LISTED_BYTES: usize = 512;

fuzz_target!(|input: &[u8]| {
    let (source, (target, _)) = (String::from_utf8_lossy(input), target_for(input));
    match assemble(&source, target, &mut [0; CODE_BYTES], &mut [0; SCRATCH_WORDS]) {
        Ok((code, words)) => {
            let again = assemble(&source, target, &mut [0xa5; CODE_BYTES], &mut vec![!0; words]);
            assert_eq!(again.as_ref().map(|(code, _)| code), Ok(&code), "on {target}");
            check_listing(&code[..code.len().min(MOST_LISTED_BYTES)], target);
        }
        Err(error) => {
            assert!(source.get(error.span()).is_some(), "{error} is at {:?}", error.span());
            let before = source[..error.span().start].replace("\r\n", "\n");
            let line = before.matches(['\r', '\n']).count() + 1;
            assert_eq!(error.line() as usize, line, "{error}");
            assert!(error.to_string().ends_with(&error.message().to_string()), "{error}");
        }
    }
});
