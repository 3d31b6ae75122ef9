import {
  json,
  subjectExportRequest,
  unlessGone,
  type AttachmentRef,
  type Json,
  type RunEvent,
} from '@belay/contracts';
import { personalFieldsOf } from '@belay/core';
import { LedgerClient } from '@belay/service';
import { Controller } from '@nestjs/common';
import { route, Serve, type Answer, type Call } from '../http/route.ts';
import { openContent } from '../runs/content.ts';
import { EventPages } from '../runs/event-pages.ts';
import { paced } from '../runs/paced.ts';

// A POST, since proxies and browsers keep URLs.
const EXPORT = route({
  name: 'exportSubject',
  summary: "Export a person's data as JSON Lines",
  method: 'POST',
  path: '/api/exports',
  access: 'admin',
  global: true,
  body: subjectExportRequest,
  raw: 'application/jsonl',
  answer: json,
});

@Controller()
export class SubjectExportController {
  constructor(private readonly ledger: LedgerClient) {}

  @Serve(EXPORT)
  async export({ body: { subject }, reply }: Call<typeof EXPORT>): Answer<typeof EXPORT> {
    const runIds = await this.ledger.ask('find_runs_of_subject', { subject });
    return paced(reply.raw, this.#pieces(subject, runIds));
  }

  /** The last line tells a whole export from one that was cut short. */
  async *#pieces(subject: string, runIds: readonly string[]): AsyncGenerator<string> {
    let runs = 0;
    for (const runId of runIds) {
      const pages = await EventPages.open(this.ledger, { runId, from: 0 }).catch(unlessGone);
      if (pages === undefined) continue;
      while (!pages.done) for (const event of await pages.take()) yield* this.#lines(event);
      runs++;
    }
    yield `${JSON.stringify({ type: 'export_ended', subject, runs })}\n`;
  }

  async *#lines(event: RunEvent): AsyncGenerator<string> {
    const { type, runId, at, refs = {} } = event;
    const fields = personalFieldsOf(event);
    if (fields === undefined) return;
    const large = Object.entries(refs).filter(([name]) => name in fields);
    const small = Object.entries(fields).filter(([name]) => !(name in refs));
    yield* this.#line(runId, { type, runId, at, ...Object.fromEntries(small) }, large);
    const attachments: readonly AttachmentRef[] = ('attachments' in event && event.attachments) || [];
    for (const { name = null, mediaType, hash } of attachments)
      yield* this.#line(runId, { type: 'attachment', runId, at, name, mediaType }, [['data', { hash }]]);
  }

  /** Large values are JSON text already, and go through a chunk at a time. */
  async *#line(
    runId: string,
    small: Record<string, Json>,
    large: [name: string, ref: { hash: string }][],
  ): AsyncGenerator<string> {
    yield JSON.stringify(small).slice(0, -1);
    for (const [name, { hash }] of large) {
      yield `,${JSON.stringify(name)}:`;
      yield* await openContent(this.ledger, { runId, hash });
    }
    yield '}\n';
  }
}
