// `npm run example:chat`: the shop in examples/chat, with a Belay of its own on a fresh data folder.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';
import { createShop } from '../examples/chat/server.mjs';
import { isolatedEnvironment } from './isolated-environment.mjs';

const ROOT = resolve(import.meta.dirname, '..');
const BUILD = resolve(ROOT, process.env.BELAY_BUILD_DIR || 'dist');
const SHOP_PORT = process.env.SHOP_PORT || '7410';
const SHOP_URL = `http://127.0.0.1:${SHOP_PORT}`;
const DATA = mkdtempSync(join(tmpdir(), 'belay-shop-'));

const ENVIRONMENT = {
  ...isolatedEnvironment(process.env.SHOP_DEFINITIONS || join(ROOT, 'examples', 'chat', 'definitions'), DATA),
  BELAY_PORT: process.env.SHOP_BELAY_PORT || '7411',
  BELAY_CORS_ORIGINS: `${SHOP_URL},http://localhost:${SHOP_PORT}`,
  SHOP_URL,
  SHOP_SECRET: randomUUID(),
};

let server;

/** Gives the link that signs one person in to the console. */
async function startBelay() {
  const options = { env: ENVIRONMENT, stdio: ['ignore', 'pipe', 'inherit'] };
  server = spawn(process.execPath, [join(BUILD, 'belay.js'), 'serve'], options);
  for await (const line of createInterface(server.stdout)) {
    const link = /http\S+#code=\S+/.exec(line)?.[0];
    if (link) return new URL(link);
  }
  throw new Error('Belay did not start. If its port is in use, set SHOP_BELAY_PORT to another.');
}

async function startShop(url) {
  const { BelayClient } = await import(pathToFileURL(join(BUILD, 'index.js')).href);
  const admin = new BelayClient({ url, key: readFileSync(join(DATA, 'admin.key'), 'utf8').trim() });
  const { key } = await admin.createKey({ name: 'shop', scopes: ['runs:write'], definition: 'concierge' });
  const shop = await createShop(new BelayClient({ url, key }), ENVIRONMENT.SHOP_SECRET);
  await once(shop.listen(Number(SHOP_PORT), '127.0.0.1'), 'listening').catch((error) => {
    throw new Error(`The shop cannot use the port ${SHOP_PORT} (${error.code}). Set SHOP_PORT to another.`);
  });
}

async function main() {
  let link = await startBelay();
  await startShop(link.origin);
  console.log(`
The shop is open: ${SHOP_URL}
  Ask the concierge to cancel the kettle, then to refund the lamp. A refund above $200 waits for staff.

To be the staff, sign in to the console and open Approvals: ${link.href}
  That link works once, within 10 minutes. After that, sign in with the key in ${join(DATA, 'admin.key')}

To see a crash lose nothing, run this in the middle of an answer: kill -9 ${server.pid}

Unless OPENAI_MODEL is set, a stand-in script that goes by keywords plays the model. Ctrl-C closes the shop.`);
  while ((await once(server, 'exit'))[1] === 'SIGKILL') {
    link = await startBelay();
    console.log(
      `\nBelay was killed, and runs again as process ${server.pid}. A new sign-in link: ${link.href}`,
    );
  }
}

process.on('exit', () => {
  // Its data is thrown away, so it has nothing to finish.
  server?.kill('SIGKILL');
  rmSync(DATA, { recursive: true, force: true, maxRetries: 3 });
});
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(0));

await main().then(
  () => console.error('Belay has stopped, so the shop closes.'),
  (error) => console.error(error.message),
);
process.exit(1);
