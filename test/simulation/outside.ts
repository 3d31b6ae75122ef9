// The model and the tools: what the runtime acts on, and the judge of what it really did.
import type { JsonObject, ModelAnswer, ModelCall, Prompt, ToolOutcome, ToolSpec } from '@belay/contracts';
import type { Models } from '@belay/models';
import type { Invocation, Tools } from '@belay/tools';
import { MODEL_ESTIMATE_USD, TOOL_TIMEOUT_MS } from './definitions.ts';
import type { History, ToolStart } from './history.ts';
import type { Process, World } from './world.ts';

/** The calls of each step, by the plan's name. An intent names its plan. */
export type Plans = Map<string, ModelCall[][]>;

const PLAN = /plan-\d+/;
const USAGE = { inputTokens: 10, outputTokens: 5, totalTokens: 15 };
const MISHAPS = [
  'refuses',
  'is busy',
  'drops the request',
  'drops the reply',
  'is slow',
  'outlasts its time-out',
] as const;
type Mishap = (typeof MISHAPS)[number];

export class Outside {
  readonly plans: Plans = new Map();
  readonly #world: World;
  readonly #history: History;
  readonly #keysSeen = new Set<string>();

  constructor(world: World, history: History) {
    this.#world = world;
    this.#history = history;
  }

  models(process: Process): Models {
    return {
      complete: (_config, prompt, { signal }) =>
        new Promise((resolve) => {
          if (!process.step()) return;
          const answer = this.#answer(prompt);
          this.#world.after(this.#world.random.between(20, 500), () => resolve(answer), process);
          signal.addEventListener('abort', () =>
            resolve({ ok: false, model: 'simulated', failure: { kind: 'transient', message: 'Aborted.' } }),
          );
        }),
      replyLimits: async () => undefined,
      estimateUsd: async () => MODEL_ESTIMATE_USD,
      close: async () => {},
    };
  }

  tools(process: Process): Tools {
    return {
      perform: (tool, invocation, onLate) =>
        new Promise((resolve) => {
          const { signal } = invocation;
          if (signal.aborted) return resolve({ status: 'failed', error: 'Not started.', transient: true });
          if (!process.step()) return;
          signal.addEventListener('abort', () => resolve({ status: 'unknown', error: 'Aborted.' }));
          this.#perform(tool, invocation, (outcome) => {
            const hear = () =>
              signal.aborted ? outcome.status === 'ok' && onLate?.(outcome) : resolve(outcome);
            if (process.step()) this.#world.after(1, hear, process);
          });
        }),
      close: async () => {},
    };
  }

  #answer({ messages, system }: Prompt): ModelAnswer {
    const world = this.#world;
    const asked = messages.findLastIndex(({ role, text }) => role === 'user' && PLAN.test(text));
    const plan = PLAN.exec(messages[asked].text)![0];
    const refuses = world.strikes('model');
    const usd = refuses ? 0 : world.random.pick([0.125, 0.25, MODEL_ESTIMATE_USD]);
    this.#history.modelCalls.push({ plan, system, usd });
    world.trace(`the model is asked about ${plan}, for ${usd}`);
    if (refuses)
      return { ok: false, model: 'simulated', failure: { kind: 'transient', message: 'Busy.', status: 503 } };
    const step = messages.slice(asked).filter(({ role }) => role === 'assistant').length;
    const calls = this.plans.get(plan)![step] ?? [];
    const reply = { text: calls.length > 0 ? '' : 'Done.', calls, finish: 'complete' } as const;
    return { ok: true, model: 'simulated', reply, charge: { usage: USAGE, usd } };
  }

  /** Once started, a tool goes on whatever becomes of its executor. */
  #perform(
    tool: ToolSpec,
    { runId, callId, attempt, args, readOnly = false, idempotencyKey }: Invocation,
    reply: (outcome: ToolOutcome) => void,
  ): void {
    const [world, history] = [this.#world, this.#history];
    const durable = history.eventsOf(runId).length;
    const start: ToolStart = {
      tool,
      runId,
      callId,
      attempt,
      args,
      readOnly,
      durable,
      started: history.moment(),
      inFlight: true,
    };
    history.starts.push(start);
    const mishap = world.strikes('tool') ? world.random.pick(MISHAPS) : undefined;
    world.trace(
      `${tool.name} starts for ${callId}, attempt ${attempt}, key ${idempotencyKey}: ${mishap ?? 'works'}`,
    );
    world.surelyAfter(this.#duration(tool, mishap), () => {
      start.inFlight = false;
      if (mishap === 'refuses' || mishap === 'is busy') {
        start.refused = true;
        return reply({ status: 'failed', error: 'No.', transient: mishap === 'is busy' });
      }
      if (mishap === 'drops the request') return reply({ status: 'unknown', error: 'The connection broke.' });
      const result = this.#act(start, idempotencyKey);
      reply(
        mishap === 'drops the reply'
          ? { status: 'unknown', error: 'The connection broke.' }
          : { status: 'ok', result },
      );
    });
  }

  /** A reconciler can be trusted only with a tool that does nothing after its time-out. */
  #duration(tool: ToolSpec, mishap: Mishap | undefined): number {
    const { random } = this.#world;
    if (mishap === 'outlasts its time-out' && !tool.reconcile)
      return random.between(TOOL_TIMEOUT_MS, 4 * TOOL_TIMEOUT_MS);
    const slow = mishap === 'is slow' || mishap === 'outlasts its time-out';
    return slow ? random.between(TOOL_TIMEOUT_MS - 500, TOOL_TIMEOUT_MS) : random.between(5, 300);
  }

  #act(start: ToolStart, idempotencyKey: string): JsonObject {
    const { name, effect } = start.tool;
    if (effect === 'read') {
      const found = this.#history.attemptsAt(start.callId).some(({ landed }) => landed);
      return (start.result = name === 'audit' ? { fine: this.#world.random.chance(0.75) } : { found });
    }
    if (effect === 'write' || !this.#keysSeen.has(idempotencyKey)) {
      start.landed = this.#history.moment();
      this.#world.trace(`${name} takes effect for ${start.callId}`);
    }
    this.#keysSeen.add(idempotencyKey);
    return { done: true };
  }
}
