const KIB = 1024;
const MIB = 1024 * KIB;

/** Every size that Belay refuses to exceed. */
export const LIMITS = {
  /** One stored event. Larger fields move to content streams. */
  eventBytes: 256 * KIB,
  /** One intent, input included. */
  intentBytes: 1 * MIB,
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
  /** Times that one piece of work may take a worker down before its run is ended. */
  crashes: 10,
  /** One request or reply on the bus. */
  messageBytes: 48 * MIB,
  /** The text of one error in the log. */
  errorLength: 8 * KIB,
} as const;
