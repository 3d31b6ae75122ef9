const MIB = 1024 * 1024;

/** Every size that the loader refuses to exceed. */
export const FOLDER_LIMITS = {
  fileBytes: 2 * MIB,
  /** One YAML file, roughly, once every alias is written out. */
  expandedBytes: 16 * MIB,
  /** In each subfolder that is loaded. */
  files: 2000,
  /** What one skill bundles beside its SKILL.md: entries of any kind, and the bytes of its text files. */
  skillEntries: 1000,
  skillBytes: 8 * MIB,
  openApiBytes: 16 * MIB,
  /** MCP servers or OpenAPI documents, and each file that pins their tools. */
  servers: 64,
  lockBytes: 16 * MIB,
  problems: 1000,
  /** For a code file to finish its top-level `await`s. */
  importMs: 30_000,
} as const;

/** For `belay eval`. */
export const EVAL_LIMITS = {
  /** That a case writes out, and that its customer adds. */
  turns: 100,
  repeat: 100,
  /** On each side of one command. */
  trials: 10_000,
  trialMs: 3_600_000,
  /** The stores of trials that did not pass, past those of the latest command. */
  keptTrials: 100,
} as const;

/** For each process that runs projection code. */
export const PROJECTION_LIMITS = {
  /** To start, or to take up a request. */
  startMs: 30_000,
  /** To import one file. */
  importMs: 10_000,
  /** For one call of `key` or `evolve`. */
  eventMs: 5000,
  heapMiB: 512,
  /** The heap, buffers and Node itself together. */
  memoryMiB: 1536,
};
export type ProjectionLimits = Readonly<typeof PROJECTION_LIMITS>;

export function mebibytes(bytes: number): string {
  return `${bytes / MIB} MiB`;
}
