-- Documents are `json`, not `jsonb`, which keeps them byte for byte and accepts any text from a user's file.

CREATE TABLE traces (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name     text NOT NULL UNIQUE,
    -- The number of uploads.
    revision integer NOT NULL,
    report   json NOT NULL
);

-- A trace is its uploads, merged in order. An append adds one and rewrites nothing.
CREATE TABLE uploads (
    trace_id bigint NOT NULL REFERENCES traces ON DELETE CASCADE,
    revision integer NOT NULL,
    format   smallint NOT NULL,
    manifest json NOT NULL,
    PRIMARY KEY (trace_id, revision)
);

CREATE TABLE chunks (
    trace_id bigint NOT NULL,
    revision integer NOT NULL,
    position integer NOT NULL,
    -- An Arrow IPC stream.
    data     bytea NOT NULL,
    PRIMARY KEY (trace_id, revision, position),
    FOREIGN KEY (trace_id, revision) REFERENCES uploads ON DELETE CASCADE
);
-- Chunks are already compressed.
ALTER TABLE chunks ALTER data SET STORAGE EXTERNAL;

CREATE TABLE models (
    id             bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name           text NOT NULL UNIQUE,
    latest_version integer NOT NULL,
    active_version integer NOT NULL
);

CREATE TABLE versions (
    model_id    bigint NOT NULL REFERENCES models ON DELETE CASCADE,
    version     integer NOT NULL,
    trace_id    bigint NOT NULL REFERENCES traces,
    format      smallint NOT NULL,
    -- The task, centroids, radii, scalers and calibration.
    description json NOT NULL,
    report      json NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (model_id, version)
);
CREATE INDEX ON versions (trace_id);

CREATE TABLE networks (
    model_id bigint NOT NULL,
    version  integer NOT NULL,
    position integer NOT NULL,
    -- A safetensors file.
    weights  bytea NOT NULL,
    PRIMARY KEY (model_id, version, position),
    FOREIGN KEY (model_id, version) REFERENCES versions ON DELETE CASCADE
);

CREATE TABLE jobs (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind        text NOT NULL,
    state       text NOT NULL DEFAULT 'queued' CHECK (state IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')),
    -- Not a foreign key: a job's record outlives its trace.
    trace_id    bigint NOT NULL,
    trace       text NOT NULL,
    model       text,
    request     json NOT NULL,
    stage       text NOT NULL DEFAULT 'queued',
    fraction    double precision NOT NULL DEFAULT 0,
    result      json,
    error       json,
    -- Counts every start. Only the worker that holds the latest can write to the job.
    attempt     integer NOT NULL DEFAULT 0,
    -- Counts the attempts whose worker vanished.
    lost        integer NOT NULL DEFAULT 0,
    lease_until timestamptz,
    created_at  timestamptz NOT NULL DEFAULT now(),
    started_at  timestamptz,
    finished_at timestamptz
);
CREATE INDEX ON jobs (id) WHERE state IN ('queued', 'running');

-- Every process hears of changes to what it holds in memory, and of new work.
CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('tracecast', TG_ARGV[0]);
    RETURN NULL;
END $$;

CREATE TRIGGER announce AFTER INSERT OR UPDATE OR DELETE ON traces FOR EACH ROW EXECUTE FUNCTION announce('catalog');
CREATE TRIGGER announce AFTER INSERT OR UPDATE OR DELETE ON models FOR EACH ROW EXECUTE FUNCTION announce('catalog');
CREATE TRIGGER announce AFTER INSERT OR UPDATE OF state ON jobs FOR EACH ROW EXECUTE FUNCTION announce('jobs');
