// Which names hold secrets: `belay check` warns of a value written under one, and the executor hides it.

export const REDACTED = '[redacted]';

const SECRET_NAME =
  /(?:^|_|API|ACCESS|PRIVATE)KEYS?(?:_|$)|TOKENS?(?:_|$)|(?:^|_)(?:PASS|PAT)(?:_|$)|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL/i;
/** Names that only speak of secrets: KEY_FILE, TOKEN_URL, SECRET_NAME, MAX_TOKENS, but not MAX_BOT_TOKEN. */
const ABOUT_SECRETS =
  /_(?:FILE|PATH|DIR|NAME|TYPE|PREFIX|TTL)$|TOKEN_(?:URL|ENDPOINT)$|(?:^|_)MAX_(?!\w*(?:KEY|TOKEN|SECRET|PASSWORD)$)/i;
/** Keys that find data, and open nothing. */
const LOOKUP_KEY = /(?:^|[_-])(?:CACHE|IDEMPOTENCY|PARTITION|PUBLIC|ROUTING|SORT)[_-]?KEY$/i;
const SECRET_HEADER =
  /auth(?:orization|entication)?$|cookie|key$|token|secret|password|credential|signature$|jwt/i;

export function isSecretVariable(name: string): boolean {
  return SECRET_NAME.test(name) && !ABOUT_SECRETS.test(name) && !LOOKUP_KEY.test(name);
}

export function isSecretHeader(name: string): boolean {
  return SECRET_HEADER.test(name) && !LOOKUP_KEY.test(name);
}
