//! Reads the keys of one table, so that every fault knows its key.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use url::Url;

use super::error::{Checked, Fault, Under, decode, ensure};
use super::rules::check_url;

#[derive(Clone, Copy)]
pub(super) struct Table<'a>(pub &'a Map<String, Value>);

impl<'a> Table<'a> {
    pub fn of(value: &'a Value) -> Checked<Self> {
        value.as_object().map(Self).ok_or_else(|| Fault::new("must be a table"))
    }

    pub fn only(self, known: &[&str]) -> Checked<Self> {
        match self.0.keys().find(|key| !known.contains(&key.as_str())) {
            Some(key) => Err(Fault::unknown_key(key, known).under(key)),
            None => Ok(self),
        }
    }

    pub fn has(self, key: &str) -> bool {
        self.0.get(key).is_some_and(|value| !value.is_null())
    }

    pub fn read<T>(self, key: &str, read: impl FnOnce(&'a Value) -> Checked<T>) -> Checked<Option<T>> {
        self.0.get(key).filter(|value| !value.is_null()).map(read).transpose().under(key)
    }

    pub fn get<T: DeserializeOwned>(self, key: &str) -> Checked<Option<T>> {
        self.read(key, decode)
    }

    pub fn or_default<T: DeserializeOwned + Default>(self, key: &str) -> Checked<T> {
        Ok(self.get(key)?.unwrap_or_default())
    }

    pub fn required<T: DeserializeOwned>(self, key: &str) -> Checked<T> {
        needs(key, self.get(key)?)
    }

    pub fn url(self, key: &str) -> Checked<Option<Url>> {
        self.read(key, |value| decode(value).and_then(|url| check_url(&url).map(|()| url)))
    }

    pub fn path(self, key: &str, base: &Path) -> Checked<Option<PathBuf>> {
        self.read(key, |value| decode::<PathBuf>(value).and_then(|path| anchored(&path, base)))
    }

    /// Reads each entry of the table under `key`.
    pub fn each<T>(self, key: &str, read: impl Fn(&str, &'a Value) -> Checked<T>) -> Checked<IndexMap<String, T>> {
        let entry = |(name, value): (&String, &'a Value)| Ok((name.clone(), read(name, value).under(name)?));
        Ok(self.read(key, |value| Self::of(value)?.0.iter().map(entry).collect())?.unwrap_or_default())
    }
}

pub(super) fn needs<T>(key: &str, value: Option<T>) -> Checked<T> {
    value.ok_or_else(|| Fault::new(format!("needs the key `{key}`")))
}

pub(super) fn anchored(path: &Path, base: &Path) -> Checked<PathBuf> {
    ensure(!path.as_os_str().is_empty(), "must not be empty")?;
    Ok(base.join(path).components().collect())
}
