//! The shape of the code: which crate and which module may use which.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use staffrelay_system_tests::every_service;
use syn::{UseTree, visit::Visit};

/// Each may use only those before it.
const ROOMS: [&str; 6] = ["shared-kernel", "unit-of-work", "sheet", "web", "operations", "service-host"];

type Module = Vec<String>;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Every path that a file names, in imports and in code. Inline modules are tests, and are left out.
#[derive(Default)]
struct Named(Vec<Module>);

impl Named {
    fn add_tree(&mut self, start: &[String], tree: &UseTree) {
        let with = |name: &syn::Ident| [start, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.add_tree(&with(&path.ident), &path.tree),
            UseTree::Group(group) => group.items.iter().for_each(|tree| self.add_tree(start, tree)),
            UseTree::Name(name) => self.0.push(with(&name.ident)),
            UseTree::Rename(rename) => self.0.push(with(&rename.ident)),
            UseTree::Glob(_) => self.0.push(start.to_vec()),
        }
    }
}

impl Visit<'_> for Named {
    fn visit_use_tree(&mut self, tree: &UseTree) {
        self.add_tree(&[], tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.0.extend(
            (path.segments.len() > 1).then(|| path.segments.iter().map(|part| part.ident.to_string()).collect()),
        );
        syn::visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}
}

fn modules(folder: &Path, parent: &[String]) -> BTreeMap<Module, Named> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let module = if ["lib", "mod"].contains(&name) { parent.to_vec() } else { [parent, &[name.into()]].concat() };
        if path.is_dir() {
            found.extend(modules(&path, &module));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let mut named = Named::default();
            named.visit_file(&syn::parse_file(&fs::read_to_string(&path).unwrap()).unwrap());
            found.insert(module, named);
        }
    }
    found
}

/// The file that a path leads to. Another crate's path ends at the file that names it.
fn target(from: &Module, path: &Module, all: &BTreeMap<Module, Named>) -> Module {
    let mut module = from.clone();
    for step in path {
        match step.as_str() {
            "crate" => module.clear(),
            "super" => drop(module.pop()),
            "self" => {}
            _ if all.contains_key(&[&module[..], std::slice::from_ref(step)].concat()) => module.push(step.clone()),
            _ => break,
        }
    }
    module
}

#[test]
fn no_module_of_the_host_imports_itself_through_others() {
    for room in &ROOMS[1..] {
        let all = modules(&root().join("crates").join(room).join("src"), &[]);
        let mut uses: BTreeMap<&Module, BTreeSet<Module>> = BTreeMap::new();
        for (module, named) in &all {
            uses.insert(
                module,
                named.0.iter().map(|path| target(module, path, &all)).filter(|to| to != module).collect(),
            );
        }
        assert!(uses.values().filter(|used| !used.is_empty()).count() > 2, "{room} was not understood: {uses:?}");
        while let Some(leaf) = uses.keys().copied().find(|module| uses[module].iter().all(|to| !uses.contains_key(to)))
        {
            uses.remove(leaf);
        }
        assert!(uses.is_empty(), "{room} has a circle among {:?}", uses.keys());
    }
}

#[test]
fn the_crates_depend_one_way_and_the_lower_ones_not_on_axum() {
    for (place, room) in ROOMS.iter().enumerate() {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["tree", "--offline", "--edges=normal", "--prefix=none", &format!("--package=staffrelay-{room}")]);
        let tree = String::from_utf8(cargo.current_dir(root()).output().unwrap().stdout).unwrap();
        let used: Vec<_> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
        assert!(used.contains(&"serde"), "{room}: {tree}");
        let mut ours = used.iter().filter_map(|name| name.strip_prefix("staffrelay-"));
        assert!(ours.all(|name| ROOMS[..=place].contains(&name)), "{room}: {tree}");
        assert_eq!(used.contains(&"axum"), ROOMS[..=place].contains(&"web"), "{room}");
    }
}

#[test]
fn a_services_rules_and_queries_know_nothing_of_http() {
    const INNER: [&str; 2] = ["db", "domain"];
    for listed in every_service() {
        let all = modules(&root().join("services").join(listed.name).join("src"), &[]);
        let is_inner = |module: &Module| module.first().is_some_and(|first| INNER.contains(&first.as_str()));
        for (module, named) in all.iter().filter(|(module, _)| is_inner(module)) {
            for path in &named.0 {
                let is_http = ["axum", "utoipa_axum", "service_host", "web", "operations"].contains(&path[0].as_str());
                assert!(!is_http && is_inner(&target(module, path, &all)), "{}: {module:?} uses {path:?}", listed.name);
            }
        }
    }
}
