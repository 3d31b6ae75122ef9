// Follows a guide as a reader would, with its files and its commands. The runtime and the commands run in the test's
// own process, because a start of the built command costs a second.
import { exec } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify, stripVTControlCharacters } from 'node:util';
import { BelayClient } from '@belay/sdk';
import { onTestFinished, vi } from 'vitest';
import { stringify } from 'yaml';
import { reportError } from '../../apps/cli/src/exit.ts';
import { createProgram } from '../../apps/cli/src/program.ts';
import { readSettings, SERVICES } from '../../apps/cli/src/runtime/settings.ts';
import { startRuntime } from '../../apps/cli/src/runtime/start.ts';
import * as version from '../../apps/cli/src/version.ts';
import { ADMIN_KEY, api, ROOT } from './belay.ts';
import { examplesIn } from './doc-examples.ts';

const MODELS =
  "models: { default: { standIn: ./stand-in.js, model: '${MODEL:-}', baseUrl: '${MODEL_URL:-}' }, backup: { standIn: ./stand-in.js } }\n";

/** For a message that `script` lists, or that is itself such a list, it gives those replies in turn. */
export const standIn = (script = {}) => `export default ({ definition, messages }) => {
  const script = ${JSON.stringify(script)};
  const asked = messages.findLastIndex(({ role }) => role === 'user');
  const [text] = messages[asked].text.split('\\n');
  const replies = script[definition] ?? script[text] ?? (text.startsWith('[{') ? JSON.parse(text) : []);
  return replies[messages.slice(asked).filter(({ role }) => role === 'assistant').length] ?? 'Done.';
};`;

export const calling = (tool, args = {}) => ({ calls: [{ tool, args }] });

export const examplesOf = (guide: string) => examplesIn(`docs/guides/${guide}.md`);

/** The guide's YAML files, by path. */
export const filesOf = (guide: string) =>
  Object.fromEntries(
    examplesOf(guide).flatMap(({ file, text }) => (file?.endsWith('.yaml') ? [[file, text]] : [])),
  );

/** The guide's command lines in their order, without comments. */
export const commandsOf = (guide: string) =>
  examplesOf(guide)
    .flatMap(({ language, text }) =>
      language === 'sh' ? text.replaceAll('\\\n', '').trim().split('\n') : [],
    )
    .map((line) => line.replace(/ +# .*/, ''));

async function inThisProcess(line: string) {
  const words = [...line.matchAll(/(['"])(.*?)\1|\S+/g)].map(([word, , quoted]) => quoted ?? word);
  let printed = '';
  const spies = [process.stdout, process.stderr].map((stream) =>
    vi.spyOn(stream, 'write').mockImplementation((text, written) => {
      printed += text;
      if (typeof written === 'function') written();
      return true;
    }),
  );
  // A command's handlers of Ctrl-C would outlive it here.
  const on = process.on.bind(process);
  const handlers = vi
    .spyOn(process, 'on')
    .mockImplementation((name, handler) => (String(name).startsWith('SIG') ? process : on(name, handler)));
  const refused = await createProgram('0.0.0')
    .parseAsync(words.slice(1), { from: 'user' })
    .then(() => undefined, reportError);
  const code = refused ?? process.exitCode ?? 0;
  process.exitCode = undefined;
  for (const spy of [...spies, handlers]) spy.mockRestore();
  return { code, printed: stripVTControlCharacters(printed) };
}

/** Runs a command line with its `<placeholders>` filled in, and gives what it printed. */
export async function type(line: string, values = {}, expectedCode = 0): Promise<string> {
  const filled = line.replace(/<(\w+)>/g, (_, name) => values[name]);
  if (!filled.startsWith('belay ')) return (await promisify(exec)(filled)).stdout;
  const { code, printed } = await inThisProcess(filled);
  if (code !== expectedCode) throw new Error(`\`${filled}\` exited with ${code}:\n${printed}`);
  return printed;
}

export function write(files, folder = 'definitions') {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), typeof content === 'string' ? content : stringify(content));
  }
}

/** Serves these files, or else the example folder, from a new working folder until the test ends. */
export async function serveProject(files?, variables = {}) {
  const [before, dir] = [process.cwd(), mkdtempSync(join(tmpdir(), 'belay-guide-'))];
  process.chdir(dir);
  // Only the built package can find its own manifest by name.
  const versionSpy = vi.spyOn(version, 'packageVersion').mockReturnValue('0.0.0');
  onTestFinished(() => {
    versionSpy.mockRestore();
    vi.unstubAllEnvs();
    process.chdir(before);
    rmSync(dir, { recursive: true, force: true });
  });
  symlinkSync(join(ROOT, 'node_modules'), 'node_modules');
  const settings = files?.['belay.yaml'] ?? '';
  const models = /^models:/m.test(settings) ? '' : MODELS;
  if (files) write({ 'stand-in.js': standIn(), ...files, 'belay.yaml': models + settings });
  else cpSync(join(ROOT, 'definitions'), 'definitions', { recursive: true });
  const environment = {
    BELAY_DATA: join(dir, '.belay'),
    BELAY_ADMIN_KEY: ADMIN_KEY,
    BELAY_DRAIN: '0s',
    ...variables,
  };
  // The developer's own store, bus and model must play no part.
  for (const name of Object.keys(process.env)) if (/^(BELAY|OPENAI)_/.test(name)) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(environment)) vi.stubEnv(name, value);
  const runtime = await startRuntime({
    settings: readSettings(environment),
    environment,
    services: SERVICES,
    mode: 'run',
    // A throwaway runtime would not open the store that a test names.
    throwaway: !('BELAY_STORE_URL' in variables),
  });
  onTestFinished(() => runtime.stop());
  const url = runtime.url!;
  vi.stubEnv('BELAY_URL', url);
  vi.stubEnv('BELAY_KEY', ADMIN_KEY);
  return { url, client: new BelayClient({ url, key: ADMIN_KEY }), ...api(url) };
}
