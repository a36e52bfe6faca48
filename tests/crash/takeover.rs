//! A replica that stalls past its lease, and wakes to find its run taken.

use std::thread;

use super::{Cluster, replica_settings};
use crate::support::*;

#[test]
#[ignore = "needs PostgreSQL"]
fn a_stalled_replica_answers_with_the_end_that_postgres_holds() {
    let cluster = Cluster::new();
    let config = format!("[server]\n{}\n{}{}", replica_settings(&cluster), fixture(), tenant());
    let stalled = Cordon::serve(&config);
    thread::scope(|scope| {
        let waiting = scope.spawn(|| stalled.run("await fx.book({}); await fx.sleep({ until: 'go' })"));
        eventually(|| !stalled.received("sleep").is_empty());
        stalled.signal(Signal::STOP);
        let other = Cordon::serve(&config);
        let stored = other.wait(&other.get("/v1/runs").json()["items"][0]);
        stalled.write("go", "");
        stalled.signal(Signal::CONT);
        let told = waiting.join().unwrap();
        assert_eq!(stored["error"]["kind"], "interrupted");
        assert_eq!([&told["error"], &told["calls"]], [&stored["error"], &stored["calls"]]);
    });
}
