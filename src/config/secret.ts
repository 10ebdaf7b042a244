import { Webhook } from 'standardwebhooks';
import { ConfigError } from './error';

/** The least that Standard Webhooks allows. */
export const LEAST_SECRET_BYTES = 24;
export const MAKE_A_SECRET = 'Make one with: echo "whsec_$(openssl rand -base64 32)"';

/** While a secret is being replaced there are several, with spaces between them. */
const eachOf = (secrets: string) => secrets.split(/\s+(?=whsec_)/);
const keyOf = (secret: string) => secret.replace(/^whsec_/, '');

/**
 * The Standard Webhooks libraries agree on padded base64 only. Given other text, some throw and some drop
 * the odd characters, so no choice of key would verify everywhere.
 */
export function readSecret(secrets: string): string {
  const isBase64 = (key: string) => key !== '' && Buffer.from(key, 'base64').toString('base64') === key;
  if (eachOf(secrets).map(keyOf).every(isBase64)) return secrets;
  throw new ConfigError(`Must be a Standard Webhooks secret: whsec_ and then base64. ${MAKE_A_SECRET}`);
}

export function joinSecrets(secrets: string[]): string {
  return secrets.map((secret, index) => (index === 0 ? secret : `whsec_${keyOf(secret)}`)).join(' ');
}

export function isShortSecret(secrets: string): boolean {
  return eachOf(secrets).some((secret) => Buffer.from(keyOf(secret), 'base64').length < LEAST_SECRET_BYTES);
}

/** Signs requests so that a receiver's Standard Webhooks library verifies them, given any one of the secrets. */
export function signer(secrets: string): Pick<Webhook, 'sign'> {
  const signers = eachOf(readSecret(secrets)).map((secret) => new Webhook(secret));
  return { sign: (...signed) => signers.map((each) => each.sign(...signed)).join(' ') };
}
