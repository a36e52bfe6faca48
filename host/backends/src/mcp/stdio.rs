//! A server that is a child process, and speaks one message a line.

use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use cordon_core::model::text::tail;
use cordon_core::ports::meter::Meter;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::frame::{Frame, line_pieces};
use super::inbox::{Channel, Inbox};
use super::jsonrpc::RequestError;
use super::launch::Launcher;
use super::transport::{Endpoint, Outgoing, Transport};
use crate::answer::unavailable;
use crate::process::ProcessTree;
use crate::secrets::Secrets;

const QUEUED_LINES: usize = 32;
const READ_BYTES: usize = 64 * 1024;
const STDERR_KEPT_BYTES: usize = 16 * 1024;
const STDERR_LOGGED_CHARS: usize = 2000;
/// How long the output of a process that has ended is still read. What it started may hold the pipe open.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(500);

pub struct StdioEndpoint {
    backend: String,
    launcher: Launcher,
    secrets: Arc<Secrets>,
    meter: Meter,
}

struct Line {
    id: Option<u64>,
    bytes: Vec<u8>,
}

struct StdioTransport {
    lines: mpsc::Sender<Line>,
    inbox: Arc<Inbox>,
    stop: CancellationToken,
    gone: CancellationToken,
}

impl StdioEndpoint {
    pub fn new(backend: &str, launcher: Launcher, secrets: &Arc<Secrets>, meter: &Meter) -> Self {
        launcher.env.iter().for_each(|(name, template)| secrets.watch(name, template));
        secrets.watch_command(&launcher.command);
        Self { backend: backend.to_owned(), launcher, secrets: secrets.clone(), meter: meter.clone() }
    }
}

#[async_trait]
impl Endpoint for StdioEndpoint {
    async fn open(&self, inbox: Arc<Inbox>) -> Result<Arc<dyn Transport>, RequestError> {
        let tree = self.launcher.spawn(&self.secrets).await?;
        let (lines, queued) = mpsc::channel(QUEUED_LINES);
        let (stop, gone) = (CancellationToken::new(), CancellationToken::new());
        let supervisor = Supervisor {
            backend: self.backend.clone(),
            secrets: self.secrets.clone(),
            meter: self.meter.clone(),
            inbox: inbox.clone(),
            stop: stop.clone(),
        };
        let announce_gone = gone.clone().drop_guard();
        tokio::spawn(async move {
            supervisor.run(tree, queued).await;
            drop(announce_gone);
        });
        Ok(Arc::new(StdioTransport { lines, inbox, stop, gone }))
    }
}

#[async_trait]
impl Transport for StdioTransport {
    async fn send(&self, message: Outgoing<'_>) -> Result<(), RequestError> {
        let Ok(permit) = self.lines.reserve().await else {
            // By then the inbox knows why.
            self.gone.cancelled().await;
            let cause = self.inbox.why_closed().unwrap_or_else(|| unavailable(describe(None)));
            return Err(RequestError::SessionLost(cause));
        };
        let mut bytes = Vec::from(message.text);
        // JSON has line breaks only as white space, which a hook's or a caller's arguments may hold.
        bytes.iter_mut().filter(|byte| matches!(byte, b'\n' | b'\r')).for_each(|byte| *byte = b' ');
        bytes.push(b'\n');
        message.call.map(|call| call.dispatch.begin()).transpose()?;
        permit.send(Line { id: message.id, bytes });
        Ok(())
    }

    async fn close(&self) {
        self.stop.cancel();
        self.gone.cancelled().await;
    }
}

impl Drop for StdioTransport {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

struct Supervisor {
    backend: String,
    secrets: Arc<Secrets>,
    meter: Meter,
    inbox: Arc<Inbox>,
    stop: CancellationToken,
}

impl Supervisor {
    async fn run(self, mut tree: ProcessTree, queued: mpsc::Receiver<Line>) {
        let child = &mut tree.child;
        let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return self.inbox.close(unavailable("its process has no pipes"));
        };
        let hung_up = CancellationToken::new();
        let writer = tokio::spawn(write_lines(stdin, queued, hung_up.clone()));
        let reader = AbortOnDropHandle::new(tokio::spawn(read_lines(
            stdout,
            self.inbox.clone(),
            self.meter.clone(),
            hung_up.clone(),
        )));
        let stderr_tail = AbortOnDropHandle::new(tokio::spawn(keep_tail(stderr)));
        let was_asked = tokio::select! {
            biased;
            _ = child.wait() => false,
            () = hung_up.cancelled() => false,
            () = self.stop.cancelled() => true,
        };
        let status = tree.end(|| writer.abort()).await;
        for id in writer.await.unwrap_or_default() {
            self.inbox.settle(id, Err(RequestError::SessionLost(unavailable(describe(status)))));
        }
        if was_asked {
            return self.inbox.close(unavailable("its process was stopped"));
        }
        let (_, stderr_tail) = tokio::join!(timeout(DRAIN_TIMEOUT, reader), timeout(DRAIN_TIMEOUT, stderr_tail));
        let cause = describe(status);
        // Only the operator sees this: it may hold paths, and a shared server's holds other tenants' data.
        let stderr = self.secrets.redact(&stderr_tail.ok().and_then(Result::ok).unwrap_or_default());
        tracing::warn!(backend = self.backend, stderr = tail(stderr.trim(), STDERR_LOGGED_CHARS), "{cause}");
        self.inbox.close(unavailable(cause));
    }
}

fn describe(status: Option<ExitStatus>) -> String {
    status.map_or_else(|| "its process stopped talking".to_owned(), |status| format!("its process ended ({status})"))
}

/// A task of its own, so that a cancelled call never leaves half a line in the pipe. Returns the requests that the
/// process was too late to read.
async fn write_lines(mut stdin: ChildStdin, mut queued: mpsc::Receiver<Line>, hung_up: CancellationToken) -> Vec<u64> {
    while let Some(line) = queued.recv().await {
        if stdin.write_all(&line.bytes).await.is_err() {
            queued.close();
            hung_up.cancel();
            let unread = std::iter::once(line).chain(std::iter::from_fn(|| queued.try_recv().ok()));
            return unread.filter_map(|line| line.id).collect();
        }
    }
    Vec::new()
}

/// Whose answer a line is shows only at its end, so until then it counts as the tenant's memory.
async fn read_lines(stdout: ChildStdout, inbox: Arc<Inbox>, meter: Meter, hung_up: CancellationToken) {
    let deliver = |line: Frame| match line.check() {
        Ok(()) => inbox.deliver(line.as_ref(), Channel::Shared),
        Err(failure) => inbox.fail(line.as_ref(), failure),
    };
    let (mut stdout, mut line) = (BufReader::with_capacity(READ_BYTES, stdout), Frame::new(&meter));
    while let Ok(chunk @ [_, ..]) = stdout.fill_buf().await {
        for (piece, ends_line) in line_pieces(chunk) {
            line.push(piece);
            if ends_line {
                deliver(std::mem::replace(&mut line, Frame::new(&meter)));
            }
        }
        let read = chunk.len();
        stdout.consume(read);
    }
    deliver(line);
    hung_up.cancel();
}

/// Reads all, or a talkative server would block.
async fn keep_tail(mut stderr: ChildStderr) -> String {
    let mut kept = Vec::new();
    while let Ok(1..) = stderr.read_buf(&mut kept).await {
        kept.drain(..kept.len().saturating_sub(STDERR_KEPT_BYTES));
        kept.reserve(STDERR_KEPT_BYTES);
    }
    String::from_utf8_lossy(&kept).into_owned()
}
