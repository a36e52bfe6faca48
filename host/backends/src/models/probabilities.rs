//! How likely each option was, from the log-probabilities of the tokens that spell the answer.

use std::ops::Range;

use serde_json::Value;

/// `place` is where `content` spells `options[chosen]`. With no usable tokens, that option gets it all.
pub fn distribution(tokens: &Value, content: &str, place: Range<usize>, options: &[Value], chosen: usize) -> Vec<f64> {
    let mut shares = vec![0.0; options.len()];
    shares[chosen] = 1.0;
    let tokens = tokens.as_array().map_or(&[][..], Vec::as_slice);
    if tokens.iter().flat_map(bytes).ne(content.bytes()) {
        return shares;
    }
    // What the text would have been with each option in the answer's place.
    let texts: Vec<_> = options.iter().map(|option| format!("{}{option}", &content[..place.start])).collect();
    let mut end = 0;
    for token in tokens {
        let (start, taken) = (end, bytes(token));
        end += taken.len();
        if end <= place.start || start >= place.end {
            continue;
        }
        // Each other token that could have come here takes its share to the options that it would have led to.
        let (reached, mut stayed) = (shares[chosen], probability(token));
        for other in token["top_logprobs"].as_array().into_iter().flatten().filter(|other| bytes(other) != taken) {
            let said = [&content.as_bytes()[..start], &bytes(other)].concat();
            let led_to: Vec<_> = (0..options.len()).filter(|index| agrees(&said, &texts[*index])).collect();
            if led_to.contains(&chosen) {
                stayed += probability(other);
            } else {
                led_to.iter().for_each(|index| shares[*index] += reached * probability(other) / led_to.len() as f64);
            }
        }
        shares[chosen] = reached * stayed;
    }
    let total: f64 = shares.iter().sum();
    let scaled = |(index, share): (usize, f64)| if total > 0.0 { share / total } else { f64::from(index == chosen) };
    shares.into_iter().enumerate().map(scaled).collect()
}

/// Whether what was `said` is on the way to `text`, or has reached it and ended the value. Spacing does not count.
fn agrees(said: &[u8], text: &str) -> bool {
    let squeeze = |bytes: &[u8]| bytes.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect::<Vec<_>>();
    let (said, text) = (squeeze(said), squeeze(text.as_bytes()));
    text.starts_with(&said) || matches!(said.strip_prefix(&text[..]), Some([b',' | b'}', ..]))
}

/// A token may hold part of a character, which only its `bytes` can tell.
fn bytes(token: &Value) -> Vec<u8> {
    match token["bytes"].as_array() {
        Some(bytes) => bytes.iter().filter_map(|byte| u8::try_from(byte.as_u64()?).ok()).collect(),
        None => token["token"].as_str().unwrap_or_default().into(),
    }
}

fn probability(token: &Value) -> f64 {
    token["logprob"].as_f64().map_or(1.0, |logarithm| logarithm.min(0.0).exp())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each step lists its candidates, and the first is the one taken. The answer is the first option.
    fn percentages(steps: &[&[(&str, f64)]], options: Value) -> Vec<u32> {
        let token = |(text, share): &(&str, f64)| json!({"token": text, "logprob": share.ln()});
        let step = |all: &&[(&str, f64)]| {
            let mut taken = token(&all[0]);
            taken["top_logprobs"] = all.iter().map(token).collect();
            taken
        };
        let (content, answer): (String, _) = (steps.iter().map(|all| all[0].0).collect(), options[0].to_string());
        let start = content.rfind(&answer).unwrap();
        let shares = distribution(
            &steps.iter().map(step).collect(),
            &content,
            start..start + answer.len(),
            options.as_array().unwrap(),
            0,
        );
        shares.iter().map(|share| (share * 100.0).round() as u32).collect()
    }

    #[test]
    fn spellings_of_one_option_add_up_and_nonsense_is_left_out() {
        let answer = [(" true", 0.4), ("true", 0.2), ("false}", 0.2), ("maybe", 0.2)];
        assert_eq!(percentages(&[&[("{\"a\":", 1.0)], &answer, &[("}", 1.0)]], json!([true, false])), [75, 25]);
    }

    #[test]
    fn labels_that_start_alike_part_at_a_later_token() {
        let steps: [&[_]; 4] =
            [&[("{\"a\":\"", 1.0)], &[("ne", 0.8), ("pos", 0.2)], &[("gative", 0.75), ("ut", 0.25)], &[("\"}", 1.0)]];
        assert_eq!(percentages(&steps, json!(["negative", "neutral", "positive"])), [60, 20, 20]);
    }

    #[test]
    fn without_tokens_the_answer_is_certain() {
        assert_eq!(distribution(&Value::Null, r#"{"a":1}"#, 5..6, &[json!(0), json!(1)], 1), [0.0, 1.0]);
    }
}
