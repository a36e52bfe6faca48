//! Reads what is between a placeholder's braces, and finds its value. Values stay JSON text, so no digit is lost.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

type Members<'a> = BTreeMap<String, &'a RawValue>;

pub struct Variables<'a> {
    members: Members<'a>,
    default_member: bool,
}

impl<'a> Variables<'a> {
    /// From a JSON object. With `default_member`, an object with a `__default__` key stands for that member.
    pub fn parse(json: &'a str, default_member: bool) -> Option<Self> {
        Some(Self { members: serde_json::from_str(json).ok()?, default_member })
    }

    /// Whether `{{reference}}` is a placeholder, whether or not it has a value.
    pub(crate) fn is_reference(&self, reference: &str) -> bool {
        self.members.contains_key(reference) || steps(reference).is_some()
    }

    /// The JSON that a reference stands for.
    pub(crate) fn resolve(&self, reference: &str) -> Option<&'a str> {
        let value = match self.members.get(reference) {
            Some(value) => value,
            None => {
                let steps = steps(reference)?;
                let (name, path) = steps.split_first()?;
                path.iter().try_fold(*self.members.get(*name)?, |value, step| {
                    member(value, step).or_else(|| member(self.default_of(value)?, step))
                })?
            }
        };
        Some(self.default_of(value).unwrap_or(value).get())
    }

    fn default_of(&self, value: &'a RawValue) -> Option<&'a RawValue> {
        self.default_member.then(|| member(value, "__default__")).flatten()
    }
}

/// A string's own text, and any other value's JSON, without the spaces and needless escapes of whoever sent it.
pub fn text_of(json: &str) -> String {
    if let Ok(text) = serde_json::from_str(json) {
        return text;
    }
    let (mut compact, mut rest) = (String::new(), json);
    loop {
        let (between, from_quote) = rest.split_at(rest.find('"').unwrap_or(rest.len()));
        compact.extend(between.split_ascii_whitespace());
        let mut strings = serde_json::Deserializer::from_str(from_quote).into_iter::<String>();
        let Some(Ok(string)) = strings.next() else { return compact + from_quote };
        compact += &serde_json::Value::from(string).to_string();
        rest = &from_quote[strings.byte_offset()..];
    }
}

fn member<'a>(value: &'a RawValue, step: &str) -> Option<&'a RawValue> {
    let json = value.get();
    if json.starts_with('[') {
        serde_json::from_str::<Vec<&RawValue>>(json).ok()?.get(step.parse::<usize>().ok()?).copied()
    } else {
        serde_json::from_str::<Members>(json).ok()?.remove(step)
    }
}

/// Splits `name.key[0]["other key"]`.
fn steps(reference: &str) -> Option<Vec<&str>> {
    let (name, mut rest) = word(reference)?;
    let mut steps = vec![name];
    while !rest.is_empty() {
        let (step, after) = match rest.strip_prefix('.') {
            Some(after_dot) => word(after_dot)?,
            None => subscript(rest)?,
        };
        steps.push(step);
        rest = after;
    }
    Some(steps)
}

fn word(text: &str) -> Option<(&str, &str)> {
    let belongs = |c: char| c.is_alphanumeric() || "_$-".contains(c) || !(c.is_ascii() || c.is_whitespace());
    let text = text.trim_start();
    let (word, rest) = text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()));
    (!word.is_empty() && !word.starts_with('-') && !word.ends_with('-')).then_some((word, rest.trim_start()))
}

fn subscript(text: &str) -> Option<(&str, &str)> {
    let (inside, rest) = text.strip_prefix('[')?.split_once(']')?;
    let inside = inside.trim();
    let quoted = ['"', '\''].into_iter().find_map(|quote| inside.strip_prefix(quote)?.strip_suffix(quote));
    let step = quoted.filter(|key| !key.contains(['"', '\''])).or(inside.parse::<usize>().is_ok().then_some(inside))?;
    Some((step, rest.trim_start()))
}
