// The program that runs users' projection code. See host-process.ts for the ledger's side.
import { messageOf, named, type RunEvent } from '@belay/contracts';
import { readProjections, type CodeProjection } from '../code/code-projections.ts';
import { Report } from '../report.ts';
import { evolved, keyOf } from './fold.ts';
import type { HostMessage, ReadResult, Request, States } from './protocol.ts';

let projections: readonly CodeProjection[] = [];
let page: { readonly key: string | null; readonly event: RunEvent }[] = [];

/** Resolves once the message has left, since the code that runs next may never yield. */
function send(message: HostMessage): Promise<void> {
  return new Promise((resolve) => process.send?.(message, () => resolve()));
}

function beginStep(index: number): Promise<void> {
  return send({ type: 'step', index });
}

/** Node's own words for what its permission model refuses do not say whose rule that is. */
function explained(message: string): string {
  return message.replace(
    /Access to this API has been restricted.*/,
    'Projection code may only read the definitions folder and installed packages.',
  );
}

async function read(dir: string, files: readonly string[]): Promise<ReadResult> {
  const report = new Report();
  projections = await readProjections(dir, files, report, beginStep);
  return {
    projections: projections.map(({ file, name, version, events }) => ({ file, name, version, events })),
    problems: report.problems().map((problem) => ({ ...problem, message: explained(problem.message) })),
  };
}

async function keys(projection: CodeProjection, events: readonly RunEvent[]): Promise<(string | null)[]> {
  page = [];
  for (const [index, event] of events.entries()) {
    await beginStep(index);
    page.push({ key: keyOf(projection, event), event });
  }
  return page.map(({ key }) => key);
}

async function evolve(projection: CodeProjection, before: States): Promise<States> {
  const states = new Map(before);
  for (const [index, { key, event }] of page.splice(0).entries()) {
    if (key === null) continue;
    await beginStep(index);
    states.set(key, evolved(projection, states.get(key), event));
  }
  return [...states];
}

async function answer(request: Request): Promise<unknown> {
  if (request.type === 'read') return read(request.dir, request.files);
  const projection = named(projections, request.name);
  if (projection === undefined) throw new Error(`The projection ${request.name} has not been read.`);
  return request.type === 'keys' ? keys(projection, request.events) : evolve(projection, request.states);
}

process.on('message', (request: Request) => {
  void answer(request).then(
    (result) => send({ type: 'done', result }),
    (error: unknown) => send({ type: 'threw', message: explained(messageOf(error)) }),
  );
});
