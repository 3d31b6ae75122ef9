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
];
