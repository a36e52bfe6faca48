//! What the shipped guest can reach, and how the sandbox around it starts and stops it.

mod sandbox;
mod shipped;
