import type { CommandRun } from '@belay/contracts';
import { allCalls, type RunState } from './state.ts';

/** The calls that are known to have run in the run's workspace. */
export function commandsRun(state: RunState): CommandRun[] {
  const { workspace, tools } = state.pinned.definition;
  if (workspace === undefined) return [];
  const commands = new Set(
    tools.filter(({ connection }) => connection.kind === 'command').map(({ name }) => name),
  );
  return allCalls(state).flatMap(({ callId, attempts }) =>
    attempts
      .filter(({ tool, fate }) => fate === 'ok' && commands.has(tool))
      .map(({ tool }) => ({ callId, tool })),
  );
}
