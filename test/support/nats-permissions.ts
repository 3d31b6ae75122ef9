// A real nats-server with the configuration that docs/guides/securing-nats.md gives, read from that page.
import { findNatsServer } from '../../scripts/nats-server.mjs';
import { run } from '../../scripts/programs.mjs';
import { filesUnder } from './doc-examples.ts';

const USERS = ['ledger', 'guard', 'worker', 'shop'];

/** As the official Helm chart has it. */
export const NO_MEMORY_STORAGE = 'jetstream { max_memory_store: 0 }\n';

/** Each user's password is `<user>-secret`. */
export function documentedConfig(): string {
  const passwords = USERS.map((user) => `${user.toUpperCase()}_PASSWORD: "${user}-secret"\n`).join('');
  return passwords + filesUnder('docs/guides/securing-nats.md', 'NATS permissions')['nats.conf'];
}

export function signedInAs(url: string, user: string): string {
  return url.replace('//', `//${user}:${user}-secret@`);
}

export function userOf(service: string): string {
  return USERS.includes(service) ? service : 'worker';
}

const version = (await run(await findNatsServer(), ['--version'])).stdout.trim();
const isCurrent = version.localeCompare('nats-server: v2.14', 'en', { numeric: true }) >= 0;

/** Turns on the longer subjects for acknowledgements. Empty for a server that does not have them. */
export const LONG_ACKS = isCurrent ? 'feature_flags { js_ack_fc_v2: true }\n' : '';

/** Skips a test on a server before 2.14. BELAY_TEST_CURRENT_NATS=required forbids that. */
export function needCurrentNats({ task, skip }): void {
  if (isCurrent) return;
  const reason = `it needs nats-server 2.14 or later, and this is ${version}`;
  if (process.env.BELAY_TEST_CURRENT_NATS === 'required') throw new Error(reason);
  process.stderr.write(`Skipped "${task.name}": ${reason}\n`);
  skip(reason);
}
