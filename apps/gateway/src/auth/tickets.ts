import { createCipheriv, createDecipheriv, createHmac, scryptSync } from 'node:crypto';

const CIPHER = 'aes-256-gcm';
const [NONCE_BYTES, TAG_BYTES] = [12, 16];

/** Texts that a browser carries, but can neither read nor change. Every gateway with the same secret opens them. */
export class Tickets {
  readonly #secret: string;
  #keys: { cipher: Buffer; nonce: Buffer } | undefined;

  constructor(secret: string) {
    this.#secret = secret;
  }

  /** The same text gives the same ticket, so a link that holds one stays the same and can be cached. */
  issue(purpose: string, text: string): string {
    const keys = this.#derived();
    const nonce = createHmac('sha256', keys.nonce)
      .update(`${purpose}\n${text}`)
      .digest()
      .subarray(0, NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, keys.cipher, nonce).setAAD(Buffer.from(purpose));
    const hidden = Buffer.concat([cipher.update(text), cipher.final()]);
    return Buffer.concat([nonce, cipher.getAuthTag(), hidden]).toString('base64url');
  }

  /** Undefined unless it was issued, exactly so, for this purpose. */
  open(purpose: string, ticket: string): string | undefined {
    const bytes = Buffer.from(ticket, 'base64url');
    if (bytes.length < NONCE_BYTES + TAG_BYTES || bytes.toString('base64url') !== ticket) return undefined;
    const decipher = createDecipheriv(CIPHER, this.#derived().cipher, bytes.subarray(0, NONCE_BYTES))
      .setAAD(Buffer.from(purpose))
      .setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
    const text = decipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES));
    try {
      return Buffer.concat([text, decipher.final()]).toString();
    } catch {
      return undefined;
    }
  }

  /** Slow on purpose: whoever holds a ticket can test guesses at the secret, which a person may have chosen. */
  #derived(): { cipher: Buffer; nonce: Buffer } {
    if (this.#keys === undefined) {
      const bytes = scryptSync(this.#secret, 'belay tickets', 64);
      this.#keys = { cipher: bytes.subarray(0, 32), nonce: bytes.subarray(32) };
    }
    return this.#keys;
  }
}
