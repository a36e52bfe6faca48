//! Classifiers, image models and embeddings behind an OpenAI-compatible API. Arguments and results have Pi's shapes.

mod classify;
mod embeddings;
mod images;
mod probabilities;
mod schemas;

use std::collections::HashSet;

use async_trait::async_trait;
use cordon_core::Json;
use cordon_core::config::{Model, ModelKind};
use cordon_core::model::limits::MAX_RESULT_BYTES;
use cordon_core::model::run::{FailureCode, ModelUsage, ToolFailure};
use cordon_core::model::text::clip;
use cordon_core::ports::backend::{Backend, BackendCall, Listing, Reply};
use http::{Method, StatusCode};
use parking_lot::Mutex;
use reqwest::Response;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use crate::answer::{arguments, invalid, no_such_tool, parse_metered, tool_error, unavailable};
use crate::net::{Redirects, Request, Service, read_body};

pub struct Models {
    provider: String,
    base_url: Url,
    models: Vec<Model>,
    service: Service,
    /// The classifiers that have refused to give log-probabilities, as reasoning models do.
    without_logprobs: Mutex<HashSet<String>>,
}

#[derive(Deserialize)]
struct Arguments<C> {
    model: String,
    context: C,
    #[serde(default)]
    options: images::Options,
}

impl Models {
    pub fn new(provider: &str, base_url: &Url, models: &[Model], service: Service) -> Self {
        service.secrets().watch_url(base_url);
        let (provider, base_url, models) = (provider.to_owned(), base_url.clone(), models.to_vec());
        Self { provider, base_url, models, service, without_logprobs: Mutex::default() }
    }

    fn check(&self, id: &str, kind: ModelKind) -> Result<(), ToolFailure> {
        let known: Vec<_> =
            self.models.iter().filter(|model| model.kind == kind).map(|model| model.id.as_str()).collect();
        let unknown = || invalid(format!("{:?} is not among its models of that type: {known:?}", clip(id, 100)));
        known.contains(&id).then_some(()).ok_or_else(unknown)
    }

    fn post(&self, path: &str) -> Request {
        let mut url = self.base_url.clone();
        url.set_path(&format!("{}/{path}", self.base_url.path().trim_end_matches('/')));
        Request::new(Method::POST, url)
    }

    async fn send(&self, request: Request, call: &BackendCall<'_>) -> Result<Response, ToolFailure> {
        Ok(self.service.send(request, Some(call), Redirects::Rpc).await?.response)
    }

    /// Providers word their refusal of log-probabilities in many ways, so only a second request can tell if it was one.
    async fn classify_with(&self, model: &str, body: Value, call: &BackendCall<'_>) -> Result<Response, ToolFailure> {
        let request = |body: &Value| self.post("chat/completions").with_body("application/json", body.to_string());
        if !self.without_logprobs.lock().contains(model) {
            let response = self.send(request(&classify::with_logprobs(body.clone())), call).await?;
            if !matches!(
                response.status(),
                StatusCode::BAD_REQUEST | StatusCode::FORBIDDEN | StatusCode::UNPROCESSABLE_ENTITY
            ) {
                return Ok(response);
            }
        }
        let response = self.send(request(&body), call).await?;
        if response.status().is_success() {
            self.without_logprobs.lock().insert(model.to_owned());
        }
        Ok(response)
    }

    async fn receive(&self, response: Response, call: Option<&BackendCall<'_>>) -> Result<Value, ToolFailure> {
        let status = response.status();
        if status.is_redirection() {
            return Err(unavailable(format!(
                "it answered {status}, and only 307 and 308 within its origin are followed"
            )));
        }
        if let Some(call) = call.filter(|_| status.is_success()) {
            call.dispatch.succeeded();
        }
        let body = read_body(response, MAX_RESULT_BYTES, call).await?;
        let meter = call.map(|call| call.meter.clone()).unwrap_or_default();
        let answer: Value =
            parse_metered(&meter, body.len(), move || serde_json::from_slice(&body).unwrap_or_default()).await?;
        // Some gateways report an error with the status 200.
        let complaint = answer["error"]["message"].as_str().or(answer["error"].as_str());
        match complaint.map(|text| clip(&self.service.secrets().redact(text), 500)) {
            Some(complaint) => Err(tool_error(format!("{status}: {complaint}"))),
            None if !status.is_success() => Err(tool_error(format!("the provider answered {status}"))),
            None if !answer.is_object() => Err(tool_error("the provider's answer is not a JSON object")),
            None => Ok(answer),
        }
    }

    /// Whatever goes wrong at the provider is a value, under `stopReason`. `key` then holds `nothing`.
    async fn reply(
        &self,
        call: &BackendCall<'_>,
        model: &str,
        sent: Result<Response, ToolFailure>,
        (key, nothing): (&str, Value),
        read: impl FnOnce(&Value) -> Result<Value, String>,
    ) -> Result<Reply, ToolFailure> {
        let (answer, outcome) = match async { self.receive(sent?, Some(call)).await }.await {
            Ok(answer) => {
                let outcome = read(&answer).map_err(tool_error);
                (answer, outcome)
            }
            Err(failure) if failure.code == FailureCode::TooLarge => return Err(failure),
            Err(failure) => (Value::Null, Err(failure)),
        };
        let mut result = json!({"provider": self.provider, "model": model, key: nothing, "stopReason": "stop"});
        let model_usage = usage(&answer["usage"]);
        if let Some(ModelUsage { input_tokens: input, output_tokens: output }) = model_usage {
            let total = input.saturating_add(output);
            let cost = answer["usage"]["cost"].as_f64().unwrap_or(0.0);
            result["usage"] = json!({"input": input, "output": output, "totalTokens": total, "cost": {"total": cost}});
        }
        if answer["id"].is_string() {
            result["responseId"] = answer["id"].clone();
        }
        let failure = outcome.as_ref().err().map(|failure| failure.code);
        match outcome {
            Ok(value) => result[key] = value,
            Err(failure) => (result["stopReason"], result["errorMessage"]) = ("error".into(), failure.message.into()),
        }
        Ok(Reply { failure, model_usage, ..Json::of(&result).into() })
    }
}

/// Chat completions and images name the same two counts differently.
fn usage(usage: &Value) -> Option<ModelUsage> {
    let count = |names: [&str; 2]| names.iter().find_map(|name| usage[name].as_u64()).unwrap_or(0);
    usage.is_object().then(|| ModelUsage {
        input_tokens: count(["prompt_tokens", "input_tokens"]),
        output_tokens: count(["completion_tokens", "output_tokens"]),
    })
}

#[async_trait]
impl Backend for Models {
    async fn list(&self) -> Result<Listing, String> {
        Ok(Listing { tools: schemas::tools(), ..Listing::default() })
    }

    async fn embed(&self, model: &str, texts: &[String]) -> Result<Vec<Vec<f32>>, String> {
        let body = json!({"model": model, "input": texts, "encoding_format": "float"});
        let request = self.post("embeddings").with_body("application/json", body.to_string());
        let answer =
            async { self.receive(self.service.send(request, None, Redirects::Rpc).await?.response, None).await };
        embeddings::vectors(&answer.await.map_err(|failure| failure.message)?)
    }

    async fn call(&self, call: BackendCall<'_>) -> Result<Reply, ToolFailure> {
        match call.tool {
            "classify" => {
                let Arguments::<classify::Context> { model, context, .. } = arguments(&call)?;
                self.check(&model, ModelKind::Classifier)?;
                let sent = self.classify_with(&model, context.request(&model)?, &call).await;
                self.reply(&call, &model, sent, ("answers", json!({})), |answer| context.answers(answer)).await
            }
            "generate_images" => {
                let Arguments::<images::Context> { model, context, options } = arguments(&call)?;
                self.check(&model, ModelKind::Image)?;
                let request = context.request(&model, &options, call.meter, |path| self.post(path))?;
                let sent = self.send(request, &call).await;
                self.reply(&call, &model, sent, ("output", json!([])), images::output).await
            }
            other => Err(no_such_tool(other)),
        }
    }
}
