use super::assert_throws;
use crate::support::*;

/// A service whose `http` backend reaches a server that answers with the body it was sent.
fn mirror() -> (Cordon, Web) {
    let web = Web::start(|seen| match seen.path.as_str() {
        "/gone" => Answer::json(json!({ "id": 9_007_199_254_740_993_u64 })).with_status(410),
        _ => Answer::bytes("application/octet-stream", seen.body.clone()),
    });
    let backend =
        format!("[backends.web]\nkind = 'http'\nhosts = ['{}']\nallow_private = ['127.0.0.1/32']\n", web.address());
    (Cordon::serve(backend + &tenant()), web)
}

#[test]
fn fetch_and_axios_carry_text_bytes_and_forms() {
    let (cordon, web) = mirror();
    let run = cordon.run_with(
        "const axios = require('axios'), { url } = variables, form = new FormData();
         form.append('file', new Blob(['深']), 'a.txt');
         await fetch(url + '/form', { method: 'POST', body: form });
         const bytes = await fetch(url, { method: 'PUT', body: new Uint8Array([0, 255]) });
         const gone = await fetch(url + '/gone');
         return [[...await bytes.bytes()], gone.status, (await gone.json()).id, (await axios.post(url, { a: '圳' })).data,
             await axios.get(url + '/gone').catch((error) => error.response.status)]",
        json!({ "variables": { "url": web.url("") } }),
    );
    assert_eq!(run["value"], json!([[0, 255], 410, 9_007_199_254_740_993_u64, { "a": "圳" }, 410]), "{run}");
    assert_eq!(statuses(&run), ["ok"; 5]);

    let form = &web.seen_at("/form")[0];
    let (_, boundary) = form.header("content-type").split_once("boundary=").unwrap();
    assert!(form.text().ends_with(&format!("\r\n\r\n深\r\n--{boundary}--\r\n")), "{}", form.text());
}

#[test]
fn a_refused_request_keeps_its_cause_and_its_line() {
    let (cordon, _web) = mirror();
    let unlisted = Web::start(|_| Answer::status(200));
    let url = unlisted.url("/");
    let error = cordon.error(&format!("\nawait fetch('{url}')"));
    assert_eq!((&error["name"], &error["line"]), (&json!("ToolError"), &json!(2)));
    let code = format!("return require('axios').get('{url}').catch((error) => [error.code, error.cause.code])");
    assert_eq!(cordon.value(&code), json!(["ERR_NETWORK", "denied"]));
    assert!(unlisted.seen().is_empty());
}

#[test]
fn an_aborted_signal_sends_nothing() {
    let (cordon, web) = mirror();
    let run = cordon.run(&format!("await fetch('{}', {{ signal: AbortSignal.abort() }})", web.url("/")));
    assert_eq!(run["error"]["name"], "AbortError");
    assert!(statuses(&run).is_empty());
}

#[test]
fn a_block_has_axios_and_no_fetch() {
    let (cordon, web) = mirror();
    let code = format!("return [typeof fetch, (await require('axios').post('{}', 'ping')).data]", web.url("/"));
    let block = cordon.post("/v1/blocks/run", json!({ "code": code, "nodeModules": ["axios"] })).json();
    assert_eq!(block["output"], json!(["undefined", "ping"]), "{block}");
}

#[test]
fn without_a_backend_both_say_that_one_is_needed() {
    let web = Web::start(|_| Answer::status(200));
    assert_throws(&format!("await fetch('{}')", web.url("/")), "TypeError", "http backend");
    let error = shared().error(&format!("await require('axios').get('{}')", web.url("/")));
    assert_contains(text(&error["message"]), "http backend");
    assert!(web.seen().is_empty());
}
