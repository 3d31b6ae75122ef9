import { Readable } from 'node:stream';
import { json, RefusedError, type RunEvent, type SealEvent } from '@belay/contracts';
import { LedgerClient } from '@belay/service';
import { Controller } from '@nestjs/common';
import { z } from 'zod';
import { holds, type Caller } from '../auth/access.ts';
import { route, Serve, type Answer, type Call } from '../http/route.ts';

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
  async export({ caller, params: { runId } }: Call<typeof EXPORT>): Answer<typeof EXPORT> {
    const seal = await this.ledger.ask('seal_run', { runId, within: caller.within });
    return Readable.from(this.#lines(runId, seal, caller), { objectMode: false });
  }

  @Serve(VERIFY)
  async verify({ caller, params: { runId } }: Call<typeof VERIFY>): Answer<typeof VERIFY> {
    const { verifyExport } = await import('@belay/evidence');
    try {
      const seal = await this.ledger.ask('seal_run', { runId, within: caller.within });
      const { ok, events, signer, flaws } = await verifyExport(this.#lines(runId, seal, caller));
      return { ok, events, signer, flaws };
    } catch (error) {
      // The ledger will not seal a run that was tampered with, and that refusal is the answer.
      if (!(error instanceof RefusedError && error.refusal.code === 'conflict')) throw error;
      return { ok: false, events: 0, signer: null, flaws: [{ where: 'the store', what: error.message }] };
    }
  }

  async *#lines(runId: string, seal: SealEvent, caller: Caller): AsyncGenerator<string> {
    const contents = new Set<string>();
    let started: RunEvent | undefined;
    for await (const event of this.#events(runId, seal.heads[0]?.[1] ?? 0)) {
      started ??= event;
      for (const { hash } of Object.values(event.refs ?? {})) contents.add(hash);
      yield line(event);
    }
    for (const hash of contents)
      yield line({ type: 'content', json: await this.ledger.ask('read_content', { runId, hash }) });
    // A definition may hold literal secrets, and with those hidden it would not match its hash.
    if (started?.type === 'run_started' && holds(caller, 'admin')) {
      const request = { name: started.definition, version: started.definitionVersion };
      const { definition } = await this.ledger.ask('read_definition', request);
      yield line({ type: 'definition_version', definition });
    }
    yield line(seal);
  }

  async *#events(runId: string, lastSeq: number): AsyncGenerator<RunEvent> {
    for (let from = 0; from <= lastSeq;) {
      const { events } = await this.ledger.ask('read_events', { runId, from });
      if (events.length === 0) throw new Error(`Run ${runId} lacks its event ${from}.`);
      yield* events.filter(({ seq }) => seq <= lastSeq);
      from += events.length;
    }
  }
}

function line(value: object): string {
  return `${JSON.stringify(value)}\n`;
}
