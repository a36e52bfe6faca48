//! What surrounds the code: a byte-order mark, a Markdown fence, a `#!` line and the `@options` line.

use std::borrow::Cow;
use std::ops::Range;

use oxc::ast::ast::Program;

use crate::Flaw;

const TYPESCRIPT: [&str; 4] = ["ts", "typescript", "tsx", "mts"];
const JAVASCRIPT: [&str; 4] = ["js", "javascript", "jsx", "mjs"];

pub struct Opened<'a> {
    /// Every byte is where it was in the text that was sent.
    pub text: Cow<'a, str>,
    pub says_typescript: bool,
}

/// Blanks out what is not code.
pub fn open(sent: &str) -> Opened<'_> {
    let mut opened = Opened { text: with_line_feeds(sent), says_typescript: false };
    if sent.starts_with('\u{feff}') {
        opened.blank(0..'\u{feff}'.len_utf8());
    }
    opened.blank_fence();
    let start = start_of(&opened.text, opened.text.trim_start());
    if opened.text[start..].starts_with("#!") {
        opened.blank(start..start + first_line(&opened.text[start..]).len());
    }
    opened
}

impl Opened<'_> {
    fn blank(&mut self, range: Range<usize>) {
        self.text.to_mut().replace_range(range.clone(), &" ".repeat(range.len()));
    }

    fn blank_fence(&mut self) {
        let mut fenced = self.text.trim_start();
        if is_options(fenced) {
            fenced = fenced[first_line(fenced).len()..].trim_start();
        }
        let Some(mark) = ['`', '~'].into_iter().find(|&mark| marks(fenced, mark) >= 3) else {
            return;
        };
        let (start, width) = (start_of(&self.text, fenced), marks(fenced, mark));
        let info = first_line(&fenced[width..]);
        let language = info.split_whitespace().next().unwrap_or_default().to_ascii_lowercase();
        let says_typescript = TYPESCRIPT.contains(&&*language);
        let is_one_line = info.trim_end().ends_with(mark);
        // Tildes that are followed by code are operators.
        if mark == '~' && !language.is_empty() && !says_typescript && !JAVASCRIPT.contains(&&*language) {
            return;
        }
        let label = match is_one_line {
            true if says_typescript || JAVASCRIPT.contains(&&*language) => {
                start_of(info, info.trim_start()) + language.len()
            }
            true => 0,
            false => info.len(),
        };
        self.says_typescript = says_typescript;
        self.blank(start..start + width + label);

        let end = self.text.trim_end().len();
        if end - self.text[..end].trim_end_matches(mark).len() >= width {
            let closes_own_line = self.text[..end].trim_end_matches(mark).trim_end_matches(' ').ends_with('\n');
            let from = if closes_own_line { self.text[..end].trim_end_matches(mark).len() } else { end - width };
            self.blank(from..end);
        }
    }
}

/// The host reads `@options` only from the first line. Elsewhere it would be ignored in silence.
pub fn refuse_late_options(program: &Program) -> Result<(), Flaw> {
    let text = program.source_text;
    let first = start_of(text, text.trim_start());
    let mut starts = program.comments.iter().map(|comment| comment.span.start as usize);
    match starts.find(|&start| start != first && is_options(&text[start..])) {
        Some(offset) => Err(Flaw { message: "`// @options:` must be the script's first line".into(), offset }),
        None => Ok(()),
    }
}

fn is_options(text: &str) -> bool {
    text.strip_prefix("//").is_some_and(|comment| comment.trim_start_matches([' ', '\t']).starts_with("@options:"))
}

/// A carriage return on its own means a line feed everywhere in JavaScript, and later stages count only those.
fn with_line_feeds(text: &str) -> Cow<'_, str> {
    if !text.contains('\r') {
        return text.into();
    }
    text.split("\r\n").map(|line| line.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n").into()
}

fn marks(text: &str, mark: char) -> usize {
    start_of(text, text.trim_start_matches(mark))
}

fn first_line(text: &str) -> &str {
    text.split('\n').next().unwrap_or_default()
}

fn start_of(text: &str, tail: &str) -> usize {
    text.len() - tail.len()
}
