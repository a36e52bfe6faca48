//! One suite for both engines. The PostgreSQL half is run by `tests/suites/postgres/run`.

/// Makes two tests of each `async fn(Database)`.
macro_rules! on_both_engines {
    ($($test:ident),* $(,)?) => {
        mod sqlite {$(
            #[tokio::test]
            async fn $test() {
                super::$test(crate::Database::sqlite()).await;
            }
        )*}

        mod postgres {$(
            #[tokio::test]
            #[ignore = "needs PostgreSQL"]
            async fn $test() {
                super::$test(crate::Database::postgres().await).await;
            }
        )*}
    };
}

mod accounts;
mod artifacts;
mod audit;
mod cluster;
mod commits;
mod connecting;
mod directory;
mod erasure;
mod forgery;
mod leases;
mod notes;
mod pieces;
#[path = "../../../../tests/support/port.rs"]
mod port;
mod postgres;
mod quotas;
mod retention;
mod signals;
mod sqlite;
mod support;
mod usage;
mod webhooks;

use self::port::Port;
use self::support::*;
