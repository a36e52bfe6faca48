//! REST, MCP, the dialects and the console of cordon.
