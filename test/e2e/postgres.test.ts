// The built command on a real PostgreSQL, and `belay store copy` between all three kinds of store.
import { delimiter, join } from 'node:path';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { api, createProject, settingsFor, until } from '../support/belay.ts';
import { inShell, textsUnder } from '../support/doc-shell.ts';
import { startKurrentDouble } from '../support/kurrent-double/index.ts';
import { startModelServer } from '../support/model-server.ts';
import { POSTGRES_PASSWORD, POSTGRES_USER, postgresProgram, startPostgres } from '../support/postgres.ts';
import { json, startToolServer } from '../support/tool-server.ts';
import { describeWithPostgres } from '../support/with-postgres.ts';

const PAY = { definition: 'clerk', intent: 'pay' };

/** An agent that pays once, with approval. */
async function setUp() {
  const model = await startModelServer(({ messages }) =>
    messages.at(-1).role === 'user' ? { calls: [{ name: 'pay', args: {} }] } : { text: 'Done.' },
  );
  const bank = await startToolServer(() => json({ paid: true }));
  const pay = { name: 'pay', input: { type: 'object' }, http: { method: 'POST', url: bank.url } };
  const project = createProject({
    'belay.yaml': settingsFor(model),
    'tools/pay.yaml': pay,
    'agents/clerk.yaml': { name: 'clerk', instructions: 'Help.', tools: ['pay'] },
  });
  onTestFinished(async () => {
    await project.close();
    await Promise.all([model.close(), bank.close()]);
  });
  return { project, bank };
}

async function approve(server, { runId }) {
  const { approvals } = await server.get(`/api/approvals?runId=${runId}`);
  await server.post(`/api/approvals/${approvals[0].approvalId}`, { decision: 'approve' });
  expect(await server.ended(runId)).toMatchObject({ status: 'completed' });
}

const refusal = (words) => ({ code: 2, stderr: expect.stringContaining(words) });

/** Copies, dumps, restores and queries a SQLite store of three runs as the guides say, with the rights that they give. */
async function followTheGuides(project, postgres) {
  const { host, port } = postgres;
  const env = { PATH: postgresProgram('') + delimiter + process.env.PATH, PGHOST: host, PGPORT: `${port}` };
  // The name `belay` is the superuser's here.
  const renamed = {
    'belay:secret@db.example.com': `shop:secret@${host}:${port}`,
    'USER belay': 'USER shop',
    'AUTHORIZATION belay': 'AUTHORIZATION shop',
  };
  const run = async (example) => {
    const login = { PGUSER: POSTGRES_USER, PGPASSWORD: POSTGRES_PASSWORD };
    const { stdout, stderr, failed } = await inShell(project, example, renamed, { ...env, ...login });
    expect(failed, stderr).toEqual([]);
    return stdout;
  };
  const sql = (heading) =>
    `psql -XAt -v ON_ERROR_STOP=1 -d belay <<'SQL'\n${textsUnder('guides/postgres', heading)[0]}SQL\n`;
  const [there, back] = textsUnder('guides/stores', 'Copying a store');
  const [dump, restore] = textsUnder('guides/postgres', 'Backups');
  await postgres.sql('CREATE DATABASE belay');

  await run(sql('Rights') + there + dump + `psql -X -d belay -c 'TRUNCATE belay.records'\n` + restore);

  expect(await run(sql('Querying the log'))).toBe('completed|3\n');
  const [, dumpInCompose] = textsUnder('guides/deploying', 'With PostgreSQL');
  const listed = await run(
    `${dumpInCompose.replace('docker compose exec -T postgres ', '')}pg_restore -l belay.dump`,
  );
  expect(listed).toContain('TABLE DATA belay records');
  expect(await run(back)).toContain('verified and in the same order');
}

describeWithPostgres('Belay on PostgreSQL', () => {
  let postgres;
  beforeAll(async () => void (postgres = await startPostgres()));
  afterAll(() => postgres.stop());

  it('waits for the server, outlives it, and never shows its password', async () => {
    const { project, bank } = await setUp();
    const env = { BELAY_STORE_URL: postgres.freshUrl(), BELAY_LOG_LEVEL: 'debug' };
    expect(await project.belay(['verify'], env)).toMatchObject(refusal('There is no store'));
    await postgres.kill();
    const { output } = project.launch([], env);
    await until(() =>
      output.stderr.includes(`Waiting for the store: PostgreSQL at 127.0.0.1:${postgres.port}`),
    );
    await postgres.restart();
    await until(() => output.stdout.includes('\n'));
    const server = api(JSON.parse(output.stdout).url);
    const waiting = await server.run(PAY);

    await postgres.kill();
    await until(async () => (await server.request('GET', '/readyz')).status === 503);
    const refused = await server.request('POST', '/api/agent-runs', PAY);
    expect(refused.status).toBe(503);
    await postgres.restart();
    await until(async () => (await server.request('GET', '/readyz')).status === 200);
    await approve(server, waiting);
    expect(bank.requests).toHaveLength(1);
    expect(await project.belay(['verify'], env)).toMatchObject({ code: 0 });
    expect(JSON.stringify([output, refused.body])).not.toContain(POSTGRES_PASSWORD);
  });

  it(
    'moves a log through every kind of store and back, and serves only the latest',
    { timeout: 180_000 },
    async () => {
      const { project, bank } = await setUp();
      const double = await startKurrentDouble();
      onTestFinished(() => double.stop());
      const onPostgres = postgres.freshUrl();
      const copy = (from, to) => project.belay(['store', 'copy', '--from', from, '--to', to]);
      const envOf = (url) => (url.startsWith('sqlite:') ? {} : { BELAY_STORE_URL: url });

      let [from, server] = ['sqlite:.belay', await project.serve()];
      for (const to of [onPostgres, double.url, `sqlite:${join(project.dataDir, 'events.db')}`]) {
        const waiting = await server.run(PAY);
        if (from === onPostgres) expect(await copy(from, to)).toMatchObject(refusal('is in use'));
        await server.stop();
        expect(await copy(from, to)).toMatchObject({ code: 0 });
        expect(await project.belay(['serve'], envOf(from))).toMatchObject(
          refusal('was copied to another store'),
        );
        [from, server] = [to, await project.serve([], envOf(to))];
        await approve(server, waiting);
      }
      expect(bank.requests).toHaveLength(3);
      expect((await server.get('/api/agent-runs')).runs).toHaveLength(3);
      await server.stop();
      expect(await project.belay(['verify'])).toMatchObject({ code: 0 });

      expect(await copy(onPostgres, 'sqlite:stale')).toMatchObject(
        refusal('The source was copied to another'),
      );
      const reopened = await project.belay(['store', 'reopen', '--json'], envOf(onPostgres));
      expect(JSON.parse(reopened.stdout)).toEqual({ reopened: true });
      expect(await copy(onPostgres, 'sqlite:stale')).toMatchObject({ code: 0 });

      await followTheGuides(project, postgres);
    },
  );
});
