import type { ServerResponse } from 'node:http';
import {
  RefusedError,
  refuse,
  RUN_ID,
  runIdOf,
  type DefinitionVersion,
  type McpAnswer,
  type McpCall,
  type Summary,
} from '@belay/contracts';
import { identityOf, pendingAnswer } from '@belay/core';
import { LedgerClient, PLATFORM, type Platform } from '@belay/service';
import { Inject, Injectable } from '@nestjs/common';
import type { Caller } from '../auth/access.ts';
import { GATEWAY_OPTIONS, type GatewayOptions } from '../options.ts';
import { RunWaits } from '../runs/run-waits.ts';
import { unlessPermanent } from '../runs/watches.ts';

/** Leaves time for a slow ledger within the 60 seconds after which clients give up. */
const DEFAULT_WAIT_MS = 40_000;

/** One request to the MCP surface, from a key whose definition is `pinned`. */
export interface Exchange {
  readonly caller: Caller;
  readonly pinned: DefinitionVersion;
  readonly response: ServerResponse;
}

/** Makes each call a run, and answers with how that stands. */
@Injectable()
export class McpCalls {
  constructor(
    @Inject(PLATFORM) private readonly platform: Platform,
    @Inject(GATEWAY_OPTIONS) private readonly options: GatewayOptions,
    private readonly ledger: LedgerClient,
    private readonly waits: RunWaits,
  ) {}

  /** Answers once the run has ended or waits for a person, or else when the time to wait is over. */
  async make(
    exchange: Exchange,
    call: McpCall,
    idempotencyKey: string | undefined,
    thread?: string,
  ): Promise<McpAnswer> {
    const { caller, pinned, response } = exchange;
    const { clock } = this.platform;
    const giveUpAt = clock.elapsed() + (this.options.mcp?.waitMs ?? DEFAULT_WAIT_MS);
    const settle = async (awaited: string, begin: () => Promise<Summary>): Promise<McpAnswer> => {
      const wait = { runId: awaited, waitMs: giveUpAt - clock.elapsed(), caller, response };
      const { runId } = await this.waits.settled(wait, begin);
      // The call is stored, and an error would invite the client to make it twice.
      const answer = await this.ask(exchange, runId).catch(unlessPermanent);
      return answer ?? pendingAnswer(runId, { waitingFor: 'result', reason: 'This call is accepted.' });
    };

    const definition = pinned.definition.name;
    const id =
      identityOf(caller.actor) + (idempotencyKey ? `:${idempotencyKey}` : `/${this.platform.uniqueId()}`);
    const plainId = runIdOf(definition, id);
    // With an idempotency key, only a ledger can tell the run's id.
    let runId = idempotencyKey ? undefined : plainId;
    const request = { intent: { definition, id, intent: call.tool, thread }, actor: caller.actor, call };
    let answer: McpAnswer;
    try {
      answer = await settle(plainId, async () => {
        const summary = await this.ledger.ask('submit', request);
        runId = summary.runId;
        return summary;
      });
    } catch (error) {
      return notStarted(runId, error);
    }
    if (answer.status !== 'pending' || answer.waitingFor !== 'result' || answer.runId === runId)
      return answer;
    // It shares the review of another run, which is about to record it, or has just been approved.
    const shared = { runId: answer.runId, within: definition };
    const later = settle(shared.runId, () => this.ledger.ask('read_summary', shared));
    return (await later.catch(unlessPermanent)) ?? answer;
  }

  /** As that call would answer now. */
  async read(exchange: Exchange, runId: unknown): Promise<McpAnswer> {
    if (typeof runId !== 'string' || !RUN_ID.test(runId))
      return refused('runId must be the 24 characters that a call answered with.');
    return this.ask(exchange, runId).catch((error: unknown) => {
      if (!(error instanceof RefusedError) || error.refusal.code !== 'not_found') throw error;
      return refused(`This key has made no call with the runId ${runId}.`);
    });
  }

  private ask({ caller, pinned }: Exchange, runId: string): Promise<McpAnswer> {
    return this.ledger.ask('read_call', {
      runId,
      within: pinned.definition.name,
      keyId: identityOf(caller.actor),
    });
  }
}

function notStarted(runId: string | undefined, error: unknown): McpAnswer {
  if (!(error instanceof RefusedError)) throw error;
  const { code, message } = error.refusal;
  if (code === 'conflict') return refused('This idempotency key was already used for a different call.');
  if (code !== 'unavailable' && code !== 'internal') return refused(message);
  const advice =
    runId === undefined
      ? 'send it again with the same idempotency key'
      : `ask belay_get_call about ${runId} before sending it again`;
  throw new RefusedError(refuse(code, `${message} The call may have been accepted: ${advice}.`));
}

function refused(reason: string): McpAnswer {
  return { status: 'refused', runId: null, reason };
}
