/** One key of the settings file that `init` writes. */
export interface Entry {
  key: string;
  /** Absent where no guess is safe. The key is then written blank, and the file does not load until it is filled in. */
  value?: string | { list: string[] } | Entry[];
  /** What to check about a guess, or how to fill in a blank. */
  advice?: string;
  /** An explanation that asks nothing of the user. */
  note?: string;
}

export interface Advice {
  path: string;
  blank: boolean;
  text: string;
}

export function listAdvice(entries: Entry[], parent = ''): Advice[] {
  return entries.flatMap(({ key, value, advice }) => [
    ...(advice === undefined ? [] : [{ path: parent + key, blank: value === undefined, text: advice }]),
    ...(Array.isArray(value) ? listAdvice(value, `${parent}${key}.`) : []),
  ]);
}

/** Joins the sentences that apply. */
export function sentences(...parts: (string | false | undefined)[]): string | undefined {
  return parts.filter(Boolean).join(' ') || undefined;
}
