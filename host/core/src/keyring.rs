//! The keys that follow from `key_file`.

use std::io;
use std::path::Path;

pub struct Keyring {}

impl Keyring {
    /// Reads the file, making it first if it is absent.
    pub fn open_or_create(_path: &Path) -> io::Result<Self> {
        unimplemented!()
    }

    /// For a command that keeps nothing.
    pub fn ephemeral() -> Self {
        unimplemented!()
    }

    /// Stands for content in the audit log. Without the key, it cannot be matched against guesses.
    pub fn digest(&self, _content: &[u8]) -> String {
        unimplemented!()
    }

    /// `context` names the place where it is stored, so that it cannot be moved to another.
    pub fn encrypt(&self, _context: &str, _plain: &[u8]) -> Vec<u8> {
        unimplemented!()
    }

    /// `None` if the key or the context is not the one that encrypted it.
    pub fn decrypt(&self, _context: &str, _sealed: &[u8]) -> Option<Vec<u8>> {
        unimplemented!()
    }
}
