-- How much of `bytes` is pieces of a save that is not in yet. If that is the first, the status is `staging`.
ALTER TABLE runs ADD COLUMN staged BIGINT NOT NULL DEFAULT 0;
