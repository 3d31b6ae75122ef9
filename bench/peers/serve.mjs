import { createServer } from 'node:http';

/** Answers each POST of `{intent}` with the outcome of a run. */
export function serve(run) {
  const server = createServer({ keepAliveTimeout: 120_000 }, async (request, response) => {
    const { intent } = JSON.parse(Buffer.concat(await request.toArray()).toString());
    response.end(JSON.stringify(await run(intent)));
  });
  server.listen(0, '127.0.0.1', () =>
    console.log(JSON.stringify({ url: `http://127.0.0.1:${server.address().port}` })),
  );
}
