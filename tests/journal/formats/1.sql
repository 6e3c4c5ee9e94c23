-- A journal of format 1, as SQLite dumps it. Never change it: every later release must read it.
BEGIN TRANSACTION;
CREATE TABLE meshgate_hours (
            hour BIGINT NOT NULL, model TEXT NOT NULL, owner TEXT NOT NULL, turns INTEGER NOT NULL,
            
    failed INTEGER NOT NULL, needs_review INTEGER NOT NULL, degraded INTEGER NOT NULL,
    compared INTEGER NOT NULL, differed INTEGER NOT NULL, survived INTEGER NOT NULL,
    reviews INTEGER NOT NULL, approved INTEGER NOT NULL, rejected INTEGER NOT NULL,
    unpriced INTEGER NOT NULL, strong_unpriced INTEGER NOT NULL,
    cost DOUBLE PRECISION NOT NULL, strong_cost DOUBLE PRECISION NOT NULL
, PRIMARY KEY (hour, model, owner));
INSERT INTO "meshgate_hours" VALUES(499694,'mesh','key:ann',2,0,1,0,2,0,0,0,0,0,0,0,0.06,0.02);
CREATE TABLE meshgate_label_versions (mesh TEXT PRIMARY KEY, version BIGINT NOT NULL);
INSERT INTO "meshgate_label_versions" VALUES('mesh',1);
CREATE TABLE meshgate_labels (
            mesh TEXT NOT NULL, id TEXT NOT NULL, place BIGINT NOT NULL, label TEXT NOT NULL,
            PRIMARY KEY (mesh, id));
INSERT INTO "meshgate_labels" VALUES('mesh','m-82c2e9afa1ade69e',0,'{"ballot":{"groups":[["s1","s2"],["big"]],"shipped":1,"models":{"s1":"s1","s2":"s2","big":"big"}},"right":["big"]}');
CREATE TABLE meshgate_retention (keep_days DOUBLE PRECISION NOT NULL);
INSERT INTO "meshgate_retention" VALUES(0.0);
CREATE TABLE meshgate_schema (version INTEGER, salt TEXT);
INSERT INTO "meshgate_schema" VALUES(1,'9b9319817b6e4a27e1e1cbab67dcea33');
CREATE TABLE meshgate_spending (
            period TEXT NOT NULL, name TEXT NOT NULL, process TEXT NOT NULL,
            dollars DOUBLE PRECISION NOT NULL, PRIMARY KEY (period, name, process));
INSERT INTO "meshgate_spending" VALUES('2027-01-02','ann','082dffe12e5f170a',0.06);
INSERT INTO "meshgate_spending" VALUES('2027-01','ann','082dffe12e5f170a',0.06);
CREATE TABLE meshgate_turns (
            id TEXT PRIMARY KEY, created DOUBLE PRECISION NOT NULL, model TEXT NOT NULL, owner TEXT NOT NULL,
            dissent DOUBLE PRECISION, 
    failed INTEGER NOT NULL, needs_review INTEGER NOT NULL, degraded INTEGER NOT NULL,
    compared INTEGER NOT NULL, differed INTEGER NOT NULL, survived INTEGER NOT NULL,
    reviews INTEGER NOT NULL, approved INTEGER NOT NULL, rejected INTEGER NOT NULL,
    unpriced INTEGER NOT NULL, strong_unpriced INTEGER NOT NULL,
    cost DOUBLE PRECISION NOT NULL, strong_cost DOUBLE PRECISION NOT NULL
, account TEXT NOT NULL, feedback TEXT, text TEXT);
INSERT INTO "meshgate_turns" VALUES('m-3803b3b672483a13',1.79890179781244707109e+09,'mesh','key:ann',0.0,0,0,0,1,0,0,0,0,0,0,0,0.03,0.01,'{"mesh":{"id":"m-3803b3b672483a13","strategy":"arbiter","decision":"consensus","winner":"big","dissent_ratio":0.0,"agreement":"rules","needs_review":false,"degraded":false,"confidence":0.5,"p_correct":null,"agent_count":3,"complete":true,"gate":"strong_answered","held_ms":[11.8,12.5],"judge":null,"second_looks":0,"latency_ms":12.7,"total_tokens":45,"cost":0.03,"cost_estimated":false,"fields":null,"workers":[{"name":"big","tier":"big","status":"answered","agrees":true,"answer":null,"cut_off":false,"latency_ms":12.5,"asked_ms":0.1,"first_token_ms":12.5,"reason":null,"cost":0.01},{"name":"s1","tier":"small","status":"answered","agrees":true,"answer":null,"cut_off":false,"latency_ms":11.8,"asked_ms":0.1,"first_token_ms":0.9,"reason":null,"cost":0.01},{"name":"s2","tier":"small","status":"answered","agrees":true,"answer":null,"cut_off":false,"latency_ms":12.2,"asked_ms":0.1,"first_token_ms":12.2,"reason":null,"cost":0.01}]},"created":1798901797.812447,"model":"mesh","key":"ann","status":200,"direct":false,"error":null,"review":null,"ballot":{"groups":[["s1","s2","big"]],"shipped":0,"models":{"s1":"s1","s2":"s2","big":"big"}},"question":null}',NULL,NULL);
INSERT INTO "meshgate_turns" VALUES('m-82c2e9afa1ade69e',1.79890179782593488686e+09,'mesh','key:ann',1.0,0,1,0,1,0,0,0,0,0,0,0,0.03,0.01,'{"mesh":{"id":"m-82c2e9afa1ade69e","strategy":"arbiter","decision":"strong","winner":"big","dissent_ratio":1.0,"agreement":"rules","needs_review":true,"degraded":false,"confidence":0.5,"p_correct":null,"agent_count":3,"complete":true,"gate":"strong_answered","held_ms":[0.9,10.8],"judge":null,"second_looks":0,"latency_ms":11.1,"total_tokens":45,"cost":0.03,"cost_estimated":false,"fields":null,"workers":[{"name":"big","tier":"big","status":"answered","agrees":true,"answer":"Canberra","cut_off":false,"latency_ms":10.8,"asked_ms":0.1,"first_token_ms":10.6,"reason":null,"cost":0.01},{"name":"s1","tier":"small","status":"answered","agrees":false,"answer":"Sydney","cut_off":false,"latency_ms":0.9,"asked_ms":0.1,"first_token_ms":0.6,"reason":null,"cost":0.01},{"name":"s2","tier":"small","status":"answered","agrees":false,"answer":"Sydney","cut_off":false,"latency_ms":5.3,"asked_ms":0.1,"first_token_ms":5.2,"reason":null,"cost":0.01}]},"created":1798901797.825935,"model":"mesh","key":"ann","status":200,"direct":false,"error":null,"review":null,"ballot":{"groups":[["s1","s2"],["big"]],"shipped":1,"models":{"s1":"s1","s2":"s2","big":"big"}},"question":"What is the capital of Australia?"}','{"right":["big"],"unsure":[],"by":"boss","created":1798901797.8449602,"teaches":true}','{"messages":[{"role":"user","content":"What is the capital of Australia?"}],"replies":{"big":{"role":"assistant","content":"Canberra"},"s1":{"role":"assistant","content":"Sydney"},"s2":{"role":"assistant","content":"Sydney"}},"output":{"role":"assistant","content":"Canberra"},"error":null,"labels":[],"vote_on":[],"schema":null}');
CREATE INDEX meshgate_turns_by_time
            ON meshgate_turns (created, needs_review, degraded, dissent, model);
CREATE INDEX meshgate_turns_by_owner
            ON meshgate_turns (owner, created, needs_review, degraded, dissent, model);
CREATE INDEX meshgate_labels_by_place ON meshgate_labels (mesh, place);
COMMIT;
