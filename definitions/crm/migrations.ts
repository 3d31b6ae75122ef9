// The CRM's tables and its made-up members. Each step runs once per file: add a step rather than editing one.
export const MIGRATIONS: readonly string[] = [
  `
  CREATE TABLE members (
    memberId      TEXT PRIMARY KEY,
    tier          TEXT NOT NULL CHECK (tier IN ('silver', 'gold', 'platinum')),
    consented     INTEGER NOT NULL CHECK (consented IN (0, 1)),
    lifetimeSpend INTEGER NOT NULL,
    daysInactive  INTEGER NOT NULL
  ) STRICT;

  CREATE TABLE coupons (
    couponId       TEXT PRIMARY KEY,
    memberId       TEXT NOT NULL REFERENCES members,
    value          INTEGER NOT NULL CHECK (value > 0),
    issuedAt       TEXT NOT NULL,
    runId          TEXT NOT NULL,
    idempotencyKey TEXT NOT NULL UNIQUE
  ) STRICT;

  -- A task is open until a coupon answers it.
  CREATE TABLE winbackTasks (
    taskId   TEXT PRIMARY KEY,
    memberId TEXT NOT NULL REFERENCES members,
    couponId TEXT REFERENCES coupons
  ) STRICT;

  INSERT INTO members (memberId, tier, consented, lifetimeSpend, daysInactive) VALUES
    ('M-1001', 'gold',     1, 1800, 75),
    ('M-1002', 'platinum', 1, 9400, 92),
    ('M-1003', 'silver',   0,  350, 64),
    ('M-1004', 'platinum', 1, 7200, 21),
    ('M-1005', 'silver',   1,  120,  3);

  INSERT INTO winbackTasks (taskId, memberId) VALUES
    ('T-1', 'M-1001'),
    ('T-2', 'M-1002'),
    ('T-3', 'M-1003');
  `,
  `
  ALTER TABLE members ADD COLUMN frozen INTEGER NOT NULL DEFAULT 0 CHECK (frozen IN (0, 1));
  ALTER TABLE members ADD COLUMN frozenReason TEXT;
  ALTER TABLE winbackTasks ADD COLUMN openedAt TEXT;

  CREATE TABLE churnSignals (
    memberId TEXT PRIMARY KEY REFERENCES members,
    risk     TEXT NOT NULL CHECK (risk IN ('low', 'medium', 'high')),
    reason   TEXT NOT NULL
  ) STRICT;

  CREATE TABLE activity (
    memberId  TEXT NOT NULL REFERENCES members,
    kind      TEXT NOT NULL CHECK (kind IN ('sign_in', 'password_reset', 'points_transfer')),
    newDevice INTEGER NOT NULL CHECK (newDevice IN (0, 1)),
    points    INTEGER NOT NULL
  ) STRICT;

  CREATE TABLE campaigns (
    campaignId     TEXT PRIMARY KEY,
    segment        TEXT NOT NULL,
    reach          INTEGER NOT NULL,
    subject        TEXT NOT NULL,
    body           TEXT NOT NULL,
    idempotencyKey TEXT NOT NULL UNIQUE
  ) STRICT;

  CREATE TABLE tickets (
    ticketId       TEXT PRIMARY KEY,
    memberId       TEXT NOT NULL REFERENCES members,
    summary        TEXT NOT NULL,
    idempotencyKey TEXT NOT NULL UNIQUE
  ) STRICT;

  INSERT INTO members (memberId, tier, consented, lifetimeSpend, daysInactive) VALUES
    ('M-1006', 'gold', 1, 2600, 61),
    ('M-1007', 'gold', 1, 3100, 12);

  INSERT INTO winbackTasks (taskId, memberId) VALUES ('T-4', 'M-1006');
  UPDATE winbackTasks SET openedAt = datetime('now');

  INSERT INTO churnSignals (memberId, risk, reason) VALUES
    ('M-1001', 'high',   'has stopped opening emails'),
    ('M-1002', 'high',   'returned the last two orders'),
    ('M-1003', 'medium', 'visits less each month'),
    ('M-1006', 'low',    'buys once a quarter, and is not yet due');

  INSERT INTO activity (memberId, kind, newDevice, points) VALUES
    ('M-1004', 'sign_in',         1,     0),
    ('M-1005', 'points_transfer', 0,   200),
    ('M-1007', 'password_reset',  1,     0),
    ('M-1007', 'points_transfer', 1, 18000);
  `,
  `
  CREATE TABLE orders (
    orderId  TEXT PRIMARY KEY,
    memberId TEXT NOT NULL REFERENCES members,
    country  TEXT NOT NULL,
    total    INTEGER NOT NULL
  ) STRICT;

  CREATE TABLE refunds (
    refundId       TEXT PRIMARY KEY,
    orderId        TEXT NOT NULL REFERENCES orders,
    amount         INTEGER NOT NULL CHECK (amount > 0),
    idempotencyKey TEXT NOT NULL UNIQUE
  ) STRICT;

  CREATE TABLE labels (
    labelId        TEXT PRIMARY KEY,
    orderId        TEXT NOT NULL REFERENCES orders,
    idempotencyKey TEXT NOT NULL UNIQUE
  ) STRICT;

  INSERT INTO orders (orderId, memberId, country, total) VALUES
    ('O-1001', 'M-1001', 'US',  84),
    ('O-1002', 'M-1002', 'US', 640),
    ('O-1003', 'M-1005', 'AQ',  35);
  `,
  `
  ALTER TABLE refunds ADD COLUMN voided INTEGER NOT NULL DEFAULT 0 CHECK (voided IN (0, 1));
  ALTER TABLE labels ADD COLUMN voided INTEGER NOT NULL DEFAULT 0 CHECK (voided IN (0, 1));
  `,
];
