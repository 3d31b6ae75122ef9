import { randomUUID } from 'node:crypto';
import { runIdOf, type Summary } from '@belay/contracts';
import { LedgerClient, PLATFORM, traced, type Platform } from '@belay/service';
import { Controller, Inject } from '@nestjs/common';
import { hideOtherDefinitions, requireReach } from '../auth/access.ts';
import { Serve, type Answer, type Call } from '../http/route.ts';
import { openAttachment } from './attachments.ts';
import { withBlockers } from './blockers.ts';
import { openContent } from './content.ts';
import { EventStreams } from './event-streams.ts';
import { paced } from './paced.ts';
import { checked } from './run-id.ts';
import { RunWaits } from './run-waits.ts';
import {
  CANCEL,
  FOLLOW,
  LIST,
  READ,
  READ_ATTACHMENT,
  READ_CONTENT,
  RETRY,
  SUBMIT,
  UNDO,
} from './runs.routes.ts';
import { readTrajectory } from './trajectory.ts';

@Controller()
export class RunsController {
  constructor(
    @Inject(PLATFORM) private readonly platform: Platform,
    private readonly ledger: LedgerClient,
    private readonly waits: RunWaits,
    private readonly streams: EventStreams,
  ) {}

  @Serve(SUBMIT)
  async submit({ caller, query, headers, body, reply }: Call<typeof SUBMIT>): Answer<typeof SUBMIT> {
    requireReach(caller, body.definition);
    // With an id, the request to the ledger is safe to repeat.
    const intent = { ...body, id: body.id ?? randomUUID() };
    const submit = (): Promise<Summary> =>
      traced(
        this.platform.tracer,
        { name: `POST ${SUBMIT.path}`, kind: 'server', parent: headers.traceparent },
        (traceparent) => this.ledger.ask('submit', { intent, actor: caller.actor, traceparent }),
      ).catch((error: unknown) => hideOtherDefinitions(caller, body.definition, error));
    const waitMs = query.wait;
    const summary = await (waitMs === undefined
      ? submit()
      : this.waits.settled(
          { runId: runIdOf(intent.definition, intent.id), waitMs, caller, response: reply.raw },
          submit,
        ));
    const settled = waitMs !== undefined && summary.status !== 'running';
    void reply.code(settled ? 200 : 202).header('location', `${SUBMIT.path}/${summary.runId}`);
    return summary;
  }

  @Serve(LIST)
  async list({ caller: { within }, query }: Call<typeof LIST>): Answer<typeof LIST> {
    return withBlockers(this.ledger, await this.ledger.ask('list_runs', { ...query, within }));
  }

  @Serve(READ)
  async read({ caller, params, query, reply }: Call<typeof READ>): Answer<typeof READ> {
    const runId = checked(params.runId);
    if (query.wait !== undefined) {
      await this.waits.settled({ runId, waitMs: query.wait, caller, response: reply.raw }, () =>
        this.ledger.ask('read_summary', { runId, within: caller.within }),
      );
    }
    return readTrajectory(this.ledger, { runId, within: caller.within }, reply.raw);
  }

  @Serve(FOLLOW)
  async follow({ caller, params, headers, reply }: Call<typeof FOLLOW>): Answer<typeof FOLLOW> {
    const from = Number(headers['last-event-id'] || -1) + 1;
    const stream = await this.streams.open({
      runId: checked(params.runId),
      from,
      caller,
      response: reply.raw,
    });
    // Only a 204 stops an EventSource from reconnecting. The headers keep proxies from holding events back.
    void reply.code(stream ? 200 : 204).headers({ 'cache-control': 'no-store', 'x-accel-buffering': 'no' });
    return stream;
  }

  @Serve(READ_CONTENT)
  async readContent({ caller, params, reply }: Call<typeof READ_CONTENT>): Answer<typeof READ_CONTENT> {
    const request = { runId: checked(params.runId), hash: params.hash, within: caller.within };
    return paced(reply.raw, await openContent(this.ledger, request));
  }

  @Serve(READ_ATTACHMENT)
  async readAttachment({
    caller,
    params,
    reply,
  }: Call<typeof READ_ATTACHMENT>): Answer<typeof READ_ATTACHMENT> {
    const request = { runId: checked(params.runId), hash: params.hash, within: caller.within };
    return openAttachment(this.ledger, request, reply);
  }

  @Serve(RETRY)
  async retry({ caller: { actor, within }, params, reply }: Call<typeof RETRY>): Answer<typeof RETRY> {
    const retry = await this.ledger.ask('retry_run', { runId: checked(params.runId), within, actor });
    void reply.header('location', `${SUBMIT.path}/${retry.runId}`);
    return retry;
  }

  @Serve(UNDO)
  async undo({ caller: { actor, within }, params, body, reply }: Call<typeof UNDO>): Answer<typeof UNDO> {
    const undo = await this.ledger.ask('undo_run', { ...body, runId: checked(params.runId), within, actor });
    void reply.header('location', `${SUBMIT.path}/${undo.runId}`);
    return undo;
  }

  @Serve(CANCEL)
  cancel({ caller: { actor, within }, params, body }: Call<typeof CANCEL>): Answer<typeof CANCEL> {
    return this.ledger.ask('cancel', { runId: checked(params.runId), within, actor, ...body });
  }
}
