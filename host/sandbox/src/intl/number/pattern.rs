//! CLDR's number patterns, such as `¤#,##0.00;(¤#,##0.00)` and `0K`.

use fixed_decimal::Sign;

use crate::intl::cldr::Symbols;
use crate::intl::parts::{LITERAL, Parts};

const NUMBER: [char; 4] = ['#', '0', ',', '.'];

/// What stands for the symbols of a pattern.
pub struct Affixes<'a> {
    pub symbols: &'a Symbols,
    pub sign: Sign,
    pub currency: &'a str,
    /// The kind of part that `%` is.
    pub percent: &'static str,
    /// The kind of part that the pattern's own words are.
    pub words: &'static str,
}

/// The sizes of the last group of digits and of those before it.
pub fn group_sizes(pattern: &str) -> (usize, usize) {
    let integer = pattern.split(['.', ';']).next().unwrap_or_default().trim_matches(|c| !NUMBER.contains(&c));
    let mut sizes = integer.split(',').skip(1).map(str::len).filter(|size| *size > 0);
    let first = sizes.next().unwrap_or(3);
    (sizes.next().unwrap_or(first), first)
}

impl Affixes<'_> {
    /// Puts a number in its pattern.
    pub fn apply(&self, pattern: &str, number: &Parts) -> Parts {
        let (positive, negative) = pattern.split_once(';').map_or((pattern, None), |(a, b)| (a, Some(b)));
        let signed = negative.filter(|negative| self.sign == Sign::Negative || negative.contains('-'));
        let pattern = match (self.sign, signed) {
            (Sign::None, _) => positive.to_owned(),
            (_, Some(signed)) => signed.to_owned(),
            (_, None) => format!("-{positive}"),
        };
        let mut whole = Parts::default();
        let Some(start) = pattern.find(['#', '0']) else {
            self.expand(&pattern, &mut whole);
            return whole;
        };
        let (prefix, suffix) = (&pattern[..start], pattern[start..].trim_start_matches(NUMBER));

        // A currency that is written in letters does not touch the digits.
        let is_word = |c: char| c.is_alphabetic() || c == '.';
        self.expand(prefix, &mut whole);
        if prefix.ends_with('¤') && self.currency.ends_with(is_word) && number.text().starts_with(char::is_numeric) {
            whole.push(LITERAL, "\u{a0}");
        }
        whole.append(number);
        if suffix.starts_with('¤') && self.currency.starts_with(is_word) {
            whole.push(LITERAL, "\u{a0}");
        }
        self.expand(suffix, &mut whole);
        whole
    }

    fn expand(&self, affix: &str, whole: &mut Parts) {
        let mut words = String::new();
        let mut quoted = false;
        for c in affix.chars() {
            let (kind, text) = match c {
                '\'' => {
                    quoted = !quoted;
                    continue;
                }
                '¤' if !quoted => ("currency", self.currency),
                '%' if !quoted => (self.percent, self.symbols.percent_sign.as_str()),
                '-' if !quoted && self.sign == Sign::Positive => ("plusSign", self.symbols.plus_sign.as_str()),
                '-' if !quoted => ("minusSign", self.symbols.minus_sign.as_str()),
                _ => {
                    words.push(c);
                    continue;
                }
            };
            whole.push_words(self.words, &std::mem::take(&mut words));
            whole.push_words(kind, text);
        }
        whole.push_words(self.words, &words);
    }
}
