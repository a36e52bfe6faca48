//! BM25F over names, descriptions and parameter names.
//!
//! Every statistic is taken over the caller's own tools, so that a ranking says nothing about the others.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Tool;
use super::names::comparable;
use super::shelf::Shelf;
use super::words::{Side, first_sentence, terms};
use crate::text::head;

const MAX_QUERY_CHARS: usize = 1000;
const MAX_QUERY_TERMS: usize = 64;
/// How much of each field is indexed.
const MAX_FIELD_CHARS: usize = 2000;
/// BM25's `k1` and `b`.
const SATURATION: f32 = 1.2;
const LENGTH_EFFECT: f32 = 0.75;

struct Field {
    weight: f32,
    /// Stands in for the average number of terms, which would depend on tools that are not granted.
    usual_terms: f32,
}

const NAME: Field = Field { weight: 2.0, usual_terms: 4.0 };
const SUMMARY: Field = Field { weight: 1.5, usual_terms: 6.0 };
const DETAILS: Field = Field { weight: 0.4, usual_terms: 50.0 };
const PARAMETERS: Field = Field { weight: 0.3, usual_terms: 6.0 };
const BACKEND: Field = Field { weight: 0.3, usual_terms: 1.0 };

/// For each term, the tools that hold it and how strongly.
pub(super) struct Postings(HashMap<String, Vec<(u32, f32)>>);

impl Postings {
    pub fn new(tools: &[Arc<Tool>]) -> Self {
        let mut postings = HashMap::<_, Vec<_>>::new();
        for (at, tool) in (0..).zip(tools) {
            let (summary, details) = first_sentence(&tool.description);
            let parameters = parameter_names(tool);
            let name = tool.spelling.shown.as_str();
            for (field, text) in [
                (NAME, name),
                (SUMMARY, summary),
                (DETAILS, details),
                (PARAMETERS, &parameters),
                (BACKEND, &tool.backend),
            ] {
                let terms = terms(head(text, MAX_FIELD_CHARS), Side::Document);
                let weight =
                    field.weight / (1.0 - LENGTH_EFFECT + LENGTH_EFFECT * terms.len() as f32 / field.usual_terms);
                for term in terms {
                    let holders = postings.entry(term).or_default();
                    match holders.last_mut() {
                        Some((holder, strength)) if *holder == at => *strength += weight,
                        _ => holders.push((at, weight)),
                    }
                }
            }
        }
        Self(postings)
    }

    fn of(&self, term: &str) -> &[(u32, f32)] {
        self.0.get(term).map_or(&[], Vec::as_slice)
    }
}

fn parameter_names(tool: &Tool) -> String {
    #[derive(Deserialize)]
    struct Object {
        properties: IndexMap<String, IgnoredAny>,
    }
    let object = tool.input.as_ref().and_then(|schema| schema.text.decode::<Object>().ok());
    object.map(|object| object.properties.into_keys().collect::<Vec<_>>().join(" ")).unwrap_or_default()
}

/// One namespace's part in a search.
struct Scores<'a> {
    tools: &'a [Arc<Tool>],
    postings: &'a Postings,
    /// `None` for a tool that the caller cannot see.
    scores: Vec<Option<f32>>,
}

pub(super) fn rank(shelves: &[Shelf<'_>], query: &str, limit: usize) -> Vec<Arc<Tool>> {
    let query = head(query, MAX_QUERY_CHARS);
    let mut parts = Vec::new();
    for (shelf, index) in shelves.iter().filter_map(|shelf| Some((shelf, shelf.index.as_ref().ok()?))) {
        let scores = index.tools.iter().map(|tool| shelf.shows(tool).then_some(0.0)).collect();
        parts.push(Scores { tools: &index.tools, postings: index.postings(), scores });
    }
    let total = parts.iter().map(|part| part.scores.iter().flatten().count()).sum::<usize>() as f32;
    for term in terms(query, Side::Query).into_iter().collect::<IndexSet<_>>().iter().take(MAX_QUERY_TERMS) {
        let holders =
            |part: &Scores| part.postings.of(term).iter().filter(|(at, _)| part.scores[*at as usize].is_some()).count();
        let holders = parts.iter().map(holders).sum::<usize>() as f32;
        let rarity = (1.0 + (total - holders + 0.5) / (holders + 0.5)).ln();
        for part in &mut parts {
            for &(at, strength) in part.postings.of(term) {
                if let Some(score) = &mut part.scores[at as usize] {
                    *score += rarity * strength / (SATURATION + strength);
                }
            }
        }
    }

    let whole = comparable(query);
    let mut ranked = Vec::new();
    for (tool, score) in parts.iter().flat_map(|part| part.tools.iter().zip(&part.scores)) {
        if let Some(score) = score.filter(|&score| score > 0.0) {
            ranked.push((if comparable(&tool.spelling.shown) == whole { score * 2.0 } else { score }, tool));
        }
    }
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked.into_iter().take(limit).map(|(_, tool)| tool.clone()).collect()
}
