// Deletes rows so that no copy of their text stays in the file. `secure_delete` overwrites what is freed. But a deletion
// also rebalances the pages around it, and the rows that it moves can leave copies in a page's unused space, which would
// outlast their own deletion. An update of the same length moves nothing. So every row that may move is blanked first,
// and those that stay are written back before the commit.
import type { Connection } from './connection.ts';
import type { Append } from './commit.ts';

const PAGE_BYTES = 4096;
/** A rebalancing takes in three pages that lie side by side. */
const REACH_BYTES = 3 * PAGE_BYTES;
/** A row that does not fit in its page keeps at least this much there. The rest is in pages that never move. */
const LEAST_LOCAL_BYTES = 489;
const MOST_LOCAL_BYTES = 3900;
/** By this many rows the table's root page has been filled again, and shows nothing of the rows that it first held. */
const ROOT_REFILLED_ROWS = 20_000;

type Neighbour = [position: number, bytes: number];

/** Gives a function that truncates each stream before its revision, in one transaction. */
export function prepareTruncate(connection: Connection): (group: readonly Append[]) => void {
  const findDoomed = connection
    .prepare<[string, number], number>(
      `SELECT old.position FROM records kept CROSS JOIN records old ON old.stream = kept.stream AND old.revision < kept.revision
       WHERE kept.stream = (SELECT id FROM streams WHERE name = ?) AND kept.revision = ?`,
    )
    .pluck();
  const readText = connection
    .prepare<[number], string>('SELECT json FROM records WHERE position = ?')
    .pluck();
  const writeText = connection.prepare<[string, number]>('UPDATE records SET json = ? WHERE position = ?');
  const remove = connection.prepare<[number]>('DELETE FROM records WHERE position = ?');
  const findNeighbours = prepareNeighbours(connection);

  function blank(position: number): string {
    const text = readText.get(position) ?? '';
    const start = text.slice(0, PAGE_BYTES).replace(/[\ud800-\udbff]$/, '');
    writeText.run(' '.repeat(Buffer.byteLength(start)) + text.slice(start.length), position);
    return text;
  }

  const transaction = connection.transaction((group: readonly Append[]) => {
    const doomed = new Set(group.flatMap(([stream, before]) => findDoomed.all(stream, before)));
    const texts = [...findNeighbours(doomed)].map((position) => [blank(position), position] as const);
    for (const position of doomed) blank(position);
    for (const position of doomed) remove.run(position);
    for (const [text, position] of texts) writeText.run(text, position);
  });

  let isRootClean = false;
  return (group) => {
    if (!isRootClean) cleanRoot(connection);
    isRootClean = true;
    transaction.immediate(group);
  };
}

/** Gives a function that finds every row which stays, and which may move when the doomed ones go. */
function prepareNeighbours(connection: Connection): (doomed: ReadonlySet<number>) => Set<number> {
  const sides = ['< ? ORDER BY position DESC', '> ? ORDER BY position'].map((side) =>
    connection
      .prepare<[number], Neighbour>(`SELECT position, octet_length(json) FROM records WHERE position ${side}`)
      .raw(),
  );
  return (doomed) => {
    const found = new Set<number>();
    for (const start of doomed) {
      for (const side of sides) {
        let passed = 0;
        for (const [position, bytes] of side.iterate(start)) {
          // The walk from the next doomed row goes further than this one would.
          if (doomed.has(position) || passed > REACH_BYTES) break;
          found.add(position);
          passed += bytes > MOST_LOCAL_BYTES ? LEAST_LOCAL_BYTES : bytes;
        }
      }
    }
    return found;
  };
}

/** A file that was written without `secure_delete` has a copy of its first rows in the root page. It is rewritten once. */
function cleanRoot(connection: Connection): void {
  const needsIt = connection.prepare(
    `SELECT CASE WHEN last < ${ROOT_REFILLED_ROWS} THEN last = (SELECT count(*) FROM records) END
     FROM (SELECT max(position) AS last FROM records)`,
  );
  if (needsIt.pluck().get() === 1) connection.exec('VACUUM');
}
