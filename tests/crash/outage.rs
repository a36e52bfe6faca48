//! While the store takes no writes, nothing is sent that it could not record.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use super::{Backend, Cluster, cluster};
use crate::support::*;

const BOOK: &str = "await shop.book({ body: {} })";

fn rides_out(server: &str, take_away: impl FnOnce(&Cordon), bring_back: impl FnOnce(&Cordon)) {
    let backend = Backend::start();
    let cordon = Cordon::serve(format!("[server]\n{server}\n{}", backend.config()));
    let paused = cordon.run("await shop.pay({ body: {} })");
    let decide = || super::clients::decide(&cordon, &paused, 1, true).send();
    take_away(&cordon);

    let refused = cordon.post("/v1/runs", json!({"code": BOOK}));
    assert_eq!(statuses(&refused.json()), ["not_sent"], "{refused:?}");
    assert!(!refused.text.contains(cordon.dir().to_str().unwrap()) && !refused.text.contains("127.0.0.1"));
    assert_eq!(cordon.error("await shop.look()")["code"], "unavailable");
    cordon.post("/v1/runs", json!({"code": BOOK, "wait": false})).refused(503, "store_unavailable");
    decide().refused(503, "store_unavailable");
    assert_eq!((cordon.get("/readyz").status, cordon.get("/healthz").status), (503, 200));

    bring_back(&cordon);
    eventually(|| cordon.get("/readyz").status == 200);
    assert_eq!((backend.arrivals().len(), backend.reads()), (0, 0));
    cordon.value(BOOK);
    decide().success();
    assert_eq!(cordon.wait(&paused)["status"], "completed");
    assert!(cordon.stop().success());
    let tools: Vec<_> = backend.arrivals().into_iter().map(|arrival| arrival.tool).collect();
    assert_eq!(tools, ["shop.book", "shop.pay"]);
    cordon.cli(&["audit", "verify"]).success();
}

/// A limit of zero on the size of files fails every write to one, the service's log included.
#[cfg(target_os = "linux")]
fn set_disk_full(cordon: &Cordon, is_full: bool) {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

    let usual = getrlimit(Resource::Fsize);
    let limit = if is_full { Rlimit { current: Some(0), ..usual } } else { usual };
    prlimit(Pid::from_raw(cordon.pid().cast_signed()), Resource::Fsize, limit).unwrap();
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_refuses_calls_before_they_are_sent() {
    rides_out("", |cordon| set_disk_full(cordon, true), |cordon| set_disk_full(cordon, false));
}

#[test]
#[cfg(target_os = "linux")]
fn a_run_that_a_crash_would_resume_does_not_end_before_the_store_knows() {
    let cordon = Cordon::serve(fixture() + &tenant());
    let keyed = cordon.with_header("idempotency-key", "k");
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| keyed.run("await fx.sleep({ until: 'go' }); await fx.book({})"));
        eventually(|| !cordon.received("sleep").is_empty());
        let path = format!("/v1/runs/{}", text(&cordon.get("/v1/runs").json()["items"][0]["id"]));
        set_disk_full(&cordon, true);
        cordon.write("go", "");
        eventually(|| waiting.is_finished() || statuses(&cordon.get(&path).json()) == ["ok", "not_sent"]);
        assert_eq!(cordon.get(&format!("{path}?wait_ms=200")).json()["status"], "running");
        set_disk_full(&cordon, false);
        let ended = waiting.join().unwrap();
        assert_eq!((&ended["error"]["code"], &ended["warnings"]), (&json!("unavailable"), &json!([])));
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_lost_postgres_refuses_calls_before_they_are_sent() {
    let cluster = Cluster::new();
    rides_out(&format!("database_url = {:?}", cluster.url), |_| cluster.stop(), |_| cluster.start());
}

/// Its tables, but not its write-ahead log, are on a file system with about 20 MB free. Gives a path to that too.
fn cluster_on_a_small_disk() -> (Cluster, PathBuf) {
    let cluster = Cluster::new();
    cluster.stop();
    let [folder, tables, original] = ["", "data/base", "original"].map(|name| cluster.file(name));
    let mut bwrap = Command::new("bwrap");
    bwrap.args(["--dev-bind", "/", "/", "--bind"]).args([&tables, &original]);
    bwrap.args(["--size", "44000000", "--tmpfs"]).arg(&tables);
    bwrap.args(["sh", "-c", r#"cp -a "$2/original/." "$2/data/base" && exec "$0" "$@""#]).arg(cluster::script());
    cluster::control(bwrap, "start", &folder);
    let pid = fs::read_to_string(cluster.file("data/postmaster.pid")).unwrap();
    (cluster, format!("/proc/{}/root{}", pid.lines().next().unwrap(), tables.display()).into())
}

#[test]
#[ignore = "needs PostgreSQL and bubblewrap"]
fn a_run_that_is_too_large_for_the_disk_of_postgres_fails_alone() {
    let (cluster, _) = cluster_on_a_small_disk();
    let cordon = Cordon::serve(format!("[server]\ndatabase_url = {:?}\n{}{}", cluster.url, fixture(), tenant()));
    for _ in 0..2 {
        let run = cordon.run_with("'x'.repeat(15e6)", json!({"record": true, "max_output_tokens": 5}));
        assert_eq!(items(&run["warnings"]).len(), 1, "{}", run["warnings"]);
        assert_contains(text(&run["warnings"][0]), "no room");
        assert_eq!(cordon.run("await fx.book({}); 'x'.repeat(1e6)")["warnings"], json!([]));
    }
    assert_eq!((cordon.get("/readyz").status, cordon.received("book").len()), (200, 2));
    cordon.cli(&["audit", "verify"]).success();
}

#[test]
#[ignore = "needs PostgreSQL and bubblewrap"]
fn a_full_postgres_sends_nothing_unrecorded_and_goes_on_once_it_has_room() {
    let (cluster, tables) = cluster_on_a_small_disk();
    let cordon = Cordon::serve(format!("[server]\ndatabase_url = {:?}\n{}{}", cluster.url, fixture(), tenant()));
    let kept = format!("/v1/runs/{}", text(&cordon.run("await fx.book({})")["id"]));
    let filler = tables.join("another program's");
    assert!(fs::write(&filler, vec![1; 44_000_000]).is_err());
    eventually(|| {
        cordon.run("'x'.repeat(1e5)");
        cordon.get("/v1/usage").status == 503
    });
    assert_eq!(statuses(&cordon.run("await fx.book({})")), ["not_sent"]);
    assert_eq!((cordon.get("/readyz").status, cordon.get(&kept).status), (503, 200));

    fs::remove_file(filler).unwrap();
    eventually(|| cordon.get("/readyz").status == 200);
    cordon.delete(&kept).success();
    cordon.value("await fx.book({})");
    assert_eq!(cordon.received("book").len(), 2);
    cordon.cli(&["audit", "verify"]).success();
}
