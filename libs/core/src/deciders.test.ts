import { hashOf } from '@belay/contracts';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { evolveAll, stateJson } from './decider.ts';
import { CHECKPOINTED } from './deciders.ts';
import * as core from './index.ts';

const key = { keyId: 'k', keyHash: 'one', name: 'ann', scopes: ['admin'], definition: 'shop' };
const hold = { budget: 'b', key: '', window: 'total', amount: '2.5', runId: 'r', purpose: 'p' };
const note = { text: 'Likes tea.', runId: 'r', expiresAt: null, maxItems: 3 };
const budgets = [{ name: 'b', limit: '10', per: 'day', timezone: 'UTC' }];
const roles = [{ name: 'support', scopes: ['runs:read'], definitions: ['shop'] }];
const issuedTo = { issuer: 'https://id.example', subject: 'ann' };
const alerts = [{ on: ['run_failed'], webhook: { url: 'https://alerts.example/hook' } }];

/** For each fold, a history with every type of event, and the hash of what it comes to. */
const HISTORIES = {
  'backlog.1': [
    '0fedd5ea9eec',
    [
      ...[1, 2, 3].map((revision) => ({ type: 'delivery_deferred', source: 'run-a', revision })),
      { type: 'delivery_made', source: 'run-a', revision: 1 },
      { type: 'delivery_dropped', source: 'run-a', revision: 2 },
    ],
  ],
  'budget.2': [
    'f235407829ce',
    [
      ...[0, 1].map((holdId) => ({ type: 'budget_held', holdId, ...hold })),
      { type: 'budget_settled', holdId: 0, held: '2.5', spent: '0.1' },
      { type: 'budget_held', holdId: 2, ...hold, amount: '0' },
      { type: 'budget_settled', holdId: 2, held: '0', spent: '0', returned: '0.05' },
    ],
  ],
  'control.4': [
    '16477a2bd914',
    [
      { type: 'key_created', ...key, roles: ['support'] },
      { type: 'halt_placed', haltId: 'halt_1', tool: 'pay', definition: 'shop', reason: 'Why not.' },
      { type: 'key_rotated', keyId: 'k', keyHash: 'two', issuedTo },
      { type: 'halt_placed', haltId: 'halt_2', lostSeal: 'seal' },
      { type: 'halt_lifted', haltId: 'halt_1' },
      { type: 'settings_published', hash: 'h', settingsHash: 's', budgets, alerts, roles },
      { type: 'signed_out', signInId: 'one', expiresAt: '1970-01-01T00:00:07.000Z' },
      { type: 'signed_out', signInId: 'two', expiresAt: '2030-01-01T00:00:00.000Z' },
      { type: 'key_revoked', keyId: 'k' },
    ],
  ],
  'key-use.1': ['97b4da935415', ['a', 'b', 'a'].map((keyId) => ({ type: 'key_used', keyId }))],
  'legal-holds.2': [
    'a78981deae51',
    [
      { type: 'legal_hold_placed', legalHoldId: 'a', runId: 'r', runIds: ['r'], reason: 'Case 7.' },
      { type: 'legal_hold_placed', legalHoldId: 'b', subjectHash: 'h', runIds: ['s'] },
      ...['e', 'f', 'e'].map((erasureId, at) => ({ type: 'clearance_given', erasureId, runIds: [`${at}`] })),
      { type: 'legal_hold_released', legalHoldId: 'a' },
      { type: 'clearance_closed', erasureId: 'f' },
    ],
  ],
  'memory.2': [
    '433295935144',
    [
      ...['a', 'b', 'c', 'd'].map((id) => ({ type: 'note_kept', id, ...note })),
      { type: 'note_forgotten', id: 'b' },
      { type: 'note_deleted', id: 'c' },
      { type: 'note_kept', id: 'e', ...note, tainted: true, expiresAt: '2030-01-01T00:00:00.000Z' },
    ],
  ],
  'queue.2': [
    '08c7a0ccd0d6',
    [
      { type: 'thread_claimed', owner: 'k' },
      { type: 'thread_bound', keyHash: 'h' },
      ...[2, 3].map((version) => ({
        type: 'thread_assigned',
        definition: 'shop',
        rollout: { version, side: 'baseline', traffic: 10, unit: 'a' },
      })),
      ...['a', 'b', 'c'].map((entry) => ({ type: 'queue_joined', entry })),
      { type: 'queue_left', entry: 'a', hadTurn: true },
      { type: 'queue_left', entry: 'c', hadTurn: false },
    ],
  ],
  'review.1': ['c817e82fa6ad', ['a', 'b'].map((runId) => ({ type: 'review_held', runId }))],
  'signals.1': [
    '460b4402efe7',
    [
      ...['a', 'b'].map((definition) => ({
        type: 'waiter_joined',
        runId: 'r',
        callId: `call_${definition}`,
        definition,
        until: '2030-01-01T00:00:00.000Z',
      })),
      { type: 'signal_received', seq: 2, id: 'one', definitions: ['a'] },
      { type: 'signal_received', seq: 3, id: 'two' },
      { type: 'waiters_left', callIds: ['call_b'] },
    ],
  ],
  'versions.2': [
    'c28e53286c1d',
    [
      { type: 'definition_published', definitionHash: 'one' },
      { type: 'definition_retired' },
      { type: 'definition_published', definitionHash: 'two' },
      { type: 'definition_published', definitionHash: 'three', candidate: true },
      { type: 'rollout_started', version: 3, baseline: 2, traffic: 10 },
      { type: 'rollout_adjusted', version: 3, traffic: 50 },
      { type: 'rollout_promoted', version: 3 },
      { type: 'version_rolled_back', version: 3, to: 2, reason: 'Rude.' },
    ],
  ],
};

test('verifying knows every decider that has checkpoints', () => {
  expect(new Set(Object.values(core).filter((it) => it.checkpoint))).toEqual(new Set(CHECKPOINTED));
});

const folds = CHECKPOINTED.map((decider) => {
  const [hash, bodies] = HISTORIES[decider.checkpoint.fold];
  const events = bodies.map((body, seq) => ({ ...body, by: 'ann', at: new Date(seq * 1000).toISOString() }));
  const whole = events.reduce((state, event) => decider.evolve(state, event), decider.initialState);
  return { ...decider.checkpoint, decider, hash, events, whole };
});

test.for(folds)(
  '$fold comes to the same from a checkpoint at any event',
  ({ decider, schema, events, whole }) => {
    for (let taken = 1; taken <= events.length; taken++) {
      const saved = stateJson(evolveAll(decider, decider.initialState, events.slice(0, taken)));
      expect(evolveAll(decider, schema.parse(JSON.parse(saved)), events.slice(taken))).toEqual(whole);
    }
  },
);

// If this fails, stored checkpoints no longer mean what the fold would come to. Raise its version as well as the hash.
test.for(folds)('$fold has not changed since it got its version', ({ schema, whole, hash }) => {
  const shape = z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });
  expect(hashOf([shape, JSON.parse(stateJson(whole))]).slice(0, 12)).toBe(hash);
});
