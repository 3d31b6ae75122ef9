import { randomUUID } from 'node:crypto';
import { forkRequest, jsonObject, replay, shorten, summary } from '@belay/contracts';
import { LedgerClient } from '@belay/service';
import { Controller } from '@nestjs/common';
import { z } from 'zod';
import { holds, withinAlso } from '../auth/access.ts';
import { Problem } from '../http/problem.ts';
import { route, Serve, type Answer, type Call } from '../http/route.ts';
import { checked } from './run-id.ts';
import { SUBMIT } from './runs.routes.ts';

const REPLAY = route({
  name: 'replayRun',
  summary: 'Derive a run again from its log, and name the first difference',
  method: 'GET',
  path: '/api/agent-runs/{runId}/replay',
  access: 'runs:read',
  answer: replay,
});

const PROMPT = route({
  name: 'readPrompt',
  summary: "Read the body of a step's request to the model; steps count from 1",
  method: 'GET',
  path: '/api/agent-runs/{runId}/prompts/{step}',
  access: 'runs:read',
  query: z.strictObject({
    attempt: z.coerce
      .number()
      .int()
      .positive()
      .optional()
      .describe('Attempts count from 1. By default the last.'),
  }),
  answer: jsonObject,
});

const FORK = route({
  name: 'forkRun',
  summary: 'Start a run that goes on from a step of this one; the key needs runs:read too',
  method: 'POST',
  path: '/api/agent-runs/{runId}/fork',
  access: 'runs:write',
  body: forkRequest,
  statuses: { 202: 'The fork is stored' },
  answer: summary,
});

@Controller()
export class EvidenceController {
  constructor(private readonly ledger: LedgerClient) {}

  @Serve(REPLAY)
  replay({ caller: { within }, params }: Call<typeof REPLAY>): Answer<typeof REPLAY> {
    return this.ledger.ask('replay_run', { runId: checked(params.runId), within });
  }

  @Serve(PROMPT)
  prompt({ caller: { within }, params: { runId, step }, query }: Call<typeof PROMPT>): Answer<typeof PROMPT> {
    if (!/^[1-9]\d{0,8}$/.test(step))
      throw new Problem(400, `A step is a whole number from 1, not ${JSON.stringify(shorten(step, 64))}.`);
    return this.ledger.ask('read_prompt', { runId: checked(runId), within, step: Number(step), ...query });
  }

  @Serve(FORK)
  async fork({ caller, params, body, reply }: Call<typeof FORK>): Answer<typeof FORK> {
    // The fork's answer can repeat anything in its origin's conversation.
    const origin = { runId: checked(params.runId), within: withinAlso(caller, 'runs:read') };
    const { definition } = await this.ledger.ask('read_summary', origin);
    const forked = await this.ledger.ask('fork_run', {
      ...origin,
      actor: caller.actor,
      anyVersion: holds(caller, 'admin', definition),
      fork: { ...body, id: body.id ?? randomUUID() },
    });
    void reply.header('location', `${SUBMIT.path}/${forked.runId}`);
    return forked;
  }
}
