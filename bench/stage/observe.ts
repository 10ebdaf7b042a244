import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Pool } from 'pg';

const POLL_MS = 50;
const MS_PER_TICK = 10;

/** From an order's deadline to the commit of its history row, by Postgres's own record of commit times. */
export const LATENESS_MS =
  '(extract(epoch FROM pg_xact_commit_timestamp(history.xmin) - due_at) * 1000)::float8';

export async function selectNumber(pool: Pool, text: string, ...values: unknown[]): Promise<number> {
  const { rows } = await pool.query<unknown[]>({ text, values, rowMode: 'array' });
  return Number(rows[0]?.[0]);
}

export async function sleepUntil(instantMs: number): Promise<void> {
  // A timer can fire a millisecond early.
  while (Date.now() < instantMs) await sleep(Math.max(instantMs - Date.now(), 1));
}

/** Resolves to whether the condition came true in time. */
export async function becomesTrue(condition: () => Promise<boolean>, limitMs: number): Promise<boolean> {
  const deadlineMs = Date.now() + limitMs;
  while (!(await condition())) {
    if (Date.now() > deadlineMs) return false;
    await sleep(POLL_MS);
  }
  return true;
}

export async function waitUntil(
  what: string,
  condition: () => Promise<boolean>,
  limitMs = 300_000,
): Promise<void> {
  if (!(await becomesTrue(condition, limitMs)))
    throw new Error(`Waited ${limitMs / 1000} s in vain until ${what}.`);
}

export function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1] ?? NaN;
}

/** Resident memory. */
export function memoryMb(pid: number, when: 'now' | 'peak'): number {
  return (procValue(pid, 'status', when === 'now' ? 'VmRSS' : 'VmHWM') * 1024) / 1e6;
}

/** What the process has written to disk so far. */
export function writtenMb(pid: number): number {
  return procValue(pid, 'io', 'write_bytes') / 1e6;
}

function procValue(pid: number, file: string, name: string): number {
  return Number(
    new RegExp(`^${name}:\\s*(\\d+)`, 'm').exec(readFileSync(`/proc/${pid}/${file}`, 'utf8'))?.[1],
  );
}

/** Starts counting the CPU time of these processes. The result gives each one's so far, under its name. */
export function cpuMeter(pids: Record<string, number | undefined>): () => Record<string, number> {
  const started = Object.entries(pids).flatMap(([name, pid]) => (pid ? { name, pid, ms: cpuMs([pid]) } : []));
  return () => Object.fromEntries(started.map(({ name, pid, ms }) => [name, cpuMs([pid]) - ms]));
}

/** The CPU time so far of these processes and their children, those that have ended included. */
export function cpuMs(pids: number[]): number {
  let ticks = 0;
  for (const entry of readdirSync('/proc').filter((name) => /^\d+$/.test(name))) {
    const fields = statusFields(entry);
    if (!pids.includes(Number(entry)) && !pids.includes(Number(fields[1]))) continue;
    for (const field of fields.slice(11, 15)) ticks += Number(field);
  }
  return ticks * MS_PER_TICK;
}

/** Those of proc_pid_stat(5) that follow the program's name. None if the process has just ended. */
function statusFields(pid: string): string[] {
  try {
    const status = readFileSync(`/proc/${pid}/stat`, 'utf8');
    return status.slice(status.lastIndexOf(')') + 2).split(' ');
  } catch {
    return [];
  }
}
