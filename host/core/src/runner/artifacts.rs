//! Uploading, opening and deleting artifacts.

use super::Runner;
use crate::artifacts::OwnedArtifacts;
use crate::model::actor::Role;
use crate::model::artifact::{Artifact, ArtifactId};
use crate::model::time::now_ms;
use crate::pool::quota_of;
use crate::ports::artifact::{ArtifactFile, Content};
use crate::ports::store::{Ownership, StoredArtifact};
use crate::tenants::{Caller, Viewer};
use crate::{Refusal, RefusalCode};

impl Runner {
    pub async fn upload_artifact<E: From<Refusal>>(
        &self,
        caller: &Caller,
        name: &str,
        content: Content<'_, E>,
    ) -> Result<Artifact, E> {
        let (viewer, Caller { tenant, principal }) = (Viewer::Caller(caller.clone()), caller);
        viewer.check_role(&[Role::Run], "upload artifacts")?;
        let artifacts = OwnedArtifacts {
            store: self.resources.store.clone(),
            recorder: self.resources.recorder.clone(),
            owner: caller.owner(),
            actor: principal.actor.clone(),
            quota: quota_of(tenant),
            audit_quota: self.resources.audit_quota(tenant),
            run: None,
            since: now_ms(),
        };
        artifacts.create(name, content).await
    }

    pub async fn open_artifact(&self, viewer: &Viewer, id: ArtifactId) -> Result<ArtifactFile, Refusal> {
        let stored = self.find_artifact(id, |owner| viewer.sees(&owner.tenant, owner.subject.as_deref())).await?;
        Ok(ArtifactFile::new(stored.handle, self.resources.store.clone()))
    }

    /// Opens what a run's `artifacts` link to, and gives its tenant too. No link works while that is disabled.
    pub async fn open_artifact_link(
        &self,
        id: ArtifactId,
        expires: i64,
        signature: &str,
    ) -> Result<(String, ArtifactFile), Refusal> {
        if !self.resources.downloads.is_valid(id, expires, signature) {
            return Err(
                RefusalCode::Forbidden.because("the link has expired or was altered; read its run for a new one")
            );
        }
        let directory = &self.resources.directory;
        let is_served = |owner: &Ownership| directory.tenant(&owner.tenant).is_some_and(|it| !it.config.disabled);
        let StoredArtifact { owner, handle } = self.find_artifact(id, is_served).await?;
        Ok((owner.tenant, ArtifactFile::new(handle, self.resources.store.clone())))
    }

    pub async fn delete_artifact(&self, viewer: &Viewer, id: ArtifactId) -> Result<(), Refusal> {
        let stored = self.find_artifact(id, |owner| viewer.sees(&owner.tenant, owner.subject.as_deref())).await?;
        viewer.check_role(&[Role::Run], "delete artifacts")?;
        self.audit_change(viewer, &stored.owner.tenant, "artifact.delete", id.to_string());
        self.resources.recorder.flush_for(Some(&stored.owner.tenant)).await?;
        self.resources.store.delete_artifact(id).await?;
        Ok(self.resources.store.purge_deleted().await?)
    }

    async fn find_artifact(
        &self,
        id: ArtifactId,
        is_visible: impl FnOnce(&Ownership) -> bool,
    ) -> Result<StoredArtifact, Refusal> {
        let stored = self.resources.store.artifacts(&[id]).await?.pop().filter(|stored| is_visible(&stored.owner));
        stored.ok_or_else(|| RefusalCode::NotFound.because("there is no such artifact"))
    }
}
