//! Versioned migrations. One that has been released is never edited: a change is a new file.

use cordon_core::ports::store::{StoreError, StoreResult};

use crate::sql::{Sql, params};

const MIGRATIONS: &[&str] = &[
    include_str!("001_first_tables.sql"),
    include_str!("002_notices.sql"),
    include_str!("003_renewal_leases.sql"),
    include_str!("004_run_sessions.sql"),
    include_str!("005_row_tags.sql"),
    include_str!("006_run_bounds.sql"),
    include_str!("007_policy.sql"),
    include_str!("008_encryption.sql"),
    include_str!("009_accounts.sql"),
    include_str!("010_operators.sql"),
    include_str!("011_applications.sql"),
    include_str!("012_notes.sql"),
    include_str!("013_artifacts.sql"),
    include_str!("014_staging.sql"),
];

/// The first version whose `key_file` table has the store's keys.
pub const WRAPS_KEYS: usize = 8;

pub fn migrate(sql: &mut dyn Sql) -> StoreResult<()> {
    migrate_to(sql, MIGRATIONS.len())
}

/// Zero for a database with none of our tables.
pub fn version(sql: &mut dyn Sql) -> StoreResult<usize> {
    if !sql.has_table("migrations")? {
        return Ok(0);
    }
    Ok(sql.one::<Option<usize>>("SELECT MAX(version) FROM migrations", &[])?.unwrap_or(0))
}

pub fn migrate_to(sql: &mut dyn Sql, wanted: usize) -> StoreResult<()> {
    sql.lock_schema()?;
    // `IF NOT EXISTS` would need the right to create tables, even where there is nothing to do.
    if !sql.has_table("migrations")? {
        sql.script("CREATE TABLE migrations (version BIGINT PRIMARY KEY)")?;
    }
    let (applied, known) = (version(sql)?, MIGRATIONS.len());
    let newer = applied.max(wanted);
    if newer > known {
        return Err(StoreError::Misconfigured(format!(
            "the database has schema version {newer}, and this cordon knows only up to {known}: use a newer cordon"
        )));
    }
    for (index, migration) in MIGRATIONS[..wanted].iter().enumerate().skip(applied) {
        sql.script(migration).map_err(|error| match error {
            StoreError::Misconfigured(why) => StoreError::Misconfigured(format!(
                "cannot migrate the schema to version {}, which takes a role that owns its tables: {why}",
                index + 1
            )),
            other => other,
        })?;
        sql.execute("INSERT INTO migrations (version) VALUES ($1)", params![index + 1])?;
    }
    Ok(())
}
