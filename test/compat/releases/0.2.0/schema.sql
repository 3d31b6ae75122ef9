PRAGMA application_id = 1112293721;
PRAGMA user_version = 1;
CREATE TABLE streams (
      id INTEGER PRIMARY KEY,
      name TEXT NOT NULL UNIQUE
    ) STRICT;
CREATE TABLE records (
      position INTEGER PRIMARY KEY,
      stream INTEGER NOT NULL,
      revision INTEGER NOT NULL,
      id BLOB NOT NULL,
      type TEXT NOT NULL,
      json TEXT NOT NULL
    ) STRICT;
CREATE UNIQUE INDEX records_by_stream ON records (stream, revision);
