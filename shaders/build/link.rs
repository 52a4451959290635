//! Gathers for each kernel the items that it uses, and no others.

use std::collections::{BTreeMap, BTreeSet};

use super::source::{Body, Entry, Fault, File, Item, outside_names};

pub struct Kernel<'a> {
    pub file: &'a File,
    pub entry: &'a Entry,
    pub wgsl: String,
}

/// Where an item is: the index of its file, and its index there.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    file: usize,
    item: usize,
}

struct Linker<'a> {
    files: &'a [File],
    /// For each file, the files that it imports itself.
    imports: Vec<Vec<usize>>,
    by_name: BTreeMap<&'a str, Vec<Place>>,
}

pub fn link(files: &[File]) -> Result<Vec<Kernel<'_>>, Fault> {
    let linker = Linker::new(files)?;
    let mut kernels = Vec::new();
    let mut used = BTreeSet::new();
    for (index, file) in files.iter().enumerate() {
        let mut available = BTreeSet::new();
        linker.follow_imports(index, &mut Vec::new(), &mut available)?;
        for entry in &file.entries {
            let places = linker.items_of_kernel(Place { file: index, item: entry.item }, &available)?;
            kernels.push(Kernel { file, entry, wgsl: linker.join(&places)? });
            used.extend(places);
        }
    }
    linker.refuse_unused(&used)?;
    Ok(kernels)
}

impl<'a> Linker<'a> {
    fn new(files: &'a [File]) -> Result<Self, Fault> {
        let mut linker = Self { files, imports: Vec::new(), by_name: BTreeMap::new() };
        for (index, file) in files.iter().enumerate() {
            let mut imports = Vec::new();
            for import in &file.imports {
                let unknown = || Fault::new(&file.path, import.line, format!("there is no file `{}`", import.path));
                imports.push(files.iter().position(|other| other.path == import.path).ok_or_else(unknown)?);
            }
            linker.imports.push(imports);
            for (item, Item { name, .. }) in file.items.iter().enumerate() {
                linker.by_name.entry(name).or_default().push(Place { file: index, item });
            }
        }
        Ok(linker)
    }

    fn item(&self, place: Place) -> &'a Item {
        &self.files[place.file].items[place.item]
    }

    fn path(&self, place: Place) -> &'a str {
        &self.files[place.file].path
    }

    fn fault(&self, place: Place, cause: String) -> Fault {
        Fault::new(self.path(place), self.item(place).line, cause)
    }

    /// Adds `file` and all that it imports to `found`. `trail` holds the files whose imports led here.
    fn follow_imports(&self, file: usize, trail: &mut Vec<usize>, found: &mut BTreeSet<usize>) -> Result<(), Fault> {
        if !found.insert(file) {
            return Ok(());
        }
        trail.push(file);
        for (&next, import) in self.imports[file].iter().zip(&self.files[file].imports) {
            if let Some(start) = trail.iter().position(|&earlier| earlier == next) {
                let cycle: Vec<&str> = trail[start..].iter().map(|&step| self.files[step].path.as_str()).collect();
                let cause = format!("these files import each other in a cycle: {}", cycle.join(", "));
                return Err(Fault::new(&self.files[file].path, import.line, cause));
            }
            self.follow_imports(next, trail, found)?;
        }
        trail.pop();
        Ok(())
    }

    /// `available` holds the kernel's file and all that it imports, directly or not.
    fn items_of_kernel(&self, entry: Place, available: &BTreeSet<usize>) -> Result<BTreeSet<Place>, Fault> {
        let mut found = BTreeSet::from([entry]);
        let mut waiting = vec![entry];
        while let Some(user) = waiting.pop() {
            let Body::Wgsl(text) = &self.item(user).body else { continue };
            for name in outside_names(text) {
                waiting.extend(self.resolve(name, user, available)?.filter(|&place| found.insert(place)));
            }
        }
        Ok(found)
    }

    /// The item that `user` means by `name`. There is none if WGSL or the launch provides the name.
    fn resolve(&self, name: &str, user: Place, available: &BTreeSet<usize>) -> Result<Option<Place>, Fault> {
        let mut visible = self.visible(name, user.file);
        if visible.is_empty() {
            visible = self.method(name, user.file);
        }
        let is_defined = |place: &Place| !matches!(self.item(*place).body, Body::Expected);
        let in_kernel = self.named(name).filter(|place| available.contains(&place.file)).filter(is_defined);
        let in_kernel: Vec<Place> = in_kernel.collect();
        let definitions = if visible.iter().all(is_defined) { &visible } else { &in_kernel };
        let cause = match (&definitions[..], in_kernel.first()) {
            (&[place], _) => return Ok(Some(place)),
            (&[first, second, ..], _) => format!("`{name}` is in both {} and {}", self.path(first), self.path(second)),
            ([], Some(&hidden)) => format!("`{name}` needs `#import {}`, or `#expects {name}`", self.path(hidden)),
            ([], None) if visible.is_empty() => return Ok(None),
            ([], None) => format!("`{name}` is expected, and a kernel that needs it imports no file that defines it"),
        };
        Err(self.fault(user, cause))
    }

    fn named(&self, name: &str) -> impl Iterator<Item = Place> {
        self.by_name.get(name).into_iter().flatten().copied()
    }

    fn visible(&self, name: &str, file: usize) -> Vec<Place> {
        self.named(name).filter(|place| place.file == file || self.imports[file].contains(&place.file)).collect()
    }

    /// As in Rust, a shared type brings its methods along, whichever file holds them. Their names are `Type_method`.
    fn method(&self, name: &str, file: usize) -> Vec<Place> {
        let has_type = name.split_once('_').is_some_and(|(owner, _)| !self.visible(owner, file).is_empty());
        self.named(name).filter(|place| has_type && self.files[place.file].is_rust()).collect()
    }

    fn join(&self, places: &BTreeSet<Place>) -> Result<String, Fault> {
        let mut wgsl = String::new();
        let mut names = BTreeMap::new();
        for &place in places {
            let Item { name, body, .. } = self.item(place);
            if let Some(other) = names.insert(name, place) {
                let cause = format!("one kernel needs both this `{name}` and that of {}", self.path(other));
                return Err(self.fault(place, cause));
            }
            match body {
                Body::Wgsl(text) => wgsl += text,
                Body::Untranslatable(fault) => return Err(fault.clone()),
                Body::Expected => unreachable!("names resolve to definitions"),
            }
        }
        Ok(wgsl)
    }

    /// WGSL that no kernel uses would never be compiled, so no test could find its mistakes.
    fn refuse_unused(&self, used: &BTreeSet<Place>) -> Result<(), Fault> {
        for &place in self.by_name.values().flatten() {
            let Item { name, body, .. } = self.item(place);
            if !self.files[place.file].is_rust() && matches!(body, Body::Wgsl(_)) && !used.contains(&place) {
                let cause =
                    format!("no kernel uses `{name}`: remove it, import this file, or mark it with `#kernel NAME`");
                return Err(self.fault(place, cause));
            }
        }
        Ok(())
    }
}
