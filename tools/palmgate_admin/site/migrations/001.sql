-- Times are milliseconds since 1970, UTC. Days are ISO dates in the site's zone.
-- A `key` column is a name in one letter case. A `sealed_` column is encrypted again under its person's secret.

CREATE TABLE setting (name TEXT PRIMARY KEY, value) WITHOUT ROWID;

-- People. Everything personal is in `person` or sealed, so that erasing one row puts all of it beyond recovery.

CREATE TABLE person (
    token TEXT NOT NULL UNIQUE,
    id TEXT NOT NULL,
    key TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    search_text TEXT NOT NULL,
    valid_from TEXT,
    valid_until TEXT,
    pin_hash TEXT,
    keypad_number TEXT UNIQUE,
    secret BLOB NOT NULL,
    added_ms INTEGER NOT NULL
);

CREATE TABLE tombstone (
    token TEXT PRIMARY KEY, standing TEXT NOT NULL, serial INTEGER NOT NULL, signature TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE person_group (name TEXT PRIMARY KEY, key TEXT NOT NULL UNIQUE) WITHOUT ROWID;

CREATE TABLE membership (
    token TEXT NOT NULL,
    group_name TEXT NOT NULL REFERENCES person_group ON DELETE CASCADE,
    PRIMARY KEY (token, group_name)
) WITHOUT ROWID;
CREATE INDEX membership_by_group ON membership (group_name);

-- Palms

CREATE TABLE palm (
    serial INTEGER PRIMARY KEY AUTOINCREMENT,
    token TEXT NOT NULL,
    hand TEXT NOT NULL,
    method TEXT NOT NULL,
    locator TEXT NOT NULL,
    usable INTEGER NOT NULL,  -- 0 when this method and locator could make no template from the pictures
    sealed_template BLOB NOT NULL,
    UNIQUE (token, hand)
);
CREATE INDEX palm_by_method ON palm (method, locator);
CREATE INDEX palm_by_owner ON palm (token, usable, hand);

CREATE TABLE sample (
    token TEXT NOT NULL,
    invitation TEXT NOT NULL,  -- empty once enrolled
    hand TEXT NOT NULL,
    is_crop INTEGER NOT NULL,
    sealed_picture BLOB NOT NULL
);
CREATE INDEX sample_by_owner ON sample (token, invitation, hand);

CREATE TABLE consent (token TEXT NOT NULL, hand TEXT NOT NULL, time_ms INTEGER NOT NULL, sealed_text BLOB NOT NULL);
CREATE INDEX consent_by_owner ON consent (token);

-- Rules

CREATE TABLE schedule (name TEXT PRIMARY KEY, key TEXT NOT NULL UNIQUE, spans TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE holiday (day TEXT PRIMARY KEY, name TEXT NOT NULL) WITHOUT ROWID;

-- Readers. A removed one keeps its row, so that its log keeps its name.

CREATE TABLE reader (
    serial INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    key TEXT NOT NULL,
    identity TEXT NOT NULL,
    removed_ms INTEGER,
    pin_always INTEGER NOT NULL DEFAULT 0,
    pin_schedule TEXT REFERENCES schedule,
    pin_fallback INTEGER NOT NULL DEFAULT 0,
    use_last_known_time INTEGER NOT NULL DEFAULT 0,
    ssh_address TEXT,
    ssh_port INTEGER,
    ssh_host_keys TEXT,
    bundle_issued INTEGER NOT NULL DEFAULT 0,
    bundle_in_force INTEGER NOT NULL DEFAULT 0,
    last_report INTEGER NOT NULL DEFAULT 0,
    contact_ms INTEGER,
    contact_was_live INTEGER NOT NULL DEFAULT 0,
    health TEXT,
    captures_held TEXT NOT NULL DEFAULT '[]'
);
CREATE UNIQUE INDEX reader_by_name ON reader (key) WHERE removed_ms IS NULL;

CREATE TABLE admission (
    reader INTEGER NOT NULL REFERENCES reader, group_name TEXT NOT NULL, schedule TEXT REFERENCES schedule
);

-- A change stays here until its reader reports a bundle that holds it.
CREATE TABLE pending (
    serial INTEGER PRIMARY KEY AUTOINCREMENT,
    reader INTEGER NOT NULL REFERENCES reader,
    time_ms INTEGER NOT NULL,
    action TEXT NOT NULL,
    token TEXT NOT NULL,
    detail TEXT NOT NULL
);
CREATE INDEX pending_by_reader ON pending (reader, token);
CREATE INDEX pending_by_action ON pending (reader, action);

CREATE TABLE issued (
    reader INTEGER NOT NULL REFERENCES reader,
    number INTEGER NOT NULL,
    issued_ms INTEGER NOT NULL,
    holds_pending_to INTEGER NOT NULL,
    PRIMARY KEY (reader, number)
) WITHOUT ROWID;

CREATE TABLE invitation (
    id TEXT NOT NULL UNIQUE,
    session TEXT NOT NULL,
    reader INTEGER NOT NULL REFERENCES reader,
    token TEXT NOT NULL,
    code TEXT NOT NULL,
    expires_ms INTEGER NOT NULL,
    captured_ms INTEGER,
    live INTEGER NOT NULL DEFAULT 0,
    seen INTEGER NOT NULL DEFAULT 0
);

-- The log

CREATE TABLE log (
    serial INTEGER PRIMARY KEY,
    time_ms INTEGER NOT NULL,
    reader INTEGER,
    event TEXT NOT NULL,
    reason TEXT NOT NULL,
    token TEXT,
    detail TEXT NOT NULL,
    time_trusted INTEGER NOT NULL DEFAULT 1,
    replayed INTEGER NOT NULL DEFAULT 0
);
-- Each holds the columns of the filters that may be combined with it, so that a rare combination reads no rows.
CREATE INDEX log_by_time ON log (time_ms);
CREATE INDEX log_by_reader ON log (reader, time_ms);
CREATE INDEX log_by_event ON log (event, time_ms, serial, reader);
CREATE INDEX log_by_reason ON log (reason, time_ms, serial, reader, event);
CREATE INDEX log_by_person ON log (token, time_ms, serial, reader, event, reason) WHERE token IS NOT NULL;

-- Which rows have been merged. It outlasts the rows, so that retention is not undone by an old stick.
CREATE TABLE log_epoch (
    reader INTEGER NOT NULL REFERENCES reader,
    epoch TEXT NOT NULL,
    runs TEXT NOT NULL,
    lost_to INTEGER NOT NULL,
    PRIMARY KEY (reader, epoch)
) WITHOUT ROWID;

-- Daily totals of the log.
CREATE TABLE activity (
    day TEXT NOT NULL, reader INTEGER NOT NULL, event TEXT NOT NULL, reason TEXT NOT NULL, total INTEGER NOT NULL,
    PRIMARY KEY (day, reader, event, reason)
) WITHOUT ROWID;

CREATE TABLE miss (
    day TEXT NOT NULL, token TEXT NOT NULL, total INTEGER NOT NULL, PRIMARY KEY (day, token)
) WITHOUT ROWID;

CREATE TABLE backup (path TEXT PRIMARY KEY, time_ms INTEGER NOT NULL) WITHOUT ROWID;
