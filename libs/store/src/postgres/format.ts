/** Tells Belay's advisory locks from those of other applications. */
export const LOCK_KEY = 0x42_4c_41_59; // "BLAY"

/**
 * The store's format, as the steps that build it. Released databases hold them: a change needs a further step.
 *
 * Writers take turns, by locking the one row of `format` until they have committed. So `position` is the commit order,
 * and a reader who sees one position sees all before it. A sequence would not promise that. Nor does the order rest on
 * transaction ids, which a restored dump does not keep.
 * A stream's `start` is its first revision that is kept, which tells a truncation from a loss. The planner keeps no
 * samples of `json`, since those would outlast their rows.
 */
export function migrationsOf(schema: string): string[] {
  return [
    `CREATE TABLE ${schema}.format (version integer NOT NULL);
     INSERT INTO ${schema}.format VALUES (0);
     CREATE TABLE ${schema}.streams (
       id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
       name text COLLATE "C" NOT NULL UNIQUE,
       start bigint NOT NULL DEFAULT 0
     );
     CREATE TABLE ${schema}.records (
       position bigint PRIMARY KEY,
       stream bigint NOT NULL,
       revision bigint NOT NULL,
       written_at timestamptz NOT NULL,
       id uuid NOT NULL,
       type text COLLATE "C" NOT NULL,
       json text NOT NULL,
       UNIQUE (stream, revision)
     );
     ALTER TABLE ${schema}.records ALTER json SET STATISTICS 0;
     ${appendProcedure(schema)}`,
  ];
}

/**
 * Judges a group of appends in order. It commits by itself, so the turn is never held while the server waits for a
 * ledger that is paused or cut off. Locking a row writes to the WAL, so even a group that only repeats earlier appends
 * waits for the disk and the standby, which those may not have reached.
 */
function appendProcedure(schema: string): string {
  return `
    CREATE PROCEDURE ${schema}.append(
      names text[], expected bigint[], begins boolean[], counts integer[], ids uuid[], types text[], texts text[],
      wait_ms integer, INOUT appended boolean[]
    ) LANGUAGE plpgsql AS $append$
    DECLARE
      before bigint;
      latest bigint;
      written timestamptz;
      stream_id bigint;
      head bigint;
      taken integer := 0;
    BEGIN
      -- Whatever the server's default, each statement must see the commits of the turns before.
      COMMIT;
      SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
      -- A session keeps its plans, which must not suit only the tiny tables of a new store.
      PERFORM set_config('enable_seqscan', 'off', true), set_config('plan_cache_mode', 'force_generic_plan', true),
        set_config('jit', 'off', true), set_config('lock_timeout', wait_ms::text, true),
        set_config('synchronous_commit',
          CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, true);
      -- Only a warning tells that the wait for a standby was cancelled.
      PERFORM set_config('client_min_messages', 'warning', true);
      PERFORM FROM ${schema}.format FOR UPDATE;
      IF NOT FOUND THEN RAISE 'the table format has lost its row'; END IF;
      SELECT coalesce(max(position), 0), clock_timestamp() INTO before, written FROM ${schema}.records;
      latest := before;
      appended := '{}';
      FOR a IN 1 .. cardinality(names) LOOP
        SELECT s.id, (SELECT max(revision) FROM ${schema}.records WHERE stream = s.id) INTO stream_id, head
          FROM ${schema}.streams s WHERE name = names[a];
        IF stream_id IS NULL AND (expected[a] = -1 OR begins[a]) THEN
          INSERT INTO ${schema}.streams (name, start) VALUES (names[a], expected[a] + 1)
            RETURNING id, expected[a] INTO stream_id, head;
        END IF;
        IF head = expected[a] THEN
          INSERT INTO ${schema}.records (position, stream, revision, written_at, id, type, json)
            SELECT latest + n, stream_id, head + n, written, ids[taken + n], types[taken + n], texts[taken + n]
            FROM generate_series(1, counts[a]) n;
          latest := latest + counts[a];
          appended[a] := true;
        ELSE
          appended[a] := counts[a] = (
            SELECT count(*) FROM ${schema}.records
            WHERE stream = stream_id AND revision > expected[a] AND revision <= expected[a] + counts[a]
              AND id = ids[taken + revision - expected[a]]);
        END IF;
        taken := taken + counts[a];
      END LOOP;
      IF latest > before THEN NOTIFY ${schema}; END IF;
      COMMIT;
    END $append$;`;
}
