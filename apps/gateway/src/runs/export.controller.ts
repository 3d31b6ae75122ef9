import { contentsOf, json, RefusedError, type SealEvent } from '@belay/contracts';
import { LedgerClient } from '@belay/service';
import { Controller } from '@nestjs/common';
import { z } from 'zod';
import { holds, type Caller } from '../auth/access.ts';
import { route, Serve, type Answer, type Call } from '../http/route.ts';
import { openContent } from './content.ts';
import { EventPages } from './event-pages.ts';
import { paced } from './paced.ts';

const EXPORT = route({
  name: 'exportRun',
  summary: 'Export a run as JSON Lines: its events, then what proves them',
  method: 'GET',
  path: '/api/agent-runs/{runId}/export',
  access: 'runs:read',
  raw: 'application/jsonl',
  answer: json,
});

const VERIFY = route({
  name: 'verifyRun',
  summary: "Check a run's export on the server, as `belay verify` does without a pinned key",
  method: 'GET',
  path: '/api/agent-runs/{runId}/verification',
  access: 'runs:read',
  answer: z.object({
    ok: z.boolean(),
    events: z.int(),
    signer: z.string().nullable(),
    flaws: z.array(z.object({ where: z.string(), what: z.string() })).readonly(),
  }),
});

@Controller()
export class ExportController {
  constructor(private readonly ledger: LedgerClient) {}

  @Serve(EXPORT)
  async export({ caller, params: { runId }, reply }: Call<typeof EXPORT>): Answer<typeof EXPORT> {
    const seal = await this.ledger.ask('seal_run', { runId, within: caller.within });
    return paced(reply.raw, this.#pieces(runId, seal, caller));
  }

  @Serve(VERIFY)
  async verify({ caller, params: { runId } }: Call<typeof VERIFY>): Answer<typeof VERIFY> {
    const { verifyExport } = await import('@belay/evidence');
    try {
      const seal = await this.ledger.ask('seal_run', { runId, within: caller.within });
      const { ok, events, signer, flaws } = await verifyExport(linesOf(this.#pieces(runId, seal, caller)));
      return { ok, events, signer, flaws };
    } catch (error) {
      // The ledger will not seal a run that was tampered with, and that refusal is the answer.
      if (!(error instanceof RefusedError && error.refusal.code === 'conflict')) throw error;
      return { ok: false, events: 0, signer: null, flaws: [{ where: 'the store', what: error.message }] };
    }
  }

  /** The export's text, in pieces of bounded size. */
  async *#pieces(runId: string, seal: SealEvent, caller: Caller): AsyncGenerator<string> {
    const lastSeq = seal.heads[0]?.[1] ?? 0;
    const pages = await EventPages.open(this.ledger, { runId, from: 0 });
    const contents = new Set<string>();
    const nextLines = async (): Promise<string> => {
      const events = (await pages.take()).filter(({ seq }) => seq <= lastSeq);
      for (const hash of events.flatMap(contentsOf)) contents.add(hash);
      return events.map(line).join('');
    };
    while (!pages.done && pages.next <= lastSeq) yield await nextLines();
    for (const hash of contents) {
      const chunks = await openContent(this.ledger, { runId, hash });
      yield '{"type":"content","json":"';
      for await (const chunk of chunks) yield JSON.stringify(chunk).slice(1, -1);
      yield '"}\n';
    }
    // A definition may hold literal secrets, and with those hidden it would not match its hash.
    if (holds(caller, 'admin', pages.summary.definition)) {
      const request = { name: pages.summary.definition, version: pages.summary.definitionVersion };
      const { definition } = await this.ledger.ask('read_definition', request);
      yield line({ type: 'definition_version', definition });
    }
    yield line(seal);
  }
}

async function* linesOf(pieces: AsyncIterable<string>): AsyncGenerator<string> {
  let unfinished = '';
  for await (const piece of pieces) {
    const lines = piece.split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    yield* lines;
  }
}

function line(value: object): string {
  return `${JSON.stringify(value)}\n`;
}
