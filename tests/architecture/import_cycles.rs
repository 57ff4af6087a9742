//! No modules import each other in a circle.
//!
//! A folder counts as one module to its siblings. So two features may not use each other, even
//! through different files.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    source::{Crate, Segments},
    workspace,
};

/// For each module, the modules that it uses, each with a file in which it does so.
type Graph = BTreeMap<Segments, BTreeMap<Segments, String>>;

fn import_graph(krate: &Crate) -> Graph {
    let mut graph = Graph::new();
    for (name, module) in &krate.modules {
        for path in &module.paths {
            let target = krate.resolve(name, path);
            if target == *name {
                continue;
            }

            // Both ends are cut to the level at which their paths part.
            let shared = name.iter().zip(&target).take_while(|(a, b)| a == b).count();
            let from = name.iter().take(shared + 1).cloned().collect();
            let to = target.iter().take(shared + 1).cloned().collect();
            let file = workspace::relative(&module.file);
            graph.entry(from).or_default().insert(to, file);
        }
    }
    graph
}

fn reaches(graph: &Graph, start: &Segments, goal: &Segments) -> bool {
    let mut seen = BTreeSet::new();
    let mut pending = vec![start];
    while let Some(module) = pending.pop() {
        if module == goal {
            return true;
        }
        if seen.insert(module) {
            pending.extend(graph.get(module).into_iter().flat_map(BTreeMap::keys));
        }
    }
    false
}

fn imports_in_cycles(graph: &Graph) -> Vec<String> {
    let mut found = Vec::new();
    for (from, targets) in graph {
        for (to, file) in targets {
            if reaches(graph, to, from) {
                let from = from.join("::");
                let to = to.join("::");
                found.push(format!("{file}: crate::{from} uses crate::{to}"));
            }
        }
    }
    found
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let crates = [
        workspace::product_crates(),
        workspace::crates_in(&["tests", "tools"]),
    ];
    let folders = crates
        .concat()
        .into_iter()
        .flat_map(|folder| [folder.join("src"), folder.join("tests/it")])
        .filter(|folder| folder.exists());

    let mut imports = 0;
    let mut faults = Vec::new();
    for folder in folders {
        let graph = import_graph(&Crate::read(&folder));
        imports += graph.values().map(BTreeMap::len).sum::<usize>();
        faults.extend(imports_in_cycles(&graph));
    }

    assert!(imports > 500, "only {imports} imports were understood");
    assert!(
        faults.is_empty(),
        "these imports are part of a circle:\n{}",
        faults.join("\n")
    );
}
