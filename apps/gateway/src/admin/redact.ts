// Hides the secrets that an author wrote into a definition in place of a `${VAR}`.
import {
  REDACTED,
  type Auth,
  type Definition,
  type McpServer,
  type ModelConfig,
  type ToolSpec,
} from '@belay/contracts';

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
  return {
    ...model,
    baseUrl: redactUrl(model.baseUrl),
    apiKey: model.apiKey && redact(model.apiKey),
    headers: model.headers && redactValues(model.headers),
  };
}

function redactTool(tool: ToolSpec): ToolSpec {
  const { connection } = tool;
  switch (connection.kind) {
    case 'code':
    case 'agent':
    case 'memory':
    case 'skill':
    case 'withdraw':
    case 'wait':
      return tool;
    case 'command':
      return { ...tool, connection: { ...connection, env: redactValues(connection.env) } };
    case 'mcp':
      return { ...tool, connection: { ...connection, server: redactServer(connection.server) } };
    case 'http':
      return { ...tool, connection: redactEndpoint(connection) };
    case 'nats': {
      const url = connection.url && redactNatsUrl(connection.url);
      return { ...tool, connection: { ...connection, url, headers: redactValues(connection.headers) } };
    }
  }
}

function redactServer(server: McpServer): McpServer {
  if ('url' in server) return redactEndpoint(server);
  // Servers often take a token or a connection string as an argument, and nothing marks which.
  return { command: server.command, args: server.args.map(redact), env: redactValues(server.env) };
}

function redactEndpoint<Endpoint extends Extract<McpServer, { url: string }>>(endpoint: Endpoint): Endpoint {
  const { url, headers, auth } = endpoint;
  return { ...endpoint, url: redactUrl(url), headers: redactValues(headers), auth: auth && redactAuth(auth) };
}

function redactAuth({ oauth2 }: Auth): Auth {
  const { tokenUrl, clientSecret, params } = oauth2;
  const hidden = { tokenUrl: redactUrl(tokenUrl), clientSecret: redact(clientSecret) };
  return { oauth2: { ...oauth2, ...hidden, params: params && redactValues(params) } };
}

/** It may list several servers, each with credentials and with or without a scheme. */
function redactNatsUrl(url: string): string {
  return url.replace(/^(\w+:\/\/)?.*@/s, `$1${REDACTED}@`);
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
