-- How much of `bytes` is pieces of a save that is not in yet. If that is the first, the status is `staging`.
-- A large run has the status `deleting` while its pieces go.
ALTER TABLE runs ADD COLUMN staged BIGINT NOT NULL DEFAULT 0;

-- All but the first piece of a long answer, which is in `pending_calls.answer`. Each try at storing one has a number.
ALTER TABLE pending_calls ADD COLUMN answer_attempt BIGINT;
CREATE TABLE answer_pieces (
    run     BYTEA NOT NULL REFERENCES runs ON DELETE CASCADE,
    attempt BIGINT NOT NULL,
    piece   BIGINT NOT NULL,
    content BYTEA NOT NULL,
    PRIMARY KEY (run, attempt, piece)
);
