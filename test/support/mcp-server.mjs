// An MCP server on the official SDK. Run as a program, it serves stdio as its argument says:
// `newest`, `older`, `strict` (older, and exits unless `initialize` comes first) or `stubborn` (must be killed).
import { appendFileSync, closeSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { ProtocolError, Server } from '@modelcontextprotocol/server';
import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio';

export const MCP_SERVER = fileURLToPath(import.meta.url);

export const listed = (name, rest = {}) => ({ name, inputSchema: { type: 'object' }, ...rest });

/** The server with these settings, as a definition names it. */
export function stdioServer(mode = 'newest', env = {}) {
  return { command: process.execPath, args: [MCP_SERVER, mode], env };
}

/**
 * `list(cursor)` gives a page of tools, and `note` hears of each call and cancellation. Whatever its name, a
 * tool does what its arguments say: `hang`, `freeze` its process, turn `deaf`, fail with the `code`, give the `result`, or describe itself.
 */
export function createServer({ list, note }) {
  const server = new Server({ name: 'test', version: '1' }, { capabilities: { tools: {} } });
  server.setRequestHandler('tools/list', ({ params }) => list(params?.cursor));
  server.setRequestHandler('tools/call', async ({ params: { name, arguments: args } }, { mcpReq }) => {
    note({ event: 'called', name, args, pid: process.pid });
    if (args.hang) {
      await new Promise((resolve) => mcpReq.signal.addEventListener('abort', resolve));
      note({ event: 'cancelled', name });
    }
    if (args.freeze) process.kill(process.pid, 'SIGSTOP');
    if (args.deaf) {
      process.stdin.pause();
      closeSync(0);
      setInterval(() => {}, 1000);
    }
    if (args.code) throw new ProtocolError(args.code, 'It went wrong.');
    const revision = mcpReq.envelope?.['io.modelcontextprotocol/protocolVersion'] ?? 'older';
    const structuredContent = { name, revision, pid: process.pid, cwd: process.cwd(), env: process.env };
    return args.result ?? { content: [], structuredContent };
  });
  return server;
}

/** What stdio servers have noted in `file`. */
export function notesIn(file) {
  const lines = readFileSync(file, { encoding: 'utf8', flag: 'a+' }).split('\n');
  return lines.slice(0, -1).map((line) => JSON.parse(line));
}

/** An orphan stays a zombie where nothing reaps it. Until its last thread is gone, its pipes are open. */
export function hasEnded(pid) {
  try {
    process.kill(pid, 0);
    if (process.platform !== 'linux') return false;
    return /^State:\tZ[^]*^Threads:\t1$/m.test(readFileSync(`/proc/${pid}/status`, 'utf8'));
  } catch {
    return true;
  }
}

if (process.argv[1] === MCP_SERVER) {
  const mode = process.argv[2];
  const { TOOLS, NOTES } = process.env;
  const create = () =>
    createServer({
      list: () => ({ tools: TOOLS ? JSON.parse(readFileSync(TOOLS, 'utf8')) : [listed('search')] }),
      note: (entry) => NOTES && appendFileSync(NOTES, `${JSON.stringify(entry)}\n`),
    });
  console.log('A banner\n{"level":"info"}');
  if (mode === 'strict') process.stdin.once('data', (line) => line.includes('initialize') || process.exit(1));
  if (mode === 'stubborn') {
    process.on('SIGTERM', () => {});
    setInterval(() => {}, 1000);
  }
  if (mode === 'newest') serveStdio(create);
  else await create().connect(new StdioServerTransport());
}
