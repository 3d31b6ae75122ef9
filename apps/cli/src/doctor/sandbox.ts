import type { Bundle } from '@belay/contracts';
import { Sandbox } from '@belay/tools';
import { attempt } from './attempt.ts';
import { fault, ok, skipped, warning, type Checked, type Finding, type Setup } from './finding.ts';

const ADVICE =
  'Install bubblewrap 0.8 or later, and allow unprivileged user namespaces. Under Docker Compose, give the tools ' +
  '`pool: commands` and start the profile `commands`.';

/** Runs `true` in a sandbox. Having none is a fault only if this executor takes a command tool. */
export function checkSandbox(setup: Setup, bundle: Bundle | undefined): Promise<Checked<never>> {
  return attempt(setup, { subject: 'Bubblewrap', advice: ADVICE }, async (signal) => {
    if (!setup.services.includes('tool-executor'))
      return { findings: [skipped('Only a tool-executor runs commands.')] };
    const obstacle = await new Sandbox(setup.environment['PATH'], []).obstacle(signal);
    if (obstacle === undefined) return { findings: [ok('A command ran in the sandbox.')] };
    return { findings: [withoutSandbox(`There is no sandbox (${obstacle})`, setup, bundle)] };
  });
}

function withoutSandbox(lack: string, { settings }: Setup, bundle: Bundle | undefined): Finding {
  if (bundle === undefined) return warning(`${lack}, which any command tool would need.`, ADVICE);
  const { pools, unsandboxed } = settings;
  const taken = bundle.definitions
    .flatMap(({ tools }) => tools)
    .filter(
      ({ connection, pool }) => connection.kind === 'command' && (pools === 'all' || pools.includes(pool)),
    );
  const names = [...new Set(taken.map(({ name }) => name))];
  const refused = names.filter((name) => !unsandboxed.includes(name));
  if (refused.length > 0) return fault(`${lack}, so these tools fail: ${refused.join(', ')}.`, ADVICE);
  if (names.length > 0) return warning(`${lack}, so these run unprotected: ${names.join(', ')}.`, ADVICE);
  return skipped(`${lack}, and this executor takes no command tool.`);
}
