//! Text is refused with errors that can be drawn, or gives records that are the same on a second
//! reading and that dump as well-formed JSON.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};
use rvjit_build::tablegen::Reader;

fuzz_target!(|input: &[u8]| -> Corpus {
    // It would open whichever file the fuzzer happened to spell.
    if rvjit_build::text::decode(input).contains("include") {
        return Corpus::Reject;
    }
    let reader = Reader::new().text("fuzz.td", input);
    let read = || {
        let records = reader.read().records?;
        let (mut json, mut text) = (Vec::new(), Vec::new());
        // Records that are too large to print are refused here.
        let printed = records.write_json(&mut json).and(records.write_text(&mut text));
        Ok::<_, rvjit_build::Diagnostics>(printed.ok().map(|()| (json, text)))
    };
    match read() {
        Ok(printed) => {
            assert!(read().is_ok_and(|again| again == printed), "a second reading differs");
            if let Some((json, _)) = printed {
                serde_json::from_slice::<serde::de::IgnoredAny>(&json).expect("the dump is JSON");
            }
        }
        Err(errors) => assert!(errors.render(false).starts_with("error"), "{errors}"),
    }
    Corpus::Keep
});
