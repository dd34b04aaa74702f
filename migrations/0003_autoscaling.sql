CREATE TABLE scalers (
    name     text PRIMARY KEY,
    policy   json NOT NULL,
    -- What answers while the policy's model is not trained. Not a foreign key: a scaler outlives its trace.
    trace    text NOT NULL,
    baseline json NOT NULL,
    -- Apart from the policy, so that applying that again does not end an override.
    override json
);
CREATE TRIGGER announce AFTER INSERT OR UPDATE OR DELETE ON scalers FOR EACH ROW EXECUTE FUNCTION announce('catalog');

-- A trace that has a feed is live.
CREATE TABLE feeds (
    trace_id bigint PRIMARY KEY REFERENCES traces ON DELETE CASCADE,
    feed     json NOT NULL
);

-- Set once compaction is done with an upload: the second of its last sample.
ALTER TABLE uploads ADD sealed_until bigint;

ALTER TABLE models
    ADD upkeep json,
    -- Where the data ended when retraining was last tried.
    ADD tried_until bigint;

ALTER TABLE versions
    -- The request that trained it, and whether upkeep made that request.
    ADD spec json,
    ADD automatic boolean NOT NULL DEFAULT false;
-- A version and its job's end were written in one transaction, so they have the same time.
UPDATE versions SET spec = jobs.request FROM models, jobs
WHERE models.id = model_id AND jobs.model = models.name AND jobs.kind = 'training' AND jobs.finished_at = versions.created_at;

CREATE TABLE forecasts (
    model_id  bigint NOT NULL,
    version   integer NOT NULL,
    origin    bigint NOT NULL,
    -- UTF-8, as bytes because a name from a user's file can hold anything.
    series    bytea NOT NULL,
    -- Little-endian doubles: the 13 levels of each step in turn.
    quantiles bytea NOT NULL,
    last      double precision NOT NULL,
    unmatched double precision NOT NULL,
    PRIMARY KEY (model_id, origin, series, version),
    FOREIGN KEY (model_id, version) REFERENCES versions ON DELETE CASCADE
);
