// The manual's model entries, and the folder in the reference of definitions. Loopback servers play the providers.
import { expect, onTestFinished, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { load } from '../../../../libs/definitions/src/testing/temp-folder.ts';
import { replyAt } from '../../../../libs/models/src/testing/endpoints.ts';
import { eventsOf, until } from '../../../../test/support/belay.ts';
import { examplesIn } from '../../../../test/support/doc-examples.ts';
import { filesOf, serveProject } from '../../../../test/support/guide-project.ts';
import { startModelServer } from '../../../../test/support/model-server.ts';
import { describeWithSandbox } from '../../../../test/support/sandbox.ts';
import { json, startToolServer } from '../../../../test/support/tool-server.ts';

const VARIABLES = {
  OPENAI_API_KEY: 'key-of-openai',
  ANTHROPIC_API_KEY: 'key-of-anthropic',
  AZURE_OPENAI_API_KEY: 'key-of-azure',
  AZURE_RESOURCE: 'shop',
  GEMINI_API_KEY: 'key-of-gemini',
};

/** Where each entry's requests would go, and the header that holds its model key. */
const SENT = {
  default: ['api.openai.com/v1/responses', { authorization: 'Bearer key-of-openai' }],
  anthropic: ['api.anthropic.com/v1/messages', { authorization: 'Bearer key-of-anthropic' }],
  azure: ['shop.openai.azure.com/openai/v1/chat/completions', { 'api-key': 'key-of-azure' }],
  gemini: [
    'generativelanguage.googleapis.com/v1beta/openai/chat/completions',
    { authorization: 'Bearer key-of-gemini' },
  ],
  ollama: ['127.0.0.1:11434/v1/chat/completions', {}],
  'llama-cpp': ['127.0.0.1:8080/v1/chat/completions', {}],
};

const DONE = {
  completions: { choices: [{ finish_reason: 'stop', message: { content: 'Done.' } }] },
  responses: {
    status: 'completed',
    output: [{ type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'Done.' }] }],
  },
  messages: { content: [{ type: 'text', text: 'Done.' }], stop_reason: 'end_turn' },
};

function closedAfter(server) {
  onTestFinished(() => server.close());
  return server;
}

test("each provider's entry has a price, calls a tool and answers, and sends only its own model key", async () => {
  const shop = closedAfter(await startToolServer(() => json('in stock')));
  const provider = closedAfter(
    await startToolServer(({ path, text }) =>
      json(text.includes('in stock') ? DONE[path.split('/').at(-1)!] : replyAt(path)),
    ),
  );
  const shown = filesOf('models')['belay.yaml'];
  const { models } = parse(shown);
  const look = { name: 'look', description: 'Look.', effect: 'read', http: { url: shop.url } };
  const files = (loop) =>
    Object.fromEntries([
      ['tools/look.yaml', stringify(look)],
      ...Object.keys(models).map((name) => [
        `agents/${name}.yaml`,
        stringify({ name, model: name, tools: ['look'], loop }),
      ]),
    ]);
  // A limit on cost loads only for a model whose price is known.
  const { bundle, problems } = await load({ ...files({ maxUsd: 1 }), 'belay.yaml': shown }, VARIABLES);
  expect(problems).toEqual([]);
  // The address that an entry gives or implies becomes a path on the loopback server.
  for (const { name, baseUrl } of bundle!.definitions.flatMap((definition) => definition.models))
    models[name].baseUrl = baseUrl.replace(/^https?:\//, provider.url);
  for (const { baseUrl } of Object.values(models)) expect(baseUrl).toContain(provider.url);
  const belay = await serveProject({ ...files({}), 'belay.yaml': stringify({ models }) }, VARIABLES);

  for (const [name, { model }] of Object.entries(models)) {
    const [address, headers] = SENT[name];
    expect(await belay.run({ definition: name, intent: 'Any hats?' }), name).toMatchObject({
      outcome: 'Done.',
    });
    const requests = provider.requests.splice(0);
    const expected = { path: `/${address}`, headers, body: { model } };
    expect(requests).toMatchObject([expected, expected]);
    expect(JSON.stringify(requests[0].headers).split('key-of-')).toHaveLength(
      Object.keys(headers).length + 1,
    );
  }
});

/** Serves the reference's folder, with `model` behind both of its entries. */
async function serveReference(model, variables) {
  const crm = closedAfter(await startToolServer(() => json({ tier: 'gold' })));
  const examples = examplesIn('docs/reference/definitions.md');
  const files = Object.fromEntries(
    examples.map(({ file, text }) => [file ?? 'skills/make-amends/SKILL.md', text]),
  );
  const settings = parse(files['belay.yaml']);
  for (const entry of Object.values(settings.models)) entry.baseUrl = model.url;
  const belay = await serveProject(
    { ...files, 'belay.yaml': stringify(settings) },
    { CRM_URL: crm.url, CRM_TOKEN: 'token-of-the-crm', ...variables },
  );
  return {
    crm,
    belay,
    run: await belay.run({ definition: 'concierge', intent: 'Help.', input: { memberId: 'm-1' } }),
  };
}

test("the reference's concierge reads its member, asks the copywriter, and issues a coupon", async () => {
  const replies = [
    { calls: [{ name: 'write_copy', args: { intent: 'Say sorry.' } }] },
    { text: '{"subject": "Sorry", "body": "We are."}' },
    { calls: [{ name: 'issue_coupon', args: { value: 5 } }] },
  ];
  const model = closedAfter(await startModelServer(() => replies.shift() ?? { text: 'Done.' }));
  const { crm, belay, run } = await serveReference(model, { OPENAI_MODEL: 'gpt-4o' });

  const approve = async () => {
    const { approvals } = await belay.client.listApprovals({});
    for (const { approvalId } of approvals) await belay.client.decide(approvalId, { decision: 'approve' });
  };
  const ended = await until(async () => {
    await approve();
    const now = await belay.trajectory(run.runId);
    return now.endedAt && now;
  });

  expect(ended.status).toBe('completed');
  expect(crm.requests[0]).toMatchObject({
    path: '/members/m-1',
    headers: { authorization: 'Bearer token-of-the-crm' },
  });
  expect(JSON.stringify(model.requests[0])).toContain('gold');
  expect(JSON.stringify(model.requests[0])).toContain('What to do when a member had a bad experience.');
  expect(eventsOf(ended, 'tool_result')).toMatchObject([
    { tool: 'write_copy', result: { output: { subject: 'Sorry' } } },
    { tool: 'issue_coupon', result: { couponId: expect.any(String) } },
  ]);
});

describeWithSandbox("the reference's stand-in", (PATH) => {
  test('searches the notes, while no model is named', async () => {
    const model = closedAfter(await startModelServer(() => ({ text: 'Not asked.' })));

    const { run } = await serveReference(model, { PATH });

    expect(run.outcome).toMatch(/^I found: [^]*"exitCode":1/);
  });
});
