//! Parses a script, and decides whether it is JavaScript or TypeScript.

use std::collections::BTreeSet;

use oxc::allocator::Allocator;
use oxc::ast::ast::{BindingIdentifier, NewExpression, Program, TSType};
use oxc::ast_visit::{Visit, walk};
use oxc::diagnostics::OxcDiagnostic;
use oxc::parser::{ParseOptions, Parser};
use oxc::span::{GetSpan, SourceType};

use crate::Flaw;

/// JavaScript if it parses as that, and else TypeScript.
pub fn script<'a>(arena: &'a Allocator, text: &'a str, says_typescript: bool) -> Result<Program<'a>, Flaw> {
    let typescript = || typescript(arena, text);
    match javascript(arena, text) {
        Ok(plain) if may_have_type_arguments(text) => {
            Ok(typescript().ok().filter(|typed| says_typescript || cannot_be_comparisons(typed)).unwrap_or(plain))
        }
        Ok(plain) => Ok(plain),
        // The reading that got further is the one that was meant.
        Err(plain) => typescript().map_err(|typed| if plain.offset > typed.offset { plain } else { typed }),
    }
}

pub fn javascript<'a>(arena: &'a Allocator, text: &'a str) -> Result<Program<'a>, Flaw> {
    parse(arena, text, SourceType::mjs())
}

pub fn typescript<'a>(arena: &'a Allocator, text: &'a str) -> Result<Program<'a>, Flaw> {
    parse(arena, text, SourceType::ts())
}

/// As a module, for `import` and `await`. The parser leaves strict mode's rules to a later pass, which is not run.
fn parse<'a>(arena: &'a Allocator, text: &'a str, language: SourceType) -> Result<Program<'a>, Flaw> {
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let parsed = Parser::new(arena, text, language.with_module(true)).with_options(options).parse();
    let flaw = parsed.diagnostics.errors().next().map(|error| flaw(text, error));
    flaw.map_or(Ok(parsed.program), Err)
}

pub fn flaw(text: &str, error: &OxcDiagnostic) -> Flaw {
    let label = error.labels.iter().find(|label| label.primary()).or(error.labels.first());
    let offset = label.map_or(0, |label| label.offset() as usize);
    let token = label.and_then(|label| text.get(offset..offset + label.len() as usize)).unwrap_or_default();
    let message = match &*error.message {
        "Unexpected token" if token.is_empty() => "Unexpected end of input".into(),
        "Unexpected token" => format!("Unexpected token '{}'", &token[..token.floor_char_boundary(40)]),
        other => other.into(),
    };
    // The end of the input is best shown where the code stops, not on a blank line after it.
    Flaw { message, offset: offset.min(text.trim_end().len()) }
}

/// `f<T>(x)` is the one form that parses both ways.
fn may_have_type_arguments(text: &str) -> bool {
    let closes = |(at, _)| !text[..at].ends_with('=') && text[at + 1..].trim_start().starts_with(['(', '`']);
    text.contains('<') && text.match_indices('>').any(closes)
}

/// As comparisons, `new Set<T>(x)` would be absurd, and `f<string>(x)` would read a variable that is not there.
fn cannot_be_comparisons(typed: &Program) -> bool {
    let mut evidence = Evidence { text: typed.source_text, ..Evidence::default() };
    evidence.visit_program(typed);
    evidence.generic_new || !evidence.type_keywords.is_subset(&evidence.declared)
}

#[derive(Default)]
struct Evidence<'a> {
    text: &'a str,
    generic_new: bool,
    type_keywords: BTreeSet<&'a str>,
    declared: BTreeSet<&'a str>,
}

impl<'a> Visit<'a> for Evidence<'a> {
    fn visit_binding_identifier(&mut self, it: &BindingIdentifier<'a>) {
        self.declared.insert(it.name.as_str());
    }

    fn visit_new_expression(&mut self, it: &NewExpression<'a>) {
        self.generic_new |= it.type_arguments.is_some();
        walk::walk_new_expression(self, it);
    }

    fn visit_ts_type(&mut self, it: &TSType<'a>) {
        let word = it.span().source_text(self.text);
        if matches!(word, "string" | "number" | "boolean" | "bigint" | "object" | "any" | "unknown" | "never") {
            self.type_keywords.insert(word);
        }
        walk::walk_ts_type(self, it);
    }
}
