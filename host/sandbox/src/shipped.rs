//! The guest and the JavaScript that are compiled into the executable.

use std::io::Read;

use flate2::read::GzDecoder;

// `SOURCES`, by their paths under js/, and `FINGERPRINT`, a hash of them and of the component.
include!(concat!(env!("OUT_DIR"), "/sources.rs"));

pub fn component() -> Vec<u8> {
    let mut bytes = Vec::new();
    GzDecoder::new(&include_bytes!("../guest/component.wasm.gz")[..])
        .read_to_end(&mut bytes)
        .expect("the embedded component is gzip");
    bytes
}
