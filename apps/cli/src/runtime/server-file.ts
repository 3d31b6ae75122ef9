// How client commands find the `belay serve` that uses their data folder, whatever port it took.
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { replaceWhole } from './private-file.ts';

const serverFile = z.object({ url: z.string(), pid: z.int().positive() });

function pathIn(dataDir: string): string {
  return join(dataDir, 'server.json');
}

/** Undefined unless the file is there and its process lives: a killed server leaves its file behind. */
export function readServerFile(dataDir: string): z.infer<typeof serverFile> | undefined {
  try {
    const server = serverFile.parse(JSON.parse(readFileSync(pathIn(dataDir), 'utf8')));
    process.kill(server.pid, 0);
    return server;
  } catch {
    return undefined;
  }
}

/** Returns the function that takes the file away again. A read-only data folder just goes without. */
export function writeServerFile(dataDir: string, url: string): () => void {
  const file = pathIn(dataDir);
  try {
    replaceWhole(file, JSON.stringify({ url, pid: process.pid }));
  } catch {
    return () => {};
  }
  return () => {
    if (readServerFile(dataDir)?.pid === process.pid) rmSync(file, { force: true });
  };
}
