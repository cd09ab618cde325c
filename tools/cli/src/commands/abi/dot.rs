//! Draws a convention's automaton, by walking the same tables that firmware uses.

use std::collections::{BTreeMap, VecDeque};
use std::io::Write;

use rvjit::abi::{CSignature, CType, Pieces};
use rvjit::{Convention, Target};

use crate::{Failure, Output};

/// Told apart by people with any common colour blindness. An edge takes that of its first type.
const COLOURS: [&str; 6] = ["#222222", "#0072b2", "#009e73", "#d55e00", "#cc79a7", "#e69f00"];

const KEY: &str = "\\nA state shows where the next integer and float go.\
                   \\nStack offsets are for the shortest way there.";

/// A type whose edges are drawn.
struct Edge {
    name: String,
    ty: CType,
    unnamed: bool,
}

/// Some arguments, which lead to a state.
#[derive(Clone)]
struct Path {
    params: Vec<CType>,
    variadic: bool,
    /// How many arguments are named, once one is not.
    named: Option<usize>,
}

struct Walker<'w> {
    convention: Convention,
    target: &'w Target,
}

impl Walker<'_> {
    /// The state after `path`, and where its last argument went.
    fn walk(&self, path: &Path) -> Option<(u32, Option<Pieces>)> {
        let mut signature = CSignature::new(&path.params, None);
        if path.variadic {
            signature = signature.variadic(path.named.unwrap_or(path.params.len()));
        }
        let mut layout = signature.layout(self.convention, self.target).ok()?;
        let last = layout.by_ref().try_fold(None, |_, pieces| pieces.ok().map(Some))?;
        Some((layout.state(), last))
    }

    fn state(&self, path: &Path) -> Option<u32> {
        self.walk(path).map(|(state, _)| state)
    }

    /// Names a state by where the next integer and the next float would go.
    fn label(&self, path: &Path) -> String {
        let next = [CType::PTR, CType::F32].into_iter().filter_map(|ty| {
            let (_, pieces) = self.walk(&path.then(ty, path.named.is_some())?)?;
            Some(pieces?.first()?.location.to_string())
        });
        let mut next: Vec<_> = next.collect();
        next.dedup();
        if next.is_empty() { "full".to_owned() } else { next.join(" ") }
    }
}

impl Path {
    fn then(&self, ty: CType, unnamed: bool) -> Option<Path> {
        let named = match (unnamed, self.named) {
            (true, named) if self.variadic => named.or(Some(self.params.len())),
            (false, None) => None,
            _ => return None,
        };
        Some(Path { params: [&self.params[..], &[ty]].concat(), variadic: self.variadic, named })
    }
}

pub fn draw(
    convention: Convention,
    target: &Target,
    types: Option<&str>,
    output: &mut Output,
) -> Result<(), Failure> {
    let edges = parse_edges(types.unwrap_or(match convention.pointer_size() {
        4 => "i32, i64, f32, f64, ..., i64",
        _ => "i64, i128, f32, f64, ..., i128",
    }))?;
    let walker = Walker { convention, target };
    writeln!(output, "digraph {} {{", quoted(convention.name()))?;
    let title = quoted(&format!("Arguments under {convention}"));
    writeln!(output, "  graph [label={title} + \"{KEY}\", fontname=sans, ranksep=0.3];")?;
    writeln!(output, "  node [shape=box, style=rounded, fontname=sans, height=0.35];")?;
    writeln!(output, "  edge [fontname=sans, fontsize=11];")?;

    let mut waiting = VecDeque::new();
    let mut starts = Vec::new();
    // If both start in the same state, only the variadic one has all the edges.
    for (variadic, name) in [(true, "variadic"), (false, "fixed")] {
        let path = Path { params: Vec::new(), variadic, named: None };
        starts.extend(walker.state(&path).map(|state| (name, state)));
        waiting.push_back(path);
    }
    if let [(_, first), (_, second)] = starts[..]
        && first == second
    {
        starts = vec![("start", first)];
    }
    for (name, state) in starts {
        writeln!(output, "  {name} [shape=plain];\n  {name} -> s{state};")?;
    }

    // Paths with an unnamed argument wait until the others are done, since fewer edges leave them.
    let mut waiting_unnamed = VecDeque::new();
    let mut drawn = Vec::new();
    while let Some(path) = waiting.pop_front().or_else(|| waiting_unnamed.pop_front()) {
        let Some(state) = walker.state(&path).filter(|state| !drawn.contains(state)) else {
            continue;
        };
        drawn.push(state);
        writeln!(output, "  s{state} [label={}];", quoted(&walker.label(&path)))?;
        let mut arrows = BTreeMap::<u32, (usize, Vec<&str>)>::new();
        for (index, edge) in edges.iter().enumerate() {
            let Some(longer) = path.then(edge.ty, edge.unnamed) else { continue };
            let Some(next) = walker.state(&longer) else { continue };
            arrows.entry(next).or_insert((index, Vec::new())).1.push(&edge.name);
            if edge.unnamed { &mut waiting_unnamed } else { &mut waiting }.push_back(longer);
        }
        for (next, (first, names)) in arrows {
            let (label, colour) = (quoted(&format!(" {}", names.join(" "))), COLOURS[first % 6]);
            let style = format!("color=\"{colour}\", fontcolor=\"{colour}\"");
            writeln!(output, "  s{state} -> s{next} [label={label}, {style}];")?;
        }
    }
    Ok(writeln!(output, "}}")?)
}

fn parse_edges(list: &str) -> Result<Vec<Edge>, Failure> {
    let mut storage = vec![CType::I32; 64];
    let signature = CSignature::parse(&format!("void({list})"), &mut storage)
        .map_err(|error| Failure::usage(format!("in --types: {}", error.kind)))?;
    let mut depth = 0;
    let names = list.split(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    });
    let names = names.map(str::trim).filter(|name| *name != "...");
    let edges = signature.params().iter().zip(names).enumerate().map(|(index, (&ty, name))| {
        let unnamed = signature.named().is_some_and(|named| index >= named);
        Edge { name: format!("{}{name}", if unnamed { "..." } else { "" }), ty, unnamed }
    });
    Ok(edges.collect())
}

/// `text` as a Graphviz string that is only text.
fn quoted(text: &str) -> String {
    let text = text.replace(char::is_control, " ").replace('\\', "\\\\").replace('"', "\\\"");
    format!("\"{}\"", text.replace('&', "&amp;"))
}
