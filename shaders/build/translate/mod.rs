//! Translates a small subset of Rust to WGSL, item by item. `src/lib.rs` describes the subset.
//!
//! The translation goes by syntax alone. rustc checks the types of the original, and naga those of the result.

mod expression;
mod function;
mod library;

use std::collections::BTreeMap;

use syn::spanned::Spanned;
use syn::{Error, ImplItem, ItemConst, ItemStruct, Result, Signature, TraitItem, Type, UseTree};

use self::function::{Receiver, Scope};
use super::Text;
use super::source::{Body, Fault, File, Import, Item};

pub struct Translation {
    pub files: Vec<File>,
    pub launch_structs: Vec<LaunchStruct>,
}

/// A `#[repr(C)]` struct. It passes between host and device, so the launch that binds it declares it in WGSL.
pub struct LaunchStruct {
    pub path: String,
    pub name: String,
    /// The name and the WGSL type of each.
    pub fields: Vec<(String, String)>,
}

/// What a function must know of the other shared files.
#[derive(Default)]
struct Declarations<'a> {
    structs: BTreeMap<String, &'a ItemStruct>,
    /// By the names of the type and the method.
    methods: BTreeMap<(String, String), Receiver>,
}

pub fn translate(texts: &[&Text]) -> std::result::Result<Translation, Fault> {
    let mut parsed = Vec::new();
    for (path, text) in texts {
        parsed.push((path, syn::parse_file(text).map_err(|error| fault(path, &error))?));
    }
    let mut declarations = Declarations::default();
    for (path, file) in &parsed {
        for item in &file.items {
            declarations.add(item).map_err(|error| fault(path, &error))?;
        }
    }
    let mut translation = Translation { files: Vec::new(), launch_structs: Vec::new() };
    for (path, syntax) in &parsed {
        let mut file = File { path: path.to_string(), ..File::default() };
        for item in &syntax.items {
            add_item(&mut file, item, &declarations);
            if let syn::Item::Struct(item) = item
                && is_declared_by_launch(item)
            {
                let fields = fields_of(item).map_err(|error| fault(path, &error))?;
                translation.launch_structs.push(LaunchStruct {
                    path: file.path.clone(),
                    name: item.ident.to_string(),
                    fields,
                });
            }
        }
        translation.files.push(file);
    }
    Ok(translation)
}

impl<'a> Declarations<'a> {
    fn add(&mut self, item: &'a syn::Item) -> Result<()> {
        if let syn::Item::Struct(item) = item
            && self.structs.insert(item.ident.to_string(), item).is_some()
        {
            return Err(Error::new(item.ident.span(), "another shared file has a struct of this name"));
        }
        for (owner, method) in methods_of(item) {
            self.methods.insert((owner, method.sig.ident.to_string()), Receiver::of(&method.sig));
        }
        Ok(())
    }
}

/// The functions of an `impl` block that is not for a trait, each with the name of its type.
fn methods_of(item: &syn::Item) -> Vec<(String, &syn::ImplItemFn)> {
    let syn::Item::Impl(block) = item else { return Vec::new() };
    let (None, Ok(owner)) = (&block.trait_, wgsl_type(&block.self_ty)) else { return Vec::new() };
    let functions =
        block.items.iter().filter_map(|item| if let ImplItem::Fn(method) = item { Some(method) } else { None });
    functions.map(|method| (owner.clone(), method)).collect()
}

fn add_item(file: &mut File, item: &syn::Item, declarations: &Declarations) {
    match item {
        syn::Item::Use(item) => add_imports(file, &item.tree, Vec::new()),
        syn::Item::Const(item) => add(file, None, &item.ident, Some(constant(item, declarations))),
        syn::Item::Struct(item) => add(file, None, &item.ident, Some(structure(item))),
        syn::Item::Fn(item) => add_function(file, None, &item.sig, &item.block, declarations),
        syn::Item::Trait(item) => {
            add(file, None, &item.ident, None);
            for member in &item.items {
                if let TraitItem::Fn(method) = member {
                    add(file, Some(&item.ident.to_string()), &method.sig.ident, None);
                }
            }
        }
        _ => {
            for (owner, method) in methods_of(item) {
                add_function(file, Some(&owner), &method.sig, &method.block, declarations);
            }
        }
    }
}

fn add_function(
    file: &mut File,
    owner: Option<&str>,
    signature: &Signature,
    body: &syn::Block,
    declarations: &Declarations,
) {
    let wgsl = Scope::new(declarations, owner).function(signature, body);
    add(file, owner, &signature.ident, Some(wgsl));
}

/// An item without a translation is one that the kernel is expected to define.
fn add(file: &mut File, owner: Option<&str>, name: &syn::Ident, wgsl: Option<Result<String>>) {
    let body = match wgsl {
        Some(Ok(wgsl)) => Body::Wgsl(wgsl),
        Some(Err(error)) => Body::Untranslatable(fault(&file.path, &error)),
        None => Body::Expected,
    };
    file.items.push(Item { name: wgsl_name(owner, name), line: name.span().start().line, body });
}

/// `use crate::a::b::Name` imports `a/b.rs`. `prefix` is the part of the path before `tree`.
fn add_imports(file: &mut File, tree: &UseTree, mut prefix: Vec<String>) {
    match tree {
        UseTree::Path(path) => {
            prefix.push(path.ident.to_string());
            add_imports(file, &path.tree, prefix);
        }
        UseTree::Group(group) => group.items.iter().for_each(|tree| add_imports(file, tree, prefix.clone())),
        _ => {
            let path = match prefix.first().map(String::as_str) {
                Some("crate") => format!("{}.rs", prefix[1..].join("/")),
                Some("super") => format!("{}/{}.rs", file.folder(), prefix[1..].join("/")),
                Some("glam") => library::VECTORS.to_owned(),
                _ => return,
            };
            if file.imports.iter().all(|import| import.path != path) {
                file.imports.push(Import { path, line: tree.span().start().line });
            }
        }
    }
}

fn constant(item: &ItemConst, declarations: &Declarations) -> Result<String> {
    let value = Scope::new(declarations, None).expression(&item.expr)?;
    // A WGSL constant without a type is evaluated in double precision, and is rounded where it is used.
    let is_double = matches!(&*item.ty, Type::Path(name) if name.path.is_ident("f64"));
    let annotation = if is_double { String::new() } else { format!(": {}", wgsl_type(&item.ty)?) };
    Ok(format!("const {}{annotation} = {value};\n", item.ident))
}

fn structure(item: &ItemStruct) -> Result<String> {
    if is_declared_by_launch(item) {
        return Ok(String::new());
    }
    let fields: Vec<String> = fields_of(item)?.iter().map(|(name, kind)| format!("{name}: {kind}")).collect();
    Ok(format!("struct {} {{ {} }}\n", item.ident, fields.join(", ")))
}

fn is_declared_by_launch(item: &ItemStruct) -> bool {
    item.attrs.iter().any(|attribute| attribute.path().is_ident("repr") && attribute.parse_args::<syn::Ident>().is_ok())
}

/// The name and the WGSL type of each field.
fn fields_of(item: &ItemStruct) -> Result<Vec<(String, String)>> {
    let mut fields = Vec::new();
    for field in &item.fields {
        let name = field.ident.as_ref().ok_or_else(|| unsupported(field, "a field without a name"))?;
        fields.push((name.to_string(), wgsl_type(&field.ty)?));
    }
    Ok(fields)
}

fn wgsl_type(rust: &Type) -> Result<String> {
    match rust {
        Type::Reference(reference) if reference.mutability.is_none() => wgsl_type(&reference.elem),
        Type::Array(array) => {
            let length = Scope::new(&Declarations::default(), None).expression(&array.len)?;
            Ok(format!("array<{}, {length}>", wgsl_type(&array.elem)?))
        }
        Type::Path(path) => {
            let name = path.path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default();
            let is_struct = name.starts_with(char::is_uppercase) && path.path.get_ident().is_some();
            let known = library::type_named(&name).map(str::to_owned);
            known.or(is_struct.then_some(name)).ok_or_else(|| unsupported(rust, "this type"))
        }
        _ => Err(unsupported(rust, "this type")),
    }
}

fn wgsl_name(owner: Option<&str>, name: &syn::Ident) -> String {
    owner.map_or(name.to_string(), |owner| format!("{owner}_{name}"))
}

fn unsupported(syntax: &impl Spanned, what: &str) -> Error {
    Error::new(syntax.span(), format!("{what} has no translation to WGSL; shaders/src/lib.rs lists what has"))
}

fn fault(path: &str, error: &Error) -> Fault {
    Fault::new(path, error.span().start().line, error.to_string())
}
