//! What a program needs of a device, in all and for its largest functions.

use crate::session::Session;
use rvjit::{Census, Compiled, FunctionId};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::Write;

/// How many functions are listed for each of code, workspace and frame.
const LARGEST: usize = 5;

/// One line for each kind of memory: its name, its bytes, and what that figure covers.
pub fn summary(census: &Census, session: &Session) -> String {
    let functions = &census.functions;
    let (stack_bytes, recurses) = deepest_stack(census);
    let stack_note = match recurses {
        true => "the deepest direct calls, without their recursion, indirect calls or firmware",
        false => "the deepest direct calls, without indirect calls or firmware",
    };
    let workspace_bytes = functions.iter().map(Compiled::workspace_bytes).max().unwrap_or(0);
    let count = match functions.len() {
        1 => "1 function".into(),
        count => format!("{count} functions"),
    };
    let mut totals = vec![
        ("code", session.jit.memory().used() as u64, count),
        ("workspace", workspace_bytes as u64, "enough for any of its functions".into()),
    ];
    totals.extend(session.regions.iter().cloned());
    totals.push(("stack", stack_bytes as u64, stack_note.into()));

    let mut text = String::new();
    for (name, bytes, note) in totals {
        _ = writeln!(text, "{name:<10}{bytes:>10}  {note}");
    }
    _ = writeln!(text, "\n{:>10}{:>10}{:>10}  largest functions", "code", "workspace", "frame");
    let names: HashMap<_, _> = session.functions.iter().map(|(name, id)| (*id, name)).collect();
    for function in largest(functions) {
        let name = names
            .get(&function.id())
            .map_or("(a helper)".into(), |it| it.escape_debug().to_string());
        let (code, workspace) = (function.code_bytes(), function.workspace_bytes());
        _ = writeln!(text, "{code:>10}{workspace:>10}{:>10}  {name}", function.frame_bytes());
    }
    text
}

/// The functions that lead in any column, by falling size of code.
fn largest(functions: &[Compiled]) -> Vec<&Compiled> {
    let mut chosen = BTreeSet::new();
    for size in [Compiled::code_bytes, Compiled::workspace_bytes, Compiled::frame_bytes] {
        let mut order: Vec<_> = (0..functions.len()).collect();
        order.sort_by_key(|&at| std::cmp::Reverse(size(&functions[at])));
        chosen.extend(order.into_iter().take(LARGEST));
    }
    let mut chosen: Vec<_> = chosen.into_iter().map(|at| &functions[at]).collect();
    chosen.sort_by_key(|function| std::cmp::Reverse(function.code_bytes()));
    chosen
}

/// The stack of the deepest chain of direct calls, and whether a call back into a chain was left out.
fn deepest_stack(census: &Census) -> (usize, bool) {
    let frames: HashMap<_, _> =
        census.functions.iter().map(|it| (it.id(), it.frame_bytes())).collect();
    let mut waiting = HashMap::<FunctionId, Vec<FunctionId>>::new();
    for &(caller, callee) in &census.calls {
        waiting.entry(caller).or_default().push(callee);
    }
    let (mut depths, mut open, mut recurses) = (HashMap::new(), HashSet::new(), false);
    for root in census.functions.iter().map(Compiled::id) {
        // Each function of the chain, with the depth of its deepest callee so far. A chain can be
        // as long as the program, so this does not recurse.
        let mut chain = vec![(root, 0)];
        while let Some(&(id, below)) = chain.last() {
            open.insert(id);
            match waiting.get_mut(&id).and_then(Vec::pop) {
                Some(callee) if open.contains(&callee) => recurses = true,
                Some(callee) => chain.push((callee, 0)),
                None => {
                    let depth = *depths.entry(id).or_insert(below + frames.get(&id).unwrap_or(&0));
                    open.remove(&id);
                    chain.pop();
                    chain.last_mut().into_iter().for_each(|(_, below)| *below = depth.max(*below));
                }
            }
        }
    }
    (depths.into_values().max().unwrap_or(0), recurses)
}
