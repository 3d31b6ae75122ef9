// Hides the secrets that an author wrote into a definition in place of a `${VAR}`.
import { REDACTED, type Definition, type McpServer, type ModelConfig, type ToolSpec } from '@belay/contracts';

/** Only a variable's or an argument's name. Not `${VAR:-default}`, whose default may be the secret. */
const ONLY_A_NAME = /^(Bearer |Basic )?\$?\{\w+\}$/;

export function redactDefinition(definition: Definition): Definition {
  return {
    ...definition,
    models: definition.models.map(redactModel),
    tools: definition.tools.map(redactTool),
  };
}

function redactModel(model: ModelConfig): ModelConfig {
  return { ...model, baseUrl: redactUrl(model.baseUrl), apiKey: model.apiKey && redact(model.apiKey) };
}

function redactTool(tool: ToolSpec): ToolSpec {
  const { connection } = tool;
  switch (connection.kind) {
    case 'code':
    case 'agent':
    case 'memory':
      return tool;
    case 'command':
      return { ...tool, connection: { ...connection, env: redactValues(connection.env) } };
    case 'mcp':
      return { ...tool, connection: { ...connection, server: redactServer(connection.server) } };
    case 'http': {
      const headers = redactValues(connection.headers);
      return { ...tool, connection: { ...connection, url: redactUrl(connection.url), headers } };
    }
  }
}

function redactServer(server: McpServer): McpServer {
  if ('url' in server) return { url: redactUrl(server.url), headers: redactValues(server.headers) };
  // Servers often take a token or a connection string as an argument, and nothing marks which.
  return { command: server.command, args: server.args.map(redact), env: redactValues(server.env) };
}

function redactValues(values: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, redact(value)]));
}

/** By pattern, since a URL with `${VAR}` in it does not parse. */
function redactUrl(url: string): string {
  return url
    .replace(/\/\/[^/?]*@/g, `//${REDACTED}@`)
    .replace(/([?&][^?&=]*=)([^&]+)/g, (_pair, name: string, value: string) => name + redact(value));
}

function redact(value: string): string {
  return ONLY_A_NAME.test(value) ? value : REDACTED;
}
