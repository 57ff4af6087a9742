//! Reading a crate's modules, and what each of them names.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use proc_macro2::{TokenStream, TokenTree};
use syn::{UseTree, visit::Visit};

use crate::workspace;

/// The segments of a path, such as `["crate", "plans", "rules"]`.
pub type Segments = Vec<String>;

/// One file, without its unit tests.
#[derive(Default)]
pub struct Module {
    pub file: PathBuf,
    /// The paths in its imports and code.
    pub paths: Vec<Segments>,
    pub string_literals: Vec<String>,
    pub structs: Vec<syn::ItemStruct>,
    pub has_async_function: bool,
}

/// A crate's modules, by their paths from its root.
pub struct Crate {
    pub modules: BTreeMap<Segments, Module>,
}

impl Crate {
    pub fn read(source_folder: &Path) -> Self {
        let mut modules = BTreeMap::new();
        for file in workspace::files(source_folder, "rs") {
            let relative = file.strip_prefix(source_folder).unwrap().with_extension("");
            let is_separate_program = relative.starts_with("bin")
                || (relative == Path::new("main") && source_folder.join("lib.rs").exists());
            if is_separate_program {
                continue;
            }

            let name = relative
                .iter()
                .map(|part| part.to_str().unwrap().to_owned())
                .filter(|part| !["lib", "main", "mod"].contains(&part.as_str()))
                .collect();
            let syntax = syn::parse_file(&fs::read_to_string(&file).unwrap()).unwrap();
            let mut module = Module {
                file,
                ..Module::default()
            };
            module.visit_file(&syntax);
            modules.insert(name, module);
        }
        Self { modules }
    }

    /// The module that a path leads to. A path into another crate ends at the module that has it.
    pub fn resolve(&self, from: &Segments, path: &Segments) -> Segments {
        let mut module = from.clone();
        for segment in path {
            match segment.as_str() {
                "self" => {}
                "crate" => module.clear(),
                "super" => {
                    module.pop();
                }
                child => {
                    module.push(child.to_owned());
                    if !self.modules.contains_key(&module) {
                        module.pop();
                        break;
                    }
                }
            }
        }
        module
    }
}

impl Module {
    fn add_imports(&mut self, prefix: &[String], tree: &UseTree) {
        let extended = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.add_imports(&extended(&path.ident), &path.tree),
            UseTree::Name(name) => self.paths.push(extended(&name.ident)),
            UseTree::Rename(rename) => self.paths.push(extended(&rename.ident)),
            UseTree::Glob(_) => self.paths.push(prefix.to_vec()),
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.add_imports(prefix, tree);
                }
            }
        }
    }

    /// A macro's arguments need not be Rust, so only their literals are read.
    fn add_literals(&mut self, tokens: TokenStream) {
        for token in tokens {
            match token {
                TokenTree::Group(group) => self.add_literals(group.stream()),
                TokenTree::Literal(literal) => self.visit_lit(&syn::Lit::new(literal)),
                TokenTree::Ident(_) | TokenTree::Punct(_) => {}
            }
        }
    }
}

impl Visit<'_> for Module {
    fn visit_use_tree(&mut self, tree: &UseTree) {
        self.add_imports(&[], tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            let segments = path.segments.iter().map(|part| part.ident.to_string());
            self.paths.push(segments.collect());
        }
        syn::visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.add_literals(call.tokens.clone());
    }

    fn visit_lit_str(&mut self, literal: &syn::LitStr) {
        self.string_literals.push(literal.value());
    }

    fn visit_item_struct(&mut self, item: &syn::ItemStruct) {
        self.structs.push(item.clone());
        syn::visit::visit_item_struct(self, item);
    }

    fn visit_signature(&mut self, signature: &syn::Signature) {
        self.has_async_function |= signature.asyncness.is_some();
        syn::visit::visit_signature(self, signature);
    }

    // Doc comments are attributes, and what they mention is not used.
    fn visit_attribute(&mut self, _: &syn::Attribute) {}

    // `pub(in path)` and `pub(super)` import nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    // An inline module holds unit tests.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}
}
