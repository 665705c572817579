-- What the library shows of a recording, and searches. All of it is derived from `events.line`.

ALTER TABLE events ADD COLUMN is_error INTEGER NOT NULL DEFAULT 0;
CREATE INDEX events_with_error ON events (session) WHERE is_error;

-- A row for each event that is a step or a visit to a page. This is a plain table and not a full-text index, so that a
-- text that is removed from an event leaves no token behind.
CREATE TABLE steps (
    session INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    ts INTEGER NOT NULL,
    -- How well the step tells its recording from others. Higher is better.
    distinctiveness INTEGER NOT NULL,
    site TEXT,
    -- The site and the words, in the form in which a search compares them.
    search_text TEXT NOT NULL,
    words TEXT NOT NULL,
    PRIMARY KEY (session, seq)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER step_removed AFTER DELETE ON events BEGIN
    DELETE FROM steps WHERE session = old.session AND seq = old.seq;
END;

-- The recordings for which the above has yet to be derived, from the event after `after_seq` on.
CREATE TABLE unindexed (session INTEGER PRIMARY KEY, after_seq INTEGER NOT NULL) STRICT;
INSERT INTO unindexed SELECT key, -1 FROM sessions;
