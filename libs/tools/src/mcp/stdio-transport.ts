// The SDK's own adds to the environment, leaves a server's children running, and hides a failed write.
import { LIMITS, quoteLongIntegers } from '@belay/contracts';
import {
  deserializeMessage,
  serializeMessage,
  type JSONRPCMessage,
  type Transport,
} from '@modelcontextprotocol/client';
import { bareNumbers } from '../bare-numbers.ts';
import type { ProgramAddress } from './address.ts';
import { ServerProcess } from './server-process.ts';
import { UndeliveredError } from './undelivered.ts';
import { WholeLines } from './whole-lines.ts';

export class StdioTransport implements Transport {
  onclose?: Transport['onclose'];
  onerror?: Transport['onerror'];
  onmessage?: Transport['onmessage'];
  // By these two the SDK knows stdio, where a server's silence about the newest revision means an older one.
  readonly pid = null;
  readonly stderr = null;
  readonly #server: ServerProcess;
  readonly #lines = new WholeLines();
  #lastWrite: Promise<unknown> = Promise.resolve();
  #overflowed = false;

  constructor(address: ProgramAddress) {
    this.#server = new ServerProcess(address);
  }

  /** Why the connection is gone. Undefined while it stands. */
  get loss(): string | undefined {
    if (this.#overflowed) return `it sent a message of more than ${LIMITS.messageBytes / 2 ** 20} MiB`;
    return this.#server.obituary;
  }

  async start(): Promise<void> {
    await this.#server.started;
    this.#server.child.stdout.on('data', (chunk: Buffer) => this.#receive(chunk));
    void this.#server.ended.then(() => this.onclose?.());
  }

  /** One at a time: Node joins waiting writes, and would report a failure for those that arrived too. */
  send(message: JSONRPCMessage): Promise<void> {
    const written = this.#lastWrite.then(() => this.#write(bareNumbers(serializeMessage(message))));
    this.#lastWrite = written.catch(() => {});
    return written;
  }

  close(): Promise<void> {
    return this.#server.stop();
  }

  #write(line: string): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#server.child.stdin.write(line, (error) => {
        if (error) reject(new UndeliveredError('its program takes no more input', { cause: error }));
        else resolve();
      });
    });
  }

  #receive(chunk: Buffer): void {
    if (this.#overflowed) return;
    if (this.#lines.heldBytes + chunk.length > LIMITS.messageBytes) {
      this.#overflowed = true;
      void this.close();
      return;
    }
    for (const line of this.#lines.add(chunk).split('\n').slice(0, -1)) {
      try {
        this.onmessage?.(deserializeMessage(quoteLongIntegers(line)));
      } catch {
        // A line that is no message, such as a log entry.
      }
    }
  }
}
