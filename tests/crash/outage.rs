//! While the store takes no writes, nothing is sent that it could not record.

use super::{Backend, Cluster};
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
