import { existsSync } from 'node:fs';
import type { Bundle } from '@belay/contracts';
import { formatProblem, loadFolder } from '../folder-reading.ts';
import { count } from '../views/format.ts';
import { attempt } from './attempt.ts';
import { fault, ok, skipped, warning, type Checked, type Setup } from './finding.ts';

const ADVICE = 'Run `belay check`, which lists every mistake with its likely fix.';

/** Reads the folder, which names the models and the command tools. */
export function checkDefinitions(setup: Setup): Promise<Checked<Bundle>> {
  const { settings, environment, services } = setup;
  const dir = settings.definitionsDir;
  return attempt(setup, { subject: `The code or an MCP server of ${dir}`, advice: ADVICE }, async () => {
    if (services.every((service) => service === 'guard' || service === 'gateway'))
      return { findings: [skipped('These services read no definitions folder.')] };
    if (!existsSync(dir)) {
      const advice = 'Set BELAY_DEFINITIONS to yours, or make one with `belay init`.';
      return { findings: [warning(`There is no definitions folder at ${dir}.`, advice)] };
    }
    const { bundle, problems } = await loadFolder(dir, { environment });
    if (bundle)
      return {
        findings: [ok(`${dir} holds ${count(bundle.definitions.length, 'definition')}.`)],
        facts: bundle,
      };
    const errors = problems.filter(({ severity }) => severity === 'error').map(formatProblem);
    return { findings: [fault(`${dir} has ${count(errors.length, 'error')}, first ${errors[0]}`, ADVICE)] };
  });
}
