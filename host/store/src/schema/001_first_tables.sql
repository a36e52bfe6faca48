-- One schema for both engines. Times are milliseconds since 1970. A column named *_key holds a short stand-in for text
-- of any length (see tables/index_key.rs). Large columns come last, since SQLite reads a row from its start.

CREATE TABLE nodes (
    id          BYTEA PRIMARY KEY,
    alive_until BIGINT NOT NULL
);

-- Each node's last batch. It is apart from `nodes` so that a heartbeat never waits for a commit.
CREATE TABLE receipts (
    node   BYTEA PRIMARY KEY,
    batch  BIGINT NOT NULL,
    answer BYTEA
);

-- Whatever changes a tenant's stored bytes locks its row here first.
CREATE TABLE storage (
    tenant BYTEA PRIMARY KEY,
    bytes  BIGINT NOT NULL
);

CREATE TABLE runs (
    id              BYTEA PRIMARY KEY,
    tenant          BYTEA NOT NULL,
    subject_key     BYTEA,
    status          TEXT NOT NULL,
    -- NULL while the run is paused or has ended, and the nil UUID while it waits to be adopted.
    node            BYTEA,
    fence           BIGINT NOT NULL,
    ended           BIGINT,
    bytes           BIGINT NOT NULL,
    signals         BIGINT NOT NULL DEFAULT 0,
    cancelled       BIGINT NOT NULL DEFAULT 0,
    journal_parts   BIGINT NOT NULL,
    idempotency_key BYTEA,
    fingerprint     BYTEA,
    subject         BYTEA,
    summary         BYTEA NOT NULL,
    document        BYTEA
);
-- The partial indexes cost nothing for a run that completes at once, which most do.
CREATE INDEX runs_by_tenant ON runs (tenant, id);
CREATE INDEX runs_by_subject ON runs (tenant, subject_key, id) WHERE subject_key IS NOT NULL;
CREATE INDEX runs_by_status ON runs (status, tenant, id) WHERE status <> 'completed';
CREATE INDEX runs_by_node ON runs (node, id) WHERE node IS NOT NULL;
CREATE UNIQUE INDEX runs_by_idempotency ON runs (idempotency_key) WHERE idempotency_key IS NOT NULL;

CREATE TABLE journals (
    run     BYTEA NOT NULL REFERENCES runs ON DELETE CASCADE,
    part    BIGINT NOT NULL,
    piece   BIGINT NOT NULL,
    content BYTEA NOT NULL,
    PRIMARY KEY (run, part, piece)
);

CREATE TABLE pending_calls (
    run         BYTEA NOT NULL REFERENCES runs ON DELETE CASCADE,
    id          BIGINT NOT NULL,
    tenant      BYTEA NOT NULL,
    subject_key BYTEA,
    waits_for   TEXT NOT NULL,
    created     BIGINT NOT NULL,
    expires     BIGINT NOT NULL,
    -- The run's count of signals when this call got its answer.
    answered    BIGINT,
    subject     BYTEA,
    tool        BYTEA NOT NULL,
    reason      BYTEA,
    arguments   BYTEA NOT NULL,
    answer      BYTEA,
    PRIMARY KEY (run, id)
);
CREATE INDEX pending_calls_in_order ON pending_calls (run, id) WHERE answered IS NULL;
CREATE INDEX pending_calls_by_tenant ON pending_calls (tenant, run, id) WHERE answered IS NULL;
CREATE INDEX pending_calls_by_expiry ON pending_calls (expires) WHERE answered IS NULL;

CREATE TABLE sessions (
    id          BYTEA PRIMARY KEY,
    tenant      BYTEA NOT NULL,
    subject_key BYTEA,
    used        BIGINT NOT NULL,
    bytes       BIGINT NOT NULL
);
CREATE INDEX sessions_by_owner ON sessions (tenant, subject_key);
CREATE INDEX sessions_by_use ON sessions (used);

CREATE TABLE session_values (
    session  BYTEA NOT NULL REFERENCES sessions ON DELETE CASCADE,
    name_key BYTEA NOT NULL,
    name     BYTEA NOT NULL,
    content  BYTEA NOT NULL,
    PRIMARY KEY (session, name_key)
);

-- A row for each subject, and one for the tenant's total.
CREATE TABLE usage_totals (
    day         BIGINT NOT NULL,
    tenant      BYTEA NOT NULL,
    subject_key BYTEA NOT NULL,
    runs        BIGINT NOT NULL,
    fuel        BIGINT NOT NULL,
    tool_calls  BIGINT NOT NULL,
    subject     BYTEA,
    PRIMARY KEY (day, tenant, subject_key)
);
CREATE INDEX usage_totals_by_owner ON usage_totals (tenant, subject_key, day);

CREATE TABLE rate_windows (
    tenant BYTEA PRIMARY KEY,
    opened BIGINT NOT NULL,
    starts BIGINT NOT NULL
);

-- Recent erasures of tenants and subjects, which turn away runs that were still on their way to the store.
CREATE TABLE erasures (
    tenant      BYTEA NOT NULL,
    subject_key BYTEA NOT NULL,
    erased      BIGINT NOT NULL,
    PRIMARY KEY (tenant, subject_key)
);
CREATE INDEX erasures_by_time ON erasures (tenant, erased);

CREATE TABLE settings (
    tenant BYTEA NOT NULL,
    kind   TEXT NOT NULL,
    name   BYTEA NOT NULL,
    sealed BYTEA NOT NULL,
    PRIMARY KEY (tenant, kind, name)
);

-- One row. Its lock makes versions commit in order, so that a poller never skips one.
CREATE TABLE settings_version (version BIGINT NOT NULL);
INSERT INTO settings_version (version) VALUES (0);

CREATE TABLE settings_changes (
    tenant  BYTEA PRIMARY KEY,
    version BIGINT NOT NULL
);

CREATE TABLE issued_keys (
    id         BYTEA PRIMARY KEY,
    tenant     BYTEA NOT NULL,
    subject    BYTEA,
    token_hash BYTEA NOT NULL,
    scope      BYTEA NOT NULL,
    created    BIGINT NOT NULL
);
CREATE INDEX issued_keys_by_tenant ON issued_keys (tenant, id);

CREATE TABLE nonces (
    nonce_key BYTEA PRIMARY KEY,
    expires   BIGINT NOT NULL
);
CREATE INDEX nonces_by_expiry ON nonces (expires);

CREATE TABLE audit_segments (
    chain  BYTEA NOT NULL,
    number BIGINT NOT NULL,
    sealed BIGINT NOT NULL,
    lines  BYTEA NOT NULL,
    PRIMARY KEY (chain, number)
);
CREATE INDEX audit_segments_by_age ON audit_segments (sealed);

CREATE TABLE audit_heads (
    chain  BYTEA PRIMARY KEY,
    number BIGINT NOT NULL,
    sealed BIGINT NOT NULL
);

-- How far each chain has been witnessed by others. It is apart from `audit_heads` so that nodes never lock each other's.
CREATE TABLE audit_witnessed (
    chain  BYTEA PRIMARY KEY,
    number BIGINT NOT NULL,
    sealed BIGINT NOT NULL
);

CREATE TABLE audit_horizon (
    horizon BIGINT NOT NULL,
    line    BYTEA
);
INSERT INTO audit_horizon (horizon) VALUES (0);
