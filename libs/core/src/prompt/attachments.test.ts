import { attachmentsOf, type Message } from '@belay/contracts';
import { expect, test } from 'vitest';
import { given, start } from '../testing/index.ts';
import { assemblePrompt } from './assemble.ts';
import { compactAfterOverflow, compactToFit } from './compaction.ts';
import { promptTokens } from './tokens.ts';

const file = (name: string, tokens: number) => ({
  mediaType: 'image/png',
  name,
  hash: 'a'.repeat(64),
  bytes: 9,
  tokens,
});
const stateWith = (...attachments) => given((run) => ({ ...start()(run), attachments })).state;
const namesIn = ({ messages }) => messages.flatMap(attachmentsOf).map(({ name }) => name);

test('attachments count toward the window, and earlier turns make room for those of the intent', () => {
  const earlier = ['a', 'b', 'c'].flatMap((name): Message[] => [
    { role: 'user', text: 'See.', attachments: [file(name, 1600)] },
    { role: 'assistant', model: 'm', text: 'Seen.', calls: [] },
  ]);
  const state = stateWith(file('own', 1600));
  expect(compactToFit(state, earlier, 10_000)).toBeUndefined();
  const prompt = assemblePrompt(state, earlier, compactToFit(state, earlier, 7000));
  expect(namesIn(prompt)).toEqual(['c', 'own']);
  expect(prompt.messages[0].text).toContain('[attached "a"');
});

test('an attachment that cannot fit becomes a note, and the others stay', () => {
  const state = stateWith(file('book', 90_000), file('cover', 1600));
  for (const cut of [compactToFit(state, [], 8000), compactAfterOverflow(state, [])]) {
    const prompt = assemblePrompt(state, [], cut);
    expect(namesIn(prompt)).toEqual(['cover']);
    expect(prompt.messages[0].text).toMatch(/"book".* there is no room for it/);
    expect(promptTokens(prompt)).toBeLessThan(6400);
  }
});
