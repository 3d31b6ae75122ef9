// Installs the servers and the model, without root. What is there already is kept.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { readdir, readFile, rm } from 'node:fs/promises';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { findProgram } from '../../scripts/programs.mjs';
import { BASE_MODEL, BLOBS, LIVE_DIR, MANIFEST, programOf, startBareOllama } from './servers.mjs';

const REPOSITORY = 'HuggingFaceTB/SmolLM2-1.7B-Instruct';
const FILES = [
  'config.json',
  'generation_config.json',
  'model.safetensors',
  'special_tokens_map.json',
  'tokenizer.json',
  'tokenizer_config.json',
];
const PACKAGES = {
  hub: { spec: 'huggingface_hub=1.32.0', program: 'hf' },
  ollama: { spec: 'ollama=0.24.0=cpu*', program: 'ollama' },
  'llama.cpp': { spec: 'llama.cpp=9222=cpu*', program: 'llama-server' },
};
const STEP_TIMEOUT_MS = 1_800_000;

export class DownloadRefused extends Error {}

const run = (program, args) =>
  promisify(execFile)(program, args, { timeout: STEP_TIMEOUT_MS, maxBuffer: 2 ** 26 });

async function install(name) {
  const { spec, program } = PACKAGES[name];
  if (existsSync(programOf(name, program))) return;
  const micromamba = findProgram('micromamba');
  if (!micromamba) throw new Error(`Installing ${spec} from conda-forge needs micromamba on PATH.`);
  console.log(`Installing ${spec} into ${LIVE_DIR}`);
  await run(micromamba, ['create', '--yes', '--prefix', join(LIVE_DIR, name), '-c', 'conda-forge', spec]);
}

async function download(folder) {
  await install('hub');
  console.log(`Downloading ${REPOSITORY} (3.4 GB)`);
  try {
    await run(programOf('hub', 'hf'), ['download', REPOSITORY, ...FILES, '--local-dir', folder]);
  } catch (error) {
    // The client words a refusal as it does an outage, so the hub is asked which it was.
    const url = `${process.env.HF_ENDPOINT || 'https://huggingface.co'}/${REPOSITORY}/resolve/main/model.safetensors`;
    const { status } = await fetch(url, { method: 'HEAD' }).catch(() => ({}));
    if (![401, 403, 404].includes(status)) throw error;
    throw new DownloadRefused(`The download of ${REPOSITORY} was refused with status ${status}.`);
  }
}

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Ollama converts the weights, also for llama.cpp. */
async function importModel() {
  const weights = join(LIVE_DIR, 'weights');
  await download(weights);
  await install('ollama');
  console.log('Quantising the model');
  const ollama = await startBareOllama(await freePort());
  try {
    await ollama.create(BASE_MODEL, `FROM ${weights}\n`, '--quantize', 'q8_0');
  } finally {
    await ollama.stop();
  }
  await rm(weights, { recursive: true });
  await removeUnusedBlobs();
}

/** Ollama leaves 6 GB behind: its copy of the weights, and the model before it was quantised. */
async function removeUnusedBlobs() {
  const manifest = await readFile(MANIFEST, 'utf8');
  for (const blob of await readdir(BLOBS))
    if (!manifest.includes(blob.replace('-', ':'))) await rm(join(BLOBS, blob));
}

export async function setUp(server) {
  if (!existsSync(MANIFEST)) await importModel();
  await install(server);
}
