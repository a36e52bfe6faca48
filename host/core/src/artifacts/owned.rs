//! The artifacts of one subject, or of a tenant's requests that have none.

use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use futures_util::TryStreamExt;
use tokio::runtime::Handle;
use uuid::Uuid;

use crate::audit::{EntryQuota, EntryReservation};
use crate::model::actor::Actor;
use crate::model::artifact::{Artifact, ArtifactId, BYTES_TYPE};
use crate::model::audit::{Action, AuditEvent};
use crate::model::limits::{MAX_ARTIFACT_BYTES, MIB};
use crate::model::run::RunId;
use crate::model::time::UnixMs;
use crate::ports::artifact::{ArtifactFile, Content};
use crate::ports::store::{Appended, CHUNK_BYTES, Draft, Ownership, Quota, Shortage, Store, StoredArtifact};
use crate::recorder::Recorder;
use crate::{Refusal, RefusalCode};

const MAX_NAME_BYTES: usize = 255;
const MAX_TYPE_BYTES: usize = 255;
const MAX_LISTED: usize = 1000;

/// What one run or request may do with artifacts.
pub struct OwnedArtifacts {
    pub store: Arc<dyn Store>,
    pub recorder: Recorder,
    pub owner: Ownership,
    pub actor: Actor,
    pub quota: Quota,
    pub audit_quota: EntryQuota,
    pub run: Option<RunId>,
    /// When the run or request began.
    pub since: UnixMs,
}

impl OwnedArtifacts {
    /// Nothing is kept of content that fails, or whose future is dropped.
    pub async fn create<E: From<Refusal>>(&self, name: &str, content: Content<'_, E>) -> Result<Artifact, E> {
        let Content { media_type, size, mut chunks } = content;
        let media_type = media_type.unwrap_or_else(|| BYTES_TYPE.into());
        check_name(name)?;
        check_media_type(&media_type)?;
        self.check_size(size.unwrap_or(0))?;
        let entry = self.audit_quota.reserve()?;

        let id = ArtifactId(Uuid::now_v7());
        let draft = Draft { id, owner: self.owner.clone(), run: self.run, since: self.since, quota: self.quota };
        let mut writer = DraftWriter { store: &self.store, draft, chunks: 0, is_published: false };
        let (mut buffer, mut size) = (BytesMut::new(), 0);
        loop {
            let Some(mut rest) = chunks.try_next().await? else { break };
            size += rest.len() as u64;
            self.check_size(size)?;
            while !rest.is_empty() {
                buffer.extend_from_slice(&rest.split_to(rest.len().min(CHUNK_BYTES - buffer.len())));
                if buffer.len() == CHUNK_BYTES {
                    writer.append(buffer.split().freeze()).await?;
                }
            }
        }
        if !buffer.is_empty() || size == 0 {
            writer.append(buffer.freeze()).await?;
        }
        let handle = Artifact { id, name: name.to_owned(), media_type, size };
        self.publish(&handle, entry).await?;
        writer.is_published = true;
        Ok(handle)
    }

    /// Those of `ids` that exist and are this owner's.
    pub async fn find(&self, ids: &[ArtifactId]) -> Result<Vec<ArtifactFile>, Refusal> {
        let owned = self.store.artifacts(ids).await?.into_iter().filter(|stored| stored.owner == self.owner);
        Ok(owned.map(|stored| ArtifactFile::new(stored.handle, self.store.clone())).collect())
    }

    /// The newest ones, in the order that they were made.
    pub async fn list(&self) -> Result<Vec<Artifact>, Refusal> {
        let newest = self.store.artifacts_of(&self.owner, MAX_LISTED).await?;
        Ok(newest.into_iter().rev().filter(|stored| stored.owner == self.owner).map(|stored| stored.handle).collect())
    }

    /// Audited first, so that a crash cannot leave an artifact that no entry records.
    async fn publish(&self, handle: &Artifact, entry: EntryReservation) -> Result<(), Refusal> {
        let Ownership { tenant, subject } = &self.owner;
        let action = Action::Change { change: "artifact.create", target: handle.id.to_string() };
        self.recorder.audit(AuditEvent::now(Some(tenant), &self.actor, subject.as_deref(), action));
        drop(entry);
        self.recorder.flush_for(Some(tenant)).await?;
        let artifact = StoredArtifact { owner: self.owner.clone(), handle: handle.clone() };
        if self.store.publish_artifact(artifact).await? { Ok(()) } else { Err(erased()) }
    }

    /// Checking the quota here too spares ended runs from being evicted for what could never fit.
    fn check_size(&self, size: u64) -> Result<(), Refusal> {
        if size > MAX_ARTIFACT_BYTES as u64 {
            return Err(RefusalCode::TooLarge.because(format!("an artifact may have {} MiB", MAX_ARTIFACT_BYTES / MIB)));
        }
        if size > self.quota.storage_bytes { Err(no_room(Shortage::Quota)) } else { Ok(()) }
    }
}

struct DraftWriter<'a> {
    store: &'a Arc<dyn Store>,
    draft: Draft,
    chunks: u64,
    is_published: bool,
}

impl DraftWriter<'_> {
    async fn append(&mut self, chunk: Bytes) -> Result<(), Refusal> {
        self.chunks += 1;
        match self.store.append_chunk(&self.draft, self.chunks - 1, chunk).await? {
            Appended::Done => Ok(()),
            Appended::Erased => Err(erased()),
            Appended::Refused(shortage) => {
                // At once, so that a smaller one which is tried next finds the room.
                self.store.delete_artifact(self.draft.id).await?;
                self.chunks = 0;
                Err(no_room(shortage))
            }
        }
    }
}

impl Drop for DraftWriter<'_> {
    /// What this misses is left to the store's sweep.
    fn drop(&mut self) {
        if let (false, 1.., Ok(runtime)) = (self.is_published, self.chunks, Handle::try_current()) {
            let (store, id) = (self.store.clone(), self.draft.id);
            runtime.spawn(async move { store.delete_artifact(id).await });
        }
    }
}

pub fn check_name(name: &str) -> Result<(), Refusal> {
    if (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.contains(char::is_control) {
        return Ok(());
    }
    let rule = format!("an artifact's name has 1 to {MAX_NAME_BYTES} bytes, and no control character");
    Err(RefusalCode::InvalidRequest.because(rule))
}

/// It must be fit for a header.
pub fn check_media_type(media_type: &str) -> Result<(), Refusal> {
    let is_printable = media_type.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    if is_printable && media_type.contains('/') && media_type.len() <= MAX_TYPE_BYTES {
        return Ok(());
    }
    let rule = format!("an artifact's type is a media type such as text/csv, of at most {MAX_TYPE_BYTES} characters");
    Err(RefusalCode::InvalidRequest.because(rule))
}

fn no_room(shortage: Shortage) -> Refusal {
    let code = if shortage == Shortage::Disk { RefusalCode::StoreUnavailable } else { RefusalCode::QuotaExceeded };
    code.because(format!("the artifact cannot be stored: {shortage}"))
}

fn erased() -> Refusal {
    RefusalCode::Conflict.because("the artifact was erased while it was written")
}
