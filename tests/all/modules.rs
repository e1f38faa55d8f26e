//! No module of the library or of the binary depends on itself by way of its siblings.
//!
//! A module stands for all the files below it. What a parent defines itself is its children's
//! common ground, and is left out.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};
use syn::{Item, UseTree, Visibility};

use crate::support::root;

type Names = Vec<String>;

#[derive(Default)]
struct Module {
    /// The path of each name that it imports or exports.
    imports: BTreeMap<String, Names>,
    /// Every path in it, but for what it only exports.
    paths: Vec<Names>,
}

fn paths_of(tree: &UseTree) -> Vec<(String, Names)> {
    match tree {
        UseTree::Name(name) => vec![(name.ident.to_string(), vec![name.ident.to_string()])],
        UseTree::Rename(name) => vec![(name.rename.to_string(), vec![name.ident.to_string()])],
        UseTree::Glob(_) => vec![("*".into(), Vec::new())],
        UseTree::Group(group) => group.items.iter().flat_map(paths_of).collect(),
        UseTree::Path(start) => {
            let longer = |(name, rest)| (name, [vec![start.ident.to_string()], rest].concat());
            paths_of(&start.tree).into_iter().map(longer).collect()
        }
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Use(import) => {
                let found = paths_of(&import.tree);
                if matches!(import.vis, Visibility::Inherited) {
                    self.paths.extend(found.iter().map(|(_, path)| path.clone()));
                }
                self.imports.extend(found);
            }
            Item::Mod(_) => {}
            _ => visit::visit_item(self, item),
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.paths.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }
}

#[derive(Default)]
struct Crate(BTreeMap<Names, Module>);

impl Crate {
    fn read(&mut self, at: Names, file: &Path) {
        let (code, mut module) = (syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap(), Module::default());
        module.visit_file(&code);
        for item in code.items {
            if let Item::Mod(child) = item
                && let name = child.ident.to_string()
                && !["tests", "fuzzing"].contains(&&*name)
                && let files = [format!("{name}.rs"), format!("{name}/mod.rs")].map(|end| file.with_file_name(end))
                && let Some(file) = files.iter().find(|file| file.exists())
            {
                self.read([&at[..], &[name]].concat(), file);
            }
        }
        self.0.insert(at, module);
    }

    /// The module that defines what a path leads to. For another crate's, it is the one that imports it.
    fn resolve(&self, mut at: Names, path: &[String]) -> Names {
        let Some((first, rest)) = path.split_first() else { return at };
        match (first.as_str(), self.0[&at].imports.get(first)) {
            ("crate", _) => at.clear(),
            ("super", _) => _ = at.pop(),
            ("self", _) => {}
            _ if self.0.contains_key(&[&at[..], &path[..1]].concat()) => at.push(first.clone()),
            (_, Some(source)) if source[0] != *first => return self.resolve(at, source),
            _ => return at,
        }
        self.resolve(at, rest)
    }

    /// The dependencies between siblings that lie on a cycle or between two.
    fn cycles(&self) -> BTreeSet<[String; 2]> {
        let mut edges = BTreeSet::new();
        for (from, module) in &self.0 {
            for to in module.paths.iter().map(|path| self.resolve(from.clone(), path)) {
                if let Some(apart) = from.iter().zip(&to).position(|(own, other)| own != other) {
                    edges.insert([from, &to].map(|module| module[..=apart].join("::")));
                }
            }
        }
        assert!(edges.len() > self.0.len(), "the paths were not understood");
        loop {
            let all = edges.clone();
            edges.retain(|[from, to]| {
                all.iter().any(|[_, end]| end == from) && all.iter().any(|[start, _]| start == to)
            });
            if edges == all {
                return edges;
            }
        }
    }
}

#[test]
fn there_is_no_cycle() {
    for file in ["host/src/lib.rs", "host/src/bin/mrhost/main.rs"] {
        let mut modules = Crate::default();
        modules.read(Vec::new(), &root().join(file));
        assert_eq!(modules.cycles(), BTreeSet::new(), "in {file}");
    }
}
