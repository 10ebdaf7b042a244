import { ConfigError } from './error';
import { findDamage, tidyText } from './text-file';
import { expandVariables, type Variables } from './variables';

export interface EnvEntry {
  value: string;
  line: number;
  /** Why it has no value. The file is shared with other programs, so this matters only if we use the name. */
  problem?: string;
}

const SKIPPED = /[^\S\n]*(?:#[^\n]*)?(?:\n|$)/y;
const NAME = /[^\S\n]*(?:export[ \t]+)?([\w.-]+)(?:[^\S\n]*=|:[ \t])/y;
const QUOTED = /[^\S\n]*("(?:\\[^]|[^"\\])*"|'[^']*'|`[^`]*`)[^\S\n]*(?:#[^\n]*)?(?:\n|$)/y;
const UNQUOTED = /(?![^\S\n]*["'`])([^\n]*)\n?/y;
const REST_OF_LINE = /([^\n]*)\n?/y;
/** The name in a line that was meant to set one, as in `set NAME=value` or `NAME value`. */
const MEANT_NAME = /^\s*(?:(?:export|setx?|env|declare -x|-)\s+|\$env:|\$)?["']?([\w.-]+)/i;
/** One word that is no section, comment, shell keyword or bare NAME: likely the rest of the value above it. */
const WRAPPED_VALUE = /^\s*(?![[;]|\/\/|(?:[A-Z][A-Z\d_]*|fi|else|done|-+|=+)\s*$)\S+\s*$/;
const ESCAPES: Record<string, string> = { n: '\n', r: '\r' };

/**
 * Reads a .env file. The dotenv package and Node's own parser skip a line that they cannot read, and cut
 * a password at its `#`, without a word; this one names the line. `${NAME}` reads `outer`, then earlier lines.
 */
export function parseEnvFile(source: string, file: string, outer: Variables): Map<string, EnvEntry> {
  const text = tidyText(source);
  const entries = new Map<string, EnvEntry>();
  let position = 0;
  let line = 1;

  function take(pattern: RegExp): string | undefined {
    pattern.lastIndex = position;
    const match = pattern.exec(text);
    if (!match) return undefined;
    position = pattern.lastIndex;
    line += match[0].split('\n').length - 1;
    return match[1] ?? '';
  }

  function takeValue(): string {
    const expand = (value: string) =>
      expandVariables(value, (name) => outer[name] ?? valueOf(entries.get(name)));
    const quoted = take(QUOTED);
    if (quoted?.startsWith('"')) {
      return expand(quoted.slice(1, -1).replace(/\\([nr"\\])/g, (_, key: string) => ESCAPES[key] ?? key));
    }
    if (quoted) return quoted.slice(1, -1);

    const unquoted = take(UNQUOTED);
    if (unquoted === undefined) {
      take(REST_OF_LINE);
      throw new ConfigError(
        'Its quote is not closed, or text follows it. Put the whole value in one pair of quotes.',
      );
    }
    return expand(unquoted.replace(/\s#.*/, '').trim());
  }

  function takeEntry(name: string, start: number): EnvEntry {
    try {
      const value = takeValue();
      const problem = findDamage(value) ?? findConflict(entries.get(name), value);
      if (problem) throw new ConfigError(problem);
      return { value, line: start, problem: entries.get(name)?.problem };
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      return { value: '', line: start, problem: `${file}:${start}: ${name}: ${error.message}` };
    }
  }

  let above: string | undefined;
  while (position < text.length) {
    const start = line;
    const skipped = take(SKIPPED) !== undefined;
    const name = skipped ? undefined : take(NAME);
    if (name) entries.set(name, takeEntry(name, start));
    else if (!skipped) {
      const stray = take(REST_OF_LINE) ?? '';
      // The line itself is not shown: it may be the second half of a password.
      const problem = `${file}:${start}: Not a setting. Write NAME=value, or # before a comment.`;
      for (const spoilt of [MEANT_NAME.exec(stray)?.[1], WRAPPED_VALUE.test(stray) && above]) {
        if (spoilt) entries.set(spoilt, { value: '', line: start, problem });
      }
    }
    above = name;
  }
  return entries;
}

/** `outer` over the file. Reading a name whose line has a problem throws it; listing the names does not. */
export function variablesOf(entries: Map<string, EnvEntry>, outer: Variables): Variables {
  const variables = { ...outer };
  for (const [name, entry] of entries) {
    if (outer[name] !== undefined) continue;
    Object.defineProperty(variables, name, { get: () => valueOf(entry), enumerable: !entry.problem });
  }
  return variables;
}

function valueOf(entry: EnvEntry | undefined): string | undefined {
  if (entry?.problem) throw new ConfigError(entry.problem);
  return entry?.value;
}

/** An empty first value is a template's blank, which the later line fills in. */
function findConflict(earlier: EnvEntry | undefined, value: string): string | undefined {
  return earlier?.value && earlier.value !== value
    ? `Line ${earlier.line} gives it another value. Remove one of the two.`
    : undefined;
}
