-- Rows as version 1 of the schema holds them. The tenant's token is "token".
PRAGMA application_id = 1836214387;
PRAGMA user_version = 1;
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
    ('j-3', 1, 'sum.wasm | max', NULL, 'running', 0, 1, 4100, 1, 2, NULL, NULL, 0, 0, NULL, NULL);
INSERT INTO reports VALUES ('j-1', '{"seconds":0.1,"stages":[],"limits":{},"warnings":[]}');
INSERT INTO logs VALUES ('j-1', 0, '[{"plugin":"sum","text":"hello"}]');
INSERT INTO uses VALUES ('j-3', 'd-input'), ('j-3', 'p-sum');
INSERT INTO requests VALUES ('j-3', '{"job":{"plugin":"p-sum","name":"sum.wasm"},
    "inputs":["d-input",{"dataset":"d-result","name":"more","argument":1,"offset":0,"length":2}],
    "params":{},"combiner":null,"reducer":null,"then":[{"job":"max","params":{},"combiner":null,"reducer":null}],
    "stop_after":null,"reading":{"encoding":"utf-8","delimiter":",","header_line":null,"max_record":1000,"skip_bad":0},
    "output":{"format":"jsonl","separator":null,"header":false,"compress":null,"reducers":1,"parts":false},
    "engine":{"threads":1,"split_size":9,"memory":1000000,"no_combiner":false},
    "limits":{"timeout":60.0,"fuel":null,"guest_memory":100000000,"total_guest_memory":100000000,"guest_stack":1048576,
    "guest_handles":100,"max_call":1000000,"max_output":1000,"max_log":1000}}');
