import { readFileSync } from 'node:fs';
import { formatDuration, LIMITS } from '@belay/contracts';
import { FOLDER_LIMITS } from '@belay/definitions';
import { expect, test } from 'vitest';
import { LONGEST_WAIT_MS } from '../apps/gateway/src/runs/run-waits.ts';

/** The constant behind each row of the tables, with words from that row. */
const ROWS = {
  intentBytes: 'An intent,',
  attachmentBytes: 'decoded',
  attachedIntentBytes: 'with its attachments',
  attachments: 'of one tool result',
  promptAttachmentBytes: 'one request to a model',
  metadataBytes: 'metadata',
  idLength: 'onBehalfOf',
  nesting: 'nesting',
  bundleBytes: 'published folder',
  bodyBytes: 'other HTTP body',
  requestsPerSecond: 'for each API key',
  unknownKeysPerSecond: 'unknown API keys',
  sessionRequestsPerSecond: 'for each [session]',
  sessionOpenRequests: 'one session has open',
  sessionInputBytes: "session's `input`",
  sessionMs: '`expiresIn`',
  chatHistoryBytes: '/api/chat',
  watches: 'Open waits',
  waitMs: '`wait`',
  pageItems: '`limit`',
  searchLength: 'in a [search]',
  searchedLength: 'of one text',
  searchedTerms: 'Search terms',
  retriesListed: '`belay retry`',
  modelReplyBytes: "model's reply",
  callsPerStep: 'calls in one step',
  toolResultBytes: "A tool's result",
  eventBytes: 'One event',
  errorLength: 'an error',
  childDepth: 'Child runs',
  pendingCalls: 'Pending calls',
  resultTurns: 'that results start',
  sources: 'whose sources',
  signalBytes: 'of one [signal]',
  signalMs: 'signal is kept',
  signalsOfKey: 'Signals kept',
  waitersOfKey: 'Calls that wait',
  leadUpTurns: 'Earlier turns shown',
  leadUpLength: 'message shown',
  laterMessages: 'Later messages',
  laterMessageLength: 'a later message',
  listItems: "trigger's list",
  crashes: 'crash a worker',
  failuresInARow: 'Failures in a row',
  expressionLength: 'in an expression',
  patternLength: 'regexMatch',
  expressionSteps: 'Steps to evaluate',
  fileBytes: 'One file',
  skillEntries: 'one skill bundles',
  skillBytes: 'text files of one skill',
  expandedBytes: 'aliases',
  files: 'Entries',
  importMs: 'Importing',
  problems: 'Problems',
  openApiBytes: 'One OpenAPI',
  servers: 'MCP servers',
  mcpTools: 'Tools of one',
  mcpListBytes: 'The list of one',
  lockBytes: 'mcp.lock.json',
};

function written(name, value) {
  if (name.endsWith('Ms')) return formatDuration(value);
  if (!name.endsWith('Bytes')) return value.toLocaleString('en-US');
  return value < 2 ** 20 ? `${value / 1024} KiB` : `${value / 2 ** 20} MiB`;
}

test('docs/reference/limits.md states every limit as the code has it', () => {
  // The other limits keep a message on the bus under its own.
  const { messageBytes: _, ...limits } = { ...LIMITS, ...FOLDER_LIMITS, waitMs: LONGEST_WAIT_MS };
  const rows = readFileSync(new URL('../docs/reference/limits.md', import.meta.url), 'utf8')
    .split('\n## ')[1]
    .split('\n')
    .filter((line) => /^\| (?!What |-)/.test(line))
    .map((line) => line.split(/\s*\|\s*/).slice(1, 3));

  expect(Object.keys(ROWS).toSorted()).toEqual(Object.keys(limits).toSorted());
  expect(rows).toHaveLength(Object.keys(ROWS).length);
  for (const [name, words] of Object.entries(ROWS))
    expect(
      rows.filter(([what]) => what.includes(words)).map(([, limit]) => limit),
      name,
    ).toEqual([written(name, limits[name])]);
});
