import { dirname } from 'node:path';
import { namingKeyIdOf, wrongNamingKey } from '@belay/ledger';
import { namingKeySourceOf } from '../runtime/naming-key.ts';
import { attempt } from './attempt.ts';
import { fault, ok, skipped, warning, type Checked, type Finding, type Setup } from './finding.ts';
import { judgeMode } from './signing-key.ts';
import type { StoreFacts } from './store.ts';
import { whyNotWritable } from './writable.ts';

const ADVICE = "Set BELAY_NAMING_KEY_FILE to this store's naming key, where this user can read it.";

export function checkNamingKey(setup: Setup, store: StoreFacts | undefined): Promise<Checked<never>> {
  return attempt(setup, { subject: 'The naming key', advice: ADVICE }, async () => {
    if (!setup.services.includes('ledger'))
      return { findings: [skipped('Only a ledger has the naming key.')] };
    const source = namingKeySourceOf(setup.settings);
    const { file, lostId } = source;
    const key = source.read(false);
    const found = key === undefined ? undefined : namingKeyIdOf(key);
    const wanted = store?.namingKeyId;
    if (wanted !== undefined && found !== wanted) {
      const { problem, advice } = wrongNamingKey(file, found, wanted);
      return { findings: [(lostId === wanted ? warning : fault)(problem, advice)] };
    }
    if (found === undefined) return { findings: [judgeLack(file, store)] };
    return {
      findings: [ok(`${file} holds ${wanted ? "this store's" : 'the'} key ${found}.`), ...judgeMode(file)],
    };
  });
}

function judgeLack(file: string, store: StoreFacts | undefined): Finding {
  const problem = whyNotWritable(dirname(file));
  if (problem !== undefined)
    return fault(`There is no key at ${file}, and none can be made. ${problem}`, ADVICE);
  if (store) return ok(`There is no key yet. The first start makes ${file}; back it up then.`);
  return warning(`There is no key at ${file}, and the store did not say whether it has had one.`, ADVICE);
}
