// The shop's server. It serves the page, makes the chat's session, and is the API behind the concierge's tools.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { build } from 'rolldown';
import { cancel, list, refund, Refusal } from './orders.mjs';

const PAGE = join(import.meta.dirname, 'page');
/** A real shop takes this from its own sign-in, and never from what the browser says. */
const customerId = 'ada';

/** `belay` is a `BelayClient` whose key has `runs:write`. The tools send `secret`, which the page never gets. */
export async function createShop(belay, secret) {
  const script = await bundle();
  const tool = (act) => async (request) =>
    request.headers.authorization === `Bearer ${secret}`
      ? asJson(act(await json(request), request.headers['idempotency-key']))
      : asJson({ error: 'Only the concierge may call this.' }, 401);
  const routes = {
    'GET /': () => file('index.html', 'text/html'),
    'GET /shop.css': () => file('shop.css', 'text/css'),
    'GET /shop.js': () => ({ type: 'text/javascript', body: script }),
    'GET /orders': () => asJson(list({ customerId })),
    'POST /session': async () => {
      // The same thread each time, so that a reload finds the conversation again.
      const session = { definition: 'concierge', input: { customerId }, thread: customerId };
      return asJson({ url: belay.url, token: (await belay.createSession(session)).token });
    },
    'POST /tools/list': tool(list),
    'POST /tools/cancel': tool(cancel),
    'POST /tools/refund': tool(refund),
  };
  return createServer((request, response) => {
    void answer(routes, request).then(({ status = 200, type, body }) =>
      response.writeHead(status, { 'content-type': type, 'cache-control': 'no-store' }).end(body),
    );
  });
}

async function answer(routes, request) {
  const route = routes[`${request.method} ${request.url.split('?')[0]}`];
  try {
    return route ? await route(request) : asJson({ error: 'There is no such page.' }, 404);
  } catch (error) {
    return asJson({ error: error.message }, error instanceof Refusal ? 422 : 500);
  }
}

function asJson(value, status = 200) {
  return { status, type: 'application/json', body: JSON.stringify(value) };
}

function file(name, type) {
  return { type, body: readFileSync(join(PAGE, name)) };
}

async function bundle() {
  const { output } = await build({
    input: join(PAGE, 'main.tsx'),
    tsconfig: join(import.meta.dirname, 'tsconfig.json'),
    platform: 'browser',
    transform: { define: { 'process.env.NODE_ENV': '"production"' } },
    // Such as React's "use client", which means nothing in a plain bundle.
    checks: { moduleLevelDirective: false },
    write: false,
  });
  return output[0].code;
}
