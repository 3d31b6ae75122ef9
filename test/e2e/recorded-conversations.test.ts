import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { expect, onTestFinished, test } from 'vitest';
import { eventsOf } from '../support/belay.ts';
import {
  callsIn,
  CLOSING_WORDS,
  createRecordedProject,
  READS,
  RECORDINGS,
} from '../support/recorded-conversations.ts';
import { describeWithSharedData } from '../support/shared-data.ts';

/** A message without its call ids, which the recordings reuse and Belay must not. */
const said = (message) => ({ role: message.role, text: message.content ?? '', calls: callsIn([message]) });
const named = ({ tool, args }) => ({ tool, args });
const unordered = (calls) => calls.map((call) => JSON.stringify(call)).toSorted();

function expectReproduced({ conversation, runs, modelRequests, performed }) {
  const { id, system, tools, messages } = conversation;
  const logged = (type) => runs.flatMap((run) => eventsOf(run, type));
  const calls = callsIn(messages);
  const replies = messages.filter(({ role }) => role === 'assistant');
  const answers = replies.filter((reply) => !reply.tool_calls).map(({ content }) => content);

  expect(runs, id).toMatchObject(
    [...answers, CLOSING_WORDS].map((outcome) => ({ status: 'completed', thread: id, outcome })),
  );
  const proposed = logged('reasoning').flatMap((event) => event.calls);
  expect(proposed.map(named), id).toEqual(calls);
  expect(logged('permission_check'), id).toMatchObject(
    proposed.map(({ callId }) => ({ callId, result: 'allowed' })),
  );
  // The calls of one step run side by side, so only the steps have an order.
  let made = 0;
  for (const step of replies.map((reply) => callsIn([reply]))) {
    expect(unordered(performed.slice(made, (made += step.length))), id).toEqual(unordered(step));
  }
  expect(performed, id).toHaveLength(calls.length);

  const last = modelRequests.at(-1);
  expect(modelRequests, id).toHaveLength(replies.length + 1);
  expect(last.tools, id).toEqual(tools);
  expect(last.messages.map(said), id).toEqual([{ role: 'system', content: system }, ...messages].map(said));
  for (const request of modelRequests) {
    const start = last.messages.slice(0, request.messages.length);
    expect(JSON.stringify(request.messages), id).toBe(JSON.stringify(start));
  }
}

/** A flight change in business class needs review, and cancellations are forbidden. */
async function expectStricterPolicyToMatchCount({ project, conversations }, played) {
  cpSync(join(project.dir, 'definitions'), join(project.dir, 'stricter'), { recursive: true });
  const file = join(project.dir, 'stricter/agents/airline.yaml');
  const agent = parse(readFileSync(file, 'utf8'));
  const grant = (tool) => agent.tools.find(({ name }) => name === tool);
  grant('cancel_reservation').authority = 'forbidden';
  grant('update_reservation_flights').rules = [
    // oxlint-disable-next-line unicorn/no-thenable -- a field of the definition
    { when: "args.cabin == 'business'", then: 'review', reason: 'business class' },
  ];
  writeFileSync(file, stringify(agent));
  const counted = conversations.flatMap(({ id, messages }) =>
    callsIn(messages).flatMap(({ tool, args }, index) => {
      if (tool === 'cancel_reservation') return `${id} ${index} ${tool} allowed denied`;
      const isBusiness = tool === 'update_reservation_flights' && args.cabin === 'business';
      return isBusiness ? `${id} ${index} ${tool} allowed review` : [];
    }),
  );
  const places = new Map(
    played.flatMap(({ conversation, runs }) =>
      runs
        .flatMap((run) => eventsOf(run, 'permission_check'))
        .map(({ runId, callId }, index) => [runId + callId, `${conversation.id} ${index}`]),
    ),
  );

  const { code, stdout } = await project.belay(['backtest', 'stricter', '--json']);

  const { changed, ...totals } = JSON.parse(stdout);
  const reviews = counted.filter((line) => line.endsWith('review')).length;
  expect([code, reviews > 0, counted.length > reviews]).toEqual([0, true, true]);
  expect(
    changed.map((it) => `${places.get(it.runId + it.callId)} ${it.tool} ${it.was} ${it.now}`).toSorted(),
  ).toEqual(counted.toSorted());
  expect(totals).toMatchObject({
    runs: played.flatMap(({ runs }) => runs).length,
    calls: places.size,
    reviews: { was: 0, now: reviews },
    unjudged: [],
  });
}

/** The paths of a schema's ids, such as `payment_methods.payment_id`. */
function idsIn({ properties = {}, items }, prefix = '') {
  if (items) return idsIn(items, prefix);
  return Object.entries(properties).flatMap(([name, schema]) =>
    /_ids?$|^flight_number$/.test(name) ? prefix + name : idsIn(schema, `${prefix}${name}.`),
  );
}

/** Every id of every write must come from the user or from any tool. */
async function expectGroundingToHold({ project, conversations }, played, { definition, writes, ungrounded }) {
  cpSync(join(project.dir, 'definitions'), join(project.dir, 'grounded'), { recursive: true });
  const file = join(project.dir, `grounded/agents/${definition}.yaml`);
  const agent = parse(readFileSync(file, 'utf8'));
  const sources = ['user', ...agent.tools.map(({ name }) => name)];
  for (const [index, { function: tool }] of conversations[0].tools.entries()) {
    const ids = READS.test(tool.name) ? [] : idsIn(tool.parameters);
    if (ids.length > 0) agent.tools[index].grounded = Object.fromEntries(ids.map((id) => [id, [...sources]]));
  }
  writeFileSync(file, stringify(agent));
  const guarded = agent.tools.filter(({ grounded }) => grounded).map(({ name }) => name);
  const threadOf = (runId) => played.flatMap(({ runs }) => runs).find((run) => run.runId === runId).thread;

  const { changed, unjudged } = JSON.parse((await project.belay(['backtest', 'grounded', '--json'])).stdout);

  const made = played.flatMap(({ performed }) => performed).filter(({ tool }) => guarded.includes(tool));
  expect([made.length, unjudged]).toEqual([writes, []]);
  expect(
    changed.map((it) => `${threadOf(it.runId)} ${it.now}: ${it.reason.split(' did not')[0]}`).toSorted(),
  ).toEqual(ungrounded);
}

const MADE_UP_CARD = 'review: payment_id "credit_card_5634230"';
const GROUNDING = {
  airline: { writes: 149, ungrounded: [`airline-20-1 ${MADE_UP_CARD}`, `airline-20-3 ${MADE_UP_CARD}`] },
  retail: { writes: 56, ungrounded: [] },
};

describeWithSharedData('recorded conversations', 'conversations', () => {
  test.for(RECORDINGS)(
    'all $conversations of $definition are reproduced as threads',
    { timeout: 300_000 },
    async (recording) => {
      const recorded = await createRecordedProject(recording);
      onTestFinished(() => recorded.close());

      const played = await recorded.playAll(await recorded.project.serve());

      expect(played).toHaveLength(recording.conversations);
      expect(played.flatMap(({ performed }) => performed)).toHaveLength(recording.calls);
      for (const one of played) expectReproduced(one);
      await expectGroundingToHold(recorded, played, { ...recording, ...GROUNDING[recording.definition] });
      if (recording.definition === 'airline') await expectStricterPolicyToMatchCount(recorded, played);
    },
  );
});
