//! Everything that can be seen of one call from outside.

use std::fmt;

/// How a call ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// With the bits of these results.
    Returned(Vec<u64>),
    /// With this trap code.
    Trapped(u8),
    /// With the emulator's complaint. The interpreter never ends so.
    Faulted(String),
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Returned(results) => {
                let results: Vec<_> = results.iter().map(|bits| format!("{bits:#x}")).collect();
                write!(
                    f,
                    "{}",
                    if results.is_empty() { "nothing".into() } else { results.join(", ") }
                )
            }
            Self::Trapped(code) => write!(f, "trap {code}"),
            Self::Faulted(fault) => write!(f, "a fault: {fault}"),
        }
    }
}

/// Under test, a `firmware` function of this name takes a trap handle and an `i32`. Unless that
/// has a low byte of zero, it raises a trap with that byte as its code.
pub(crate) const RAISE: &str = "raise";

/// What every other firmware function does to each root, after adding it to its arguments.
pub(crate) fn moved(root: u64) -> u64 {
    root ^ 0x1234
}

/// A call from generated code to a `firmware` function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FirmwareCall {
    /// The index of the function in its module.
    pub firmware: usize,
    /// The bits of the arguments.
    pub arguments: Vec<u64>,
}

impl FirmwareCall {
    /// The results that every firmware function gives under test: a hash of the call.
    ///
    /// It also reads and changes `shared`, the module's first byte of data, so that a load or a
    /// store that was moved across the call shows.
    pub fn answer(&self, shared: Option<&mut u8>) -> impl Iterator<Item = u64> + use<> {
        let mix = |hash: u64, word: u64| {
            (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
        };
        let mut hash = self.arguments.iter().copied().fold(self.firmware as u64 + 1, mix);
        if let Some(byte) = shared {
            hash = mix(hash, (*byte).into());
            *byte = byte.wrapping_add(1);
        }
        (1..).map(move |position| mix(hash, position))
    }
}

/// The visible effects of one call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Observation {
    /// How it ended.
    pub outcome: Outcome,
    /// The module's data afterwards.
    pub data: Vec<Vec<u8>>,
    /// Its calls to firmware, in order.
    pub firmware_calls: Vec<FirmwareCall>,
}

impl Observation {
    /// The first way in which this differs from `expected`.
    pub fn difference(&self, expected: &Self) -> Option<String> {
        if self.outcome != expected.outcome {
            return Some(format!("expected {}, got {}", expected.outcome, self.outcome));
        }
        if self.firmware_calls != expected.firmware_calls {
            let (ours, theirs) = (&self.firmware_calls, &expected.firmware_calls);
            let at = ours.iter().zip(theirs).take_while(|(a, b)| a == b).count();
            return Some(format!(
                "firmware call {at}: expected {:x?}, got {:x?}",
                theirs.get(at),
                ours.get(at)
            ));
        }
        let (piece, (ours, theirs)) =
            self.data.iter().zip(&expected.data).enumerate().find(|(_, (a, b))| a != b)?;
        let at = ours.iter().zip(theirs).take_while(|(a, b)| a == b).count();
        Some(format!(
            "byte {at} of data {piece}: expected {:#04x}, got {:#04x}",
            theirs[at], ours[at]
        ))
    }
}
