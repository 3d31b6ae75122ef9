import { named, type CommandRun } from '@belay/contracts';
import { allCalls, type Call, type RunState } from './state.ts';

/** The calls that the run's workspace must have seen, if it is what the conversation says. */
export function commandsRun(state: RunState): CommandRun[] {
  const { workspace, tools } = state.pinned.definition;
  if (workspace === undefined) return [];
  return allCalls(state).flatMap((call) => {
    const inherited = isInherited(call);
    const made = inherited ? [call] : call.attempts.filter(({ fate }) => fate === 'ok');
    return made.flatMap(({ tool }) => {
      const connection = named(tools, tool)?.connection;
      // A fork can use a fresh copy of the workspace if its origin ran only read-only commands.
      const counts = connection?.kind === 'command' && !(inherited && connection.readOnly);
      return counts ? { callId: call.callId, tool } : [];
    });
  });
}

/** Whether a fresh copy of its workspace would lack what its commands did. */
export function changedWorkspace(state: RunState): boolean {
  return commandsRun(state).some(({ tool }) => {
    const connection = named(state.pinned.definition.tools, tool)?.connection;
    return connection?.kind === 'command' && !connection.readOnly;
  });
}

function isInherited({ attempts, phase }: Call): boolean {
  return attempts.length === 0 && phase.is === 'answered' && phase.status === 'ok';
}
