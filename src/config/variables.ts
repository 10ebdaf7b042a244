import { ConfigError } from './error';

export type Variables = Record<string, string | undefined>;

// `$$` is matched first so that it is passed over: in SQL, `$${a}$$` is a dollar-quoted string.
export const REFERENCE = /\$\$|\$\{(\s*)([A-Za-z_]\w*)(?!\w)((?:[^{}\n]|(?<=\$)\{[^{}\n]*\})*)\}/g;

/** What may follow the name: the shell's `:-`, `-`, `:=`, `:?` and `?`, or Spring's bare colon. */
const FALLBACK = /^(?:(:?[-=?]|:(?!\+))(.*))?$/;

/** Replaces each `${NAME}` and `${NAME:-default}` once: what a variable holds is never expanded again. */
export function expandVariables(text: string, lookUp: (name: string) => string | undefined): string {
  return text.replace(REFERENCE, (reference, space: string, name: string | undefined, rest: string) => {
    if (name === undefined) return reference;
    const [form, operator = '', fallback = ''] = FALLBACK.exec(rest) ?? [];
    if (space || form === undefined) {
      throw new ConfigError(`Write \${${name}} or \${${name}:-default}, with nothing else in the braces.`);
    }
    const value = lookUp(name);
    // Not `!== undefined`: a plain object answers to names such as "constructor".
    if (typeof value === 'string' && (value !== '' || !operator.startsWith(':'))) return value;
    if (operator === '' || operator.endsWith('?')) {
      throw new ConfigError(`\${${name}} is not set. Set ${name} in the environment or in .env.`);
    }
    return expandVariables(fallback, lookUp);
  });
}
