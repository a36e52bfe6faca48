//! Bare requests to the service's own MCP endpoints.

use serde_json::{Value, json};

use super::{Client, items};

/// A PNG of one pixel.
pub const PIXEL: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

/// A `tools/call` message with the id 1.
pub fn tool_call(name: &str, arguments: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}})
}

/// The text blocks of a tool's result.
#[track_caller]
pub fn text_of(result: &Value) -> String {
    items(&result["content"]).iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
}

impl Client {
    /// The result of a message that must have one.
    #[track_caller]
    pub fn rpc(&self, path: &str, message: Value) -> Value {
        let mut answer = self.post(path, message).success().json();
        assert!(answer.get("result").is_some(), "{answer}");
        answer["result"].take()
    }

    #[track_caller]
    pub fn call_tool(&self, path: &str, name: &str, arguments: Value) -> Value {
        self.rpc(path, tool_call(name, arguments))
    }

    #[track_caller]
    pub fn list_tools(&self, path: &str) -> Vec<Value> {
        items(&self.rpc(path, json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}))["tools"]).to_vec()
    }
}
