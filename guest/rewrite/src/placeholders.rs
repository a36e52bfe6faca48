//! Fills `{{name}}` so that a value can never become code.
//!
//! Each placeholder is masked by an identifier of the same length, and the parser says where that lands. In code and in
//! templates, it becomes a call that fetches the value. In a string it becomes escapes, letters and digits.

use std::collections::BTreeMap;
use std::fmt::Write;

use oxc::allocator::Allocator;
use oxc::ast::ast::{IdentifierReference, ObjectProperty, RegExpLiteral, StringLiteral, TemplateElement};
use oxc::ast_visit::{Visit, walk};
use oxc::span::{GetSpan, Span};

use crate::splice::{Edit, Spliced};
use crate::variables::text_of;
use crate::{Flaw, HELPERS, Variables, parse};

struct Placeholder<'a> {
    span: Span,
    reference: &'a str,
    place: Place,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Expression,
    PropertyName,
    String,
    Template,
    /// A comment or a regular expression.
    Inert,
    /// Where no value can stand, such as after a dot.
    Misplaced,
}

/// `None` if the text has no placeholder. The JSON that the new text fetches is added to `values`.
pub fn fill(
    arena: &Allocator,
    text: &str,
    variables: &Variables,
    values: &mut Vec<String>,
) -> Result<Option<Spliced>, Flaw> {
    let mut placeholders = find(text, variables);
    if placeholders.is_empty() {
        return Ok(None);
    }
    place(arena, text, &mut placeholders)?;

    let (mut edits, mut resolved, mut indexes) = (Vec::new(), BTreeMap::new(), BTreeMap::new());
    for placeholder @ &Placeholder { span, reference, place } in &placeholders {
        let json = match (place, *resolved.entry(reference).or_insert_with(|| variables.resolve(reference))) {
            (Place::Inert, _) | (Place::String | Place::Template, None) => continue,
            (Place::Misplaced, Some(_)) | (_, None) => return Err(placeholder.flaw(variables)),
            (_, Some(json)) => json,
        };
        let mut fetch = |as_text: bool| {
            let index = indexes.entry((reference, as_text)).or_insert_with(|| {
                values.push(if as_text { serde_json::Value::from(text_of(json)).to_string() } else { json.into() });
                values.len() - 1
            });
            format!("{HELPERS}.value({index})")
        };
        let text = match place {
            Place::String => escape(&text_of(json)),
            Place::Template => format!("${{{}}}", fetch(true)),
            Place::PropertyName => format!("[{}]", fetch(true)),
            _ => format!(" {}", fetch(false)),
        };
        edits.push(Edit::replace(span, text));
    }
    Ok(Some(Spliced::edited(text, edits)))
}

fn find<'a>(text: &'a str, variables: &Variables) -> Vec<Placeholder<'a>> {
    let candidate = |(open, _)| {
        let inside = text[open + 1..].strip_prefix('{')?;
        let length = inside.find(['{', '}', '\n'])?;
        let reference = inside[..length].trim();
        let is_escaped = (open - text[..open].trim_end_matches('\\').len()) % 2 == 1;
        let is_placeholder = inside[length..].starts_with("}}") && !reference.is_empty() && !is_escaped;
        let span = Span::sized(open as u32, length as u32 + 4);
        (is_placeholder && variables.is_reference(reference)).then_some(Placeholder {
            span,
            reference,
            place: Place::Misplaced,
        })
    };
    text.match_indices('{').filter_map(candidate).collect()
}

fn place(arena: &Allocator, text: &str, placeholders: &mut [Placeholder]) -> Result<(), Flaw> {
    let mask = |span: Span| Edit::replace(span, format!(" _{}", " ".repeat(span.size() as usize - 2)));
    let masked = Spliced::edited(text, placeholders.iter().map(|each| mask(each.span)).collect()).text;
    let program = parse::script(arena, &masked, false).map_err(|flaw| {
        let holds_flaw = |each: &&Placeholder| each.span.contains_inclusive(Span::empty(flaw.offset as u32 + 1));
        placeholders.iter().find(holds_flaw).map_or(flaw, Placeholder::misplaced)
    })?;
    let mut places = Places(placeholders);
    places.visit_program(&program);
    program.comments.iter().for_each(|comment| places.mark(comment.span, Place::Inert));
    Ok(())
}

impl Placeholder<'_> {
    fn flaw(&self, variables: &Variables) -> Flaw {
        if variables.resolve(self.reference).is_some() {
            return self.misplaced();
        }
        let message = format!("the placeholder {{{{{}}}}} names no variable", self.reference);
        Flaw { message, offset: self.span.start as usize }
    }

    fn misplaced(&self) -> Flaw {
        let message = format!("the placeholder {{{{{}}}}} is a value, and none can stand here", self.reference);
        Flaw { message, offset: self.span.start as usize }
    }
}

struct Places<'p, 't>(&'p mut [Placeholder<'t>]);

impl Places<'_, '_> {
    /// Marks those whose identifier, the second byte of the mask, is in a span.
    fn mark(&mut self, span: Span, place: Place) {
        let first = self.0.partition_point(|each| each.span.start + 1 < span.start);
        let inside = self.0[first..].iter_mut().take_while(|each| each.span.start + 1 < span.end);
        inside.for_each(|each| each.place = place);
    }
}

impl<'a> Visit<'a> for Places<'_, '_> {
    fn visit_identifier_reference(&mut self, it: &IdentifierReference<'a>) {
        self.mark(it.span, Place::Expression);
    }

    fn visit_object_property(&mut self, it: &ObjectProperty<'a>) {
        walk::walk_object_property(self, it);
        if it.key.is_identifier() {
            self.mark(it.key.span(), if it.shorthand { Place::Misplaced } else { Place::PropertyName });
        }
    }

    fn visit_string_literal(&mut self, it: &StringLiteral<'a>) {
        self.mark(it.span, Place::String);
    }

    fn visit_template_element(&mut self, it: &TemplateElement<'a>) {
        self.mark(it.span, Place::Template);
    }

    fn visit_reg_exp_literal(&mut self, it: &RegExpLiteral<'a>) {
        self.mark(it.span, Place::Inert);
    }
}

/// The first character is always escaped, so that it cannot extend an escape before it or spell a directive.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if (c.is_alphanumeric() || " ,.:-_".contains(c)) && !escaped.is_empty() {
            escaped.push(c);
        } else {
            let _ = write!(escaped, "\\u{{{:x}}}", u32::from(c));
        }
    }
    escaped
}
