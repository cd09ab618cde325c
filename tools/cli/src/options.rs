//! Options that several commands share.

use clap::{Arg, ArgMatches};

const DEFAULT_MARCH: &str = "rv32imac";

/// `--march ISA`.
pub fn march_arg() -> Arg {
    Arg::new("march")
        .long("march")
        .value_name("ISA")
        .default_value(DEFAULT_MARCH)
        .help("The target, as an ISA string such as rv32imac_zba or rv64gc")
}

/// The value of [`march_arg`].
pub fn march(matches: &ArgMatches) -> &str {
    matches.get_one::<String>("march").map_or(DEFAULT_MARCH, String::as_str)
}
