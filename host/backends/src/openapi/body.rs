//! A request's body, in one of the media types that the operation declares.

use cordon_core::Json;
use cordon_core::model::artifact::BYTES_TYPE;
use cordon_core::model::run::ToolFailure;
use cordon_core::model::text::clip;
use cordon_core::ports::meter::Meter;
use serde_json::{Value, json};

use super::argument::Argument;
use super::form::{Form, is_file_object, read_file};
use super::media_type::{FORM, JSON, JSON_PATCH, MULTIPART, includes, is_json, is_textual};
use super::schema::{Schemas, any_of, binary};
use super::types::{Types, is_binary};
use crate::answer::invalid;
use crate::net::{CappedWriter, Request, essence};

pub struct Body {
    /// In order of preference. There is at least one.
    media: Vec<Media>,
    pub required: bool,
}

/// One media type of a body or a response, as the description declares it.
#[derive(Clone, Copy)]
pub struct Content<'a> {
    pub media_type: &'a str,
    pub schema: &'a Value,
    pub encodings: &'a Value,
}

/// The `Content-Type` that a call gives.
#[derive(Clone, Copy)]
pub struct NamedType<'a> {
    pub name: &'a str,
    /// The operation declares that header as a parameter, so it may have any value.
    pub is_parameter: bool,
}

struct Media {
    /// It may be a range, such as `image/*`.
    media_type: String,
    encoding: Encoding,
    /// The values that it can carry.
    takes: Types,
    /// The values that go this way when the call names no media type.
    suits: Types,
    form: Form,
}

/// In order of preference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Encoding {
    Json,
    UrlEncoded,
    Multipart,
    Text,
    Binary,
}

impl Encoding {
    fn of(media_type: &str, schema: &Value) -> Self {
        match essence(media_type).as_str() {
            FORM => Self::UrlEncoded,
            MULTIPART => Self::Multipart,
            _ if is_binary(schema) => Self::Binary,
            json if is_json(json) => Self::Json,
            "*/*" if schema.is_object() => Self::Json,
            text if is_textual(text) => Self::Text,
            _ => Self::Binary,
        }
    }
}

impl Media {
    /// Also gives the schema of its value.
    fn read<'a>(content: Content<'a>, needs_form: bool, schemas: &mut Schemas<'a>) -> (Self, Value) {
        let (document, essence) = (schemas.document, essence(content.media_type));
        document.budget.hold(size_of::<Self>() + 2 * content.media_type.len());
        let encoding = Encoding::of(content.media_type, document.resolve(content.schema).unwrap_or(content.schema));
        let declared = schemas.types(content.schema);
        let scalars = Types::STRING | Types::NUMBER | Types::BOOLEAN;
        let text = || json!({"type": ["string", "number", "boolean"]});
        let mut converted = || schemas.convert(content.schema, "Body");
        let (schema, takes, suits) = match encoding {
            // Kubernetes declares every kind of patch as an object, but this kind is a list.
            Encoding::Json if essence == JSON_PATCH && !declared.overlaps(Types::ARRAY) => {
                let schema = json!({"anyOf": [converted(), {"type": "array", "items": {"type": "object"}}]});
                (schema, declared | Types::ARRAY, Types::ARRAY)
            }
            Encoding::Json if essence == JSON_PATCH => (converted(), declared, Types::ARRAY),
            Encoding::Json if essence == "application/merge-patch+json" => {
                (converted(), declared, declared & Types::OBJECT)
            }
            Encoding::Json => (converted(), declared, declared),
            Encoding::UrlEncoded | Encoding::Multipart => (converted(), Types::OBJECT, Types::OBJECT),
            // JSON is YAML too.
            Encoding::Text if essence.ends_with("yaml") => {
                (json!({"anyOf": [converted(), {"type": "string"}]}), declared | Types::STRING, declared)
            }
            // A string where an object is declared is more often JSON text by mistake than it is XML.
            Encoding::Text => (text(), scalars, declared & scalars),
            Encoding::Binary => (binary(), Types::STRING | Types::OBJECT, declared & Types::STRING),
        };
        let has_form = needs_form || matches!(encoding, Encoding::UrlEncoded | Encoding::Multipart);
        let form = if has_form { Form::read(document, content.schema, content.encodings) } else { Form::default() };
        (Self { media_type: content.media_type.to_owned(), encoding, takes, suits, form }, schema)
    }

    /// The media type to send when the call names none.
    fn concrete_type(&self) -> &str {
        match self.encoding {
            _ if !self.media_type.contains('*') => &self.media_type,
            Encoding::Json => JSON,
            Encoding::Text => "text/plain",
            _ => BYTES_TYPE,
        }
    }
}

impl Body {
    /// Also gives the schema of its value. `None` if it has no media type.
    pub fn read<'a>(contents: &[Content<'a>], required: bool, schemas: &mut Schemas<'a>) -> Option<(Self, Value)> {
        let offers_multipart = contents.iter().any(|content| essence(content.media_type) == MULTIPART);
        let mut read: Vec<_> =
            contents.iter().map(|content| Media::read(*content, offers_multipart, schemas)).collect();
        read.sort_by_cached_key(|(media, _)| (media.encoding, essence(&media.media_type) != JSON));
        let (media, options): (Vec<_>, Vec<_>) = read.into_iter().unzip();
        Some((Self { media, required }, any_of(options)?))
    }

    /// For the form of Swagger 2, which has the same fields in each media type.
    pub fn of_form(form: &Form, media_types: &[&str], required: bool) -> Self {
        let offers = |wanted| media_types.iter().any(|media_type| essence(media_type) == wanted);
        let offered = [
            (FORM, Encoding::UrlEncoded, !form.takes_files() && (offers(FORM) || !offers(MULTIPART))),
            (MULTIPART, Encoding::Multipart, form.takes_files() || offers(MULTIPART)),
        ];
        let media = offered.into_iter().filter(|(.., is_offered)| *is_offered).map(|(media_type, encoding, _)| Media {
            media_type: media_type.to_owned(),
            encoding,
            takes: Types::OBJECT,
            suits: Types::OBJECT,
            form: form.clone(),
        });
        Self { media: media.collect(), required }
    }

    /// The schema of the `Content-Type` argument, if there is anything to choose.
    pub fn content_type_schema(&self) -> Option<Value> {
        let names: Vec<_> = self.media.iter().map(|media| media.media_type.as_str()).collect();
        // Any string passes here, since letter case and parameters may differ.
        (names.len() > 1 || names[0].contains('*'))
            .then(|| json!({"anyOf": [{"enum": names}, {"type": ["string", "null"]}]}))
    }

    pub fn attach(
        &self,
        value: Option<Argument<'_>>,
        content_type: Option<NamedType<'_>>,
        request: &mut Request,
        meter: &Meter,
    ) -> Result<(), ToolFailure> {
        let no_fields = Json::of(&json!({}));
        let value = match value.filter(|value| self.required || !value.is(Types::NULL)) {
            Some(value) => value,
            None if self.media[0].form.has_defaults() => Argument::of(&no_fields),
            None => return Ok(()),
        };
        let (media, encoding, media_type) = match content_type {
            Some(named) => self.named(named, value)?,
            None => self.suiting(value, meter).map(|media| (media, media.encoding, media.concrete_type()))?,
        };
        let (mut out, mut media_type) = (CappedWriter::for_body(meter), media_type.to_owned());
        match encoding {
            Encoding::Json => out.write(value.json())?,
            Encoding::Text => out.write(&*value.text())?,
            Encoding::UrlEncoded => out = media.form.url_encoded(value, meter)?,
            Encoding::Multipart => return media.form.multipart(value, meter)?.attach_to(request),
            Encoding::Binary => {
                let file = read_file("body", value)?;
                match file.artifact.clone() {
                    Some(artifact) => request.artifacts.push((0, artifact)),
                    None => out.write(file.bytes("body")?)?,
                }
                media_type = file.media_type.filter(|_| content_type.is_none()).unwrap_or(media_type);
            }
        }
        request.body = out.into_bytes().into();
        request.set_header("content-type", &media_type)
    }

    fn named<'a>(
        &'a self,
        given: NamedType<'a>,
        value: Argument<'_>,
    ) -> Result<(&'a Media, Encoding, &'a str), ToolFailure> {
        let named = given.name;
        let wanted = essence(named);
        let exact = self.media.iter().find(|media| media.media_type.eq_ignore_ascii_case(named));
        if let Some(media) = exact.or_else(|| self.media.iter().find(|media| essence(&media.media_type) == wanted)) {
            if self.media.len() > 1 && !value.is(media.takes) {
                let types = media.takes.names().collect::<Vec<_>>().join(" or ");
                return Err(invalid(format!("a body in {} must be of type {types}", clip(named, 100))));
            }
            let has_parameters = named.contains(';');
            return Ok((media, media.encoding, if has_parameters { named } else { media.concrete_type() }));
        }
        let in_range = self.media.iter().find(|media| includes(&media.media_type, &wanted));
        let any_bytes = || self.media.iter().find(|media| essence(&media.media_type) == BYTES_TYPE);
        match in_range.or_else(any_bytes).or(self.media.first().filter(|_| given.is_parameter)) {
            Some(media) if media.encoding == Encoding::Binary => Ok((media, Encoding::Binary, named)),
            Some(media) => match Encoding::of(named, &Value::Null) {
                // The value was not checked as bytes.
                Encoding::Binary => Ok((media, Encoding::Text, named)),
                encoding => Ok((media, encoding, named)),
            },
            None => {
                Err(invalid(format!("the body cannot be {}: the operation takes {}", clip(named, 100), self.offered())))
            }
        }
    }

    fn suiting(&self, value: Argument<'_>, meter: &Meter) -> Result<&Media, ToolFailure> {
        if let [only] = self.media.as_slice() {
            return Ok(only);
        }
        let with = |encoding| self.media.iter().find(|media| media.encoding == encoding);
        if let Some(binary) = with(Encoding::Binary).filter(|_| is_file_object(value)) {
            return Ok(binary);
        }
        // With no other kind on offer, a value cannot be meant for another.
        let is_uniform = self.media.iter().all(|media| media.encoding == self.media[0].encoding);
        let suiting = self.media.iter().find(|media| value.is(media.suits)).or(is_uniform.then(|| &self.media[0]));
        let Some(suiting) = suiting.or_else(|| with(Encoding::Json).filter(|json| value.is(json.takes | Types::NULL)))
        else {
            return Err(invalid(format!(
                "the body fits no default media type: set headers[\"Content-Type\"] to {}",
                self.offered()
            )));
        };
        match with(Encoding::Multipart).filter(|_| value.is(Types::OBJECT)) {
            Some(multipart) if multipart.form.finds_file(value, &suiting.form, meter)? => Ok(multipart),
            _ => Ok(suiting),
        }
    }

    fn offered(&self) -> String {
        self.media.iter().take(20).map(|media| clip(&media.media_type, 100)).collect::<Vec<_>>().join(" or ")
    }
}
