-- A released migration never changes. Times are milliseconds since the Unix epoch.

CREATE TABLE sessions (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    -- NULL while an import is under way, which hides the row from every reader.
    id TEXT UNIQUE,
    task TEXT NOT NULL DEFAULT '',
    status TEXT NOT NULL DEFAULT 'recording',
    reason TEXT,
    started_at INTEGER NOT NULL,
    ended_at INTEGER,
    end_seq INTEGER,
    -- Where it is recorded; NULL for an import.
    profile TEXT,
    browser_pid INTEGER
) STRICT;
CREATE INDEX sessions_by_start ON sessions (started_at);
CREATE INDEX sessions_running ON sessions (started_at) WHERE ended_at IS NULL;

CREATE TABLE events (
    session INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    id TEXT NOT NULL,
    ts INTEGER NOT NULL,
    type TEXT NOT NULL,
    -- Written by the daemon to close an interrupted recording, and replaced if the browser delivers more.
    provisional INTEGER NOT NULL,
    -- As it is exported, with its line feed.
    line TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX events_by_id ON events (session, id);
CREATE UNIQUE INDEX events_by_arrival ON events (session, seq);
CREATE INDEX events_by_time ON events (session, ts, seq);
CREATE INDEX events_provisional ON events (session) WHERE provisional;

-- Steps that still wait for their page to settle.
CREATE TABLE drafts (
    session INTEGER NOT NULL,
    id TEXT NOT NULL,
    line TEXT NOT NULL,
    UNIQUE (session, id)
) STRICT;

-- Running totals, so that no list or statistic has to count events.
CREATE TABLE totals (
    session INTEGER NOT NULL,
    type TEXT NOT NULL,
    events INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    PRIMARY KEY (session, type)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER event_added AFTER INSERT ON events BEGIN
    INSERT INTO totals VALUES (new.session, new.type, 1, length(CAST(new.line AS BLOB)))
    ON CONFLICT DO UPDATE SET events = events + 1, bytes = bytes + excluded.bytes;
END;

CREATE TRIGGER event_removed AFTER DELETE ON events BEGIN
    UPDATE totals SET events = events - 1, bytes = bytes - length(CAST(old.line AS BLOB))
    WHERE session = old.session AND type = old.type;
END;

-- Keeps a browser's late batch from bringing a deleted recording back.
CREATE TABLE deleted (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
