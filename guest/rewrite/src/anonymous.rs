//! A script that is `async function () { … }`. No statement can start so, but a default export can.

use crate::splice::{Edit, Spliced};

pub fn export(text: &str) -> Option<Spliced> {
    let code = skip_comments(text);
    let after_keyword = code.strip_prefix("async").unwrap_or(code).trim_start().strip_prefix("function")?;
    let start = (text.len() - code.len()) as u32;
    let is_anonymous = after_keyword.trim_start().starts_with(['(', '<']);
    is_anonymous.then(|| Spliced::edited(text, vec![Edit::insert(start, "export default ")]))
}

fn skip_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        let end = match text.get(..2) {
            Some("//") => "\n",
            Some("/*") => "*/",
            _ => return text,
        };
        text = text[2..].split_once(end).map_or("", |(_, rest)| rest);
    }
}
