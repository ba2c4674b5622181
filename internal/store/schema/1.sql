-- Format version 1. Times are microseconds since 1970, and seeds are decimal text,
-- since SQLite's integers are signed.

CREATE TABLE episodes (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    episode_id TEXT NOT NULL,
    env        TEXT NOT NULL,
    version    TEXT NOT NULL,
    mode       TEXT NOT NULL,
    max_steps  INTEGER NOT NULL, -- the server's limit; 0 leaves it to the environment
    parent     INTEGER,          -- of a fork; it may have been pruned
    started    INTEGER NOT NULL
) STRICT;

-- A fork has its own copy of its parent's entries, so each episode stands alone.
CREATE TABLE entries (
    episode     INTEGER NOT NULL,
    n           INTEGER NOT NULL,
    kind        TEXT NOT NULL, -- reset, step, fork, truncate or fault
    request     TEXT,          -- JSON: the options or the action
    direct      INTEGER NOT NULL,
    observation TEXT,          -- JSON; of a fault, the error
    metadata    TEXT,          -- JSON, with the reward's parts
    reward      REAL,
    done        INTEGER NOT NULL,
    truncated   INTEGER NOT NULL,
    end_reason  TEXT NOT NULL,
    step_count  INTEGER NOT NULL,
    total       REAL NOT NULL,
    ran_python  INTEGER NOT NULL,
    seed        TEXT,
    episode_id  TEXT NOT NULL,
    task        TEXT,          -- JSON
    began       INTEGER NOT NULL,
    took        INTEGER NOT NULL,
    last_score  TEXT,          -- JSON: what the rubric paid for the last step, if anything
    UNIQUE (episode, n)
) STRICT;

-- Sessions that a client may come back to.
CREATE TABLE sessions (
    id         TEXT PRIMARY KEY,
    env        TEXT NOT NULL,
    source     TEXT NOT NULL,
    by_agent   INTEGER NOT NULL,
    episode    INTEGER,
    seq        INTEGER NOT NULL DEFAULT 0,
    digest     BLOB,
    reply_type TEXT,
    reply      TEXT,
    updated    INTEGER NOT NULL,
    handle     TEXT -- of its agent_url, until a reset revokes it
) STRICT;

CREATE UNIQUE INDEX handles ON sessions (handle) WHERE handle IS NOT NULL;

-- Each episode as its last entry leaves it.
CREATE VIEW summaries AS
SELECT e.*, first.seed, last.step_count, last.done, last.truncated, last.end_reason,
       last.kind = 'fault' AS fault,
       CASE last.kind WHEN 'fault' THEN NULL ELSE last.total END AS total_reward,
       last.began + last.took AS updated
FROM episodes e
JOIN entries first ON first.episode = e.id AND first.n = 0
JOIN entries last ON last.episode = e.id AND last.n = (SELECT max(n) FROM entries WHERE episode = e.id);
