-- Format version 2, as changes to version 1. None of them reads or rewrites a stored row.
-- entries.last_score is no longer written. It stays, since dropping it would rewrite the table.

-- A fork has rows in entries only from n = inherited on. Those before are base's, and so on back to root.
-- A fork that version 1 wrote has all its entries, and no row here.
-- A pruned episode keeps its row here, and its entries, as far as a fork inherits them.
CREATE TABLE forks (
    episode   INTEGER PRIMARY KEY,
    base      INTEGER NOT NULL, -- has the entry n = inherited - 1
    inherited INTEGER NOT NULL,
    root      INTEGER NOT NULL  -- has the entry n = 0
) STRICT;

CREATE INDEX forks_by_base ON forks (base, inherited);

-- This also stops a prune of version 1 that began before the migration.
CREATE TRIGGER keep_inherited BEFORE DELETE ON entries
WHEN EXISTS (SELECT 1 FROM forks WHERE base = old.episode AND inherited > old.n)
BEGIN SELECT raise(ABORT, 'a fork shares this entry'); END;

-- A fork into many copies takes several commits. Each but the last notes here what it wrote, and the last
-- deletes the notes. Until then readers don't see those copies, and a server that starts deletes them.
CREATE TABLE drafts (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    first_episode INTEGER NOT NULL,
    last_episode  INTEGER NOT NULL,
    sessions      TEXT NOT NULL -- JSON: their ids
) STRICT;

-- Narrow copies of summaries, to group, sort and filter by without reading entries. An episode
-- gets its row when it ends. For one that has none, such as one of version 1, read summaries.
CREATE TABLE outcomes (
    episode      INTEGER PRIMARY KEY,
    env          TEXT NOT NULL,
    seed         TEXT,
    task_digest  BLOB, -- the first 16 bytes of the SHA-256 of the task's JSON
    step_count   INTEGER NOT NULL,
    total_reward REAL, -- null after a fault
    truncated    INTEGER NOT NULL,
    end_reason   TEXT NOT NULL,
    updated      INTEGER NOT NULL
) STRICT;

DROP VIEW summaries;

-- Each episode as its last entry leaves it.
CREATE VIEW summaries AS
SELECT e.*, first.seed, last.step_count, last.done, last.truncated, last.end_reason,
       last.kind = 'fault' AS fault,
       CASE last.kind WHEN 'fault' THEN NULL ELSE last.total END AS total_reward,
       last.began + last.took AS updated,
       first.request IS NULL AS implicit_reset,
       first.task
FROM episodes e
LEFT JOIN forks f ON f.episode = e.id
CROSS JOIN entries first ON first.episode = coalesce(f.root, e.id) AND first.n = 0
CROSS JOIN entries last ON last.episode = e.id AND last.n = (SELECT max(n) FROM entries WHERE episode = e.id)
WHERE NOT EXISTS (SELECT 1 FROM drafts WHERE e.id BETWEEN first_episode AND last_episode);
