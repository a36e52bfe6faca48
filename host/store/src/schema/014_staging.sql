-- How much of `bytes` is pieces of a save that is not in yet.
ALTER TABLE runs ADD COLUMN staged BIGINT NOT NULL DEFAULT 0;
