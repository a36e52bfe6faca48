//! Turns `import` into calls, since a function's body cannot hold it.

use oxc::ast::ast::{ImportDeclaration, ImportDeclarationSpecifier as Specifier, ImportExpression, Program};
use oxc::ast_visit::{Visit, walk};
use oxc::span::Span;

use crate::HELPERS;
use crate::splice::Edit;

/// Statements that bind what a declaration imports.
pub fn bindings(import: &ImportDeclaration, text: &str) -> String {
    let (mut members, mut statements) = (Vec::new(), String::new());
    let module = import.source.span.source_text(text);
    for specifier in import.specifiers.iter().flatten() {
        let member = match specifier {
            Specifier::ImportSpecifier(named) => Some(named.imported.name().as_str()),
            Specifier::ImportDefaultSpecifier(_) => Some("default"),
            Specifier::ImportNamespaceSpecifier(_) => None,
        };
        let local = specifier.local().span.source_text(text);
        match member {
            Some(member) => members.push((serde_json::Value::from(member).to_string(), local)),
            None => statements += &format!("const {local}={HELPERS}.importNow({module},[]);"),
        }
    }
    let names: Vec<_> = members.iter().map(|(name, _)| name.as_str()).collect();
    let pattern: Vec<_> = members.iter().map(|(name, local)| format!("{name}:{local}")).collect();
    statements + &format!("const{{{}}}={HELPERS}.importNow({module},[{}]);", pattern.join(","), names.join(","))
}

/// Redirects each `import(…)`.
pub fn redirect_dynamic(program: &Program, edits: &mut Vec<Edit>) {
    if program.source_text.contains("import") {
        Dynamic(edits).visit_program(program);
    }
}

struct Dynamic<'e>(&'e mut Vec<Edit>);

impl<'a> Visit<'a> for Dynamic<'_> {
    fn visit_import_expression(&mut self, it: &ImportExpression<'a>) {
        self.0.push(Edit::replace(Span::sized(it.span.start, "import".len() as u32), format!("{HELPERS}.import")));
        walk::walk_import_expression(self, it);
    }
}
