//! SQLite and PostgreSQL storage for cordon.
