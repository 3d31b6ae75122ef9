// A process for tests to race and kill. Told to start, it appends pairs of records to the named streams until
// each holds `length`, and prints every acknowledged pair, or the failure that it then tries again after.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { createJiti } from 'jiti';

const { openSqliteStore } = await createJiti(import.meta.url).import('../index.ts');
const [file, length, ...streams] = process.argv.slice(2);
const report = (line) => process.stdout.write(`${JSON.stringify(line)}\n`);

async function fill(store, stream) {
  let next = (await store.read(stream, 0, Number(length))).length;
  while (next < Number(length)) {
    const ids = [randomUUID(), randomUUID()];
    const records = ids.map((id) => ({
      id,
      type: 'noted',
      json: JSON.stringify({ id, pad: 'x'.repeat(500) }),
    }));
    next = await appendUntilAnswered(store, stream, next, records);
  }
}

async function appendUntilAnswered(store, stream, revision, records) {
  for (let attempt = 0; attempt < 1000; attempt += 1) {
    try {
      const result = await store.append(stream, revision - 1, records);
      if (result === 'appended') report({ stream, revision, ids: records.map(({ id }) => id) });
      return revision + records.length;
    } catch (error) {
      report({ failure: error.name });
      await sleep(50);
    }
  }
  throw new Error('The store never recovered.');
}

report({ ready: true });
await once(process.stdin.resume(), 'end');
const store = await openSqliteStore(file);
await Promise.all(streams.map((stream) => fill(store, stream)));
await store.close();
