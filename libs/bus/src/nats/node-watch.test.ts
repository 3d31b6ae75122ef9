import { expect, it, onTestFinished, vi } from 'vitest';
import { recordingLogger } from '../testing/helpers.ts';
import { NodeWatch } from './node-watch.ts';

const led = (watch) => watch.noteStream({ name: 'test', leader: 'b' });
const leaderless = (watch) => watch.noteStream({ name: 'test' });
const unclustered = (watch) => watch.noteStream(undefined);
const refused = (watch) => watch.noteFailure(new Error('Permissions Violation'));

it.for([
  ['leaves a node on which the stream stays without a leader', [leaderless, leaderless, leaderless], 1],
  ['waits out an election', [leaderless, leaderless, led, leaderless], 0],
  ['stays on a server that is in no cluster', [unclustered, unclustered, unclustered], 0],
  ['stays on a node that refuses', [refused, refused, refused], 0],
])('%s', ([, looks, moves]) => {
  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => void vi.useRealTimers());
  const connection = {
    getServer: () => 'a',
    getServers: () => [{ listen: 'a' }, { listen: 'b' }],
    setServers() {},
    reconnect: vi.fn(async () => {}),
  };
  const watch = new NodeWatch(connection, recordingLogger());
  for (const look of looks) {
    look(watch);
    vi.advanceTimersByTime(3000);
  }
  expect(connection.reconnect).toHaveBeenCalledTimes(moves);
});
