//! Turns a description into tools.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use cordon_core::Json;
use cordon_core::backend::{Listing, ToolSpec};
use cordon_core::text::clip;
use http::Method;
use serde_json::Value;
use url::Url;

use super::document::{Document, members};
use super::operation::{Declared, Operation};
use super::schema::Schemas;

const METHODS: [Method; 8] = [
    Method::GET,
    Method::PUT,
    Method::POST,
    Method::DELETE,
    Method::OPTIONS,
    Method::HEAD,
    Method::PATCH,
    Method::TRACE,
];
/// Operations repeat what they share, so the tools may be larger than the description, but only so much.
const MAX_GROWTH: usize = 2;

/// What the config adds to a description.
pub struct Setting {
    pub base_url: Option<Url>,
    pub spec_url: Option<Url>,
    pub configured_headers: Vec<String>,
    pub max_bytes: usize,
}

pub struct Api {
    pub listing: Listing,
    /// By the name of the tool.
    pub operations: HashMap<String, Operation>,
}

impl Api {
    pub fn read(bytes: Vec<u8>, setting: &Setting) -> Result<Self, String> {
        let document = Document::parse(bytes)?;
        let text = |key| document.0["info"][key].as_str().map(str::to_owned);
        let listing = Listing { description: text("title"), instructions: text("description"), ..Listing::default() };
        let mut api = Self { listing, operations: HashMap::new() };
        let declared = declared(&document, &mut api.listing.warnings);
        let (mut schemas, mut size) = (Schemas::new(&document), 0);

        for (declared, name) in declared.iter().zip(names(&declared)) {
            match Operation::read(declared, &mut schemas, setting) {
                Ok((operation, input, output)) => {
                    let tool = ToolSpec {
                        name: name.clone(),
                        description: describe(declared),
                        input_schema: Some(Json::of(&input)),
                        output_schema: output.as_ref().map(Json::of),
                        read_only: [Method::GET, Method::HEAD].contains(&declared.method),
                    };
                    size += tool.description.len() + operation.size();
                    size += tool.input_schema.iter().chain(&tool.output_schema).map(Json::size).sum::<usize>();
                    api.listing.tools.push(tool);
                    api.operations.insert(name, operation);
                }
                Err(cause) => api.listing.warnings.push(format!("{} is not offered: {cause}", declared.title())),
            }
            if size > MAX_GROWTH * setting.max_bytes {
                return Err("its spec describes more than can be held".to_owned());
            }
        }
        if let (true, Some(first)) = (api.operations.is_empty(), api.listing.warnings.first()) {
            return Err(format!("no operation can be offered: {first}"));
        }
        api.listing.definitions = Some(Arc::new(schemas.definitions()));
        api.listing.warnings.extend(schemas.warnings);
        Ok(api)
    }
}

fn declared<'a>(document: &'a Document, warnings: &mut Vec<String>) -> Vec<Declared<'a>> {
    let mut declared = Vec::new();
    for (path, item) in members(&document.0["paths"]).filter(|(path, _)| !path.starts_with("x-")) {
        match document.resolve(item) {
            Ok(item) => declared.extend(METHODS.into_iter().filter_map(|method| {
                let operation = item.get(method.as_str().to_ascii_lowercase())?;
                Some(Declared { method, path, item, operation })
            })),
            Err(cause) => warnings.push(format!("{} is not offered: {cause}", clip(path, 200))),
        }
    }
    declared
}

/// An `operationId` that is repeated names none of its operations: which would get it is an accident of order.
fn names(declared: &[Declared<'_>]) -> Vec<String> {
    fn id(operation: &Value) -> Option<&str> {
        operation["operationId"].as_str().map(str::trim).filter(|id| (1..=256).contains(&id.len()))
    }
    let mut uses = HashMap::<_, usize>::new();
    declared.iter().filter_map(|it| id(it.operation)).for_each(|id| *uses.entry(id).or_default() += 1);
    let mut taken: HashSet<_> = uses.iter().filter(|(_, uses)| **uses == 1).map(|(id, _)| (*id).to_owned()).collect();
    let name = |(index, declared): (usize, &Declared<'_>)| {
        if let Some(id) = id(declared.operation).filter(|id| uses[id] == 1) {
            return id.to_owned();
        }
        let method = declared.method.as_str().to_ascii_lowercase();
        let words = declared.path.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
        let mut name = words.fold(method, |name, word| name + "_" + word);
        while !taken.insert(name.clone()) {
            name = format!("{name}_{}", index + 1);
        }
        name
    };
    declared.iter().enumerate().map(name).collect()
}

fn describe(declared: &Declared<'_>) -> String {
    let text = |key| {
        declared.operation[key].as_str().or(declared.item[key].as_str()).map(str::trim).filter(|it| !it.is_empty())
    };
    let mut paragraphs: Vec<_> = ["summary", "description"].into_iter().filter_map(text).collect();
    paragraphs.dedup();
    let description = if paragraphs.is_empty() { declared.title() } else { paragraphs.join("\n\n") };
    if declared.operation["deprecated"] == true { description + "\n\nDeprecated." } else { description }
}
