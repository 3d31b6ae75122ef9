// The model and the tools: what the runtime acts on, and the judge of what it really did.
import type { JsonObject, ModelAnswer, ModelCall, Prompt, ToolOutcome, ToolSpec } from '@belay/contracts';
import type { Models } from '@belay/models';
import type { Invocation, Tools } from '@belay/tools';
import { isResult } from './background.ts';
import { MODEL_ESTIMATE_USD, SETTLES_WITHIN_MS, TOOL_TIMEOUT_MS } from './definitions.ts';
import type { History, ToolStart } from './history.ts';
import { isOutage } from './retries.ts';
import type { Process, World } from './world.ts';

/** The calls of each step, by the plan's name. An intent names its plan. */
export type Plans = Map<string, ModelCall[][]>;

const PLAN = /plan-\d+/;
const USAGE = { inputTokens: 10, outputTokens: 5, totalTokens: 15 };
const BROKEN = { status: 'unknown', error: 'The connection broke.' } as const;
const MISHAPS = [
  'refuses',
  'is busy',
  'drops the request',
  'drops the reply',
  'never answers',
  'is slow',
  'outlasts its time-out',
  'lands after its connection broke',
] as const;
type Mishap = (typeof MISHAPS)[number];
/** Some seeds keep to these, since several things must coincide for a late effect to matter. */
const LATE_MISHAPS: readonly Mishap[] = ['outlasts its time-out', 'lands after its connection broke'];

export class Outside {
  readonly plans: Plans = new Map();
  readonly #world: World;
  readonly #history: History;
  readonly #firstWithKey = new Map<string, ToolStart>();
  readonly #mishaps: readonly Mishap[];

  constructor(world: World, history: History) {
    this.#world = world;
    this.#history = history;
    this.#mishaps = world.random.chance(0.3) ? LATE_MISHAPS : MISHAPS;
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
          const { signal, hangUp = signal } = invocation;
          if (signal.aborted) return resolve({ status: 'failed', error: 'Not started.', transient: true });
          if (!process.step()) return;
          signal.addEventListener('abort', () => resolve({ status: 'unknown', error: 'Aborted.' }));
          this.#perform(tool, invocation, (outcome) => {
            const hear = () =>
              signal.aborted
                ? (outcome.status === 'ok' || !hangUp.aborted) && onLate?.(outcome)
                : resolve(outcome);
            if (process.step()) this.#world.after(1, hear, process);
          });
        }),
      close: async () => {},
    };
  }

  #answer({ messages, system }: Prompt): ModelAnswer {
    const world = this.#world;
    const asked = messages.findLastIndex(
      ({ role, text }) => role === 'user' && (PLAN.test(text) || isResult(text)),
    );
    const { text } = messages[asked];
    const plan = isResult(text) ? text : PLAN.exec(text)![0];
    const refuses = world.strikes('model');
    const usd = refuses ? 0 : world.random.pick([0.125, 0.25, MODEL_ESTIMATE_USD]);
    this.#history.modelCalls.push({ plan, system, usd });
    world.trace(`the model is asked about ${plan}, for ${usd}`);
    if (refuses)
      return { ok: false, model: 'simulated', failure: { kind: 'transient', message: 'Busy.', status: 503 } };
    const step = messages.slice(asked).filter(({ role }) => role === 'assistant').length;
    const calls = this.plans.get(plan)?.[step] ?? [];
    if (isOutage(this.#history, plan, calls))
      return {
        ok: false,
        model: 'simulated',
        failure: { kind: 'permanent', message: 'Down.' },
        charge: { usage: USAGE, usd },
      };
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
    const mishap = world.strikes('tool') ? world.random.pick(this.#mishaps) : undefined;
    world.trace(
      `${tool.name} starts for ${callId}, attempt ${attempt}, key ${idempotencyKey}: ${mishap ?? 'works'}`,
    );
    const unheard = mishap === 'lands after its connection broke';
    if (unheard) world.after(world.random.between(5, 300), () => reply(BROKEN));
    world.surelyAfter(this.#duration(mishap), () => {
      start.inFlight = false;
      if (mishap === 'refuses' || mishap === 'is busy') {
        start.refused = true;
        return reply({ status: 'failed', error: 'No.', transient: mishap === 'is busy' });
      }
      if (mishap === 'never answers') return;
      if (mishap === 'drops the request') return reply(BROKEN);
      const result = this.#act(start, idempotencyKey);
      if (start.landed && world.now > start.started.at + TOOL_TIMEOUT_MS)
        world.count(unheard ? 'fault: late effect' : 'fault: late reply');
      if (!unheard) reply(mishap === 'drops the reply' ? BROKEN : { status: 'ok', result });
    });
  }

  #duration(mishap: Mishap | undefined): number {
    const { random } = this.#world;
    if (mishap === 'outlasts its time-out' || mishap === 'lands after its connection broke')
      return TOOL_TIMEOUT_MS + random.between(0, SETTLES_WITHIN_MS);
    return mishap === 'is slow'
      ? random.between(TOOL_TIMEOUT_MS - 500, TOOL_TIMEOUT_MS)
      : random.between(5, 300);
  }

  #act(start: ToolStart, idempotencyKey: string): JsonObject {
    const { name, effect } = start.tool;
    if (effect === 'read') {
      const found = this.#history.attemptsAt(start.callId).some(({ landed }) => landed);
      return (start.result = name === 'audit' ? { fine: this.#world.random.chance(0.75) } : { found });
    }
    const first = this.#firstWithKey.get(idempotencyKey) ?? start;
    const parentCall = ({ runId }: ToolStart) => this.#history.startOf(runId).parent?.callId;
    if (effect === 'write' || first === start) {
      start.landed = this.#history.moment();
      this.#world.trace(`${name} takes effect for ${start.callId}`);
    } else if (first.runId !== start.runId && parentCall(start) && parentCall(start) === parentCall(first))
      start.inherited = true;
    this.#firstWithKey.set(idempotencyKey, first);
    return { done: true };
  }
}
