-- A revoked token keeps its row, so that revoking the last one does not open the service.
CREATE TABLE tokens (
    -- SHA-256. A token is 256 random bits, so a slow hash would add nothing.
    hash       bytea PRIMARY KEY,
    name       text NOT NULL,
    scopes     text[] NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz
);
CREATE UNIQUE INDEX ON tokens (name) WHERE revoked_at IS NULL;
CREATE TRIGGER announce AFTER INSERT OR UPDATE OR DELETE ON tokens FOR EACH ROW EXECUTE FUNCTION announce('tokens');
