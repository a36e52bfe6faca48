//! The fuel that each workload uses, which follows the guest's speed and not the machine's.
//!
//! After a change that is meant to move it: `UPDATE_FUEL=1 cargo test --test integration fuel::`

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::support::*;

const TOLERANCE: f64 = 0.03;

/// What `bench/workloads/make-flights.mjs` prints.
fn flights() -> Value {
    let flight = |i: usize| {
        let time = |hours: usize, minutes: usize| format!("2026-06-12 {:02}:{:02}", hours % 24, minutes % 60);
        let cabin = |(c, name): (usize, &str)| {
            json!({
                "cabin_name": name,
                "lowest_price": 600 + i * 131 % 1900 + c * 900,
                "seats_left": (i + c) % 9,
                "search_offer_id": format!("offer-{i}-{c}-2026-06-12-SZX-PEK"),
            })
        };
        let airline = ["中国国际航空", "南方航空", "深圳航空", "海南航空"][i % 4];
        let cabins: Vec<_> = ["经济舱", "超级经济舱", "公务舱"].into_iter().enumerate().map(cabin).collect();
        json!({
            "flight_no": format!("XX{}", 1000 + i),
            "airline": airline,
            "from_code": "SZX",
            "to_code": "PEK",
            "dep_time": time(i * 5, i * 7),
            "arr_time": time(i * 5 + 3, i * 11),
            "stop_count": u8::from(i.is_multiple_of(5)),
            "cabins": cabins,
        })
    };
    json!({"total": 2000, "flights": (0..2000).map(flight).collect::<Vec<_>>()})
}

#[test]
fn each_workload_gives_its_answer_for_the_usual_fuel() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let read = |name: &str| fs::read_to_string(root.join(name)).unwrap();
    let tools = r#"tools = { echo = { echo = true }, flights = { result_file = "flights.json" } }"#;
    let cordon = Cordon::new(format!("[backends.bench]\nkind = \"mock\"\nflat = true\n{tools}\n{}", tenant()));
    cordon.write("flights.json", flights().to_string());
    cordon.start();

    let answers: BTreeMap<String, Value> = serde_json::from_str(&read("bench/workloads/expected.json")).unwrap();
    let mut used = BTreeMap::new();
    for (name, answer) in answers {
        let run = cordon.run(&read(&format!("bench/workloads/{name}.js")));
        assert_eq!(run["value"], answer, "{name}: {}", run["error"]);
        used.insert(name, run["usage"]["fuel"].as_u64().unwrap());
    }

    let file = "tests/fuel/baselines.json";
    if std::env::var_os("UPDATE_FUEL").is_some() {
        fs::write(root.join(file), serde_json::to_string_pretty(&used).unwrap() + "\n").unwrap();
    }
    let baselines: BTreeMap<String, f64> = serde_json::from_str(&read(file)).unwrap();
    let moved: Vec<_> = used
        .iter()
        .map(|(name, &fuel)| (name, fuel as f64 / baselines.get(name).unwrap_or(&0.0) - 1.0))
        .filter(|(_, change)| change.abs() > TOLERANCE)
        .map(|(name, change)| format!("{name} {:+.1}%", change * 100.0))
        .collect();
    assert!(moved.is_empty(), "fuel moved: {moved:?}. If that is meant, run this test with UPDATE_FUEL=1");
}
