// The real servers that the live test runs on. Each listens on loopback and calls nobody.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

export const LIVE_DIR = resolve(
  process.env.BELAY_TEST_LIVE_DIR || join(import.meta.dirname, '../../.cache/live'),
);
export const BASE_MODEL = 'smollm2';
export const BLOBS = join(LIVE_DIR, 'models/blobs');
export const MANIFEST = join(LIVE_DIR, 'models/manifests/registry.ollama.ai/library', BASE_MODEL, 'latest');
/** In tokens. Reading a prompt is what takes the time, so the model that must overflow gets the least that shows it. */
const WINDOWS = { roomy: 2048, cramped: 512 };
const START_MS = 120_000;

export const programOf = (folder, name = folder) => join(LIVE_DIR, folder, 'bin', name);

async function start(program, args, env, readyUrl) {
  const child = spawn(program, args, { env, stdio: ['ignore', 'ignore', 'pipe'] });
  let log = '';
  child.stderr.setEncoding('utf8').on('data', (text) => (log = (log + text).slice(-4000)));
  const exited = once(child, 'exit');
  const stop = () => (child.kill(), exited);
  const deadline = Date.now() + START_MS;
  while (!(await fetch(readyUrl).catch(() => undefined))?.ok) {
    if (child.exitCode !== null || Date.now() > deadline) {
      await stop();
      throw new Error(`${program} did not start:\n${log}`);
    }
    await sleep(100);
  }
  return stop;
}

/** `create` makes a model from the text of a Modelfile. */
export async function startBareOllama(port) {
  const home = await mkdtemp(join(tmpdir(), 'belay-ollama-'));
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    OLLAMA_HOST: `127.0.0.1:${port}`,
    OLLAMA_MODELS: join(LIVE_DIR, 'models'),
    OLLAMA_NO_CLOUD: '1',
  };
  const stop = await start(programOf('ollama'), ['serve'], env, `http://127.0.0.1:${port}/api/version`);
  return {
    async create(name, modelfile, ...options) {
      const file = join(home, 'Modelfile');
      await writeFile(file, modelfile);
      const args = ['create', name, '--file', file, ...options];
      await promisify(execFile)(programOf('ollama'), args, { env, maxBuffer: 2 ** 26 });
    },
    async stop() {
      await stop();
      await rm(home, { recursive: true, force: true });
    },
  };
}

async function startOllama(port) {
  const { create, stop } = await startBareOllama(port);
  try {
    // The model's own template has no tools.
    const template = await readFile(join(import.meta.dirname, 'template.gotmpl'), 'utf8');
    for (const [name, tokens] of Object.entries(WINDOWS)) {
      const parameters = `PARAMETER num_ctx ${tokens}\nPARAMETER stop <|im_end|>`;
      await create(name, `FROM ${BASE_MODEL}\nTEMPLATE """${template}"""\n${parameters}\n`);
    }
    return stop;
  } catch (error) {
    await stop();
    throw error;
  }
}

/** It serves the file that Ollama made, under any name. It refuses a long prompt unread, so one window will do. */
async function startLlamaCpp(port) {
  const { layers } = JSON.parse(await readFile(MANIFEST, 'utf8'));
  const { digest } = layers.find(({ mediaType }) => mediaType.endsWith('.model'));
  const options = {
    '--model': join(BLOBS, digest.replace(':', '-')),
    '--chat-template-file': join(import.meta.dirname, 'template.jinja'),
    '--ctx-size': WINDOWS.roomy,
    '--parallel': 1,
    '--host': '127.0.0.1',
    '--port': port,
  };
  const args = ['--jinja', '--offline', ...Object.entries(options).flat().map(String)];
  const env = { PATH: process.env.PATH };
  return start(programOf('llama.cpp', 'llama-server'), args, env, `http://127.0.0.1:${port}/health`);
}

/** Each serves the models `roomy` and `cramped` on a port, and gives the function that stops it. */
export const SERVERS = { ollama: startOllama, 'llama.cpp': startLlamaCpp };
