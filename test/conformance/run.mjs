// Runs the official MCP conformance scenarios against a built Belay on loopback. CONTRIBUTING.md says how.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';

const BELAY = resolve(import.meta.dirname, '../..', process.env.BELAY_BUILD_DIR || 'dist', 'belay.js');
const ON_BOTH = [
  'tools-list',
  'tools-call-simple-text',
  'tools-call-image',
  'tools-call-audio',
  'tools-call-embedded-resource',
  'tools-call-mixed-content',
  'tools-call-error',
  'json-schema-2020-12',
  'dns-rebinding-protection',
];
const SCENARIOS = {
  '2025-11-25': ['server-initialize', 'ping', ...ON_BOTH],
  '2026-07-28': [
    ...ON_BOTH,
    'server-sse-multiple-streams',
    'http-header-validation',
    'server-stateless',
    'caching',
  ],
};
/** Checks within those scenarios that need prompts, resources, logging or requests to the client. */
const NOT_APPLICABLE = new Set([
  'ServerRejectsUndeclaredCapability',
  'MissingCapabilityHttp400',
  'HttpServerNoIndependentRequestsOnStream',
  'ServerNoLogWithoutLogLevel',
  'PromptsListCachingHints',
  'ResourcesListCachingHints',
  'ResourcesTemplatesListCachingHints',
]);

/** The tool cannot send a key. Everything else, `Host` included, passes through untouched. */
function forward(incoming, response, { url, key }) {
  const headers = { ...incoming.headers, authorization: `Bearer ${key}` };
  const outgoing = request(url + incoming.url, { method: incoming.method, headers }, (answer) => {
    response.writeHead(answer.statusCode, answer.headers).flushHeaders();
    answer.pipe(response);
  });
  outgoing.on('error', () => response.destroy());
  response.on('close', () => outgoing.destroy());
  incoming.pipe(outgoing);
}

async function reach(belay, adminKey) {
  for await (const line of createInterface({ input: belay.stdout })) {
    const { url } = JSON.parse(line);
    const response = await fetch(`${url}/api/keys`, {
      method: 'POST',
      headers: { authorization: `Bearer ${adminKey}`, 'content-type': 'application/json' },
      body: JSON.stringify({ name: 'conformance', scopes: ['admin'], definition: 'conformance' }),
    });
    return { url, key: (await response.json()).key };
  }
  throw new Error('Belay did not start.');
}

/** Prints how a scenario went, and tells whether every check that applies passed. */
function report(title, code, output) {
  const failed = [...output.matchAll(/^ {2}- (\w+): .*\n {4}Error: /gm)].map(([, check]) => check);
  const excused = failed.length > 0 && failed.every((check) => NOT_APPLICABLE.has(check));
  const passed = code === 0 || excused;
  console.log(`${passed ? 'ok' : 'FAILED'} ${title}: ${/Passed: .*/.exec(output)?.[0]}`);
  if (excused) console.log(`   not applicable: ${failed.join(', ')}`);
  if (!passed) console.log(output);
  return passed;
}

async function runScenarios(command, revisions, url, cwd) {
  for (const revision of revisions) {
    for (const name of SCENARIOS[revision]) {
      const args = ['server', '--url', url, '--spec-version', revision, '--scenario', name];
      const child = spawn(command, args, { cwd, stdio: ['ignore', 'pipe', 'inherit'] });
      const [output, [code]] = await Promise.all([text(child.stdout), once(child, 'close')]);
      if (!report(`${revision} ${name}`, code, output)) process.exitCode = 1;
    }
  }
}

async function main(command, revisions) {
  const dir = mkdtempSync(join(tmpdir(), 'belay-conformance-'));
  const adminKey = randomUUID();
  const proxy = createServer().listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  const proxyUrl = `http://127.0.0.1:${proxy.address().port}`;
  const belay = spawn(process.execPath, [BELAY, 'serve', '--json'], {
    cwd: dir,
    stdio: ['ignore', 'pipe', 'inherit'],
    env: {
      BELAY_DEFINITIONS: join(import.meta.dirname, 'definitions'),
      BELAY_PORT: '0',
      BELAY_ADMIN_KEY: adminKey,
      BELAY_LOG_LEVEL: 'warn',
      PROXY_URL: proxyUrl,
    },
  });
  const exited = once(belay, 'exit');
  try {
    const target = await reach(belay, adminKey);
    proxy.on('request', (incoming, response) => forward(incoming, response, target));
    await runScenarios(command, revisions, `${proxyUrl}/api/mcp`, dir);
  } finally {
    proxy.close().closeAllConnections();
    belay.kill();
    await exited;
    rmSync(dir, { recursive: true, force: true });
  }
}

const [command, ...chosen] = process.argv.slice(2);
if (command && chosen.every((revision) => Object.hasOwn(SCENARIOS, revision))) {
  await main(resolve(command), chosen.length > 0 ? chosen : Object.keys(SCENARIOS));
} else {
  console.error(`Usage: run.mjs <path of the conformance command> [${Object.keys(SCENARIOS).join(' | ')}]`);
  process.exitCode = 2;
}
