import { ConfigError } from './error';
import { readEndpointUrl } from './urls';

/** Text with values of the row in it, as in `order-{id}`. */
export class Template {
  /** `literals` has one more item than `names`, and the two alternate. */
  constructor(
    readonly literals: string[],
    readonly names: string[],
  ) {}

  fill(valueOf: (name: string) => string): string {
    const filled = this.names.map((name, index) => `${this.literals[index] ?? ''}${valueOf(name)}`);
    return `${filled.join('')}${this.literals.at(-1) ?? ''}`;
  }

  /** The name, where the template is one placeholder and nothing else. */
  get soleName(): string | undefined {
    return this.names.length === 1 && this.literals.join('') === '' ? this.names[0] : undefined;
  }
}

export const VALUE_NAME = String.raw`[\p{L}_][\p{L}\p{N}_-]*`;
const PLACEHOLDER = new RegExp(String.raw`\{(${VALUE_NAME})\}`, 'u');
const DOUBLED = new RegExp(String.raw`\{\{\s*${VALUE_NAME}\s*\}\}`, 'u');

/** A noncharacter, which stands in for a `{` that opens no placeholder. */
const LITERAL_BRACE = '\ufdd0';

/** For what a variable holds: a token with `{id}` in it is still that token. */
export function keepBraces(text: string): string {
  return text.replaceAll('{', LITERAL_BRACE);
}

export function restoreBraces(text: string): string {
  return text.replaceAll(LITERAL_BRACE, '{');
}

export function readTemplate(text: string): Template {
  if (DOUBLED.test(text)) throw new ConfigError('Write a value of the row in single braces, as in {id}.');
  const parts = text.split(PLACEHOLDER);
  return new Template(
    parts.filter((_, index) => index % 2 === 0).map(restoreBraces),
    parts.filter((_, index) => index % 2 === 1),
  );
}

export function readUrlTemplate(text: string): Template {
  const template = readTemplate(text);
  const { literals, names } = template;
  if (names.length > 0 && !/^https?:\/\/[^/?]+[/?]/i.test(literals[0] ?? '')) {
    throw new ConfigError(
      'Must start with a fixed host, as in https://shop.example/orders/{id}. A value of the row may stand only in the path or the query.',
    );
  }
  const sample = template.fill(() => 'x');
  const { username, password } = URL.parse(sample) ?? {};
  if (username || password) {
    throw new ConfigError('Must not hold a user or password. Send them in the header "authorization".');
  }
  readEndpointUrl(sample);
  // Each of these would let the URL's parser read a value as something other than text.
  if (/[#\\{}]|%(?![\da-f]{2})/i.test(literals.join(' '))) {
    throw new ConfigError(
      'Has a #, a \\, a stray % or a brace that is not part of a {name}. Write them as %23, %5C, %25, %7B and %7D.',
    );
  }
  return template;
}
