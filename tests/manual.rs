//! The README and the pages in `docs/` hold together.

use std::fs;
use std::path::{Path, PathBuf};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Each page's path from the root.
fn pages() -> Vec<String> {
    let markdown_in = |directory: &'static str| {
        let entries = fs::read_dir(Path::new(ROOT).join(directory)).unwrap();
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        names.filter(|name| name.ends_with(".md")).map(move |name| format!("{directory}{name}"))
    };
    markdown_in("").chain(markdown_in("docs/")).collect()
}

fn read(page: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new(ROOT).join(page)).unwrap()
}

/// The lines outside code blocks.
fn prose(text: &str) -> impl Iterator<Item = &str> {
    text.split("```").step_by(2).flat_map(str::lines)
}

/// The anchor that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.chars().filter(|&c| c.is_alphanumeric() || "-_".contains(c)).collect()
}

/// The file and anchor of each relative link in a page.
fn links(page: &str) -> Vec<(PathBuf, String)> {
    let (here, text) = (Path::new(ROOT).join(page), read(page));
    let outside_code = prose(&text).flat_map(|line| line.split('`').step_by(2));
    let targets = outside_code.flat_map(|text| text.split("](").skip(1));
    targets
        .filter_map(|rest| Some(rest.split_once(')')?.0))
        .filter(|target| !target.contains("://"))
        .map(|target| match target.split_once('#').unwrap_or((target, "")) {
            ("", anchor) => (here.clone(), anchor.to_owned()),
            (file, anchor) => (here.parent().unwrap().join(file), anchor.to_owned()),
        })
        .collect()
}

fn has_heading(file: &Path, wanted: &str) -> bool {
    prose(&read(file)).any(|line| line.starts_with('#') && anchor(line) == wanted)
}

#[test]
fn every_relative_link_resolves() {
    let mut broken = Vec::new();
    for page in pages() {
        for (file, anchor) in links(&page) {
            if !(file.exists() && (anchor.is_empty() || has_heading(&file, &anchor))) {
                broken.push(format!("{page} links to {}#{anchor}", file.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn every_page_with_rust_code_is_a_doctest() {
    let doctests = read("src/manual.rs");
    for page in pages() {
        let text = read(&page);
        assert!(!text.contains("```rust,ignore"), "{page} has code that is not compiled");
        let is_listed = doctests.contains(&format!("\"{page}\""));
        assert!(is_listed || !text.contains("```rust"), "add {page} to src/manual.rs");
    }
}
