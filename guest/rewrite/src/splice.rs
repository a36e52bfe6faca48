//! Builds a text out of pieces of another, and remembers where each piece came from.

use oxc::span::Span;

/// A run of output that starts at `at`, and whose first `length` bytes line up with the input from `from`.
#[derive(Debug)]
pub struct Piece {
    pub at: usize,
    pub from: usize,
    pub length: usize,
}

/// Pieces in the order of the output.
#[derive(Debug, Default)]
pub struct Origins(pub Vec<Piece>);

impl Origins {
    /// The byte of the input that a byte of the output came from.
    pub fn of(&self, offset: usize) -> usize {
        let started = &self.0[..self.0.partition_point(|piece| piece.at <= offset)];
        started.last().map_or(0, |piece| piece.from + (offset - piece.at).min(piece.length))
    }
}

#[derive(Default)]
pub struct Spliced {
    pub text: String,
    pub origins: Origins,
}

/// New text for a span. An empty span is an insertion.
pub struct Edit {
    pub span: Span,
    pub text: String,
}

impl Edit {
    pub fn replace(span: Span, text: impl Into<String>) -> Self {
        Self { span, text: text.into() }
    }

    pub fn insert(at: u32, text: impl Into<String>) -> Self {
        Self::replace(Span::empty(at), text)
    }
}

impl Spliced {
    /// Copies `input` with edits that do not overlap. Insertions at one place keep their order.
    pub fn edited(input: &str, mut edits: Vec<Edit>) -> Self {
        edits.sort_by_key(|edit| (edit.span.start, edit.span.end));
        let mut output = Self::default();
        output.text.reserve(input.len() + edits.iter().map(|edit| edit.text.len()).sum::<usize>());
        let mut copied = 0;
        for Edit { span, text } in edits {
            let start = span.start as usize;
            output.push(&input[copied..start], copied, start - copied);
            output.push(&text, start, 0);
            copied = span.end as usize;
        }
        output.push(&input[copied..], copied, input.len() - copied);
        output
    }

    fn push(&mut self, text: &str, from: usize, length: usize) {
        if !text.is_empty() {
            self.origins.0.push(Piece { at: self.text.len(), from, length });
            self.text.push_str(text);
        }
    }

    /// Says that the text at `at` in the output, up to the next piece, stands for `from` in the input.
    pub fn attribute(&mut self, at: usize, from: usize) {
        let index = self.origins.0.partition_point(|piece| piece.at <= at);
        self.origins.0.insert(index, Piece { at, from, length: 0 });
    }
}
