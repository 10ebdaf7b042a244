import { setFlagsFromString } from 'node:v8';

/** A small heap gains nothing from four helper threads, and on a busy machine each collection waits for them all. */
const FLAGS = ['--max-semi-space-size=16', '--v8-pool-size=1'];
const ALREADY_SET = /--max[-_]semi[-_]space[-_]size|--v8[-_]pool[-_]size/;

type Execve = (file: string, args: string[], env: NodeJS.ProcessEnv) => never;

/** Left to itself, V8 lets the garbage of one burst double the size of the service. Call it before anything is opened. */
export function capHeap(): void {
  capYoungHeap();
  setFlagsFromString('--heap-growing-percent=50');
}

/**
 * From version 23, Node sizes it by the machine's memory. Only a flag at start restores the earlier cap, so the
 * process replaces itself, keeping its id and its standard streams.
 */
function capYoungHeap(): void {
  const { argv, env, execArgv, execPath, execve } = process as typeof process & { execve?: Execve };
  if (parseInt(process.versions.node) < 23 || ALREADY_SET.test([...execArgv, env.NODE_OPTIONS].join()))
    return;
  // The channel to a process manager would not survive.
  if (process.channel) return;
  try {
    execve?.(execPath, [execPath, ...FLAGS, ...execArgv, ...argv.slice(1)], env);
  } catch {
    // Windows and Node's permission model refuse. The service only takes more memory there.
  }
}
