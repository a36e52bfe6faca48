//! The folder that a `files` or `shell` backend is confined to.

use std::io;
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::Dir;

const TENANT: &str = "{tenant}";

#[derive(Clone)]
pub struct Root(PathBuf);

impl Root {
    pub fn new(pattern: &Path) -> Self {
        Self(pattern.to_owned())
    }

    /// Whether a root that is the same for every tenant can be opened. It blocks.
    pub fn check(&self) -> Result<(), String> {
        if self.for_each_tenant().is_some() { Ok(()) } else { self.open("").map(drop) }
    }

    /// A tenant's own folder is made when it is first needed. It blocks.
    pub fn open(&self, tenant: &str) -> Result<(PathBuf, Dir), String> {
        let open = || -> io::Result<_> {
            let path =
                self.for_each_tenant().map_or_else(|| self.0.clone(), |text| text.replace(TENANT, tenant).into());
            if path != self.0 {
                std::fs::create_dir_all(&path)?;
            }
            Dir::open_ambient_dir(&path, ambient_authority()).map(|dir| (path, dir))
        };
        open().map_err(|error| format!("its root cannot be opened: {error}"))
    }

    fn for_each_tenant(&self) -> Option<&str> {
        self.0.to_str().filter(|text| text.contains(TENANT))
    }
}
