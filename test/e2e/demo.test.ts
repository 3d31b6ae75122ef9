// `npm run demo`. The agents in its folder are tested in actors.test.ts.
import { execFile } from 'node:child_process';
import { cpSync, existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createModuleLoader } from '@belay/definitions';
import Database from 'better-sqlite3';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { ADMIN_KEY, BELAY, createProject, ROOT } from '../support/belay.ts';
import { examplesIn } from '../support/doc-examples.ts';
import { errorReply, startModelServer } from '../support/model-server.ts';

const DEFINITIONS = join(ROOT, 'definitions');
/** A demo is a server and seven commands in a row. */
const SLOW = { timeout: 240_000 };

function closedAfter(resource) {
  onTestFinished(() => resource.close());
  return resource;
}

/** Its stdin stays open and silent, so a demo that waited for a keyboard would never end. */
function demo({ dir }, environment = {}, root = ROOT) {
  const env = { PATH: process.env.PATH, TMPDIR: dir, BELAY_BUILD_DIR: join(BELAY, '..'), ...environment };
  return new Promise((resolve) => {
    const script = join(root, 'scripts', 'demo.mjs');
    const child = execFile(process.execPath, [script], { cwd: dir, env }, (_error, stdout, stderr) =>
      resolve({ code: child.exitCode, stdout, stderr, dataDir: /BELAY_DATA=(.+)/.exec(stdout)?.[1] }),
    );
    onTestFinished(() => void child.kill());
  });
}

/** The README's excerpt: whole lines in order, where a line of `…` stands for any number of them. */
function readmeExcerpt() {
  const { text } = examplesIn('README.md').find(({ language }) => language === 'text')!;
  const literal = text.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&');
  return new RegExp(`^${literal.replaceAll('…\n', '(.*\n)*')}`, 'm');
}

function couponsIn(dataDir) {
  const crm = new Database(join(dataDir, 'crm.sqlite'), { readonly: true });
  try {
    return crm.prepare('SELECT memberId, value FROM coupons ORDER BY rowid').raw().all();
  } finally {
    crm.close();
  }
}

describe('the demo', SLOW, () => {
  it('issues, reviews and refuses, and keeps away from the server and data that it is pointed to', async () => {
    const other = closedAfter(await startModelServer(() => errorReply(500, 'Not for the demo.')));
    const { origin, port } = new URL(other.url);
    const project = closedAfter(createProject());
    writeFileSync(join(project.dir, '.env'), `BELAY_URL=${origin}\nBELAY_KEY=${ADMIN_KEY}\n`);

    const { code, stdout, stderr, dataDir } = await demo(project, {
      BELAY_PORT: port,
      BELAY_DATA: project.dataDir,
    });
    expect(code, stderr).toBe(0);
    expect(stdout).toMatch(readmeExcerpt());
    expect(stdout).toMatch(/This script now approves[^]*approval_decided +approve/);
    expect(stdout).toMatch(
      /run_started[^]*user_intent[^]*context_loaded[^]*model_selected +stand-in[^]*prompt_assembled[^]*reasoning/,
    );
    expect(stdout).toMatch(
      /permission_check[^]*tool_called[^]*tool_result[^]* cost [^]*run_ended +completed/,
    );
    expect(stdout).toContain('A stand-in script, not a model');
    expect(existsSync(join(dataDir, 'server.json')), 'its server has stopped').toBe(false);
    expect(couponsIn(dataDir)).toEqual([
      ['M-1001', 15],
      ['M-1002', 40],
    ]);
    expect(existsSync(project.dataDir)).toBe(false);
  });

  it('goes along with a model that chooses otherwise', async () => {
    const calls = [{ name: 'issue_coupon', args: { memberId: 'M-1004', value: 12 } }];
    const replies = [{ calls }, { text: 'One coupon.' }];
    const model = closedAfter(await startModelServer(() => replies.shift()!));
    const project = closedAfter(createProject());
    writeFileSync(join(project.dir, '.env'), `OPENAI_MODEL=test-model\nOPENAI_BASE_URL=${model.url}\n`);

    const { code, stdout, stderr, dataDir } = await demo(project);
    expect(code, stderr).toBe(0);
    expect(stdout).toMatch(/^refused +none so far/m);
    expect(stdout).not.toContain('stand-in');
    expect(couponsIn(dataDir)).toEqual([['M-1004', 12]]);
  });

  it('fails when policy lets through what it should refuse', async () => {
    const project = closedAfter(createProject());
    for (const path of ['definitions', 'scripts/demo.mjs', 'scripts/isolated-environment.mjs']) {
      cpSync(join(ROOT, path), join(project.dir, path), { recursive: true });
    }
    symlinkSync(join(ROOT, 'node_modules'), join(project.dir, 'node_modules'));
    const file = 'policies/consent.yaml';
    const policy = readFileSync(join(DEFINITIONS, file), 'utf8');
    project.write({ [file]: policy.replace('!lookup.member.consented', 'false') });

    const { code, stderr } = await demo(project, {}, project.dir);
    expect(stderr).toContain('The demo failed: no coupon was refused.');
    expect(code).toBe(1);
  });
});

it.each([
  ['coupons', 'issueCoupon', { memberId: 'M-1001', value: 5 }],
  ['campaigns', 'sendCampaign', { segment: 'gold', subject: 'Hello', body: 'A gift.' }],
  ['tickets', 'transferToPerson', { memberId: 'M-1001', summary: 'Help' }],
])("the CRM's %s get one row for each idempotency key", async (table, tool, args) => {
  vi.stubEnv('BELAY_DATA', closedAfter(createProject()).dataDir);
  const tools = await createModuleLoader(DEFINITIONS)(`tools/${table}.ts`);
  const call = (idempotencyKey) => tools[tool].execute(args, { runId: 'run', idempotencyKey });

  const first = call('a');
  expect(call('b')).not.toEqual(first);
  expect(call('a')).toEqual(first);
});
