-- What a run with a budget adds to format 1. Nothing else reads these tables.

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
