//! What only the embedded engine promises.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use cordon_core::keyring::Keyring;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::*;

fn file_bytes(database: &Database) -> Vec<u8> {
    ["cordon.db", "cordon.db-wal"].map(|name| fs::read(database.folder().join(name)).unwrap()).concat()
}

#[tokio::test]
async fn the_folder_and_its_files_are_private() {
    let database = Database::sqlite();
    fs::create_dir(database.folder()).unwrap();
    assert!(!cordon_store::holds_database(&database.folder()));
    let _node = database.node().await;
    assert!(cordon_store::holds_database(&database.folder()));
    for name in ["", "nodes", "cordon.db", "cordon.db-wal", "cordon.db-shm"] {
        assert_eq!(fs::metadata(database.folder().join(name)).unwrap().permissions().mode() & 0o077, 0, "{name}");
    }
}

#[tokio::test]
async fn a_file_that_is_no_database_is_named_and_left_alone() {
    let database = Database::sqlite();
    let (file, content) = (database.folder().join("cordon.db"), "notes\n".repeat(1000));
    fs::create_dir(database.folder()).unwrap();
    fs::write(&file, &content).unwrap();
    let Err(StoreError::Corrupt(error)) = database.open().await else { panic!("it is not taken for damaged") };
    assert!(error.contains("cordon.db") && error.contains("not a database"), "{error}");
    assert_eq!(fs::read_to_string(file).unwrap(), content);
}

#[tokio::test]
async fn a_node_that_is_gone_is_dead_before_its_lease_ends() {
    let database = Database::sqlite();
    let (gone, other) = (database.node().await, database.node().await);
    let (run, file) = (gone.keep(start("acme")).await, database.folder().join(format!("nodes/{}", gone.node())));
    drop(gone);
    assert_eq!(other.orphans(&[], None, 9).await.unwrap(), [run]);
    // A process that is killed leaves its file, unlocked.
    fs::write(file, "").unwrap();
    assert!(other.claim(run).await.unwrap().is_some());
}

#[tokio::test]
async fn a_large_save_is_copied_out_of_the_log_with_no_later_commit() {
    let database = Database::sqlite();
    let node = database.node().await;
    node.keep(start("acme").journalled(vec![1; 2 << 20])).await;
    // Work of normal priority waits for the copy.
    node.stored_bytes("acme").await;
    assert!(fs::metadata(database.folder().join("cordon.db")).unwrap().len() > 2 << 20);
}

#[tokio::test]
async fn readers_do_not_wait_for_a_writer() {
    let database = Database::sqlite();
    let node = database.node().await;
    let run = node.keep(start("acme")).await;
    let writer = rusqlite::Connection::open(database.folder().join("cordon.db")).unwrap();
    writer.execute_batch("BEGIN IMMEDIATE; DELETE FROM runs").unwrap();
    let read_then_release = async {
        assert_eq!(node.status(run).await, Some(RunStatus::Running));
        writer.execute_batch("ROLLBACK").unwrap();
    };
    futures_util::join!(node.keep(start("acme")), read_then_release);
}

/// Rows grow and move between pages first, since that is what leaves copies behind.
/// The values are encrypted, so they are known by their first bytes, which end with a nonce.
fn starts_of_values(database: &Database, subject: usize) -> HashSet<Vec<u8>> {
    let select = "SELECT substr(value, 1, 24) FROM (
        SELECT summary AS value, subject_key FROM runs UNION ALL SELECT document, subject_key FROM runs
        UNION ALL SELECT content, subject_key FROM journals JOIN runs ON id = run
        UNION ALL SELECT content, subject_key FROM session_values JOIN sessions ON id = session
        ) WHERE subject_key = $1 AND value IS NOT NULL";
    let connection = rusqlite::Connection::open(database.folder().join("cordon.db")).unwrap();
    let mut select = connection.prepare(select).unwrap();
    select.query_map([format!("={subject}").into_bytes()], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

#[tokio::test]
async fn erased_data_is_gone_from_the_files() {
    let [mut lengths, mut order] = [1, 2].map(StdRng::seed_from_u64);
    let database = Database::sqlite();
    let node = database.node().await;
    let mut content = |subject: u32, most| format!("<secret{subject}>").repeat(lengths.random_range(1..most));
    let (mut starts, mut ends) = (Vec::new(), Vec::new());
    for _ in 0..1500 {
        let subject = order.random_range(0..12);
        let path = format!("acme/{subject}");
        let call = PendingCall { arguments: Json::of(&content(subject, 9)), ..pending(1, WaitsFor::Decision) };
        let summary = Json::of(&content(subject, 20));
        let first = Save { pending: vec![call], summary, ..start(&path) }.journalled(content(subject, 20));
        ends.push(step(&path, first.run, FIRST_FENCE).ending(|end| {
            end.document = content(subject, 90).into();
            end.session = session("chat", &[(&content(subject, 9), Some(1))]);
        }));
        starts.push(first);
    }
    ends.shuffle(&mut order);
    node.save_all(starts.into_iter().chain(ends)).await;

    for subject in 0..8 {
        let starts = starts_of_values(&database, subject);
        let is_in_files = || file_bytes(&database).windows(24).any(|bytes| bytes[0] == 0xff && starts.contains(bytes));
        assert!(is_in_files());
        node.erase(&Erasure::Subject { tenant: "acme".to_owned(), subject: subject.to_string() }).await.unwrap();
        assert!(!is_in_files(), "subject {subject}");
    }
}

#[tokio::test]
async fn the_file_shrinks_when_its_runs_expire() {
    let database = Database::sqlite();
    let node = database.node().await;
    let size = || fs::metadata(database.folder().join("cordon.db")).unwrap().len();
    node.save_all((0..200).map(|time| ended_at("acme", time).journalled(vec![1; 100_000]))).await;
    assert!(size() > 20_000_000);
    node.sweep_before(&Keyring::ephemeral(), 200).await;
    assert!(size() < 2_000_000, "{}", size());
}

#[tokio::test]
async fn a_store_in_memory_works_alone() {
    let store = cordon_store::in_memory().await.unwrap();
    let save = start("acme").ended();
    let run = save.run;
    store.commit(&Arc::new(Batch { number: 1, saves: vec![save], audit: None })).await.unwrap();
    assert!(cordon_store::in_memory().await.unwrap().run(run).await.unwrap().is_none());
    assert!(store.erase(&Erasure::Run(run)).await.unwrap());
}

#[tokio::test]
async fn an_erasure_that_waits_for_a_backup_holds_up_no_write() {
    let database = Database::sqlite();
    let node = database.node().await;
    let run = node.keep(start("acme").journalled("<secret>").ended()).await;
    let backup = rusqlite::Connection::open(database.folder().join("cordon.db")).unwrap();
    backup.execute_batch("BEGIN").unwrap();
    backup.query_row("SELECT COUNT(*) FROM runs", [], |_| Ok(())).unwrap();
    let meanwhile = async {
        while node.status(run).await.is_some() {}
        for _ in 0..5 {
            node.keep(start("globex").ended()).await;
        }
        backup.execute_batch("COMMIT").unwrap();
    };
    let target = Erasure::Run(run);
    assert!(futures_util::join!(node.erase(&target), meanwhile).0.unwrap());
    // Had the writes waited, the erasure would have given up on the log before the backup ended.
    assert!(!String::from_utf8_lossy(&file_bytes(&database)).contains("<secret>"));
}
