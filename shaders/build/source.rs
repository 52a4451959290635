//! A source file as the linker sees it: its imports, its top-level items and its kernels.

use std::fmt;

/// A mistake in a source file.
#[derive(Clone, Debug)]
pub struct Fault {
    pub path: String,
    pub line: usize,
    pub cause: String,
}

impl Fault {
    pub fn new(path: &str, line: usize, cause: impl Into<String>) -> Self {
        Self { path: path.to_owned(), line, cause: cause.into() }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}: {}", self.path, self.line, self.cause)
    }
}

#[derive(Default)]
pub struct File {
    pub path: String,
    pub imports: Vec<Import>,
    pub items: Vec<Item>,
    pub entries: Vec<Entry>,
}

pub struct Import {
    pub path: String,
    pub line: usize,
}

/// A function, struct, constant or variable.
pub struct Item {
    pub name: String,
    pub line: usize,
    pub body: Body,
}

pub enum Body {
    Wgsl(String),
    /// Another file of the kernel must define it.
    Expected,
    /// Rust that has no translation. That is a mistake only if a kernel needs it.
    Untranslatable(Fault),
}

/// A function that is marked as a kernel.
pub struct Entry {
    /// The name of the Rust static.
    pub name: String,
    /// The function's place among the file's items.
    pub item: usize,
    /// Only tests launch a probe.
    pub is_probe: bool,
}

impl File {
    /// Splits WGSL into its items, and drops the comments.
    pub fn parse(path: &str, text: &str) -> Result<Self, Fault> {
        let mut file = Self { path: path.to_owned(), ..Self::default() };
        let mut item = String::new();
        let mut first_line = 0;
        for (line, whole) in (1..).zip(text.lines()) {
            let code = whole.split_once("//").map_or(whole, |(code, _)| code).trim_end();
            if code.is_empty() {
                continue;
            }
            if item.is_empty() && code.starts_with('#') {
                file.add_directive(code, line)?;
                continue;
            }
            if item.is_empty() {
                first_line = line;
            }
            item += code;
            item += "\n";
            if code.ends_with([';', '}']) && item.matches('{').count() == item.matches('}').count() {
                file.add_item(std::mem::take(&mut item), first_line)?;
            }
        }
        if !item.is_empty() {
            return Err(Fault::new(path, first_line, "this item does not end"));
        }
        file.check_entries()?;
        Ok(file)
    }

    /// The folders above the file, such as `ca/doublets`.
    pub fn folder(&self) -> &str {
        self.path.rsplit_once('/').map_or("", |(folder, _)| folder)
    }

    pub fn is_rust(&self) -> bool {
        self.path.ends_with(".rs")
    }

    fn add_directive(&mut self, code: &str, line: usize) -> Result<(), Fault> {
        match code.split_whitespace().collect::<Vec<_>>()[..] {
            ["#import", path] => self.imports.push(Import { path: path.to_owned(), line }),
            ["#expects", name] => self.items.push(Item { name: name.to_owned(), line, body: Body::Expected }),
            [kind @ ("#kernel" | "#probe"), name] => {
                self.entries.push(Entry { name: name.to_owned(), item: self.items.len(), is_probe: kind == "#probe" });
            }
            _ => {
                let cause = "expected `#import PATH`, `#expects FUNCTION`, `#kernel NAME` or `#probe NAME`";
                return Err(Fault::new(&self.path, line, cause));
            }
        }
        Ok(())
    }

    fn add_item(&mut self, text: String, line: usize) -> Result<(), Fault> {
        let head = text.split(['(', '{', ':', '=']).next().unwrap_or_default();
        let head: Vec<&str> = words(head).map(|word| word.text).collect();
        let ["fn" | "struct" | "const" | "var" | "alias", .., name] = head[..] else {
            return Err(Fault::new(&self.path, line, "expected `fn`, `struct`, `const`, `var` or `alias`"));
        };
        let name = name.to_owned();
        self.items.push(Item { name, line, body: Body::Wgsl(text) });
        Ok(())
    }

    fn check_entries(&self) -> Result<(), Fault> {
        for entry in &self.entries {
            let item = self.items.get(entry.item);
            if !matches!(item, Some(Item { body: Body::Wgsl(text), .. }) if text.starts_with("fn ")) {
                let line = item.or(self.items.last()).map_or(1, |item| item.line);
                return Err(Fault::new(
                    &self.path,
                    line,
                    format!("kernel `{}` must stand before a function", entry.name),
                ));
            }
        }
        Ok(())
    }
}

/// An identifier or keyword, and the text around it.
struct Word<'a> {
    before: &'a str,
    text: &'a str,
    after: &'a str,
}

fn words(code: &str) -> impl Iterator<Item = Word<'_>> {
    let pieces = code.split(|letter: char| !(letter.is_alphanumeric() || letter == '_'));
    pieces.filter(|piece| piece.starts_with(|letter: char| !letter.is_ascii_digit())).map(move |text| {
        let start = text.as_ptr().addr() - code.as_ptr().addr();
        Word { before: code[..start].trim_end(), text, after: code[start + text.len()..].trim_start() }
    })
}

/// The names in an item that may refer to other items: all but its members, parameters and local variables.
pub fn outside_names(code: &str) -> Vec<&str> {
    let mut locals = Vec::new();
    let mut names = Vec::new();
    let mut previous = "";
    for Word { before, text, after } in words(code) {
        // A constant before a colon is the label of a `case`.
        let has_type = after.starts_with(':') && text.starts_with(char::is_lowercase);
        let is_declared = has_type || (matches!(previous, "let" | "var") && !before.ends_with('<'));
        if is_declared {
            locals.push(text);
        } else if !before.ends_with('.') && (after.starts_with('(') || !locals.contains(&text)) {
            names.push(text);
        }
        previous = text;
    }
    names.sort_unstable();
    names.dedup();
    names
}
