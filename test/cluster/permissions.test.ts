// The five services as the documented users, on a NATS without memory storage and, if it has them, with long
// subjects for acknowledgements.
import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { expect, it, onTestFinished } from 'vitest';
import { agentOn, doctor, projectForTest } from '../e2e/doctor-fixture.ts';
import { ADMIN_KEY, SERVICES, settingsFor, until } from '../support/belay.ts';
import { serverIn, textsUnder } from '../support/doc-shell.ts';
import { startModelServer } from '../support/model-server.ts';
import {
  documentedConfig,
  LONG_ACKS,
  NO_MEMORY_STORAGE,
  signedInAs,
  userOf,
} from '../support/nats-permissions.ts';
import { startNats } from '../support/nats.ts';
import { auto } from '../support/scripted.ts';
import { json, startToolServer } from '../support/tool-server.ts';

it('measures a backlog and clears it, is refused nothing, and passes the doctor', async () => {
  const nats = await startNats({ config: documentedConfig() + NO_MEMORY_STORAGE + LONG_ACKS });
  const model = await startModelServer(({ messages, tools }) =>
    tools && messages.at(-1)!.role === 'user' ? { calls: [{ name: 'pay', args: {} }] } : { text: 'Done.' },
  );
  const bank = await startToolServer(() => json({ paid: true }));
  for (const close of [nats.stop, model.close, bank.close]) onTestFinished(close);
  const project = projectForTest({
    'belay.yaml': settingsFor(model),
    'tools/pay.yaml': { name: 'pay', http: { url: bank.url } },
    ...agentOn('default', [auto('pay')]),
  });
  const envOf = (service: string) => ({ BELAY_NATS_URL: signedInAs(nats.url, userOf(service)) });
  const serve = (service: string) => project.serve([service], envOf(service));
  const processes = await Promise.all(['gateway', 'ledger', 'guard', 'tool-executor'].map(serve));
  const [gateway] = processes;

  const runs = await Promise.all(
    ['a', 'b', 'c'].map((intent) => gateway.submit({ definition: 'default', intent })),
  );
  await until(async () => {
    const response = await fetch(`${gateway.url}/metrics`, {
      headers: { authorization: `Bearer ${ADMIN_KEY}` },
    });
    return /^belay_queue_depth\{service="planner",pool="default"\} 3$/m.test(await response.text());
  }, 'the backlog in the metrics');

  const planner = serverIn(textsUnder('guides/securing-nats', 'Setting up and securing NATS')[0], {
    '<password>': 'worker-secret',
    'nats.example.com': new URL(nats.url).host,
  });
  processes.push(await project.serve(planner.services, planner.env));
  for (const { runId } of runs) expect((await gateway.ended(runId)).status).toBe('completed');
  expect(bank.requests).toHaveLength(3);
  const operator = await connect({ servers: nats.url, user: 'ledger', pass: 'ledger-secret' });
  onTestFinished(() => operator.close());
  const { streams } = await jetstreamManager(operator);
  await until(
    async () => (await streams.info('BELAY_WORK')).state.messages === 0,
    'all work to be acknowledged',
  );

  for (const service of SERVICES) {
    const { ok, stdout } = await doctor(project, [service], envOf(service));
    expect(ok, stdout).toBe(true);
  }
  expect(processes.flatMap(({ output }) => output.stderr.match(/.*Permissions Violation.*/g) ?? [])).toEqual(
    [],
  );
});
