//! The reader's limits. Passing one is an error that ends the run.

/// Files included within one another.
pub const INCLUDE_DEPTH: usize = 100;
/// `include` directives followed in one run.
pub const INCLUDES: usize = 10_000;
/// Bytes of source text in one run.
pub const SOURCE_BYTES: usize = 32 << 20;
/// Statements, values or types nested within one another.
pub const NESTING: usize = 500;
/// Class instances whose evaluation waits for another, as in a recursive class.
pub const RECURSION: usize = 1_000;
/// Evaluations of any kind that wait for another, such as fields that name fields.
pub const EVALUATION_DEPTH: usize = 10_000;
/// Elements of a list or a range, and arguments of a dag.
pub const LIST_LENGTH: usize = 1 << 18;
/// Bytes in a string.
pub const STRING_BYTES: usize = 1 << 20;
/// The `n` of `bits<n>`.
pub const BITS_WIDTH: usize = 1 << 16;
/// Parts of one value, counting those of the values in it.
pub const VALUE_SIZE: usize = 1 << 21;
/// Fields of a record, and separately its template arguments and the classes that it derives from.
pub const MEMBERS: usize = 2_000;
/// Records and classes.
pub const RECORDS: usize = 100_000;
/// Steps of evaluation in one run.
pub const STEPS: usize = 50_000_000;
/// Errors, after which the reader gives up.
pub const ERRORS: usize = 100;
/// Bytes in a compiled regular expression.
pub const PATTERN_BYTES: usize = 1 << 16;
