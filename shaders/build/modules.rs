//! Writes one Rust module for each folder, which holds the folder's kernels and its Rust files.

use std::collections::BTreeMap;
use std::path::Path;

use super::link::Kernel;
use super::source::File;
use super::translate::LaunchStruct;

#[derive(Default)]
struct Module {
    code: String,
    children: BTreeMap<String, Module>,
}

impl Module {
    fn add(&mut self, folder: &str, code: &str) {
        let mut module = self;
        for name in folder.split_terminator('/') {
            module = module.children.entry(name.to_owned()).or_default();
        }
        module.code += code;
    }

    fn text(&self) -> String {
        let children = self.children.iter().map(|(name, child)| format!("pub mod {name} {{\n{}}}\n", child.text()));
        children.fold(self.code.clone(), |text, child| text + &child)
    }
}

pub fn write(root: &Path, files: &[File], kernels: &[Kernel], launch_structs: &[LaunchStruct]) -> String {
    let mut top = Module::default();
    for file in files.iter().filter(|file| file.is_rust()) {
        let path = root.join(&file.path);
        let name = path.file_stem().unwrap_or_default().display();
        top.add(file.folder(), &format!("#[path = {path:?}]\npub mod {name};\n"));
    }
    let mut all = String::new();
    for Kernel { file, entry, wgsl } in kernels {
        let name = &entry.name;
        let function = &file.items[entry.item].name;
        let value = format!("crate::Kernel {{ entry: {function:?}, sources: &[{wgsl:?}] }}");
        let comment = format!("/// `{function}` in `{}`.", file.path);
        top.add(file.folder(), &format!("{comment}\npub static {name}: crate::Kernel = {value};\n"));
        if !entry.is_probe {
            all += &format!("&{}::{name}, ", rust_path(file.folder()));
        }
    }
    top.code += "/// Every kernel, so that a test can tell that it has seen them all.\n";
    top.code += &format!("pub static ALL: &[&Kernel] = &[{all}];\n");
    for LaunchStruct { path, name, fields } in launch_structs {
        top.code += &format!(
            "impl Constants for {}::{name} {{
                const NAME: &'static str = {name:?};
                const FIELDS: &'static [(&'static str, &'static str)] = &{fields:?};
            }}\n",
            rust_path(path)
        );
    }
    top.text()
}

fn rust_path(path: &str) -> String {
    path.trim_end_matches(".rs").replace('/', "::")
}
