import { Socket } from 'node:net';

/**
 * amqplib writes each message by itself. Sending all that it writes in one turn together saves a system call for
 * each, and lets the broker store them together. Its socket is not a documented field, so this may do nothing.
 */
export function gatherWrites(connection: object): void {
  const socket = (connection as { connection?: { stream?: unknown } }).connection?.stream;
  if (!(socket instanceof Socket)) return;
  const write = socket.write.bind(socket);
  socket.write = (...args: unknown[]): boolean => {
    if (!socket.writableCorked) {
      socket.cork();
      process.nextTick(() => socket.uncork());
    }
    return write(...(args as Parameters<typeof write>));
  };
}
