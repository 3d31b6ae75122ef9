// Which names hold secrets: `belay check` warns of a value written under one, and the executor hides it.

export const REDACTED = '[redacted]';

const SECRET_NAME =
  /(?:^|_|API|ACCESS|PRIVATE)KEYS?(?:_|$)|TOKENS?(?:_|$)|(?:^|_)(?:PASS|PAT)(?:_|$)|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL/i;
/** Names that only speak of secrets: KEY_FILE, TOKEN_URL, MAX_TOKENS, but not MAX_BOT_TOKEN. */
const ABOUT_SECRETS =
  /_(?:FILE|PATH|DIR)$|TOKEN_(?:URL|ENDPOINT)$|(?:^|_)MAX_(?!\w*(?:KEY|TOKEN|SECRET|PASSWORD)$)/i;
const SECRET_HEADER = /auth(?:orization|entication)?$|cookie|key$|token|secret|password|credential/i;

export function isSecretVariable(name: string): boolean {
  return SECRET_NAME.test(name) && !ABOUT_SECRETS.test(name);
}

export function isSecretHeader(name: string): boolean {
  return SECRET_HEADER.test(name);
}
