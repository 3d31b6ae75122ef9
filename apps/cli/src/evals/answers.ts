// A case's answers, in place of the tools. Every call and read that leaves a runtime comes through `Tools`.
import {
  hashOf,
  messageOf,
  shorten,
  type Bundle,
  type JsonObject,
  type ToolOutcome,
  type ToolSpec,
} from '@belay/contracts';
import type { EvalCase, ToolAnswer } from '@belay/definitions';
import { holds, render } from '@belay/policy';
import { createTools, type Tools, type ToolsOptions } from '@belay/tools';

const SHOWN_ARGS = 300;

const failed = (error: string): ToolOutcome => ({ status: 'failed', error, transient: false });

function fits({ args: wanted = {}, when }: ToolAnswer, args: JsonObject): boolean {
  const hasWanted = Object.entries(wanted).every(
    ([name, value]) => Object.hasOwn(args, name) && hashOf([args[name]]) === hashOf([value]),
  );
  return hasWanted && (when === undefined || holds(when, { args }));
}

/** For one trial. */
export class Answers {
  /** A sentence for each call that the case could not answer. */
  readonly missing = new Set<string>();
  readonly #left: Set<ToolAnswer>;
  readonly #allowed: readonly string[];
  readonly #answeredCalls = new Set<string>();

  constructor({ answers, tools, allow }: EvalCase) {
    this.#left = new Set([...answers, ...Object.entries(tools).map(([tool, result]) => ({ tool, result }))]);
    this.#allowed = allow;
  }

  /** The ledger would perform waits and start children itself, so those that the case answers go to the executor. */
  routed(bundle: Bundle): Bundle {
    const answered = new Set([...this.#left].map(({ tool }) => tool));
    const route = (tool: ToolSpec): ToolSpec => {
      const { kind } = tool.connection;
      const isOurs = kind === 'wait' || (kind === 'agent' && answered.has(tool.name));
      return isOurs ? { ...tool, connection: { kind: 'code', file: 'this case' } } : tool;
    };
    return {
      ...bundle,
      definitions: bundle.definitions.map((it) => ({ ...it, tools: it.tools.map(route) })),
    };
  }

  tools(options: ToolsOptions): Tools {
    let real: Tools | undefined;
    return {
      perform: async (tool, invocation, onLate): Promise<ToolOutcome> => {
        const outcome = this.#answer(tool.name, invocation.args);
        if (outcome) {
          this.#answeredCalls.add(invocation.callId);
          return outcome;
        }
        // An answer leaves no trace in the workspace.
        const earlierCommands = invocation.earlierCommands?.filter(
          (it) => !this.#answeredCalls.has(it.callId),
        );
        real ??= createTools(options);
        return real.perform(tool, { ...invocation, earlierCommands }, onLate);
      },
      close: async (): Promise<void> => real?.close(),
    };
  }

  /** Undefined only where the real tool is to be called. */
  #answer(tool: string, args: JsonObject): ToolOutcome | undefined {
    const miss = (why: string): ToolOutcome => {
      const sentence = `The case has no answer for ${tool} ${shorten(JSON.stringify(args), SHOWN_ARGS)}${why}.`;
      this.missing.add(sentence);
      return failed(sentence);
    };
    try {
      const answer = [...this.#left].find((it) => it.tool === tool && fits(it, args));
      if (answer === undefined) return this.#allowed.includes(tool) ? undefined : miss('');
      if (answer.once) this.#left.delete(answer);
      if (answer.error !== undefined) return failed(answer.error);
      return { status: 'ok', result: render(answer.result ?? null, { args }) };
    } catch (error) {
      return miss(`, since an expression failed: ${messageOf(error)}`);
    }
  }
}
