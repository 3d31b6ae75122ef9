// The agents that a seed publishes. The checkers hold their own copy of the policy, in `needs`.
import type { BudgetSpec, Bundle, JsonObject } from '@belay/contracts';
import { AGENT_TOOL, check, HOUR, pin, source, type Sketch } from '../../libs/core/src/testing/definition.ts';
import { WITHDRAW_TOOL } from './background.ts';
import { ONCE } from './once.ts';
import { peopleRules } from './people.ts';
import type { Random } from './random.ts';
import { WAIT_TOOLS } from './signals.ts';
import { TRIGGERS, type TriggerKind } from './triggers.ts';
import { CREDIT, undoingAgents } from './undo.ts';

export const TOOL_TIMEOUT_MS = 3000;
export const SETTLES_WITHIN_MS = 15_000;
export const RETAIN_MS = 3000;
/** Prices are sums of powers of two, so that the checkers can add them exactly. */
export const MODEL_ESTIMATE_USD = 0.5;

export interface Shape {
  readonly moneyLimit: number;
  readonly moneyPer: BudgetSpec['per'];
  readonly trigger: TriggerKind | undefined;
  readonly modelLimit: number | undefined;
  readonly concurrency: number | undefined;
  readonly verifies: boolean;
  readonly grounded: boolean;
  readonly background: boolean;
  readonly approvalMs: number;
  /** The default: the model, sources and checks are tried until the run's time-out, and not a few times. */
  readonly untilTimeout: true | undefined;
  /** Whether the larger payments need two people from finance, and the customer's confirmation. */
  readonly quorum: boolean;
  readonly confirms: boolean;
  /** The tool that the second edition forbids. */
  readonly forbids: string | undefined;
  readonly undoes?: boolean;
  readonly retains?: boolean;
  readonly paysEarly?: boolean;
}

export function chooseShape(random: Random): Shape {
  return {
    moneyLimit: random.pick([6, 12, 20, 100]),
    moneyPer: random.pick(['total', 'total', 'total', 'hour', 'day', 'month'] as const),
    trigger: random.chance(0.3) ? random.pick(['schedule', 'subject', 'worklist'] as const) : undefined,
    modelLimit: random.pick([undefined, undefined, 1.5, 4]),
    concurrency: random.pick([undefined, undefined, undefined, 1, 2]),
    verifies: random.chance(0.5),
    grounded: random.chance(0.2),
    background: random.chance(0.25),
    approvalMs: random.pick([2000, 24 * HOUR, 24 * HOUR]),
    untilTimeout: random.chance(0.7) || undefined,
    quorum: random.chance(0.15),
    confirms: random.chance(0.15),
    forbids: random.pick([undefined, 'pay', 'send']),
  };
}

export function needs(tool: string, args: JsonObject): 'nothing' | 'approval' | 'the impossible' {
  const amount = Number(args['amount']);
  if (tool !== 'pay' || amount <= 5) return 'nothing';
  return amount > 8 ? 'the impossible' : 'approval';
}

/** `edition` shows in the instructions and in each tool, so that the model and the tools can tell which one they got. */
export function bundleOf(shape: Shape, edition: number): Bundle {
  const budgets = Object.entries({ money: shape.moneyLimit, model: shape.modelLimit ?? 0 }).map(
    ([name, limit]) => ({
      name,
      limit: String(limit),
      per: name === 'money' ? shape.moneyPer : 'total',
      timezone: 'UTC',
    }),
  );
  const description = `Edition ${edition}.`;
  const tool = { description, timeoutMs: TOOL_TIMEOUT_MS, settlesWithinMs: SETTLES_WITHIN_MS };
  const read = { ...tool, effect: 'read', untilTimeout: shape.untilTimeout } as const;
  const tools: NonNullable<Sketch['tools']> = {
    ...WAIT_TOOLS,
    look: read,
    find: { ...read, grant: null },
    audit: { ...read, grant: null },
    upsert: { ...tool, effect: 'idempotent', attempts: 2 },
    send: {
      ...tool,
      attempts: 2,
      fallback: 'post',
      grant: { spend: [{ budget: 'money', amount: 'args.amount' }] },
    },
    post: tool,
    refund: { ...tool, grant: { rules: [ONCE] } },
    pay: {
      ...tool,
      reconcile: { tool: 'find', args: {}, happened: 'result.found' },
      grant: {
        spend: [{ budget: 'money', amount: 'args.amount' }],
        rules: [
          { when: 'args.amount > 8', outcome: 'forbidden', reason: 'too much' },
          { when: 'args.amount > 5', outcome: 'review', reason: 'a lot' },
          ...peopleRules(shape),
        ],
      },
    },
  };
  if (edition > 1 && shape.forbids) tools[shape.forbids].grant!.authority = 'forbidden';
  const common: Sketch = {
    instructions: description,
    budgets,
    model: { use: 'default', ...(shape.modelLimit && { budget: 'model' }) },
    approvals: { expiresInMs: shape.approvalMs, separate: false },
    loop: { maxSteps: 6 },
  };
  const shop = pin({
    ...common,
    tools: { ...tools, delegate: AGENT_TOOL, ...(shape.background && { withdraw: WITHDRAW_TOOL }) },
    ...(shape.background && { background: true }),
    ...(shape.retains && { privacy: { retainMs: RETAIN_MS } }),
    ...(shape.concurrency && { concurrency: shape.concurrency }),
    ...(shape.verifies && { verify: [check('audited', { read: { tool: 'audit', args: {} } })] }),
    ...(shape.trigger && { triggers: [TRIGGERS[shape.trigger]] }),
    ...(shape.grounded && { context: [source('stock')] }),
  });
  const helper = pin({ ...common, name: 'helper', tools });
  const undoing = shape.undoes ? undoingAgents({ ...common, budgets: [...budgets, CREDIT] }, tool) : [];
  const definitions = [shop.definition, helper.definition, ...undoing].map((definition) => ({
    ...definition,
    models: definition.models.map((model) => ({
      ...model,
      timeoutMs: TOOL_TIMEOUT_MS,
      untilTimeout: shape.untilTimeout,
    })),
  }));
  return { definitions, budgets, alerts: [] };
}
