//! Changes JSON as a tree, since a change of bytes rarely leaves it JSON.

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

/// Holds the parts of a target's seeds, to graft onto inputs.
#[derive(Default)]
pub struct Mutator {
    values: Vec<Value>,
    members: Vec<(String, Value)>,
}

impl Mutator {
    pub fn of_seeds(target: &str) -> Self {
        let mut mutator = Self::default();
        let seeds = std::fs::read_to_string(format!("{}/seeds/{target}.txt", env!("CARGO_MANIFEST_DIR"))).unwrap();
        for seed in seeds.split("\n---\n").filter_map(|seed| serde_json::from_str(seed).ok()) {
            mutator.learn(&seed);
        }
        if !mutator.values.is_empty() {
            mutator.learn(&json!([null, true, 0, -1, 100, 0.5, 1e308, i64::MIN, u64::MAX, "", "é航😀İ", [], {}]));
        }
        mutator
    }

    /// `None` leaves the input to libFuzzer's own mutations.
    pub fn mutate(&self, input: &[u8], seed: u32) -> Option<String> {
        let random = &mut SmallRng::seed_from_u64(seed.into());
        let graft = self.values.choose(random).filter(|_| random.random_ratio(9, 10))?;
        let mut root: Value = serde_json::from_slice(input).ok()?;
        let skip = &mut random.random_range(0..count(&root));
        match (nth(&mut root, skip)?, random.random_range(0..8)) {
            (Value::Object(members), 0) if !members.is_empty() => {
                let key = members.keys().nth(random.random_range(0..members.len()))?.clone();
                members.shift_remove(&key);
            }
            (Value::Object(members), 1..7) => members.extend(self.members.choose(random).cloned()),
            (Value::Array(items), 0..2) => drop(items.pop()),
            (Value::Array(items), 2..6) => items.push(items.choose(random).unwrap_or(graft).clone()),
            (Value::String(text), 0..5) => *text = String::from_utf8_lossy(&mutated(text.as_bytes())).into_owned(),
            (Value::Number(number), 0..5) => *number = (random.random::<i64>() >> random.random_range(0..64)).into(),
            (node, _) => *node = graft.clone(),
        }
        Some(root.to_string())
    }

    fn learn(&mut self, value: &Value) {
        self.values.push(value.clone());
        self.members.extend(value.as_object().cloned().into_iter().flatten());
        children(value).for_each(|child| self.learn(child));
    }
}

fn mutated(bytes: &[u8]) -> Vec<u8> {
    let mut buffer = [bytes, &[0; 32]].concat();
    let room = buffer.len();
    let size = libfuzzer_sys::fuzzer_mutate(&mut buffer, bytes.len(), room);
    buffer.truncate(size);
    buffer
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|members| members.values()))
}

fn count(value: &Value) -> usize {
    1 + children(value).map(count).sum::<usize>()
}

fn nth<'a>(value: &'a mut Value, skip: &mut usize) -> Option<&'a mut Value> {
    let Some(rest) = skip.checked_sub(1) else { return Some(value) };
    *skip = rest;
    match value {
        Value::Array(items) => items.iter_mut().find_map(|item| nth(item, skip)),
        Value::Object(members) => members.values_mut().find_map(|member| nth(member, skip)),
        _ => None,
    }
}
