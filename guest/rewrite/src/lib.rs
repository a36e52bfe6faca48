//! Turns the text that a model sent into one JavaScript function.
