// A halt on a misspelt name would be confirmed, and stop nothing.
import { isWithin, LIMITS, suggest, type HaltTarget, type Within } from '@belay/contracts';
import type { LedgerClient } from '@belay/service';
import { Problem } from '../http/problem.ts';

interface Version {
  readonly name: string;
  readonly version: number;
}

/** `within` holds the only definitions whose names the caller may learn. */
export async function refuseUnknownTarget(
  ledger: LedgerClient,
  { definition, tool }: HaltTarget,
  within: Within,
): Promise<void> {
  if (definition === undefined && tool === undefined) return;
  const live = await ledger.ask('list_definitions', {});
  const tools = new Set<string>();
  let isInUse = false;
  for await (const version of versionsInUse(ledger, live, definition)) {
    if (tool === undefined) return;
    isInUse = true;
    for (const { name } of (await ledger.ask('read_definition', version)).definition.tools) tools.add(name);
    if (tools.has(tool)) return;
  }
  if (definition !== undefined && !isInUse) {
    const names = live.map(({ name }) => name).filter((name) => isWithin(within, name));
    throw refusal(`No definition named "${definition}" is published.`, suggest(definition, names));
  }
  const owner = definition === undefined ? 'No definition has a' : `${definition} has no`;
  throw refusal(`${owner} tool named "${tool}".`, suggest(tool ?? '', tools));
}

function refusal(cause: string, hint: string | undefined): Problem {
  const wayOn = 'Nothing was halted; to halt it all the same, add `force: true` or `--force`.';
  return new Problem(400, [cause, hint, wayOn].filter(Boolean).join(' '));
}

/** Each once. The live versions come first, so that the usual halt need not list any run. */
async function* versionsInUse(
  ledger: LedgerClient,
  live: readonly Version[],
  definition: string | undefined,
): AsyncGenerator<Version> {
  const seen = new Set<string>();
  const isFirst = ({ name, version }: Version): boolean => seen.size < seen.add(`${name} ${version}`).size;
  yield* live.filter(({ name }) => (definition ?? name) === name).filter(isFirst);
  for (const status of ['running', 'waiting'] as const) {
    let cursor: string | undefined;
    do {
      const page = await ledger.ask('list_runs', { definition, status, cursor, limit: LIMITS.pageItems });
      yield* page.runs
        .map((run) => ({ name: run.definition, version: run.definitionVersion }))
        .filter(isFirst);
      cursor = page.nextCursor ?? undefined;
    } while (cursor !== undefined);
  }
}
