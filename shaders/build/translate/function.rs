//! Signatures and statements.

use std::collections::{BTreeMap, BTreeSet};

use syn::{
    Block, Expr, ExprForLoop, ExprIf, FnArg, Ident, Local, Pat, RangeLimits, ReceiverKind, Result, ReturnType,
    Signature, Stmt, Type, TypeParamBound,
};

use super::{Declarations, library, unsupported, wgsl_name, wgsl_type};

/// WGSL reserves `self`.
pub(super) const SELF: &str = "self_";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Receiver {
    None,
    Value,
    /// `&self` or `&mut self`, which points to a `var<private>`.
    Pointer,
}

impl Receiver {
    pub fn of(signature: &Signature) -> Self {
        match signature.inputs.first() {
            Some(FnArg::Receiver(receiver)) if matches!(receiver.kind, ReceiverKind::Value) => Self::Value,
            Some(FnArg::Receiver(_)) => Self::Pointer,
            _ => Self::None,
        }
    }
}

/// What the names in one function mean.
pub(super) struct Scope<'a> {
    pub declarations: &'a Declarations<'a>,
    /// The type whose method this is.
    pub owner: Option<&'a str>,
    pub receiver: Receiver,
    /// The trait of each parameter of type `&impl Trait`. A kernel reads such data from its bindings, so these
    /// parameters do not exist in WGSL.
    pub bound: BTreeMap<String, String>,
    /// The parameters of type `&mut T`, which point to a caller's variable.
    pub pointers: BTreeSet<String>,
}

impl<'a> Scope<'a> {
    pub fn new(declarations: &'a Declarations<'a>, owner: Option<&'a str>) -> Self {
        Self { declarations, owner, receiver: Receiver::None, bound: BTreeMap::new(), pointers: BTreeSet::new() }
    }

    pub fn function(mut self, signature: &Signature, body: &Block) -> Result<String> {
        self.receiver = Receiver::of(signature);
        let owner = self.owner.unwrap_or_default();
        let mut parameters = match self.receiver {
            Receiver::None => Vec::new(),
            Receiver::Value => vec![format!("{SELF}: {owner}")],
            Receiver::Pointer => vec![format!("{SELF}: ptr<private, {owner}>")],
        };
        for input in &signature.inputs {
            let FnArg::Typed(parameter) = input else { continue };
            let name = match &*parameter.pat {
                Pat::Ident(name) if name.mutability.is_none() => name.ident.to_string(),
                other => return Err(unsupported(other, "a parameter that is mutable or a pattern")),
            };
            let spelt = library::variable(&name);
            match (trait_of(&parameter.ty), &*parameter.ty) {
                (Some(name_of_trait), _) => drop(self.bound.insert(name, name_of_trait)),
                (None, Type::Reference(reference)) if reference.mutability.is_some() => {
                    parameters.push(format!("{spelt}: ptr<function, {}>", self.type_of(&reference.elem)?));
                    self.pointers.insert(name);
                }
                (None, kind) => parameters.push(format!("{spelt}: {}", self.type_of(kind)?)),
            }
        }
        let result = match &signature.output {
            ReturnType::Default => String::new(),
            ReturnType::Type(_, result) => format!(" -> {}", self.type_of(result)?),
        };
        let name = wgsl_name(self.owner, &signature.ident);
        let body = self.block(body, !result.is_empty())?;
        Ok(format!("fn {name}({}){result} {body}\n", parameters.join(", ")))
    }

    pub fn type_of(&self, rust: &Type) -> Result<String> {
        Ok(self.without_self(wgsl_type(rust)?))
    }

    pub fn without_self(&self, name: String) -> String {
        self.owner.filter(|_| name == "Self").map_or(name, str::to_owned)
    }

    /// With `returns`, the block's last expression is the function's result.
    fn block(&self, block: &Block, returns: bool) -> Result<String> {
        let mut text = "{\n".to_owned();
        for (count, statement) in (1..).zip(&block.stmts) {
            let wgsl = match statement {
                Stmt::Local(local) => self.local(local)?,
                Stmt::Expr(result, None) if returns && count == block.stmts.len() => {
                    format!("return {};", self.expression(result)?)
                }
                Stmt::Expr(statement, _) => self.statement(statement)?,
                other => return Err(unsupported(other, "a macro or an item inside a function")),
            };
            text.extend(wgsl.lines().map(|line| format!("    {line}\n")));
        }
        Ok(text + "}")
    }

    fn local(&self, local: &Local) -> Result<String> {
        let (pattern, annotation) = match &local.pat {
            Pat::Type(typed) => (&*typed.pat, format!(": {}", self.type_of(&typed.ty)?)),
            pattern => (pattern, String::new()),
        };
        let (Pat::Ident(name), Some(value)) = (pattern, &local.init) else {
            return Err(unsupported(local, "a `let` with a pattern or without a value"));
        };
        let keyword = if name.mutability.is_some() { "var" } else { "let" };
        Ok(format!("{keyword} {}{annotation} = {};", variable(&name.ident), self.expression(&value.expr)?))
    }

    fn statement(&self, statement: &Expr) -> Result<String> {
        match statement {
            Expr::If(branch) => self.branch(branch),
            Expr::While(repeat) => {
                Ok(format!("while {} {}", self.expression(&repeat.cond)?, self.block(&repeat.body, false)?))
            }
            Expr::ForLoop(repeat) => self.counted_loop(repeat),
            Expr::Break(exit) if exit.label.is_none() && exit.expr.is_none() => Ok("break;".to_owned()),
            Expr::Continue(next) if next.label.is_none() => Ok("continue;".to_owned()),
            Expr::Return(exit) => match &exit.expr {
                Some(result) => Ok(format!("return {};", self.expression(result)?)),
                None => Ok("return;".to_owned()),
            },
            Expr::Assign(assignment) => {
                Ok(format!("{} = {};", self.expression(&assignment.left)?, self.expression(&assignment.right)?))
            }
            Expr::Binary(compound_assignment) => Ok(self.binary(compound_assignment)? + ";"),
            Expr::Call(_) | Expr::MethodCall(_) => Ok(self.expression(statement)? + ";"),
            _ => Err(unsupported(statement, "this statement")),
        }
    }

    /// `for index in first..end`, over unsigned numbers. As in Rust, the end is computed once.
    fn counted_loop(&self, repeat: &ExprForLoop) -> Result<String> {
        let refused = || unsupported(repeat, "a loop over anything but `first..end`");
        let Expr::Range(range) = &*repeat.expr else { return Err(refused()) };
        let (Some(first), RangeLimits::HalfOpen(_), Some(end)) = (&range.start, &range.limits, &range.end) else {
            return Err(refused());
        };
        let index = match &*repeat.pat {
            Pat::Ident(name) => variable(&name.ident),
            Pat::Wild(_) => "repetition".to_owned(),
            _ => return Err(refused()),
        };
        let (first, end, body) = (self.expression(first)?, self.expression(end)?, self.block(&repeat.body, false)?);
        let head = format!("for (var {index}: u32 = {first}; {index} < {index}_limit; {index}++)");
        Ok(format!("{{\nlet {index}_limit: u32 = {end};\n{head} {body}\n}}"))
    }

    fn branch(&self, branch: &ExprIf) -> Result<String> {
        let text = format!("if {} {}", self.expression(&branch.cond)?, self.block(&branch.then_branch, false)?);
        match branch.else_branch.as_ref().map(|(_, otherwise)| &**otherwise) {
            None => Ok(text),
            Some(Expr::Block(otherwise)) => Ok(format!("{text} else {}", self.block(&otherwise.block, false)?)),
            Some(next_branch) => Ok(format!("{text} else {}", self.statement(next_branch)?)),
        }
    }
}

pub(super) fn variable(name: &Ident) -> String {
    library::variable(&name.to_string())
}

/// `Trait`, if the type is `&impl Trait` or `&mut impl Trait`.
fn trait_of(rust: &Type) -> Option<String> {
    let Type::Reference(reference) = rust else { return None };
    let Type::ImplTrait(bounds) = &*reference.elem else { return None };
    let TypeParamBound::Trait(bound) = bounds.bounds.first()? else { return None };
    bound.path.get_ident().map(ToString::to_string)
}
