// What sets an `mcp_external` definition apart.

/** The tools that the surface has besides its definition's. */
export const MCP_BUILT_INS = { getCall: 'belay_get_call', describe: 'belay_describe' } as const;

/** The fields of a definition that mean something only where a model drives its runs. */
export const MODEL_FIELDS = [
  'triggers',
  'input',
  'output',
  'skills',
  'workflow',
  'verify',
  'memory',
  'thread',
] as const;
