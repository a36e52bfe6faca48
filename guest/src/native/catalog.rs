//! Questions for the catalog.

use javy::quickjs::function::Opt;
use javy::quickjs::{Ctx, Exception, FromJs, Object, Result, Value};

use crate::host::catalog::{self, Question, Search};
use crate::job;
use crate::quickjs::{Text, parse_json};

/// More than the host accepts in any question.
const QUESTION_CHARACTERS: usize = 1 << 16;

pub fn add(natives: &Object) -> Result<()> {
    define!(natives, { "ask" => ask })
}

fn ask<'js>(
    ctx: Ctx<'js>,
    question: String,
    Opt(subject): Opt<Value<'js>>,
    Opt(limit): Opt<f64>,
    Opt(namespace): Opt<Option<Text>>,
) -> Result<Value<'js>> {
    job::require(&ctx)?;
    let subject = || subject.clone().unwrap_or_else(|| Value::new_undefined(ctx.clone()));
    let cut = |text: Text| text.just_over(QUESTION_CHARACTERS);
    let name = || Text::from_js(&ctx, subject()).map(cut);
    let names = || Vec::<Text>::from_js(&ctx, subject()).map(|names| names.into_iter().map(cut).collect());
    let question = match question.as_str() {
        "member" => Question::Member(names()?),
        "members" => Question::Members(names()?),
        "nearest" => Question::Nearest(names()?),
        "declarations" => Question::Declarations(names()?),
        "describe-tool" => Question::DescribeTool(name()?),
        "describe-namespace" => Question::DescribeNamespace(name()?),
        "server-tools" => Question::ServerTools(name()?),
        "http-tool" => Question::HttpTool(name()?),
        "search" => Question::Search(Search {
            query: name()?,
            limit: limit.unwrap_or_default() as u32,
            namespace: namespace.flatten().map(cut),
        }),
        "all-tools" => Question::AllTools,
        "models" => Question::Models,
        _ => return Err(Exception::throw_internal(&ctx, "the catalog knows no such question")),
    };
    match catalog::ask(&question) {
        Ok(answer) => parse_json(&ctx, answer.as_bytes()),
        Err(message) => Err(super::range_error(&ctx, &message)),
    }
}
