import { createServer } from 'node:http2';
import { loop } from './calls.mjs';

// The SDK needs this, and Node 20 lacks it.
Promise.withResolvers ??= () => {
  const parts = {};
  parts.promise = new Promise((resolve, reject) => Object.assign(parts, { resolve, reject }));
  return parts;
};
const restate = await import('@restatedev/restate-sdk');

const agent = restate.service({
  name: 'agent',
  handlers: { run: (context, { intent }) => loop(intent, (name, call) => context.run(name, call)) },
});
const server = createServer(restate.createEndpointHandler({ services: [agent] }));
server.listen(0, '127.0.0.1', () =>
  console.log(JSON.stringify({ url: `http://127.0.0.1:${server.address().port}` })),
);
