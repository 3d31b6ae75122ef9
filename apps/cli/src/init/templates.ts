// What `belay init` writes. It must run as it is, with no packages installed and no key set.

const SETTINGS = `# yaml-language-server: $schema=.schemas/belay.schema.json
models:
  default:
    model: \${OPENAI_MODEL:-}
    baseUrl: \${OPENAI_BASE_URL:-https://api.openai.com/v1}
    apiKey: \${OPENAI_API_KEY:-}
    standIn: ./stand-in.ts # a script that answers while OPENAI_MODEL is empty
`;

const AGENT = `# yaml-language-server: $schema=../.schemas/agent.schema.json
name: assistant
description: A first agent, with one tool.
instructions: |
  You are a helpful assistant. Use a tool when it helps, and answer briefly.
tools:
  - name: current_time
    authority: auto # change this to review, and each call waits for your approval
`;

const TOOL = `import { defineTool, z } from 'belay-harness';

export const currentTime = defineTool({
  name: 'current_time',
  description: 'Tell the current date and time, in UTC.',
  // A read is safe to repeat. Without this, a tool counts as a write, and is never repeated blindly.
  effect: 'read',
  input: z.object({}),
  execute: () => ({ now: new Date().toISOString() }),
});
`;

const STAND_IN = `// Answers in a model's place, so that the assistant runs with no key. It understands nothing.
import type { StandIn } from 'belay-harness';

const standIn: StandIn = ({ messages, tools }) => {
  const last = messages.at(-1);
  const hasClock = tools.some(({ name }) => name === 'current_time');
  if (hasClock && last?.role !== 'tool') return { calls: [{ tool: 'current_time' }] };
  const found = last?.role === 'tool' ? \` I called \${last.tool} and got: \${last.text}\` : '';
  return [
    \`Hello! I am a stand-in script, not a model.\${found}\`,
    'To use a real model, set OPENAI_MODEL and OPENAI_API_KEY in .env.',
  ].join('\\n');
};

export default standIn;
`;

const CASES = `# yaml-language-server: $schema=../../.schemas/eval.schema.json
# \`belay eval\` plays these through the assistant. No real tool is called.
- name: tells the time from its tool
  turns: [What time is it?]
  tools:
    current_time: { now: '2030-01-15T09:41:00Z' }
  expect:
    - thread.calls.exists(c, c.tool == 'current_time' && c.status == 'ok')
    - output.contains('9:41')
`;

const ENV_EXAMPLE = `# Copy this file to .env. While OPENAI_MODEL is empty, a stand-in script answers.
OPENAI_MODEL=
OPENAI_API_KEY=
# Any OpenAI-compatible server will do.
# OPENAI_BASE_URL=http://127.0.0.1:11434/v1
`;

export const TEMPLATES: Readonly<Record<string, string>> = {
  'definitions/belay.yaml': SETTINGS,
  'definitions/agents/assistant.yaml': AGENT,
  'definitions/tools/current-time.ts': TOOL,
  'definitions/stand-in.ts': STAND_IN,
  'definitions/evals/assistant/time.yaml': CASES,
  '.env.example': ENV_EXAMPLE,
};

/** Both hold secrets. */
export const IGNORED: readonly string[] = ['.belay/', '.env'];
