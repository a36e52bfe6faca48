//! QuickJS inside wasmtime: the sandbox of cordon.
