// One server that holds the files of all the guides to building an agent, with a scripted model and a small shop.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { parse } from 'yaml';
import { ADMIN_KEY, BELAY, createProject, ROOT } from '../support/belay.ts';
import { examplesIn } from '../support/doc-examples.ts';
import { startMcpServer } from '../support/mcp-http-server.ts';
import { startModelServer } from '../support/model-server.ts';
import { startNats } from '../support/nats.ts';
import { json, startToolServer } from '../support/tool-server.ts';

const PAGES = `agents context checks workflows threads memory child-runs outages models
  attachments sandbox mcp mcp-tools triggers business-outcomes`.split(/\s+/);
const DEFAULT_URL = 'http://127.0.0.1:7400';

const examplesOf = (page) => examplesIn(`docs/guides/${page}.md`);
const linesOf = ({ text }) => text.replaceAll('\\\n', '').trim().split('\n');

/** The shell commands of a page, in order. */
export const commandsOf = (page) =>
  examplesOf(page)
    .filter(({ language }) => language === 'sh')
    .flatMap(linesOf);

/** What a `belay run` asks for. Each start of the command costs a second, so most are sent over HTTP instead. */
export function intentOf(command) {
  const args = [...command.matchAll(/'(.*?)'|\S+/g)].map(([word, quoted]) => quoted ?? word);
  const options = { input: { type: 'string' }, thread: { type: 'string' } } as const;
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  const [, , definition, intent] = positionals;
  return { definition, intent, thread: values.thread, input: JSON.parse(values.input ?? '{}') };
}

function filesFor(model) {
  const examples = PAGES.flatMap(examplesOf).filter(({ file }) => file && !file.endsWith('.mjs'));
  const files = Object.fromEntries(examples.map(({ file, text }) => [file, text]));
  const settings = examples.filter(({ file }) => file === 'belay.yaml').map(({ text }) => parse(text));
  const { models, budgets } = Object.assign({}, ...settings);
  // Each documented model is played by the loopback server, which is told the entry's name.
  const played = Object.keys(models).map((name) => [name, { model: name, baseUrl: model.url }]);
  return {
    ...files,
    'belay.yaml': { models: Object.fromEntries(played), budgets },
    'context/terms.md': 'Returns are free.',
    'reports/q1.txt': 'Sales rose.',
    'agents/payer.yaml': { name: 'payer', tools: [{ name: 'payments.search', authority: 'auto' }] },
    'agents/chaser.yaml': files['agents/chaser.yaml'].replace('0 9 * * 1-5', "'* * * * * *'"),
  };
}

/** Order o-2 is worth 400, and any other 30. The stock cannot be read. */
function startShop() {
  const refunded = new Set();
  return startToolServer(({ path }) => {
    const [, collection, id, action] = path.split('/');
    if (collection === 'stock') return json('Down.', 503);
    if (collection === 'late-orders') return json([{ id: 'late-1' }, { id: 'late-2' }]);
    if (collection !== 'orders') return json({ couponId: 'coupon-17' });
    if (action === 'refund') refunded.add(id);
    return json({ id, total: id === 'o-2' ? 400 : 30, refunded: refunded.has(id) });
  });
}

export async function startGuides(PATH) {
  const scripts = new Map();
  const model = await startModelServer((request) => {
    const said = request.messages.flatMap(({ role, content }) =>
      role === 'user' ? JSON.stringify(content) : [],
    );
    const intents = said.map((text) => [...scripts.keys()].find((intent) => text.includes(intent)));
    const script = scripts.get(intents.findLast(Boolean));
    const reply = script?.replies[script.requests.push(request) - 1] ?? { text: 'Done.' };
    return typeof reply === 'function' ? reply(request) : reply;
  });
  const [shop, nats] = await Promise.all([startShop(), startNats()]);
  const mcp = await startMcpServer('newest', undefined, () => {});
  const project = createProject(filesFor(model), {
    PATH: [PATH, join(ROOT, 'node_modules/.bin')].join(delimiter),
    SHOP_URL: shop.url,
    REPORTS_DIR: 'reports',
    TRACKER_URL: mcp.url,
    TRACKER_TOKEN: 'token-of-the-tracker',
    PAYMENTS_URL: mcp.url,
  });
  symlinkSync(join(ROOT, 'node_modules'), join(project.dir, 'node_modules'));
  const belay = await project.serve([], { BELAY_NATS_URL: nats.url });

  async function shell(command, variables = {}) {
    const script = `belay() { "$NODE" "$BELAY" "$@"; }\n${command.replace(DEFAULT_URL, belay.url)}`;
    const env = {
      PATH,
      NODE: process.execPath,
      BELAY,
      BELAY_URL: belay.url,
      BELAY_KEY: ADMIN_KEY,
      ...variables,
    };
    const child = spawn('sh', ['-c', script], { cwd: project.dir, env, stdio: ['ignore', 'pipe', 'pipe'] });
    const ended = [readText(child.stdout), readText(child.stderr), once(child, 'close')] as const;
    const [stdout, stderr, [code]] = await Promise.all(ended);
    return { code, stdout, stderr };
  }

  return {
    project,
    belay,
    nats,
    shell,

    /** The model gives these replies to the run of `intent`, and then says "Done.". Gives the requests that it gets. */
    script(intent, ...replies) {
      scripts.set(intent, { replies, requests: [] });
      return scripts.get(intent).requests;
    },

    /** Runs the program that a page gives. */
    program(page, variables = {}) {
      const { file, text } = examplesOf(page).find((example) => example.file?.endsWith('.mjs'))!;
      const sdk = pathToFileURL(join(dirname(BELAY), 'index.js'));
      const source = text.replace(DEFAULT_URL, belay.url).replace("'belay-harness'", `'${sdk}'`);
      writeFileSync(join(project.dir, file!), source);
      return shell(`"$NODE" ${file}`, variables);
    },

    async close() {
      await project.close();
      await Promise.all([model.close(), shop.close(), mcp.close(), nats.stop()]);
    },
  };
}
