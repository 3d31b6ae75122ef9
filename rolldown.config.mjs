import { readFileSync } from 'node:fs';
import { defineConfig } from 'rolldown';
import { licences } from './scripts/licences.mjs';

const { dependencies } = JSON.parse(readFileSync(new URL('package.json', import.meta.url), 'utf8'));
const SHEBANG = '#!/usr/bin/env node';

/** What nearly every start of the command loads. As thousands of files it takes twice as long, so the command inlines it. */
const INLINED = new Set([
  '@marcbachmann/cel-js',
  '@nestjs/common',
  '@nestjs/core',
  '@nestjs/microservices',
  '@nestjs/platform-fastify',
  'ajv',
  'fastify',
  'openai',
  'rxjs',
  'undici',
  'yaml',
  'zod',
]);

/** Nest imports these only when they are used, and Belay uses none. */
const NEST_OPTIONAL_PEERS = new Set([
  '@fastify/multipart',
  '@fastify/static',
  '@fastify/view',
  '@grpc/grpc-js',
  '@grpc/proto-loader',
  '@nestjs/platform-express',
  '@nestjs/websockets',
  'amqp-connection-manager',
  'amqplib',
  'class-transformer',
  'class-validator',
  'ioredis',
  'kafkajs',
  'mqtt',
]);

function packageOf(id) {
  return id.split('/', id.startsWith('@') ? 2 : 1).join('/');
}

function isDependency(id) {
  return Object.hasOwn(dependencies, packageOf(id));
}

/** The `belay` entry must start with a shebang, and no other file needs one. */
const shebang = {
  name: 'shebang',
  renderChunk: (code, chunk) =>
    chunk.isEntry && chunk.name === 'belay' && !code.startsWith('#!') ? `${SHEBANG}\n${code}` : null,
};

const shared = {
  cwd: import.meta.dirname,
  platform: 'node',
  tsconfig: 'tsconfig.json',
  onLog(level, log, report) {
    // Left as a warning, a mistyped import would ship and fail on a user's machine.
    report(log.code === 'UNRESOLVED_IMPORT' ? 'error' : level, log);
  },
  output: {
    format: 'esm',
    // All in one folder: the store finds its worker beside whichever file holds its own code.
    entryFileNames: '[name].js',
    chunkFileNames: '[name]-[hash].js',
    // Nest names providers, and errors name themselves, by their class.
    keepNames: true,
  },
};

/** What users import. It inlines no dependency, so that it shares their copies of Nest and zod. */
export const library = defineConfig({
  ...shared,
  input: {
    index: 'libs/sdk/src/index.ts',
    chat: 'libs/sdk/src/chat.ts',
    nats: 'libs/sdk/src/nats.ts',
    nest: 'libs/sdk/src/nest.ts',
    testing: 'apps/cli/src/test-runtime/index.ts',
  },
  external: isDependency,
  // The test runtime needs at once what the command loads lazily.
  checks: { ineffectiveDynamicImport: false },
});

export const command = defineConfig({
  ...shared,
  input: {
    belay: 'apps/cli/src/main.ts',
    'store-worker': 'libs/store/src/worker.ts',
    'projection-host': 'libs/definitions/src/projections/host.ts',
  },
  external: (id) =>
    NEST_OPTIONAL_PEERS.has(packageOf(id)) || (isDependency(id) && !INLINED.has(packageOf(id))),
  plugins: [shebang, licences],
});

export default [library, command];
