"""The database's schema, as the steps that build it."""

# The schema's version is the number of these that have run. Never edit one that has been released.
MIGRATIONS = (
    """
    CREATE TABLE jobs (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        cwd TEXT NOT NULL,
        conversation TEXT,
        ended REAL,
        answer_start INTEGER NOT NULL DEFAULT 0,
        job BLOB NOT NULL  -- a JobRecord, as JSON
    );
    CREATE INDEX jobs_by_folder ON jobs (cwd);
    CREATE INDEX jobs_by_end ON jobs (ended);
    CREATE INDEX jobs_by_conversation ON jobs (conversation) WHERE conversation IS NOT NULL;
    CREATE TABLE prompts (job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, text TEXT NOT NULL);
    CREATE TABLE chunks (
        job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
        start INTEGER NOT NULL,
        text TEXT NOT NULL,
        UNIQUE (job, start)
    );
    CREATE TABLE conversations (
        name TEXT PRIMARY KEY,
        last_job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
        state BLOB NOT NULL
    );
    CREATE INDEX conversations_by_job ON conversations (last_job);
    CREATE TABLE consultations (seq INTEGER PRIMARY KEY, entry BLOB NOT NULL);
    CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL);
    """,
    """
    CREATE TABLE panels (job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, result BLOB NOT NULL);
    CREATE TABLE auto_consultations (time REAL NOT NULL, turn TEXT);
    UPDATE conversations SET  -- a name now holds in one place, and the state lists its jobs
        state = CAST(json_object(
            'jobs', json((
                SELECT json_group_array(seq) FROM jobs
                WHERE conversation = name AND seq >= json_extract(CAST(state AS TEXT), '$.first_job')
                    AND json_extract(CAST(job AS TEXT), '$.status') = 'completed'
            )),
            'agent', '', 'cwd', '', 'session_id', NULL, 'total_usage', json_object()
        ) AS BLOB),
        name = json_extract(CAST(state AS TEXT), '$.cwd') || '//' || name;
    DROP INDEX jobs_by_conversation;
    """,
    """
    CREATE TABLE events (
        job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
        seq INTEGER NOT NULL,
        event BLOB NOT NULL,  -- parley_protocol.jobs.Event, as JSON
        PRIMARY KEY (job, seq)
    ) WITHOUT ROWID;
    CREATE TABLE open_consultations (job_id TEXT PRIMARY KEY, entry BLOB NOT NULL, is_logged INTEGER NOT NULL);
    CREATE TABLE findings (
        repository TEXT NOT NULL,
        id TEXT NOT NULL,
        seen REAL NOT NULL,
        reason TEXT,  -- not null while it is dismissed
        entry BLOB NOT NULL,
        PRIMARY KEY (repository, id)
    );
    CREATE TABLE last_reviews (repository TEXT, subject TEXT, ids BLOB NOT NULL, PRIMARY KEY (repository, subject));
    CREATE TABLE quotas (account TEXT PRIMARY KEY, state BLOB NOT NULL);
    CREATE TABLE usage (
        quarter INTEGER NOT NULL,  -- of an hour, since 1970: every time zone's day begins at one
        agent TEXT NOT NULL,
        jobs INTEGER NOT NULL,
        input_tokens INTEGER,
        output_tokens INTEGER,
        cost_usd REAL,
        PRIMARY KEY (quarter, agent)
    ) WITHOUT ROWID;
    INSERT INTO usage
        SELECT CAST(ended / 900 AS INTEGER), json_extract(record, '$.agent'), count(*),
            sum(json_extract(record, '$.usage.input_tokens')), sum(json_extract(record, '$.usage.output_tokens')),
            sum(json_extract(record, '$.usage.cost_usd'))
        FROM (SELECT ended, iif(json_valid(CAST(job AS TEXT)), CAST(job AS TEXT), '{}') AS record FROM jobs)
        WHERE ended NOT NULL AND json_extract(record, '$.agent') NOT NULL
            AND json_extract(record, '$.kind') IN ('agent', 'consultation')
        GROUP BY 1, 2;
    CREATE VIRTUAL TABLE search USING fts5 (prompt, answer, detail = none, columnsize = 0);
    CREATE TRIGGER forget_words AFTER DELETE ON jobs BEGIN DELETE FROM search WHERE rowid = old.seq; END;
    INSERT INTO search (rowid, prompt, answer)
        SELECT seq, (SELECT substr(text, 1, 262144) FROM prompts WHERE prompts.job = seq), (
            SELECT group_concat(text, '')
            FROM (SELECT text FROM chunks WHERE chunks.job = seq AND start < 262144 ORDER BY start)
        ) FROM jobs WHERE ended NOT NULL;
    """,
    """
    ALTER TABLE jobs ADD COLUMN parent TEXT;  -- the id of the job that started this one
    UPDATE jobs SET parent = json_extract(CAST(job AS TEXT), '$.parent')
        WHERE instr(job, CAST('"parent":' AS BLOB)) AND json_valid(CAST(job AS TEXT));
    CREATE INDEX jobs_by_parent ON jobs (parent) WHERE parent IS NOT NULL;
    -- These two hold what resuming a job needs, as JSON, for as long as it runs or can be resumed.
    CREATE TABLE requests (job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, request BLOB NOT NULL);
    CREATE TABLE steps (
        job INTEGER NOT NULL REFERENCES requests ON DELETE CASCADE,
        name TEXT NOT NULL,
        result BLOB NOT NULL,
        PRIMARY KEY (job, name)
    );
    ALTER TABLE jobs ADD COLUMN owner TEXT;  -- for a job that has no folder, a root of the session that started it
    CREATE TABLE changes (
        cursor INTEGER PRIMARY KEY AUTOINCREMENT,
        job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
        number INTEGER NOT NULL,  -- within the job, so that a change which is saved twice is stored once
        state BLOB NOT NULL,  -- parley_protocol.jobs.Job, as JSON
        event BLOB,
        UNIQUE (job, number)
    );
    CREATE TABLE labels (
        job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
        name TEXT NOT NULL,
        value TEXT NOT NULL,
        PRIMARY KEY (job, name)
    ) WITHOUT ROWID;
    CREATE INDEX labels_by_value ON labels (name, value);
    CREATE TABLE request_keys (
        key TEXT PRIMARY KEY,
        digest BLOB NOT NULL,  -- of the request's method and parameters
        job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE
    ) WITHOUT ROWID;
    CREATE INDEX request_keys_by_job ON request_keys (job);
    """,
)
