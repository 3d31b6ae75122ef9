import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { until } from '../../../../test/support/belay.ts';
import { describeWithSandbox, isRunning, needNodeInSandbox } from '../../../../test/support/sandbox.ts';
import { json, startToolServer } from '../../../../test/support/tool-server.ts';
import { createTools } from '../index.ts';
import { invocation, spec } from '../testing/fixtures.ts';
import { KEPT_BYTES } from './output.ts';
import { systemView } from './view.ts';

const DAY_MS = 86_400_000;
const WORKSPACE = { from: 'app', writable: ['src'], network: false };
const writing = (...writable) => ({ workspace: { ...WORKSPACE, writable } });

/** An executor's tools, on folders of the test's own. Given a `root`, it is the same executor after a restart. */
function executor(
  environment,
  {
    root = fs.mkdtempSync(join(tmpdir(), 'belay-box-')),
    unsandboxed = [],
    standingOf = async (_runId) => 'over',
  } = {},
) {
  const [dataDir, definitionsDir] = [join(root, 'data'), join(root, 'definitions')];
  for (const file of ['src/a.txt', 'test/a.txt']) {
    fs.mkdirSync(dirname(join(definitionsDir, 'app', file)), { recursive: true });
    fs.writeFileSync(join(definitionsDir, 'app', file), 'original');
  }
  const commands = { dataDir, definitionsDir, unsandboxed, retentionMs: DAY_MS, standingOf };
  const tools = createTools({ environment, importModule: () => Promise.resolve({}), commands });
  onTestFinished(async () => {
    await tools.close();
    fs.rmSync(root, { recursive: true, force: true });
  });
  const run = (connection, fields = {}) =>
    tools.perform(spec({ kind: 'command', env: {}, readOnly: false, ...connection }), {
      ...invocation(),
      workspace: WORKSPACE,
      ...fields,
    });
  const sh = (script, fields = {}) => run({ argv: ['/bin/sh', '-c', script] }, fields);
  const path = (file, runId = 'run-1') => join(dataDir, 'workspaces', runId, 'files', file);
  const read = (file) => fs.readFileSync(path(file), 'utf8');
  return { root, dataDir, definitionsDir, tools, run, sh, path, read };
}

describeWithSandbox('a command', (PATH) => {
  it('gives its exit code and output, whatever the code', async () => {
    expect(await executor({ PATH }).sh('cat src/a.txt; echo bad >&2; exit 1')).toEqual({
      status: 'ok',
      result: { exitCode: 1, stdout: 'original', stderr: 'bad\n' },
    });
  });

  it.each([
    [['no-such-program'], {}, 'could not be started: no-such-program: No such file'],
    [['./src/a.txt'], {}, 'Permission denied'],
    [['echo', '{{ args.text }}'], { text: 'x'.repeat(3_000_000) }, 'longer than the system allows'],
    [['echo', '{{ args.text }}'], { text: 'a\0b' }, 'NUL'],
    [['echo', '{{ args.text }}'], {}, 'text'],
  ])('surely fails if %j cannot start (%#)', async (argv, args, words) => {
    expect(await executor({ PATH }).run({ argv }, { args })).toEqual({
      status: 'failed',
      transient: false,
      error: expect.stringContaining(words),
    });
  });

  it('gets arguments as text that is never expanded again, and inherits no variable', async (context) => {
    needNodeInSandbox(context);
    const { run } = executor({
      PATH,
      REGION: '{{ args.count }}',
      OTHER: 'inherited',
      PLAIN: 'hush-hush-hush',
    });
    const text = '${OTHER} {{ 1 }} $(true) "a b"';
    const script =
      'console.log(JSON.stringify([process.argv.slice(1), fs.readFileSync(0, "utf8"), process.env]))';
    const env = { NOTE: '${REGION}/{{ args.text }}', API_TOKEN: '${PLAIN}' };
    const argv = ['node', '-e', script, '{{ args.text }}', '{{ args.count }}', '${OTHER}'];
    const { result } = await run({ argv, stdin: '<{{ args.text }}>', env }, { args: { text, count: 2 } });

    expect(JSON.parse(result.stdout)).toEqual([
      [text, '2', '${OTHER}'],
      `<${text}>`,
      {
        NOTE: `{{ args.count }}/${text}`,
        API_TOKEN: '[redacted]',
        PATH: expect.stringMatching(/^\/opt\/node\/bin:/),
        HOME: '/tmp',
        LANG: 'C.UTF-8',
        PWD: '/workspace',
      },
    ]);
    expect(
      (await run({ argv: ['true'], env: { NOTE: '{{ args.text }}' } }, { args: { text: '\0' } })).error,
    ).toContain('NUL');
    expect((await run({ argv: ['true'], env: { NOTE: '${UNSET}' } })).error).toContain(
      'UNSET, which is not set',
    );
  });

  it('keeps whole lines from the start and the end of long output, and need not read its input', async () => {
    const { result } = await executor({ PATH }).run({
      argv: ['seq', '1000000'],
      stdin: 'x'.repeat(1_000_000),
    });
    expect(result.stdout.length).toBeLessThan(2 * KEPT_BYTES + 100);
    expect(result.stdout).toMatch(/^1\n2\n[^]*\n1000000\n$/);
    const [, before, last, after, next] =
      /(\d+)\n(\d+)\n\n\[\d+ bytes are left out here\.\]\n(\d+)\n(\d+)/.exec(result.stdout);
    expect([last - before, next - after]).toEqual([1, 1]);
  });

  it("sees the running Node, and neither Belay's folders nor another run's files", async (context) => {
    needNodeInSandbox(context);
    const { sh, dataDir, definitionsDir, path } = executor({ PATH });
    await sh('echo mine > src/a.txt; echo mine > /tmp/left', { runId: 'run-2' });
    const paths = [
      dataDir,
      definitionsDir,
      path('src', 'run-2'),
      import.meta.dirname,
      '/tmp/left',
      '/home',
      '/root',
    ];
    const { result } = await sh(`node --version; cat src/a.txt; ls -d ${paths.join(' ')}`);
    expect(result.stdout).toBe(`${process.version}\noriginal`);
  });

  it('has no capabilities, and no writable mount but its own', async () => {
    const { result } = await executor({ PATH }).sh('grep CapEff /proc/self/status; cat /proc/mounts');
    expect(result.stdout).toMatch(/^CapEff:\s0+\n/);
    const writable = [...result.stdout.matchAll(/^\S+ (\S+) \S+ rw/gm)].map(([, path]) => path);
    expect(writable.filter((path) => !path.startsWith('/dev/'))).toEqual(['/tmp', '/workspace/src']);
  });

  it('writes only under writable, and not there if the tool or the invocation is read-only', async () => {
    const { run, sh, path, read, root } = executor({ PATH });
    const script = `for file in src/a.txt test/a.txt new.txt ${root}/new.txt; do echo changed > $file; done`;
    await run({ argv: ['sh', '-c', script], readOnly: true });
    await sh(script, { readOnly: true });
    expect(read('src/a.txt')).toBe('original');

    await sh(script);
    expect([read('src/a.txt'), read('test/a.txt')]).toEqual(['changed\n', 'original']);
    expect([path('new.txt'), join(root, 'new.txt')].filter(fs.existsSync)).toEqual([]);
  });

  it('may be given one file, a folder that is not there yet, or everything', async () => {
    const { sh, read, path } = executor({ PATH });
    await sh(
      'echo 1 > src/a.txt; echo 2 > out/deep/b.txt; echo 3 > src/c.txt',
      writing('src/a.txt', 'out/deep'),
    );
    expect([read('src/a.txt'), read('out/deep/b.txt'), fs.existsSync(path('src/c.txt'))]).toEqual([
      '1\n',
      '2\n',
      false,
    ]);
    await sh('rm -r src', { ...writing('.', 'src'), runId: 'run-2' });
    await sh('touch new', { ...writing('.', 'src'), runId: 'run-2' });
    expect(fs.readdirSync(path('.', 'run-2'))).toEqual(['new', 'test']);
  });

  it('gains nothing from the links and renames of an earlier one', async () => {
    const { sh, read, definitionsDir, path } = executor({ PATH });
    const fields = writing('src', 'src/inner');
    await sh(
      `ln -s ../test src/inner; ln -s ${definitionsDir} src/out; ln test/a.txt src/hard; mv src moved`,
      fields,
    );
    expect(fs.readdirSync(path('src'))).toEqual(['a.txt', 'inner', 'out']);

    const { result } = await sh('echo changed > src/inner/a.txt; cat src/out/app/src/a.txt', fields);
    expect(result.stdout).toBe('');
    expect(result.stderr).toContain('Read-only file system');
    expect(read('test/a.txt')).toBe('original');
  });

  it('is refused a writable path that is a link in the source', async () => {
    const { sh, definitionsDir, dataDir } = executor({ PATH });
    fs.symlinkSync(definitionsDir, join(definitionsDir, 'app', 'link'));
    expect((await sh('true', writing('link/new'))).error).toContain(
      'link/new is, or leads through, a symbolic link',
    );
    expect([fs.readdirSync(definitionsDir), fs.readdirSync(join(dataDir, 'workspaces'))]).toEqual([
      ['app'],
      [],
    ]);
  });

  it('reaches a server only if the workspace has the network', async (context) => {
    needNodeInSandbox(context);
    const server = await startToolServer(() => json({}));
    onTestFinished(() => server.close());
    const { run } = executor({ PATH });
    const fetching = { argv: ['node', '-e', `fetch('${server.url}').then((reply) => reply.text())`] };
    expect((await run(fetching)).result.stderr).toContain('ECONNREFUSED');
    expect(server.requests).toEqual([]);
    await run(fetching, { workspace: { ...WORKSPACE, network: true } });
    expect(server.requests).toHaveLength(1);
  });

  it.each(['is aborted', 'exits'])('leaves no process behind when it %s', async (end) => {
    const { sh, path } = executor({ PATH });
    const [controller, tag] = [new AbortController(), randomUUID()];
    const daemon = `setsid sh -c 'touch src/up; sleep 100; : ${tag}' &`;
    const outcome = sh(`${daemon} until [ -e src/go ]; do sleep 0.05; done`, { signal: controller.signal });
    await until(() => fs.existsSync(path('src/up')));
    expect(isRunning(tag)).toBe(true);

    if (end === 'exits') fs.writeFileSync(path('src/go'), '');
    else controller.abort(new Error('It timed out.'));
    expect((await outcome).status).toBe(end === 'exits' ? 'ok' : 'unknown');
    await until(() => !isRunning(tag));
  });

  it('shares one workspace with the others of its run, at once and after a restart', async () => {
    const first = executor({ PATH });
    const earlierCommands = ['b', 'c', 'd'].map((callId) => ({ callId, tool: 'pay' }));
    await Promise.all(earlierCommands.map(({ callId }) => first.sh(`touch src/${callId}`, { callId })));
    const { result } = await executor({ PATH }, { root: first.root }).sh('ls src', { earlierCommands });
    expect(result.stdout).toBe('a.txt\nb\nc\nd\n');
    expect(fs.readdirSync(join(first.dataDir, 'workspaces'))).toEqual(['run-1']);
    expect(fs.readdirSync(join(first.definitionsDir, 'app/src'))).toEqual(['a.txt']);
  });

  it("refuses to run if its run's workspace is missing here, or is another copy", async () => {
    const { sh, path } = executor({ PATH });
    const later = { earlierCommands: [{ callId: 'elsewhere', tool: 'pay' }] };
    const refusal = { status: 'failed', error: expect.stringContaining('this run has used is not here') };
    expect(await sh('true', later)).toMatchObject(refusal);
    expect(fs.existsSync(path('.'))).toBe(false);
    await sh('true');
    expect(await sh('true', later)).toMatchObject(refusal);
  });

  it('names a source that this executor lacks', async () => {
    const outcome = await executor({ PATH }).sh('true', { workspace: { ...WORKSPACE, from: 'gone' } });
    expect(outcome).toMatchObject({
      status: 'failed',
      error: expect.stringContaining('copy the workspace from gone'),
    });
  });

  it('has its workspace removed once the retention has passed since its last use', async () => {
    const { sh, root, path, dataDir, definitionsDir } = executor({ PATH });
    const longAgo = new Date(Date.now() - 2 * DAY_MS);
    await sh(`ln -s ${definitionsDir} src/out; mkdir -p src/shut/in; chmod 0 src/shut`, { runId: 'old' });
    await sh('true');
    for (const runId of ['old', 'run-1']) fs.utimesSync(path('../calls', runId), longAgo, longAgo);
    await sh('true');

    await executor({ PATH }, { root }).tools.close();
    expect(fs.readdirSync(join(dataDir, 'workspaces'))).toEqual(['run-1']);
    expect(fs.readdirSync(definitionsDir)).toEqual(['app']);
  });

  it.each([
    ['its run is open', async (runId) => (runId === 'run-1' ? 'open' : 'over')],
    ['no ledger can say whether its run is open', () => Promise.reject(new Error('No ledger answered.'))],
  ])('keeps its workspace past the retention while %s', async (_why, standingOf) => {
    const { sh, root, path, read } = executor({ PATH });
    await sh('echo changed > src/a.txt');
    const longAgo = new Date(Date.now() - 2 * DAY_MS);
    fs.utimesSync(path('../calls'), longAgo, longAgo);

    await executor({ PATH }, { root, standingOf }).tools.close();
    expect(read('src/a.txt')).toBe('changed\n');
  });

  it('loses its workspace before the retention is over if its run was erased', async () => {
    const { sh, root, path } = executor({ PATH });
    await sh('true');

    await executor({ PATH }, { root }).tools.close();
    expect(fs.existsSync(path('src'))).toBe(true);
    await executor({ PATH }, { root, standingOf: async () => 'erased' }).tools.close();
    expect(fs.existsSync(path('src'))).toBe(false);
  });

  it('stays in the sandbox where there is one, although it is opted out', async () => {
    const { result } = await executor({ PATH }, { unsandboxed: ['pay'] }).sh('pwd');
    expect(result.stdout).toBe('/workspace\n');
  });

  it("does not see a private folder that lies among the system's", () => {
    const inside = fs.realpathSync(join('/usr/share', fs.readdirSync('/usr/share')[0]));
    const options = systemView([inside, '/', tmpdir()]).join(' ');
    expect(options.match(/--tmpfs (\S+) --remount-ro \1/g)).toEqual([
      `--tmpfs ${inside} --remount-ro ${inside}`,
    ]);
  });
});

describe('with no sandbox', () => {
  const environment = { PATH: import.meta.dirname, OTHER: 'inherited' };

  it('a command is refused, unless its own name is opted out', async () => {
    const { sh, dataDir } = executor(environment, { unsandboxed: ['another'] });
    expect(await sh('echo changed > src/a.txt')).toEqual({
      status: 'failed',
      transient: false,
      error: expect.stringMatching(/no sandbox \(bwrap was not found\).*BELAY_UNSANDBOXED=pay/),
    });
    expect(fs.existsSync(dataDir)).toBe(false);
  });

  it('an opted-out command runs in its workspace, and inherits only PATH', async () => {
    const { sh, run, read } = executor(environment, { unsandboxed: ['pay'] });
    expect((await sh('echo "[$OTHER]" > src/a.txt; exit 3')).result.exitCode).toBe(3);
    expect(read('src/a.txt')).toBe('[]\n');
    expect((await run({ argv: ['no-such-program'] })).error).toContain('no-such-program was not found');
  });
});
