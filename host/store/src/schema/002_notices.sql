-- What tenants' webhooks have yet to be told: that a run paused or ended, under this fence.
CREATE TABLE notices (
    run    BYTEA NOT NULL REFERENCES runs ON DELETE CASCADE,
    fence  BIGINT NOT NULL,
    status TEXT NOT NULL,
    tries  BIGINT NOT NULL,
    due    BIGINT NOT NULL,
    PRIMARY KEY (run, fence)
);
CREATE INDEX notices_by_due ON notices (due);
