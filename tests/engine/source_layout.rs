//! Holds the source to the rules that `docs/architecture.md` gives for it: a module uses only the
//! layers before it, and no two types share a name. Code that is compiled only for tests is exempt.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Attribute, Item};

/// From the bottom up. The modules of one layer never use each other.
const LAYERS: &[&[&str]] = &[
    &["base"],
    &["sim"],
    &["protocol"],
    &["scenario"],
    &["data"],
    &["formats"],
    &["sql"],
    &["expr"],
    &["plan"],
    &["engine"],
    &["spark", "flink", "snapshots"],
    &["labs"],
    &["run"],
    &["export"],
    &["draft"],
    &["host"],
    &["ui", "cli"],
];

/// A file of the crate, without its test code.
struct SourceFile {
    path: PathBuf,
    /// The path of its module, such as `["flink", "state"]`.
    module: Vec<String>,
    items: Vec<Item>,
}

/// Every module of the crate, found by following the `mod` declarations from `lib.rs`.
fn source_files() -> Vec<SourceFile> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut files = Vec::new();
    let mut unread = vec![(source.join("lib.rs"), Vec::new())];
    while let Some((path, module)) = unread.pop() {
        let mut items = syn::parse_file(&std::fs::read_to_string(&path).unwrap())
            .unwrap()
            .items;
        items.retain(|item| !is_only_for_tests(item));
        for item in &items {
            if let Item::Mod(child) = item
                && child.content.is_none()
            {
                let child_module = [&module[..], &[child.ident.to_string()]].concat();
                let stem = source.join(child_module.join("/"));
                let child_path = if stem.is_dir() {
                    stem.join("mod.rs")
                } else {
                    stem.with_extension("rs")
                };
                unread.push((child_path, child_module));
            }
        }
        files.push(SourceFile {
            path,
            module,
            items,
        });
    }
    files
}

fn is_only_for_tests(item: &Item) -> bool {
    let attributes: &[Attribute] = match item {
        Item::Mod(module) => &module.attrs,
        Item::Use(import) => &import.attrs,
        Item::Fn(function) => &function.attrs,
        Item::Impl(block) => &block.attrs,
        _ => &[],
    };
    attributes.iter().any(|attribute| {
        let text = attribute
            .meta
            .to_token_stream()
            .to_string()
            .replace(' ', "");
        text == "cfg(test)" || text.starts_with("cfg(all(test,")
    })
}

/// The names that come right after the crate's root in the paths of some code. It reads tokens and
/// not the syntax tree, so that it also sees inside macros such as `html!`.
///
/// `depth` is how many `super`s lead to the root from the code's module.
fn names_under_root(code: TokenStream, depth: usize, found: &mut BTreeSet<String>) {
    let mut supers = 0;
    let mut is_at_root = false;
    for token in code {
        match token {
            TokenTree::Punct(punct) if punct.as_char() == ':' => continue,
            TokenTree::Ident(name) if name == "crate" => {
                is_at_root = true;
                continue;
            }
            TokenTree::Ident(name) if name == "super" => {
                supers += 1;
                is_at_root = supers == depth;
                continue;
            }
            TokenTree::Ident(name) if is_at_root => {
                found.insert(name.to_string());
            }
            // As in `use crate::{data, sql::lexer}`.
            TokenTree::Group(group) if is_at_root => {
                for path in group.stream().to_string().split(',') {
                    found.extend(
                        path.split([':', ' '])
                            .find(|name| !name.is_empty())
                            .map(String::from),
                    );
                }
            }
            TokenTree::Group(group) => names_under_root(group.stream(), depth, found),
            _ => {}
        }
        supers = 0;
        is_at_root = false;
    }
}

fn layer_of(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&module))
}

/// The modules that some code uses and must not, given the module that it is in.
fn forbidden_uses(module: &[String], items: &[Item]) -> Vec<String> {
    let own = &module[0];
    let own_layer = layer_of(own).unwrap_or_else(|| panic!("`{own}` has no place in LAYERS"));
    let mut used = BTreeSet::new();
    for item in items {
        names_under_root(item.to_token_stream(), module.len(), &mut used);
    }
    used.retain(|other| other != own && layer_of(other).is_some_and(|layer| layer >= own_layer));
    used.into_iter().collect()
}

#[test]
fn a_module_uses_only_the_layers_before_it() {
    let mut violations = Vec::new();
    for file in source_files().iter().filter(|file| !file.module.is_empty()) {
        for used in forbidden_uses(&file.module, &file.items) {
            violations.push(format!("{} uses `{used}`", file.path.display()));
        }
    }
    assert_eq!(violations, Vec::<String>::new());
}

#[test]
fn the_check_of_layers_sees_every_way_of_naming_a_module() {
    let in_flink_state = |code: &str| {
        let module = ["flink".to_owned(), "state".to_owned()];
        forbidden_uses(&module, &syn::parse_file(code).unwrap().items)
    };
    assert_eq!(in_flink_state("use crate::labs::Labs;"), ["labs"]);
    assert_eq!(
        in_flink_state("use crate::{data::Row, spark::Stage};"),
        ["spark"]
    );
    assert_eq!(in_flink_state("use super::super::run;"), ["run"]);
    assert_eq!(
        in_flink_state("fn f() { html! { crate::ui::main() } }"),
        ["ui"]
    );
    assert!(in_flink_state("use super::time; use crate::{flink, sim};").is_empty());
}

#[test]
fn no_two_types_share_a_name() {
    let mut files_by_name: BTreeMap<String, Vec<PathBuf>> = BTreeMap::new();
    for file in source_files() {
        for item in &file.items {
            let name = match item {
                Item::Struct(item) => &item.ident,
                Item::Enum(item) => &item.ident,
                Item::Trait(item) => &item.ident,
                Item::Type(item) => &item.ident,
                _ => continue,
            };
            files_by_name
                .entry(name.to_string())
                .or_default()
                .push(file.path.clone());
        }
    }
    files_by_name.retain(|_, files| files.len() > 1);
    assert_eq!(files_by_name, BTreeMap::new());
}
