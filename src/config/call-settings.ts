import type { LosslessNumber } from 'lossless-json';
import type { Handler } from './settings-input';
import type { Template } from './template';

/** How the shop's own code is reached: over HTTP, or as a function in this process. */
export type CallSettings = { timeoutMs: number; concurrency: number } & (
  { request: RequestTemplate; handler?: undefined } | { handler: Handler; request?: undefined }
);

export interface RequestTemplate {
  url: Template;
  method: string;
  /** By lower-case name. */
  headers: Record<string, Template>;
  json?: JsonTemplate;
  form?: [name: string, value: Template][];
  secret?: string;
}

export type JsonTemplate =
  Template | LosslessNumber | boolean | null | JsonTemplate[] | Map<string, JsonTemplate>;

/** The most that a row's `data` may come to, as JSON. The relay reads thousands of events at once. */
export const MAX_DATA_BYTES = 16 * 1024;
