//! A body of named fields: URL-encoded, or multipart.

use std::collections::HashMap;

use cordon_core::Json;
use cordon_core::model::artifact::Artifact;
use cordon_core::model::artifact::BYTES_TYPE;
use cordon_core::model::run::ToolFailure;
use cordon_core::model::text::clip;
use cordon_core::ports::meter::Meter;
use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::argument::Argument;
use super::document::Document;
use super::media_type::{JSON, is_json, is_textual};
use super::parameter::{Location, Parameter, schema_of};
use super::schema::{ObjectSchema, Schemas};
use super::style::{ALL_BUT_UNRESERVED, Serialization, Style, begin_pair};
use super::types::{Types, is_binary};
use crate::answer::{FileValue, invalid};
use crate::net::{CappedWriter, Multipart};

const COMPOSITION: &[&str] = &["allOf", "anyOf", "oneOf"];

/// What a form declares of its fields.
#[derive(Clone, Default)]
pub struct Form {
    fields: HashMap<String, Field>,
    /// Of the fields that the server requires.
    defaults: Vec<(String, Json)>,
}

#[derive(Clone, Default)]
struct Field {
    is_file: bool,
    /// It is declared as an object, or as one of several things that include an object.
    takes_object: bool,
    /// Likewise for a string that is not binary.
    takes_text: bool,
    media_type: Option<String>,
    serialization: Option<Serialization>,
}

impl Form {
    pub fn read(document: &Document, schema: &Value, encodings: &Value) -> Self {
        let mut form = Self::default();
        for part in document.parts(schema, COMPOSITION) {
            for (name, member) in document.members(document.resolve(&part["properties"]).unwrap_or(&Value::Null)) {
                form.declare(document, name, member);
            }
        }
        for (name, encoding) in document.members(encodings) {
            let field = form.declare(document, name, &Value::Null);
            field.media_type = single_type(document, &encoding["contentType"]).or(field.media_type.take());
            // This is how 3.1 declares a file whose schema is empty.
            let is_untyped = !field.takes_object && !field.takes_text;
            field.is_file |= is_untyped && document.text(&encoding["contentType"]).is_some_and(|it| !is_textual(it));
            let is_styled = ["style", "explode", "allowReserved"].iter().any(|key| encoding.get(key).is_some());
            field.serialization = is_styled.then(|| Serialization::read(encoding, Style::Form));
        }
        form
    }

    /// From the `formData` parameters of Swagger 2. Also gives the schema of its value, and whether a call must give one.
    pub fn of_parameters<'a>(parameters: &[(&str, &'a Value)], schemas: &mut Schemas<'a>) -> (Self, Value, bool) {
        let (mut form, mut object, mut required) = (Self::default(), ObjectSchema::default(), false);
        for &(name, described) in parameters {
            let (parameter, schema) = Parameter::read(Location::FormData, name, described, schemas);
            let field = form.declare(schemas.document, name, schema_of(described));
            field.serialization = (described["type"] == "array").then_some(parameter.serialization);
            form.defaults.extend(parameter.default.map(|default| (name.to_owned(), default)));
            object.add(name, schema, parameter.required);
            required |= parameter.required;
        }
        (form, object.finish(), required)
    }

    fn declare(&mut self, document: &Document, name: &str, schema: &Value) -> &mut Field {
        document.budget.hold(2 * size_of::<Field>() + name.len());
        let field = self.fields.entry(name.to_owned()).or_default();
        for part in document.parts(schema, &["allOf", "anyOf", "oneOf", "items"]) {
            field.takes_object |= part["type"] == "object" || part.get("properties").is_some();
            field.takes_text |= part["type"] == "string" && !is_binary(part);
            if is_binary(part) {
                (field.is_file, field.media_type) = (true, single_type(document, &part["contentMediaType"]));
            }
        }
        field
    }

    pub fn takes_files(&self) -> bool {
        self.fields.values().any(|field| field.is_file)
    }

    pub fn has_defaults(&self) -> bool {
        !self.defaults.is_empty()
    }

    /// Whether a value holds a file that `other`, the same body in another media type, has no ordinary field for.
    pub fn finds_file(&self, value: Argument<'_>, other: &Self, meter: &Meter) -> Result<bool, ToolFailure> {
        let mut found = false;
        self.for_each_field(value, meter, |field, name, value| {
            let is_ordinary = other.fields.get(name).is_some_and(|other| !other.is_file);
            for_each_item(value, meter, |item| {
                found |= field.holds_file(item) && (!is_ordinary || (field.is_file && item.is(Types::OBJECT)));
                Ok(())
            })
        })?;
        Ok(found)
    }

    pub fn url_encoded(&self, value: Argument<'_>, meter: &Meter) -> Result<CappedWriter, ToolFailure> {
        let mut out = CappedWriter::for_body(meter);
        self.for_each_field(value, meter, |field, name, value| {
            if field.is_file {
                return for_each_item(value, meter, |item| {
                    begin_pair(name, 0, &mut out)?;
                    if !field.holds_file(item) {
                        return out.write_encoded(&*item.text(), ALL_BUT_UNRESERVED);
                    }
                    out.write_encoded(read_file(name, item)?.bytes(name)?, ALL_BUT_UNRESERVED)
                });
            }
            let is_json = value.is(Types::OBJECT) || field.media_type.as_deref().is_some_and(is_json);
            let serialization =
                field.serialization.unwrap_or(if is_json { Serialization::JSON } else { Serialization::FORM });
            serialization.for_each_term(name, value, meter, &mut |name, term| {
                begin_pair(name, 0, &mut out)?;
                term.write(serialization.escaped(), &mut out)
            })
        })?;
        Ok(out)
    }

    pub fn multipart(&self, value: Argument<'_>, meter: &Meter) -> Result<Multipart, ToolFailure> {
        let mut out = Multipart::new(meter);
        self.for_each_field(value, meter, |field, name, value| {
            let declared = field.media_type.as_deref();
            match field.serialization {
                _ if field.is_file || field.holds_file(value) => {}
                Some(serialization) => {
                    return serialization.for_each_term(name, value, meter, &mut |name, term| {
                        term.write(None, out.part(name, None, None)?)
                    });
                }
                None if declared.is_some_and(is_json) => return out.part(name, None, declared)?.write(value.json()),
                None => {}
            }
            for_each_item(value, meter, |item| {
                if !field.holds_file(item) {
                    let media_type = declared.filter(|_| !field.is_file).or(item.has_parts().then_some(JSON));
                    return out.part(name, None, media_type)?.write(&*item.text());
                }
                let file = read_file(name, item)?;
                let media_type = file.media_type.as_deref().or(declared).unwrap_or(BYTES_TYPE);
                let content = out.part(name, Some(file.filename.as_deref().unwrap_or(name)), Some(media_type))?;
                match file.artifact {
                    Some(artifact) => out.stream(artifact),
                    None => content.write(file.bytes(name)?)?,
                }
                Ok(())
            })
        })?;
        Ok(out)
    }

    fn for_each_field(
        &self,
        value: Argument<'_>,
        meter: &Meter,
        mut visit: impl FnMut(&Field, &str, Argument<'_>) -> Result<(), ToolFailure>,
    ) -> Result<(), ToolFailure> {
        if !value.is(Types::OBJECT) {
            return Err(invalid("the body of a form must be an object"));
        }
        let mut missing: IndexMap<_, _> = self.defaults.iter().map(|(name, it)| (name.as_str(), it)).collect();
        let undeclared = Field::default();
        let mut visit =
            |name: &str, value: Argument<'_>| visit(self.fields.get(name).unwrap_or(&undeclared), name, value);
        value.for_each_part(meter, |name, value| {
            let name = name.unwrap_or_default();
            missing.swap_remove(name);
            visit(name, value)
        })?;
        missing.into_iter().try_for_each(|(name, default)| visit(name, Argument::of(default)))
    }
}

impl Field {
    fn holds_file(&self, item: Argument<'_>) -> bool {
        match (self.is_file, item.is(Types::OBJECT)) {
            // A file may go undeclared: in 3.1 its schema is often empty.
            (false, _) => !self.takes_object && is_file_object(item),
            (true, true) => !self.takes_object || is_file_object(item),
            // Where a URL or an id may stand for the file, only what can be bytes is bytes.
            (true, false) => !self.takes_text || read_file("", item).is_ok_and(|file| file.bytes("").is_ok()),
        }
    }
}

/// Whether a value is an artifact's handle, or has the members that a `Blob` or a `File` crosses with, and no others.
pub fn is_file_object(value: Argument<'_>) -> bool {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Members<'a> {
        #[serde(borrow)]
        data: Argument<'a>,
        filename: Option<IgnoredAny>,
        encoding: Option<IgnoredAny>,
        #[serde(rename = "type")]
        media_type: Option<String>,
    }
    let is_file = |it: Members<'_>| {
        let is_marked =
            it.filename.is_some() || it.encoding.is_some() || it.media_type.is_some_and(|it| it.contains('/'));
        is_marked && it.data.is(Types::STRING)
    };
    let is_handle = || serde_json::from_str::<Artifact>(value.json()).is_ok();
    value.is(Types::OBJECT) && (serde_json::from_str(value.json()).is_ok_and(is_file) || is_handle())
}

pub fn read_file(name: &str, value: Argument<'_>) -> Result<FileValue, ToolFailure> {
    let wrong = |_| {
        invalid(format!(
            "{} must be bytes, base64, {{data, filename, type}} or an artifact that exists",
            clip(name, 100)
        ))
    };
    serde_json::from_str(value.json()).map_err(wrong)
}

/// Visits the items of an array, or any other value itself.
fn for_each_item(
    value: Argument<'_>,
    meter: &Meter,
    mut visit: impl FnMut(Argument<'_>) -> Result<(), ToolFailure>,
) -> Result<(), ToolFailure> {
    if value.is(Types::ARRAY) { value.for_each_part(meter, |_, item| visit(item)) } else { visit(value) }
}

/// A list or a range of media types does not say which one to send.
fn single_type(document: &Document, media_type: &Value) -> Option<String> {
    let single = document.text(media_type).filter(|it| !it.contains(['*', ',']));
    single.filter(|it| document.budget.hold(it.len())).map(str::to_owned)
}
