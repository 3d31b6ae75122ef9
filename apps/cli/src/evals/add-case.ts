// `belay eval add`
import { createHmac, randomBytes } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { codeOf, messageOf, UserError, type Definition } from '@belay/contracts';
import { EVALS_FOLDER } from '@belay/definitions';
import { BUILT_IN_MASKS, Masker } from '@belay/policy';
import { stringify } from 'yaml';
import { load } from '../commands/definitions.ts';
import { withLedger } from '../connection.ts';
import { print, printJson, printNote } from '../terminal/output.ts';
import { safeLine } from '../terminal/safe-text.ts';
import { caseOf } from './recorded-case.ts';
import { readConversation } from './recording.ts';

const HEADER = `# Made from a recorded conversation. Masking finds no names or street addresses, so read this before you commit it.
# \`expect\` holds only what happened. Change it to what should.
`;

/** A case goes into version control, so every built-in mask applies, whatever the agents ask for. */
function maskerFor(definitions: readonly Definition[]): Masker {
  const own = definitions.flatMap(({ privacy }) => privacy?.mask ?? []);
  const distinct = new Map([...BUILT_IN_MASKS, ...own].map((mask) => [JSON.stringify(mask), mask]));
  // Nobody keeps this key, so equal values get one placeholder within the case, and no guess can be tested against it.
  const key = randomBytes(32);
  return new Masker([...distinct.values()], (hash) => createHmac('sha256', key).update(hash).digest('hex'));
}

function create(file: string, text: string): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text, { flag: 'wx' });
  } catch (error) {
    throw new UserError(
      codeOf(error) === 'EEXIST'
        ? `${file} exists already.`
        : `The case could not be written: ${messageOf(error)}.`,
    );
  }
}

export async function addCase(runId: string, options: { name?: string; json?: boolean }): Promise<void> {
  const { dir, bundle, lines } = await load(undefined, { offline: true });
  // The folder may mask more than the versions that the runs were on.
  if (!bundle) throw new UserError(['No case was made, since the folder has errors:', ...lines].join('\n'));
  const runs = await withLedger(({ client }) => readConversation(client, runId));
  const agents = runs.map(({ definition }) => definition);
  const agent = agents[0]?.name ?? '';
  const current = bundle.definitions.filter(({ name }) => agents.some((it) => it.name === name));
  if (!current.some(({ name }) => name === agent)) throw new UserError(`${dir} has no agent named ${agent}.`);

  const { name = `as in run ${runId}` } = options;
  const written = { name, ...maskerFor([...agents, ...current]).object(caseOf(runs)) };
  const inFolder = `${EVALS_FOLDER}/${agent}/${runId}.yaml`;
  const file = join(dir, inFolder);
  create(file, HEADER + stringify([written], { aliasDuplicateObjects: false, lineWidth: 0 }));

  // A placeholder may not fit the input's schema, for one.
  const after = await load(undefined, { offline: true, evals: true });
  for (const [index, line] of after.lines.entries())
    if (after.problems[index]?.file === inFolder) printNote(line);
  if (runs.some(({ events }) => events.some((event) => 'attachments' in event)))
    printNote('The conversation had attachments, which the case leaves out.');
  if (options.json) printJson({ file, agent, name });
  else
    print(
      safeLine(`Wrote ${relative('.', file)}. Read it before you commit it, then run: belay eval ${agent}`),
    );
}
