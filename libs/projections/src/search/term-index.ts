// Says which runs have each term. Runs are numbered in the order of the log, and a row has one bit for each run of a
// block of them. Rows are ordered by block, so a commit writes only a few pages and an erasure reads only one block.
//
// SQLite's FTS5 would not do: even with `secure-delete`, it keeps the starts of deleted words as the keys of its pages.
import type { Table } from '../projection.ts';
import type { TermRange } from './terms.ts';

/** The bits of SQLite's integer, without its sign. */
const BLOCK_RUNS = 63;

/** A term that every run has, so that a search can ask only what runs lack. */
const EVERY_RUN = '#';

/** The runs of each block, as bits. */
type Blocks = Map<number, bigint>;

const blockOf = (run: number): number => Math.floor(run / BLOCK_RUNS);
const bitOf = (run: number): bigint => 1n << BigInt(run % BLOCK_RUNS);

export function termsSchema(table: string): string {
  return `CREATE TABLE ${table}_terms (
    block INTEGER NOT NULL, term TEXT NOT NULL, runs INTEGER NOT NULL, PRIMARY KEY (block, term)
  ) WITHOUT ROWID;`;
}

export function addTerms({ database, table }: Table, termsByRun: Map<number, Set<string>>): void {
  if (termsByRun.size === 0) return;
  const add = database.prepare(
    `INSERT INTO ${table}_terms SELECT ?, value, ? FROM json_each(?) WHERE true
     ON CONFLICT DO UPDATE SET runs = runs | excluded.runs`,
  );
  for (const [run, terms] of termsByRun)
    add.run(blockOf(run), bitOf(run), JSON.stringify([EVERY_RUN, ...terms]));
}

/** A term that no other run of the block has goes with its row. */
export function removeTerms({ database, table }: Table, runs: readonly number[]): void {
  if (runs.length === 0) return;
  const blocks: Blocks = new Map();
  for (const run of runs) include(blocks, blockOf(run), bitOf(run));
  const remove = database.prepare(`DELETE FROM ${table}_terms WHERE block = :block AND runs & ~:bits = 0`);
  const clear = database.prepare(
    `UPDATE ${table}_terms SET runs = runs & ~:bits WHERE block = :block AND runs & :bits`,
  );
  for (const [block, bits] of blocks) for (const statement of [remove, clear]) statement.run({ block, bits });
}

/** The runs that match all of `wanted` and none of `unwanted`. Put the rarest first: each is sought only where runs are left. */
export function findRuns(
  { database, table }: Table,
  wanted: readonly TermRange[],
  unwanted: readonly TermRange[],
): number[] {
  const select = database
    .prepare<[string, ...TermRange], [block: bigint, runs: bigint]>(
      `SELECT block, runs FROM json_each(?) blocks CROSS JOIN ${table}_terms
       WHERE block = blocks.value AND term BETWEEN ? AND ?`,
    )
    .raw()
    .safeIntegers();
  const left = allBlocks({ database, table });
  function keep(range: TermRange, isWanted: boolean): void {
    const found: Blocks = new Map();
    for (const [block, runs] of select.all(JSON.stringify([...left.keys()]), ...range))
      include(found, Number(block), runs);
    for (const [block, runs] of left) {
      const having = found.get(block) ?? 0n;
      const kept = runs & (isWanted ? having : ~having);
      if (kept === 0n) left.delete(block);
      else left.set(block, kept);
    }
  }
  for (const range of wanted.length > 0 ? wanted : [[EVERY_RUN, EVERY_RUN] as const]) keep(range, true);
  for (const range of unwanted) keep(range, false);
  return numbersIn(left);
}

/** Steps from each run to the next block that has one, so the gaps that retention leaves cost nothing. */
function allBlocks({ database, table }: Table): Blocks {
  const blocks = database
    .prepare<[], number>(
      `WITH RECURSIVE used (block) AS (
         SELECT min(number) / ${BLOCK_RUNS} FROM ${table}
         UNION ALL
         SELECT (SELECT min(number) FROM ${table} WHERE number >= (block + 1) * ${BLOCK_RUNS}) / ${BLOCK_RUNS}
         FROM used WHERE block IS NOT NULL
       )
       SELECT block FROM used WHERE block IS NOT NULL`,
    )
    .pluck()
    .all();
  const allBits = (1n << BigInt(BLOCK_RUNS)) - 1n;
  return new Map(blocks.map((block) => [block, allBits]));
}

function include(blocks: Blocks, block: number, runs: bigint): void {
  blocks.set(block, (blocks.get(block) ?? 0n) | runs);
}

/** In rising order. */
function numbersIn(blocks: Blocks): number[] {
  const numbers: number[] = [];
  for (const [block, runs] of blocks) {
    const bits = runs.toString(2);
    for (let bit = 0; bit < bits.length; bit++)
      if (bits[bits.length - 1 - bit] === '1') numbers.push(block * BLOCK_RUNS + bit);
  }
  return numbers;
}
