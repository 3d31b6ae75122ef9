import { describe, expect, it } from 'vitest';
import { cancel, given, start, type Scenario, type Step } from '../testing/index.ts';
import type { Sequel } from './sequels.ts';

const ask =
  (kind: Sequel['kind']): Step =>
  () => ({ type: 'request_sequel', kind, actor: { name: 'ops' } });
const record =
  (error?: string): Step =>
  ({ state }) => ({ type: 'record_sequel', sequelId: state.sequels[0].sequelId, error });
const ended = (): Scenario => given(start(), cancel);

describe('the run that follows another', () => {
  it('needs a run that has ended', () => {
    given(start()).when(ask('undo')).thenRefused('conflict', 'it has not ended');
  });

  it('stays due until it has started, and is then in the summary', () => {
    const run = ended().when(ask('retry')).then('sequel_requested');
    expect(run.due().map(({ kind }) => kind)).toEqual(['start_sequel', 'wake']);
    run.when(record()).then('sequel_started');
    expect(run.due()).toEqual([]);
    expect(run.state.summary.retriedBy).toBe(run.state.sequels[0].sequelId);
  });

  it('is asked for once, and rules out the other kind', () => {
    const run = ended().given(ask('undo'));
    run.when(ask('undo')).thenNothing();
    run.when(ask('retry')).thenRefused('conflict', 'it was undone by run');
  });

  it('rules out nothing if it could not be started', () => {
    ended().given(ask('undo'), record('shop is retired.')).when(ask('retry')).then('sequel_requested');
  });
});
