//! Inside a service, the name of a file or folder says what it may use.

use crate::{
    source::{Crate, Module, Segments},
    workspace,
};

const HTTP_CRATES: [&str; 6] = [
    "axum",
    "utoipa_axum",
    "http_server",
    "web",
    "operations",
    "service_host",
];
const SQL_CRATES: [&str; 2] = ["sea_orm", "sqlx"];
/// The parts of `unit_of_work` that run or build queries.
const SQL_ITEMS: [&str; 5] = ["Unit", "TenantScope", "Rows", "View", "tenant_sql"];

fn services() -> Vec<Crate> {
    workspace::crates_in(&["services"])
        .iter()
        .map(|folder| Crate::read(&folder.join("src")))
        .collect()
}

fn is_in(module: &Segments, layers: &[&str]) -> bool {
    module.iter().any(|part| layers.contains(&part.as_str()))
}

fn is_http(path: &Segments) -> bool {
    HTTP_CRATES.contains(&path[0].as_str())
}

fn is_sql(path: &Segments) -> bool {
    SQL_CRATES.contains(&path[0].as_str()) || (path[0] == "unit_of_work" && is_in(path, &SQL_ITEMS))
}

/// What the modules of `layer` use, though it is `forbidden` or in none of the `allowed` layers.
fn forbidden_uses(layer: &str, allowed: &[&str], forbidden: fn(&Segments) -> bool) -> Vec<String> {
    let mut checked = 0;
    let mut faults = Vec::new();
    for service in services() {
        for (name, module) in &service.modules {
            if !is_in(name, &[layer]) {
                continue;
            }
            checked += 1;
            for path in &module.paths {
                if forbidden(path) || !is_in(&service.resolve(name, path), allowed) {
                    let file = workspace::relative(&module.file);
                    faults.push(format!("{file} uses {}", path.join("::")));
                }
            }
        }
    }
    assert!(checked > 0, "no service has a module named {layer}");
    faults
}

#[test]
fn rules_know_nothing_of_http_or_sql() {
    let mut faults = forbidden_uses("rules", &["rules", "model"], |path| {
        is_http(path) || is_sql(path)
    });
    for (name, module) in services().iter().flat_map(|service| &service.modules) {
        if is_in(name, &["rules"]) && module.has_async_function {
            let file = workspace::relative(&module.file);
            faults.push(format!("{file} has an async function"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn models_use_only_other_models() {
    let faults = forbidden_uses("model", &["model"], is_http);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn queries_know_nothing_of_http() {
    let faults = forbidden_uses("queries", &["queries", "rules", "model"], is_http);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// Whether one of a struct's attributes has this word, as `#[derive(Serialize)]` has `Serialize`.
fn has_attribute(item: &syn::ItemStruct, attribute: &str, word: &str) -> bool {
    item.attrs
        .iter()
        .filter(|candidate| candidate.path().is_ident(attribute))
        .filter_map(|candidate| candidate.meta.require_list().ok())
        .flat_map(|list| list.tokens.clone())
        .any(|token| token.to_string() == word)
}

fn rows_that_are_answers(module: &Module) -> impl Iterator<Item = String> {
    module
        .structs
        .iter()
        .filter(|item| has_attribute(item, "derive", "DeriveEntityModel"))
        .filter(|row| {
            let serialises_its_columns =
                has_attribute(row, "derive", "Serialize") && !has_attribute(row, "serde", "into");
            serialises_its_columns || has_attribute(row, "derive", "ToSchema")
        })
        .map(|_| workspace::relative(&module.file))
}

#[test]
fn no_row_is_an_answer() {
    let services = services();
    let faults: Vec<_> = services
        .iter()
        .flat_map(|service| service.modules.values())
        .flat_map(rows_that_are_answers)
        .collect();
    assert!(
        faults.is_empty(),
        "convert these rows to a type of `api_types`, with `#[serde(into = …)]`:\n{}",
        faults.join("\n")
    );
}
