// The producers of intents, and the model that proposes each run's planned calls.
import { setTimeout as sleep } from 'node:timers/promises';
import { settingsFor } from '../support/belay.ts';
import { startModelServer } from '../support/model-server.ts';
import { answersIn, auto } from '../support/scripted.ts';

const SEND_EVERY_MS = 10;
const MOST_OPEN = 96;
const RESEND_MS = 250;

function filesFor(model, tools, limit) {
  const spending = (name) => ({ ...auto(name), spend: [{ budget: 'money', amount: 'args.amount' }] });
  const budgets = { money: { limit, per: 'total' } };
  return {
    'belay.yaml': settingsFor(model, { retry: { attempts: 100 } }, { budgets }),
    'tools/shop.yaml': tools,
    'agents/clerk.yaml': {
      name: 'clerk',
      instructions: 'Serve the order.',
      tools: [...['pay', 'refund', 'credit'].map(spending), auto('ship')],
    },
  };
}

/** A run's outcome is the list of the answers to its calls, so that the judge knows what the model was told. */
export async function createWorkload({ calls, limit }, tools, host: string) {
  const ids = [...calls.keys()];
  /** Run ids, by intent id. */
  const accepted = new Map<string, string>();
  const begun = new Set<string>();
  const answered = new Set<string>();
  let sent = 0;
  let allowed = 0;
  let closed = false;
  let timer;

  const model = await startModelServer((request) => {
    const id = request.messages[1].content;
    const answers = answersIn(request);
    begun.add(id);
    if (answers.length === 0) return { calls: calls.get(id) };
    answered.add(id);
    return { text: JSON.stringify(answers) };
  }, host);

  /** As a producer should: the same id again, until it sees the run. */
  async function send(id, submit) {
    const { runId } = await submit({ definition: 'clerk', id, intent: id }).catch(() => ({}));
    if (runId) accepted.set(id, runId);
    else if (!closed) void sleep(RESEND_MS).then(() => send(id, submit));
  }

  return {
    files: filesFor(model, tools, limit),
    accepted,
    begun: () => begun.size,
    open: () => sent - answered.size,
    /** Runs that have asked the model for their calls, and have not yet brought it the answers. */
    inFlight: () => begun.size - answered.size,

    /** Intents go through each of `ways` in turn, as far as `allow` lets them. */
    start(...ways: ((intent) => Promise<{ runId: string }>)[]) {
      timer = setInterval(() => {
        if (sent < allowed && sent - answered.size < MOST_OPEN)
          void send(ids[sent], ways[sent++ % ways.length]);
      }, SEND_EVERY_MS);
    },

    allow(count: number) {
      allowed = count;
    },

    close() {
      closed = true;
      clearInterval(timer);
      return model.close();
    },
  };
}
