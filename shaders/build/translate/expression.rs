//! Expressions. Every operation gets its own parentheses, so both languages round in the same order.

use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{
    Block, Expr, ExprBinary, ExprCall, ExprIf, ExprMethodCall, ExprRepeat, ExprStruct, Lit, Member, Path, Result, Stmt,
    Token, UnOp,
};

use super::function::{Receiver, SELF, Scope, variable};
use super::{fields_of, library, unsupported};

impl Scope<'_> {
    pub fn expression(&self, expression: &Expr) -> Result<String> {
        match expression {
            Expr::Lit(literal) => self.literal(&literal.lit),
            Expr::Path(name) => self.name(&name.path),
            Expr::Paren(inner) => self.expression(&inner.expr),
            Expr::Reference(reference) if reference.mutability.is_none() => self.expression(&reference.expr),
            Expr::Reference(reference) => Ok(format!("&{}", self.expression(&reference.expr)?)),
            Expr::Binary(binary) => Ok(format!("({})", self.binary(binary)?)),
            Expr::Unary(unary) => match unary.op {
                UnOp::Neg(_) => Ok(format!("(-{})", self.expression(&unary.expr)?)),
                UnOp::Not(_) => Ok(format!("(!{})", self.expression(&unary.expr)?)),
                // A name already stands for what it points to.
                UnOp::Deref(_) => self.expression(&unary.expr),
                _ => Err(unsupported(unary, "this operator")),
            },
            Expr::Cast(cast) => Ok(format!("{}({})", self.type_of(&cast.ty)?, self.expression(&cast.expr)?)),
            Expr::Field(field) => Ok(self.expression(&field.base)? + &library::field(&member_name(&field.member)?)),
            Expr::Index(index) => Ok(format!("{}[{}]", self.expression(&index.expr)?, self.expression(&index.index)?)),
            Expr::Array(array) => Ok(format!("array({})", self.arguments(&array.elems)?.join(", "))),
            Expr::Repeat(array) => self.zeros(array),
            Expr::If(choice) => self.choice(choice),
            Expr::Struct(literal) => self.struct_literal(literal),
            Expr::Call(call) => self.call(call),
            Expr::MethodCall(call) => self.method_call(call),
            _ => Err(unsupported(expression, "this expression")),
        }
    }

    pub fn binary(&self, binary: &ExprBinary) -> Result<String> {
        // The two languages spell all binary operators alike.
        let operator = binary.op.span().source_text().ok_or_else(|| unsupported(&binary.op, "this operator"))?;
        Ok(format!("{} {operator} {}", self.expression(&binary.left)?, self.expression(&binary.right)?))
    }

    fn literal(&self, literal: &Lit) -> Result<String> {
        let (digits, suffix) = match literal {
            Lit::Bool(value) => return Ok(value.value.to_string()),
            Lit::Int(number) => (number.base10_digits(), number.suffix()),
            Lit::Float(number) => (number.base10_digits(), number.suffix()),
            _ => return Err(unsupported(literal, "this literal")),
        };
        match library::type_named(suffix) {
            Some(kind) => Ok(format!("{kind}({digits})")),
            None if suffix.is_empty() => Ok(digits.to_owned()),
            None => Err(unsupported(literal, "this suffix")),
        }
    }

    fn name(&self, path: &Path) -> Result<String> {
        match path.get_ident() {
            Some(name) if self.pointers.contains(&name.to_string()) => Ok(format!("(*{})", variable(name))),
            Some(name) if name != "self" => Ok(variable(name)),
            Some(_) if self.receiver == Receiver::Pointer => Ok(format!("(*{SELF})")),
            Some(_) => Ok(SELF.to_owned()),
            None => library::constant(&spelling(path)).ok_or_else(|| unsupported(path, "this path")),
        }
    }

    /// `[0u32; N]` or `[0f32; N]`.
    fn zeros(&self, array: &ExprRepeat) -> Result<String> {
        let value = self.expression(&array.expr)?;
        let kind =
            value.strip_suffix("(0)").ok_or_else(|| unsupported(array, "an array of anything but typed zeros"))?;
        Ok(format!("array<{kind}, {}>()", self.expression(&array.len)?))
    }

    /// `if` as a value. The GPU computes both sides, which saves it a branch.
    fn choice(&self, choice: &ExprIf) -> Result<String> {
        let otherwise = match choice.else_branch.as_ref().map(|(_, otherwise)| &**otherwise) {
            Some(Expr::Block(otherwise)) => self.only_expression(&otherwise.block)?,
            Some(next_choice) => self.expression(next_choice)?,
            None => return Err(unsupported(choice, "a value without `else`")),
        };
        let then = self.only_expression(&choice.then_branch)?;
        Ok(format!("select({otherwise}, {then}, {})", self.expression(&choice.cond)?))
    }

    fn only_expression(&self, block: &Block) -> Result<String> {
        match &block.stmts[..] {
            [Stmt::Expr(value, None)] => self.expression(value),
            _ => Err(unsupported(block, "a statement in an `if` that gives a value")),
        }
    }

    /// WGSL takes the fields in the order of their declaration. `..Self::default()` makes the missing ones zero.
    fn struct_literal(&self, literal: &ExprStruct) -> Result<String> {
        let name = self.without_self(spelling(&literal.path));
        let declaration = self.declarations.structs.get(&name).ok_or_else(|| unsupported(literal, "this struct"))?;
        let base = match literal.rest.as_deref() {
            Some(variable @ (Expr::Path(_) | Expr::Unary(_))) => Some(self.expression(variable)?),
            Some(rest) if self.expression(rest)? != format!("{name}()") => {
                return Err(unsupported(rest, "a base other than a variable or `default()`"));
            }
            _ => None,
        };
        let mut values = Vec::new();
        for (field, kind) in fields_of(declaration)? {
            let given = literal.fields.iter().find(|given| member_name(&given.member).is_ok_and(|name| name == field));
            let missing = base.as_ref().map_or(format!("{kind}()"), |base| format!("{base}.{field}"));
            values.push(given.map_or(Ok(missing), |given| self.expression(&given.expr))?);
        }
        Ok(format!("{name}({})", values.join(", ")))
    }

    /// A tuple is spread out, as in `Vec3A::from((xy, z))`.
    fn arguments(&self, arguments: &Punctuated<Expr, Token![,]>) -> Result<Vec<String>> {
        let mut translated = Vec::new();
        for argument in arguments.iter().filter(|argument| self.trait_of_parameter(argument).is_none()) {
            match argument {
                Expr::Tuple(tuple) => translated.extend(self.arguments(&tuple.elems)?),
                // A `&mut` parameter is passed on as the pointer that it is.
                Expr::Path(name) if self.pointers.contains(&spelling(&name.path)) => {
                    translated.push(library::variable(&spelling(&name.path)));
                }
                _ => translated.push(self.expression(argument)?),
            }
        }
        Ok(translated)
    }

    fn trait_of_parameter(&self, expression: &Expr) -> Option<&String> {
        let Expr::Path(name) = expression else { return None };
        self.bound.get(&spelling(&name.path))
    }

    fn call(&self, call: &ExprCall) -> Result<String> {
        let Expr::Path(callee) = &*call.func else { return Err(unsupported(call, "this call")) };
        let path = spelling(&callee.path);
        let function = match path.split_once("::") {
            None => Some(path.clone()),
            Some((owner, function)) => self.associated_function(&self.without_self(owner.to_owned()), function),
        };
        let function = function.ok_or_else(|| unsupported(callee, &format!("`{path}`")))?;
        Ok(format!("{function}({})", self.arguments(&call.args)?.join(", ")))
    }

    fn associated_function(&self, owner: &str, function: &str) -> Option<String> {
        match self.declarations.methods.get(&(owner.to_owned(), function.to_owned())) {
            Some(Receiver::Pointer) => None,
            Some(_) => Some(format!("{owner}_{function}")),
            None if function == "default" && self.declarations.structs.contains_key(owner) => Some(owner.to_owned()),
            None => library::constructor(owner, function).map(str::to_owned),
        }
    }

    fn method_call(&self, call: &ExprMethodCall) -> Result<String> {
        let method = call.method.to_string();
        let mut arguments = self.arguments(&call.args)?;
        if let Some(name_of_trait) = self.trait_of_parameter(&call.receiver) {
            return Ok(format!("{name_of_trait}_{method}({})", arguments.join(", ")));
        }
        arguments.insert(0, self.expression(&call.receiver)?);
        if let (Expr::Path(receiver), Some(owner)) = (&*call.receiver, self.owner)
            && receiver.path.is_ident("self")
        {
            if self.declarations.methods.get(&(owner.to_owned(), method.clone())) == Some(&Receiver::Pointer) {
                arguments[0] = SELF.to_owned();
            }
            return Ok(format!("{owner}_{method}({})", arguments.join(", ")));
        }
        // The receiver's type is not known here, so the method's name must decide.
        let mut meanings = Vec::from_iter(library::method(&method, &arguments));
        for ((owner, name), receiver) in &self.declarations.methods {
            if *name == method && *receiver == Receiver::Value {
                meanings.push(format!("{owner}_{method}({})", arguments.join(", ")));
            }
        }
        match &meanings[..] {
            [meaning] => Ok(meaning.clone()),
            [] => Err(unsupported(&call.method, &format!("`{method}` on anything but `self`"))),
            _ => {
                Err(syn::Error::new(call.method.span(), format!("`{method}` is ambiguous: write `Type::{method}(..)`")))
            }
        }
    }
}

fn spelling(path: &Path) -> String {
    path.segments.iter().map(|segment| segment.ident.to_string()).collect::<Vec<_>>().join("::")
}

fn member_name(member: &Member) -> Result<String> {
    match member {
        Member::Named(name) => Ok(name.to_string()),
        Member::Unnamed(_) => Err(unsupported(member, "a tuple")),
    }
}
