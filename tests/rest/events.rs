//! Server-sent events.

use std::io::{BufRead, BufReader};

use super::{path_of, with_ask};
use crate::support::*;

/// Each event's name and data, as they arrive. Data that takes more than a line fails to parse.
fn follow(client: &Client, run: &Value) -> impl Iterator<Item = (String, Value)> + use<> {
    let response = client.request("GET", &path_of(run, "/events")).open().unwrap();
    assert_eq!(response.headers()["content-type"], "text/event-stream");
    let mut name = String::new();
    BufReader::new(response).lines().map(Result::unwrap).filter_map(move |line| {
        if let Some(next) = line.strip_prefix("event: ") {
            name = next.into();
        }
        Some((name.clone(), serde_json::from_str(line.strip_prefix("data: ")?).unwrap()))
    })
}

#[test]
fn events_arrive_while_the_run_is_alive_and_end_with_it() {
    let cordon = shared();
    let run = cordon.run_with("console.log('a\\nb'); text(await tools.client.ask({})); return 3", with_ask());
    let mut events = follow(cordon, &run);
    assert_eq!(events.find(|(name, _)| name == "log").unwrap().1["message"], "a\nb");

    cordon.post(&path_of(&run, "/calls/1/result"), json!({"value": "later"})).success();
    let rest: Vec<_> = events.collect();
    assert!(rest.iter().any(|(name, output)| name == "output" && output["text"] == "later"), "{rest:?}");
    assert!(rest.iter().any(|(name, call)| name == "call" && call["status"] == "ok"), "{rest:?}");
    assert!(rest.iter().all(|(name, _)| name != "log"), "{rest:?}");
    let (name, ended) = rest.last().unwrap();
    assert_eq!((name.as_str(), &ended["value"]), ("end", &json!(3)));
}

#[test]
fn line_breaks_in_a_result_do_not_split_an_event() {
    let config = "[backends.m]\nkind = \"mock\"\ntools.save = { result_file = \"saved.json\", read_only = false }\n";
    let cordon = Cordon::new(tenant() + config);
    cordon.write("saved.json", "{\r\n  \"id\": 7\r\n}\r\n");
    cordon.start();
    let run = cordon.run("await tools.m.save({}); null.x");
    assert_eq!(follow(&cordon, &run).last().unwrap().1["calls"][0]["result"], json!({"id": 7}));
}

#[test]
fn a_stream_ends_cleanly_when_the_service_stops() {
    let cordon = Cordon::serve(tenant());
    let events = follow(&cordon, &cordon.run_with("await tools.client.ask({})", with_ask()));
    assert!(cordon.stop().success());
    assert!(events.into_iter().all(|(name, _)| name != "end"));
}

#[test]
fn a_long_log_is_sent_whole_in_few_writes() {
    let cordon = shared();
    let run = cordon.run_with("for (let n = 0; n < 5000; n++) console.log(n); await tools.client.ask({})", with_ask());
    let lines = BufReader::new(cordon.request("GET", &path_of(&run, "/events")).connect()).lines().map(Result::unwrap);
    let lines: Vec<_> = lines.take_while(|line| line != "event: call").collect();
    let chunks = lines.iter().filter(|line| usize::from_str_radix(line, 16).is_ok()).count();
    assert_eq!(lines.iter().filter(|line| *line == "event: log").count(), 5000);
    assert!((1..100).contains(&chunks), "{chunks}");
}
