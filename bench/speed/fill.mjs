// Fills a store quickly, with copies of a real run under new ids. Each copy is chained as the ledger would chain it.
import { join } from 'node:path';
import { createJiti } from 'jiti';

const jiti = createJiti(import.meta.url);
const { runIdOf } = await jiti.import('@belay/contracts');
const { EMPTY_HEAD, eventIdOf, runStream, chain } = await jiti.import('@belay/core');
const { openSqliteStore } = await jiti.import('@belay/store');

const RUNS_AT_ONCE = 500;

function copyOf(texts, original, intentId) {
  const runId = runIdOf(original.definition, intentId);
  let head = EMPTY_HEAD;
  const records = texts.map((text) => {
    const renamed = text.replaceAll(original.runId, runId).replaceAll(original.intentId, intentId);
    const {
      runId: _,
      definitionVersion,
      at,
      seq: _seq,
      prev: _prev,
      hash: _hash,
      ...body
    } = JSON.parse(renamed);
    const { event, json } = chain(body, { runId, definitionVersion }, head, at);
    head = event;
    return { id: eventIdOf(event.hash), type: event.type, json };
  });
  return [runStream(runId), -1, records];
}

/**
 * `original` is the summary of a run in the store. No server may be running. `vary` may change each event's text,
 * given the number of its copy.
 */
export async function addCopies(dataFolder, original, from, to, vary = (text) => text) {
  const store = await openSqliteStore(join(dataFolder, 'events.db'));
  const texts = await store.read(runStream(original.runId), 0, 10_000);
  for (let first = from; first < to; first += RUNS_AT_ONCE) {
    const numbers = Array.from({ length: Math.min(RUNS_AT_ONCE, to - first) }, (_, index) => first + index);
    await Promise.all(
      numbers.map((number) => {
        const varied = texts.map((text) => vary(text, number));
        return store.append(...copyOf(varied, original, `${original.runId}-${number}`));
      }),
    );
  }
  await store.close();
}
