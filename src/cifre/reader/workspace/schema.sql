-- Format 1 of a workspace. Pictures, crops and outlines stand apart, so that counting never reads past them.

CREATE TABLE state (
    id TEXT NOT NULL,                          -- tells this workspace from others served at the same address
    revision INTEGER NOT NULL DEFAULT 0,       -- grows with every change
    adapted TEXT,                              -- the newest model adapted here, a file in models/
    sample_is_old INTEGER NOT NULL DEFAULT 0   -- pages were read again after the sample was drawn
);
INSERT INTO state (id) VALUES (lower(hex(randomblob(8))));

CREATE TABLE options (                         -- what is needed to read a page again
    id INTEGER PRIMARY KEY,
    layout TEXT NOT NULL,
    pattern TEXT,
    min_confidence REAL,
    locale TEXT,
    form TEXT,
    reference BLOB
);

CREATE TABLE pages (
    id INTEGER PRIMARY KEY,
    identity TEXT NOT NULL UNIQUE,             -- a hash of its name, number and picture
    file TEXT NOT NULL,
    number INTEGER NOT NULL,
    options INTEGER NOT NULL REFERENCES options,
    removed INTEGER NOT NULL DEFAULT 0,
    doubts INTEGER NOT NULL DEFAULT 0,         -- these five count its cells
    words INTEGER NOT NULL DEFAULT 0,
    sure INTEGER NOT NULL DEFAULT 0,
    checked INTEGER NOT NULL DEFAULT 0,
    corrected INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE pictures (page INTEGER PRIMARY KEY REFERENCES pages, content BLOB NOT NULL);

CREATE TABLE outlines (
    page INTEGER PRIMARY KEY REFERENCES pages,
    outline TEXT NOT NULL                      -- the page's JSON, with a cell's id in place of each field
);

CREATE TABLE cells (
    id INTEGER PRIMARY KEY,
    page INTEGER NOT NULL REFERENCES pages,
    place INTEGER,                             -- its turn in reading order; NULL once removed
    status TEXT NOT NULL,                      -- as read
    shown TEXT NOT NULL,                       -- the answer that would confirm the reading
    answer TEXT,                               -- what a person typed or accepted; NULL while unchecked
    model TEXT,                                -- NULL if a person added the cell
    reading TEXT NOT NULL                      -- the field's JSON
);
CREATE INDEX cells_in_order ON cells (page, place);
CREATE INDEX unchecked_cells ON cells (status, page, place) WHERE answer IS NULL AND place IS NOT NULL;

CREATE TABLE crops (cell INTEGER PRIMARY KEY REFERENCES cells, png BLOB NOT NULL);

CREATE TABLE sample (turn INTEGER PRIMARY KEY, cell INTEGER NOT NULL UNIQUE REFERENCES cells);

CREATE TABLE edits (                           -- all that people ever changed; an undo is one more edit
    id INTEGER PRIMARY KEY,
    time TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    page INTEGER NOT NULL REFERENCES pages,
    subject TEXT NOT NULL,                     -- answer, outline or removed
    target INTEGER NOT NULL,                   -- the cell of an answer, else the page
    old,
    new
);
CREATE INDEX edits_by_page ON edits (page);
CREATE INDEX edits_by_target ON edits (subject, target);
