-- A database of version 1, which every later release must open. Never edit it. The tenant's token is "token".
PRAGMA application_id = 1836214387;
PRAGMA user_version = 1;
CREATE TABLE tenants (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, token_sha256 BLOB NOT NULL
    UNIQUE, created INTEGER NOT NULL, stored_bytes INTEGER NOT NULL DEFAULT 0) STRICT;
CREATE TABLE quotas (tenant INTEGER NOT NULL REFERENCES tenants ON DELETE CASCADE, name TEXT NOT NULL, value INTEGER NOT
    NULL, PRIMARY KEY (tenant, name)) STRICT, WITHOUT ROWID;
CREATE TABLE usage (tenant INTEGER NOT NULL REFERENCES tenants ON DELETE CASCADE, day INTEGER NOT NULL, jobs INTEGER NOT
    NULL, cpu_micros INTEGER NOT NULL, uploaded_bytes INTEGER NOT NULL, output_bytes INTEGER NOT NULL, PRIMARY KEY
    (tenant, day)) STRICT, WITHOUT ROWID;
CREATE TABLE objects (id TEXT PRIMARY KEY, tenant INTEGER NOT NULL REFERENCES tenants ON DELETE CASCADE, kind TEXT NOT
    NULL, name TEXT NOT NULL, bytes INTEGER NOT NULL, sha256 TEXT, parts INTEGER NOT NULL, charged INTEGER NOT NULL,
    created INTEGER NOT NULL, expires INTEGER, details TEXT NOT NULL) STRICT;
CREATE INDEX objects_in_order ON objects (tenant, kind, id);
CREATE INDEX objects_by_content ON objects (tenant, kind, sha256, id) WHERE sha256 IS NOT NULL;
CREATE INDEX objects_by_expiry ON objects (expires) WHERE expires IS NOT NULL;
CREATE TABLE parts (dataset TEXT PRIMARY KEY REFERENCES objects ON DELETE CASCADE, list TEXT NOT NULL) STRICT;
CREATE TABLE jobs (id TEXT PRIMARY KEY, tenant INTEGER NOT NULL REFERENCES tenants ON DELETE CASCADE, name TEXT NOT
    NULL, idempotency_key TEXT, state TEXT NOT NULL, cancel_asked INTEGER NOT NULL DEFAULT 0, attempts INTEGER NOT NULL
    DEFAULT 0, charged INTEGER NOT NULL, created INTEGER NOT NULL, started INTEGER, finished INTEGER, expires INTEGER,
    cpu_micros INTEGER NOT NULL DEFAULT 0, log_lines INTEGER NOT NULL DEFAULT 0, output TEXT REFERENCES objects ON
    DELETE SET NULL, error TEXT) STRICT;
CREATE INDEX jobs_in_order ON jobs (tenant, id);
CREATE INDEX jobs_by_state ON jobs (tenant, state, id);
CREATE UNIQUE INDEX jobs_by_key ON jobs (tenant, idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX jobs_by_output ON jobs (output) WHERE output IS NOT NULL;
CREATE INDEX jobs_by_expiry ON jobs (expires) WHERE expires IS NOT NULL;
CREATE TABLE requests (job TEXT PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, request TEXT NOT NULL) STRICT;
CREATE TABLE reports (job TEXT PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, report TEXT NOT NULL) STRICT;
CREATE TABLE logs (job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE, first_line INTEGER NOT NULL, lines TEXT NOT
    NULL, PRIMARY KEY (job, first_line)) STRICT;
CREATE TABLE uses (job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE, object TEXT NOT NULL REFERENCES objects ON
    DELETE CASCADE, PRIMARY KEY (job, object)) STRICT, WITHOUT ROWID;
CREATE INDEX uses_by_object ON uses (object);
CREATE TRIGGER object_added AFTER INSERT ON objects BEGIN UPDATE tenants SET stored_bytes = stored_bytes + new.charged
    WHERE id = new.tenant; END;
CREATE TRIGGER object_removed AFTER DELETE ON objects BEGIN UPDATE tenants SET stored_bytes = stored_bytes - old.charged
    WHERE id = old.tenant; END;
CREATE TRIGGER job_added AFTER INSERT ON jobs BEGIN UPDATE tenants SET stored_bytes = stored_bytes + new.charged WHERE
    id = new.tenant; END;
CREATE TRIGGER job_grown AFTER UPDATE OF charged ON jobs BEGIN UPDATE tenants SET stored_bytes = stored_bytes +
    new.charged - old.charged WHERE id = new.tenant; END;
CREATE TRIGGER job_removed AFTER DELETE ON jobs BEGIN UPDATE tenants SET stored_bytes = stored_bytes - old.charged WHERE
    id = old.tenant; END;

INSERT INTO tenants (id, name, token_sha256, created)
VALUES (1, 'ann', x'3c469e9d6c5875d37a43f353d4f88e61fcf812c66eee3457465a40b0da4153e0', 1);
INSERT INTO quotas VALUES (1, 'running', 3);
INSERT INTO usage VALUES (1, 20000, 2, 5000, 4, 2);
INSERT INTO objects VALUES
    ('d-input', 1, 'dataset', 'in', 4, 'a6e2b7a040683432de03a18fd8a1939a2fdf82585b364bfc874bdd4095c4cae1', 0, 4100, 1, NULL, 'null'),
    ('d-result', 1, 'dataset', 'sum.out', 2, NULL, 1, 4100, 1, NULL,
     '{"job":"j-1","rows":1,"columns":["sum"],"output":{"format":"text","separator":null,"header":false,"compress":null,"reducers":null,"parts":true}}'),
    ('p-sum', 1, 'plugin', 'sum.wasm', 1, '00', 0, 4100, 1, NULL,
     '{"name":"sum","help":"","parameters":[{"name":"by","help":"","kind":"choice","choices":["a"],"default":"a","required":false}],"mapper":true,"combiner":false,"reducer":false}');
INSERT INTO parts VALUES ('d-result', '[{"name":"part-r-00000","bytes":2}]');
INSERT INTO jobs VALUES
    ('j-1', 1, 'sum', 'key', 'succeeded', 0, 1, 4100, 1, 2, 3, NULL, 5000, 1, 'd-result', NULL),
    ('j-2', 1, 'sum', NULL, 'failed', 0, 1, 4100, 1, 2, 3, NULL, 0, 0, NULL, '{"kind":"bad_record","message":"in:1"}'),
    ('j-3', 1, 'sum.wasm | max', NULL, 'running', 0, 1, 4100, 1, 2, NULL, NULL, 0, 0, NULL, NULL),
    ('j-4', 1, 'wordcount | top | sort', NULL, 'queued', 0, 0, 4100, 1, NULL, NULL, NULL, 0, 0, NULL, NULL);
INSERT INTO reports VALUES ('j-1', '{"seconds":0.1,"stages":[],"limits":{},"warnings":[]}');
INSERT INTO logs VALUES ('j-1', 0, '[{"plugin":"sum","text":"hello"}]');
INSERT INTO uses VALUES ('j-3', 'd-input'), ('j-3', 'p-sum'), ('j-3', 'd-result'), ('j-4', 'd-input'), ('j-4', 'd-result');
INSERT INTO requests VALUES ('j-1', '{"job":"sum","inputs":["d-input"]}'), ('j-2', '{"job":"sum","inputs":[]}');
INSERT INTO requests VALUES ('j-3', '{"job":{"plugin":"p-sum","name":"sum.wasm"},
    "inputs":["d-input",{"dataset":"d-result","name":"more","argument":1,"offset":0,"length":2}],
    "then":[{"job":"max"}],"stop_after":"combine"}');
INSERT INTO requests VALUES ('j-4', '{"job":"wordcount","inputs":["d-input"],
    "params":{"split":"space","stopwords":{"dataset":"d-result"}},"combiner":"wordcount","reducer":"wordcount",
    "then":[{"job":"top","params":{"n":5},"combiner":null,"reducer":null},{"job":"sort","params":{"reverse":true}}],
    "stop_after":null,"reading":{"encoding":"utf-8","delimiter":",","header_line":null,"max_record":1000,"skip_bad":0},
    "output":{"format":"csv","separator":";","header":true,"compress":"zst","reducers":1,"parts":false},
    "engine":{"threads":1,"split_size":9,"memory":1000000,"no_combiner":false},
    "limits":{"timeout":600.0,"fuel":1000000000,"guest_memory":100000000,"total_guest_memory":100000000,
    "guest_stack":1048576,"guest_handles":100,"max_call":1000000,"max_output":1000,"max_log":1000}}');
