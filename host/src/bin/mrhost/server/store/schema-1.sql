-- Version 1 of the state. Once released it never changes: a later version is another file that alters it.
-- Times are microseconds since 1970. JSON has the form that the API gives it.

CREATE TABLE tenants (
    -- Never used again, so that nothing in flight can pass to a new tenant of the same name.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    token_sha256 BLOB NOT NULL UNIQUE,
    created INTEGER NOT NULL,
    -- The sum of `charged` over its objects and jobs, which the triggers keep.
    stored_bytes INTEGER NOT NULL DEFAULT 0
) STRICT;

-- Only those that the operator has set.
CREATE TABLE quotas (
    tenant INTEGER NOT NULL REFERENCES tenants ON DELETE CASCADE,
    name TEXT NOT NULL,
    value INTEGER NOT NULL,
    PRIMARY KEY (tenant, name)
) STRICT, WITHOUT ROWID;

CREATE TABLE usage (
    tenant INTEGER NOT NULL REFERENCES tenants ON DELETE CASCADE,
    -- Days since 1970, in UTC.
    day INTEGER NOT NULL,
    jobs INTEGER NOT NULL,
    cpu_micros INTEGER NOT NULL,
    uploaded_bytes INTEGER NOT NULL,
    output_bytes INTEGER NOT NULL,
    PRIMARY KEY (tenant, day)
) STRICT, WITHOUT ROWID;

-- Datasets and plugins. The bytes of each are in files/ID, which is synced before its row is written.
CREATE TABLE objects (
    id TEXT PRIMARY KEY,
    tenant INTEGER NOT NULL REFERENCES tenants ON DELETE CASCADE,
    -- 'dataset' or 'plugin'.
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    sha256 TEXT,
    parts INTEGER NOT NULL,
    charged INTEGER NOT NULL,
    created INTEGER NOT NULL,
    expires INTEGER,
    -- JSON: a plugin's description, a result's origin, or null.
    details TEXT NOT NULL
) STRICT;
CREATE INDEX objects_in_order ON objects (tenant, kind, id);
CREATE INDEX objects_by_content ON objects (tenant, kind, sha256, id) WHERE sha256 IS NOT NULL;
CREATE INDEX objects_by_expiry ON objects (expires) WHERE expires IS NOT NULL;

-- The files that lie in turn in a dataset's bytes.
CREATE TABLE parts (
    dataset TEXT PRIMARY KEY REFERENCES objects ON DELETE CASCADE,
    -- JSON.
    list TEXT NOT NULL
) STRICT;

CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    tenant INTEGER NOT NULL REFERENCES tenants ON DELETE CASCADE,
    name TEXT NOT NULL,
    idempotency_key TEXT,
    -- 'queued', 'running', 'succeeded', 'failed' or 'cancelled'.
    state TEXT NOT NULL,
    cancel_asked INTEGER NOT NULL DEFAULT 0,
    attempts INTEGER NOT NULL DEFAULT 0,
    charged INTEGER NOT NULL,
    created INTEGER NOT NULL,
    started INTEGER,
    finished INTEGER,
    expires INTEGER,
    cpu_micros INTEGER NOT NULL DEFAULT 0,
    log_lines INTEGER NOT NULL DEFAULT 0,
    output TEXT REFERENCES objects ON DELETE SET NULL,
    -- JSON.
    error TEXT
) STRICT;
CREATE INDEX jobs_in_order ON jobs (tenant, id);
CREATE INDEX jobs_by_state ON jobs (tenant, state, id);
CREATE UNIQUE INDEX jobs_by_key ON jobs (tenant, idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX jobs_by_output ON jobs (output) WHERE output IS NOT NULL;
CREATE INDEX jobs_by_expiry ON jobs (expires) WHERE expires IS NOT NULL;

-- What may be large is apart from the row that is listed and rewritten. Both are JSON.
CREATE TABLE requests (job TEXT PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, request TEXT NOT NULL) STRICT;
CREATE TABLE reports (job TEXT PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, report TEXT NOT NULL) STRICT;

-- The log of a job that has ended, in pages.
CREATE TABLE logs (
    job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    first_line INTEGER NOT NULL,
    -- JSON.
    lines TEXT NOT NULL,
    PRIMARY KEY (job, first_line)
) STRICT;

-- What a job that has not ended will read, and so may not be deleted.
CREATE TABLE uses (
    job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    object TEXT NOT NULL REFERENCES objects ON DELETE CASCADE,
    PRIMARY KEY (job, object)
) STRICT, WITHOUT ROWID;
CREATE INDEX uses_by_object ON uses (object);

CREATE TRIGGER object_added AFTER INSERT ON objects BEGIN
    UPDATE tenants SET stored_bytes = stored_bytes + new.charged WHERE id = new.tenant;
END;
CREATE TRIGGER object_removed AFTER DELETE ON objects BEGIN
    UPDATE tenants SET stored_bytes = stored_bytes - old.charged WHERE id = old.tenant;
END;
CREATE TRIGGER job_added AFTER INSERT ON jobs BEGIN
    UPDATE tenants SET stored_bytes = stored_bytes + new.charged WHERE id = new.tenant;
END;
CREATE TRIGGER job_grown AFTER UPDATE OF charged ON jobs BEGIN
    UPDATE tenants SET stored_bytes = stored_bytes + new.charged - old.charged WHERE id = new.tenant;
END;
CREATE TRIGGER job_removed AFTER DELETE ON jobs BEGIN
    UPDATE tenants SET stored_bytes = stored_bytes - old.charged WHERE id = old.tenant;
END;
