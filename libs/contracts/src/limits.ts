const KIB = 1024;
const MIB = 1024 * KIB;

/** Every size that Belay refuses to exceed. A test keeps docs/reference/limits.md equal to these. */
export const LIMITS = {
  /** The newest that an approval lists, and how much of each. */
  laterMessages: 20,
  laterMessageLength: 2000,
  /** The values whose sources one verdict records. Every value is judged all the same. */
  sources: 100,
  /** One stored event. Larger fields move to content streams. */
  eventBytes: 256 * KIB,
  /** One intent, input included, apart from its attachments' data. */
  intentBytes: 1 * MIB,
  /** The attachments of one intent or of one tool result, together and decoded. */
  attachmentBytes: 20 * MIB,
  attachments: 100,
  /** An intent with its attachments, as one HTTP body. */
  attachedIntentBytes: 32 * MIB,
  /** The attachments in one request to a model. As base64 they fit the 32 MB that Anthropic takes. */
  promptAttachmentBytes: 22 * MIB,
  metadataBytes: 16 * KIB,
  /** Intent ids, thread names and `onBehalfOf`. */
  idLength: 256,
  /** Arrays and objects inside one another, in inputs, arguments and results. */
  nesting: 64,
  toolResultBytes: 16 * MIB,
  modelReplyBytes: 4 * MIB,
  callsPerStep: 128,
  /** The list that one firing of a trigger reads. */
  listItems: 10_000,
  /** Child runs inside one another. */
  childDepth: 4,
  /** The calls of one thread that wait in the background. */
  pendingCalls: 10,
  /** Turns in a row that results start, each from a call of the one before. */
  resultTurns: 10,
  /** The data of one signal, and how long it is kept for a wait that has not begun. */
  signalBytes: 64 * KIB,
  signalMs: 7 * 86_400_000,
  /** For one event and key. */
  signalsOfKey: 1000,
  waitersOfKey: 10_000,
  /** Earlier turns of a thread that an approver is shown, and the characters of each message. */
  leadUpTurns: 10,
  leadUpLength: 4000,
  /** Times that one piece of work may take a worker down before its run is ended. */
  crashes: 10,
  /** Failed attempts at a model call, or at the reads of one step, before a run stops waiting for an outage to end. */
  failuresInARow: 1000,
  /** One request or reply on the bus. */
  messageBytes: 48 * MIB,
  /** The text of one error in the log. */
  errorLength: 8 * KIB,
  expressionLength: 8192,
  patternLength: 1024,
  /** The work of evaluating one expression once. Lowering it would change how stored runs replay. */
  expressionSteps: 5_000_000,
  /** A published folder, as one HTTP body. */
  bundleBytes: 32 * MIB,
  /** An HTTP body that has no limit of its own. */
  bodyBytes: 256 * KIB,
  /** For each key at each gateway, unless `BELAY_RATE_LIMIT` says otherwise. */
  requestsPerSecond: 5000,
  /** For all unknown keys together at each gateway. */
  unknownKeysPerSecond: 100,
  /** For each session at each gateway, unless `BELAY_SESSION_RATE_LIMIT` says otherwise. */
  sessionRequestsPerSecond: 20,
  sessionOpenRequests: 32,
  /** It travels in the token, and so in a header. */
  sessionInputBytes: 4 * KIB,
  sessionMs: 7 * 86_400_000,
  /** What a page posts to the chat, apart from its files' data. */
  chatHistoryBytes: 4 * MIB,
  /** Waits and event streams that one gateway holds open. */
  watches: 10_000,
  pageItems: 1000,
  searchLength: 256,
  /** How much of one text a search can find, and how many words and pairs or triples of words in one event. */
  searchedLength: 16_384,
  searchedTerms: 20_000,
  /** The runs that one `belay retry` chooses from. */
  retriesListed: 100_000,
  /** The tools of one MCP server. */
  mcpTools: 1000,
  mcpListBytes: 4 * MIB,
} as const;
