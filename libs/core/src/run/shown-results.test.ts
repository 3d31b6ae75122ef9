import { SKILL_PAGE_LENGTH } from '@belay/contracts';
import { expect, test } from 'vitest';
import { assemblePrompt } from '../prompt/assemble.ts';
import { contextOf } from '../prompt/briefing.ts';
import { tokensIn } from '../prompt/tokens.ts';
import { lookedUp, ok, performs, pin, report, running, runOf, source, start } from '../testing/index.ts';
import { clientAnswer } from './external-answer.ts';
import { resultFields } from './shown.ts';
import { allCalls } from './state.ts';

const lastText = (run) => assemblePrompt(run.state, []).messages.at(-1).text;
const logged = (run) => run.events.findLast(({ type }) => type === 'tool_result');
const rows = (bytes) => Array.from({ length: bytes / 25 }, (_, id) => ({ id: 100_000 + id, name: 'x' }));

test.for([179_000, 875_000])(
  'a result of %i bytes reaches the model as 10,000 tokens of its ends',
  (bytes) => {
    const text = lastText(runOf().given(start(), ...performs('look', rows(bytes))));

    expect(text).toMatch(new RegExp(`^\\[Excerpt.*"id":100000,.*"id":${100_000 + bytes / 25 - 1},`, 's'));
    expect(tokensIn(text)).toBeGreaterThan(9900);
    expect(tokensIn(text)).toBeLessThan(10_100);
  },
);

test('the log and rules keep what the model does not read, even where the event is nearly full', () => {
  const result = rows(257_000);
  const run = runOf().given(start(), ...performs('look', result));

  expect(logged(run).result).toEqual(result);
  expect(allCalls(run.state)[0].phase.result).toEqual(result);
  expect(lastText(run)).toMatch(/^\[Excerpt/);
});

test('a small result is stored once, and maxTokens moves the bound either way', () => {
  const given = (maxTokens, result) =>
    runOf({ tools: { look: { effect: 'read', maxTokens } } }).given(start(), ...performs('look', result));

  expect(logged(given(undefined, rows(1000)))).not.toHaveProperty('shown');
  expect(lastText(given(50, rows(1000)))).toMatch(/^\[Excerpt/);
  expect(lastText(given(1_000_000, rows(300_000)))).toBe(JSON.stringify(rows(300_000)));
});

test.for([[{ id: 7 }], [null]])(
  'the model and an outside client read what was selected: %j',
  ([selected]) => {
    const result = { id: 7, card: '4242' };
    const run = runOf({ tools: { pay: { select: 'result' } } });
    run.given(...running('pay'), report({ ...ok(result), selected }));
    const [call] = allCalls(run.state);

    expect(lastText(run)).toBe(JSON.stringify(selected));
    expect(clientAnswer(run.state, call, run.events).result).toEqual(selected);
    expect([logged(run).result, call.phase.result]).toEqual([result, result]);
  },
);

test("a skill's page is never cut", () => {
  const { tools } = pin({ tools: { pay: { connection: { kind: 'skill' } } } }).definition;
  const result = '語'.repeat(SKILL_PAGE_LENGTH);
  expect(resultFields(tools.at(-1), { result })).toEqual({ result });
});

test('text beside a result is logged and read before it', () => {
  const run = runOf().given(...running('pay'), report({ ...ok({ id: 7 }), text: 'Only half.' }));

  expect(lastText(run)).toBe('Only half.\n{"id":7}');
  expect(logged(run)).toMatchObject({ result: { id: 7 }, text: 'Only half.' });
});

test("a context source shows the model its tool's selection, and expressions the whole", () => {
  const result = { tier: 'gold', card: '4242' };
  const run = runOf({ context: [source('a')] }).given(start(), lookedUp({ ...ok(result), selected: 'gold' }));

  expect(assemblePrompt(run.state, []).messages[0].text).toContain('name="a">\ngold\n</data>');
  expect(contextOf(run.state)).toEqual({ a: result });
});
