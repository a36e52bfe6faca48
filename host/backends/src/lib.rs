//! The capability backends of cordon.
