//! Whom a client trusts.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};

/// Read once, and shared by every client that adds no authority of its own.
static SYSTEM_ROOTS: LazyLock<Arc<RootCertStore>> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    Arc::new(roots)
});

/// Trusts the system's authorities and those of `ca_file`. It reads files.
pub fn config(ca_file: Option<&Path>) -> Result<ClientConfig, String> {
    let mut roots = SYSTEM_ROOTS.clone();
    if let Some(path) = ca_file {
        let pem = std::fs::read(path).map_err(|error| format!("its ca_file cannot be read: {error}"))?;
        let certificates = CertificateDer::pem_slice_iter(&pem).flatten();
        if Arc::make_mut(&mut roots).add_parsable_certificates(certificates).0 == 0 {
            return Err("its ca_file holds no PEM certificate".to_owned());
        }
    }
    let builder = ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let builder = builder.with_safe_default_protocol_versions().map_err(|error| error.to_string())?;
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}
