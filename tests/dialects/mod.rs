//! The endpoints that stand in for other products.

mod block;
mod codemode;
mod every_way_in;
mod run_code;
