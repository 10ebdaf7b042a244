import { existsSync } from 'node:fs';
import { ConfigError } from './error';
import type { Settings } from './settings';
import { SettingsDocument } from './settings-document';
import { explainIssue } from './settings-fields';
import { settingsSchema } from './settings-schema';
import { readTextFile } from './text-file';
import type { Variables } from './variables';

export const DEFAULT_SETTINGS_FILE = 'order-timeout.yml';

/** The settings files in the working directory that are read when none is named. */
export function findSettingsFiles(): string[] {
  return [DEFAULT_SETTINGS_FILE, 'order-timeout.yaml'].filter((file) => existsSync(file));
}

/** Reads `file`; without one, the working directory's settings file; without that, the defaults. */
export function loadSettings(file: string | undefined, variables: Variables): Settings {
  const [found, second] = file === undefined ? findSettingsFiles() : [file];
  if (second)
    throw new ConfigError(
      `Both ${DEFAULT_SETTINGS_FILE} and ${second} exist. Remove one, or choose with --config.`,
    );
  return parseSettings(found === undefined ? '' : readTextFile(found), { file: found, variables });
}

export function parseSettings(
  text: string,
  { file, variables = {} }: { file?: string; variables?: Variables } = {},
): Settings {
  const document = new SettingsDocument(text, file ?? DEFAULT_SETTINGS_FILE);
  const content = document.read(variables) || new Map();
  const settings = checkSettings(content, (...problem) => document.describe(...problem));
  const keys = content as Map<string, unknown>;
  const isEmpty = keys.size === 0 || (keys.has('rules') && !keys.has('shop') && settings.rules.length === 0);
  return isEmpty && file !== undefined ? { ...settings, emptyFile: file } : settings;
}

/** `describe` says where a problem is. */
export function checkSettings(content: unknown, describe: SettingsDocument['describe']): Settings {
  const { data, error } = settingsSchema.safeParse(content, { error: explainIssue });
  if (!error) return data;

  const problems = error.issues.flatMap((issue) => {
    if (issue.code !== 'unrecognized_keys') return describe(issue.path, issue.message);
    // zod reports a mapping's unknown keys as one issue, whose message has a line for each.
    const messages = issue.message.split('\n');
    return messages.map((message, index) => describe(issue.path, message, issue.keys[index]));
  });
  throw new ConfigError(problems.sort(new Intl.Collator('en', { numeric: true }).compare).join('\n'));
}
