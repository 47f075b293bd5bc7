-- What a run with a budget adds to format 1.

-- Requests that reached a server and left no row in `replies`, mostly those that were tried again.
CREATE TABLE IF NOT EXISTS lost_requests (
    setup INTEGER NOT NULL,
    a INTEGER NOT NULL,
    b INTEGER NOT NULL,
    cost REAL NOT NULL  -- the most that it can have cost
);

-- The calls of the latest round, best first, so that a resumed run can finish it.
CREATE TABLE IF NOT EXISTS round (
    purpose INTEGER NOT NULL,  -- a hash of the items, the seats and the goal
    setup INTEGER NOT NULL,
    a INTEGER NOT NULL,
    b INTEGER NOT NULL
);

-- Calls picked for being close in their context. They would bias a leaderboard until the rest of
-- the design has been asked too.
CREATE TABLE IF NOT EXISTS targeted (
    setup INTEGER NOT NULL,
    a INTEGER NOT NULL,
    b INTEGER NOT NULL,
    PRIMARY KEY (setup, a, b)
) WITHOUT ROWID;
