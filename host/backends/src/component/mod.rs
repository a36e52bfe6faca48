//! A WebAssembly component, whose exported functions are tools. Each call has an instance of its own.

mod engine;
mod exports;
mod instance;
mod outgoing;
mod runtime;
mod schema;
mod stderr;
mod values;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use async_trait::async_trait;
use cordon_core::config::ComponentConfig;
use cordon_core::model::run::{FailureCode, ToolFailure};
use cordon_core::model::text::tail;
use cordon_core::ports::backend::{Backend, BackendCall, Listing, Progress, Reply};
use cordon_core::ports::meter::Meter;
use parking_lot::Mutex;
use wasmtime::component::Val;
use wasmtime_wasi::{FsPerms, WasiCtxBuilder};

use self::exports::Function;
use self::instance::{Crash, Instance};
use self::outgoing::{Outgoing, UnsettledWrites};
use self::runtime::LinkedComponent;
pub use self::runtime::{Compile, Runtime};
use self::stderr::Stderr;
use crate::answer::{blocking, invalid, no_such_tool, tool_error, unavailable};
use crate::net::Client;
use crate::root::Root;
use crate::secrets::Secrets;

const STDERR_LOGGED_CHARS: usize = 2000;

pub struct Component {
    name: String,
    config: Arc<ComponentConfig>,
    runtime: Arc<Runtime>,
    client: Arc<Client>,
    secrets: Arc<Secrets>,
    listed: Arc<Listed>,
}

/// What the latest listing described. It is the same for every account.
#[derive(Default)]
pub struct Listed {
    component: Mutex<Option<Arc<LinkedComponent>>>,
    revision: AtomicU64,
}

impl Component {
    pub fn new(
        name: &str,
        config: &Arc<ComponentConfig>,
        runtime: &Arc<Runtime>,
        listed: &Arc<Listed>,
        client: Client,
        secrets: &Arc<Secrets>,
    ) -> Self {
        config.env.iter().for_each(|(name, template)| secrets.watch(name, template));
        Self {
            name: name.to_owned(),
            config: config.clone(),
            runtime: runtime.clone(),
            client: Arc::new(client),
            secrets: secrets.clone(),
            listed: listed.clone(),
        }
    }

    async fn load(&self) -> Result<Arc<LinkedComponent>, String> {
        let component = self.runtime.load(&self.config).await?;
        *self.listed.component.lock() = Some(component.clone());
        Ok(component)
    }

    fn crashed(&self, crash: Crash, stderr: &Stderr, call: &BackendCall<'_>) -> ToolFailure {
        // Only the operator sees this, since a traceback shows the component's source.
        let (cause, stderr) = (crash.describe(&self.config), self.secrets.redact(&stderr.text()));
        let stderr = tail(stderr.trim(), STDERR_LOGGED_CHARS);
        tracing::warn!(backend = self.name, tool = call.tool, stderr, "{cause}");
        // It may have done a part of its work.
        let may_have_written = call.is_write && self.config.can_write();
        call.dispatch.record(if may_have_written { Progress::InDoubt } else { Progress::Refused });
        if matches!(crash, Crash::TooLarge) { FailureCode::TooLarge.because(cause) } else { tool_error(cause) }
    }
}

#[async_trait]
impl Backend for Component {
    async fn list(&self) -> Result<Listing, String> {
        let (component, config) = (self.load().await?, self.config.clone());
        let list = move || {
            for (inside, grant) in &config.folders {
                Root::new(&grant.path).check().map_err(|cause| format!("{inside}: {cause}"))?;
            }
            Ok(component.exports.listing(!config.can_write()))
        };
        blocking(list).await.map_err(|failure| failure.message)?
    }

    fn revision(&self) -> u64 {
        self.listed.revision.load(Ordering::Relaxed)
    }

    fn expire_listing(&self) {
        self.listed.revision.fetch_add(1, Ordering::Relaxed);
    }

    async fn call(&self, call: BackendCall<'_>) -> Result<Reply, ToolFailure> {
        let listed = self.listed.component.lock().clone();
        let component = match listed {
            Some(component) => component,
            None => self.load().await.map_err(unavailable)?,
        };
        let function = component.exports.functions.get(call.tool).ok_or_else(|| no_such_tool(call.tool))?.clone();
        let slot = self.runtime.instances.take(call.tenant).await;
        let meter = call.meter.part();
        let arguments = arguments(&function, &call, &meter).await?;

        let (stderr, unsettled) = (Stderr::default(), UnsettledWrites::default());
        let mut wasi = WasiCtxBuilder::new();
        wasi.stderr(stderr.clone());
        for (name, template) in &self.config.env {
            wasi.env(name, self.secrets.fill(template, Some(&call))?);
        }
        if !self.config.folders.is_empty() {
            let (config, tenant, subject) =
                (self.config.clone(), call.tenant.to_owned(), call.subject.map(String::from));
            wasi = blocking(move || with_folders(wasi, &config, &tenant, subject.as_deref())).await??;
        }
        let outgoing = Outgoing {
            config: self.config.clone(),
            client: self.client.clone(),
            tenant: call.tenant.into(),
            meter: meter.clone(),
            unsettled: unsettled.clone(),
        };
        let instance = Instance::new(&self.config, wasi, outgoing, &meter).map_err(unavailable)?;

        call.dispatch.begin()?;
        let work = async move {
            let _slot = slot;
            let returned = instance.call(&component.linked, &function, &arguments).await?;
            Ok(values::answer(returned, function.result.as_ref()))
        };
        match meter.drive(work).await.map_err(unavailable)? {
            Ok(Ok(payload)) => Ok(payload.into()),
            Ok(Err(failure)) => {
                if call.is_write && unsettled.any() {
                    call.dispatch.record(Progress::InDoubt);
                }
                Err(failure)
            }
            Err(crash) => Err(self.crashed(crash, &stderr, &call)),
        }
    }
}

/// They count as the run's memory for as long as `meter` lives.
async fn arguments(function: &Arc<Function>, call: &BackendCall<'_>, meter: &Meter) -> Result<Vec<Val>, ToolFailure> {
    let (function, arguments) = (function.clone(), call.arguments.clone());
    let convert = move |meter: &Meter| {
        meter.step(arguments.size() / 16).map_err(unavailable)?;
        let arguments = arguments.to_value().map_err(invalid)?;
        let values = values::arguments(&arguments, &function.parameters, meter).map_err(invalid)?;
        Ok::<_, ToolFailure>((values, meter.steps()))
    };
    let (values, count) = meter.run(convert).await.map_err(unavailable)??;
    meter.hold(count * size_of::<Val>()).map_err(unavailable)?;
    Ok(values)
}

/// It blocks.
fn with_folders(
    mut wasi: WasiCtxBuilder,
    config: &ComponentConfig,
    tenant: &str,
    subject: Option<&str>,
) -> Result<WasiCtxBuilder, ToolFailure> {
    for (inside, grant) in &config.folders {
        let fault = |cause: String| unavailable(format!("{inside}: {cause}"));
        let (path, _) = Root::new(&grant.path).open(tenant, subject).map_err(fault)?;
        let access = if grant.writable { FsPerms::ReadWrite } else { FsPerms::ReadOnly };
        // The instance's thread may block. That way no write is left to finish after the instance has gone.
        wasi.allow_blocking_current_thread(true);
        wasi.preopened_dir(path, inside, access).map_err(|error| fault(error.root_cause().to_string()))?;
    }
    Ok(wasi)
}
