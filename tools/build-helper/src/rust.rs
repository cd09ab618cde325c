//! Writing Rust. Text from a spec reaches generated code only through this module, as a checked
//! identifier, an escaped literal or a doc comment that is plain text.

use std::fmt;

use crate::{Diagnostic, Location};

const KEYWORDS: &[&str] = &[
    "abstract", "as", "async", "await", "become", "box", "break", "const", "continue", "do", "dyn",
    "else", "enum", "extern", "false", "final", "fn", "for", "gen", "if", "impl", "in", "let",
    "loop", "macro", "match", "mod", "move", "mut", "override", "priv", "pub", "ref", "return",
    "static", "struct", "trait", "true", "try", "type", "typeof", "unsafe", "unsized", "use",
    "virtual", "where", "while", "yield",
];

/// Words that are not identifiers even after `r#`.
const FORBIDDEN: &[&str] = &["_", "Self", "crate", "self", "super"];

/// A valid Rust identifier. A keyword displays in its raw form, such as `r#move`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Ident(String);

impl Ident {
    /// Checks `name` as it stands; an error points to `location`.
    pub fn new(name: &str, location: impl Into<Location>) -> Result<Ident, Diagnostic> {
        let well_formed = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !well_formed || FORBIDDEN.contains(&name) {
            let message = format!("`{}` cannot be a name in Rust", name.escape_debug());
            return Err(Diagnostic::error(location, message).help(
                "start with a letter, use only ASCII letters, digits and `_`, \
                 and avoid `self`, `super` and `crate`",
            ));
        }
        Ok(Ident(if KEYWORDS.contains(&name) { format!("r#{name}") } else { name.to_owned() }))
    }

    /// For a function or a parameter: `fadd.s` and `FADD_S` become `fadd_s`.
    pub fn snake_case(name: &str, location: impl Into<Location>) -> Result<Ident, Diagnostic> {
        Ident::new(&words(name).join("_"), location)
    }

    /// For a constant: `fadd.s` and `FaddS` become `FADD_S`.
    pub fn upper_case(name: &str, location: impl Into<Location>) -> Result<Ident, Diagnostic> {
        Ident::new(&words(name).join("_").to_ascii_uppercase(), location)
    }

    /// For a type or a variant: `fadd.s` and `FADD_S` become `FaddS`.
    pub fn camel_case(name: &str, location: impl Into<Location>) -> Result<Ident, Diagnostic> {
        let mut words = words(name);
        for initial in words.iter_mut().filter_map(|word| word.get_mut(..1)) {
            initial.make_ascii_uppercase();
        }
        Ident::new(&words.concat(), location)
    }

    /// The identifier as it is written in Rust.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Ident {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Splits at `.`, `-`, `_` and where a capital follows a small letter, and lowers the case.
fn words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut after_small_letter = false;
    for c in name.chars() {
        let separator = matches!(c, '.' | '-' | '_');
        if separator || (after_small_letter && c.is_ascii_uppercase()) {
            words.push(String::new());
        }
        if let (false, Some(word)) = (separator, words.last_mut()) {
            word.push(c.to_ascii_lowercase());
        }
        after_small_letter = c.is_ascii_lowercase() || (after_small_letter && c.is_ascii_digit());
    }
    words.retain(|word| !word.is_empty());
    words
}

/// `text` as a string literal, quotes included.
pub fn string(text: &str) -> String {
    format!("\"{}\"", text.escape_default())
}

/// `text` as `///` lines, each starting with `indent` and ending with a newline.
///
/// Inline `code` keeps its meaning. Other Markdown is escaped, so the text cannot become a
/// doctest, a link or HTML.
pub fn doc(indent: &str, text: &str) -> String {
    let lines = text.trim().lines();
    let lines = lines.map(|line| format!("{indent}/// {}", escape_markdown(&one_line(line))));
    lines.map(|line| format!("{}\n", line.trim_end())).collect()
}

/// `text` made safe to follow `// `: one line, with no control characters.
pub fn one_line(text: &str) -> String {
    let reorders_text = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(|c: char| c.is_control() || reorders_text(c), " ").trim().to_owned()
}

fn escape_markdown(line: &str) -> String {
    let code_is_paired = line.matches('`').count().is_multiple_of(2) && !line.contains("``");
    let leading_digits = line.bytes().take_while(u8::is_ascii_digit).count();
    let mut escaped = String::new();
    let mut in_code = false;
    for (at, c) in line.char_indices() {
        let opens_block = (at == 0 && "#>-+=".contains(c))
            || (at > 0 && at == leading_digits && ".)".contains(c));
        if c == '`' && code_is_paired {
            in_code = !in_code;
        } else if !in_code && (opens_block || "\\`[]<*~|".contains(c)) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}
