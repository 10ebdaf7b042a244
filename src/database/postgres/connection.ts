import { Client, type ClientConfig, type QueryConfig } from 'pg';

/** A connection whose loss cannot end the process. */
export class Connection extends Client {
  /** The backend's pid, as told at the login. A pooler makes one up. */
  declare readonly processID: number;
  /** False from the sending of a statement until its answer is complete. */
  declare readonly readyForQuery: boolean;
  private lastStatement: string | undefined;

  constructor(config: ClientConfig) {
    super({ ...config, keepAlive: true });
    // The same error rejects the query under way.
    this.on('error', () => undefined);
    const query = this.query.bind(this) as (...args: unknown[]) => never;
    this.query = (...args: unknown[]) => {
      this.lastStatement = (args[0] as Partial<QueryConfig>).text;
      return query(...args);
    };
  }

  destroy(): void {
    this.connection.stream.destroy();
  }

  get bytesRead(): number {
    return (this.connection.stream as { bytesRead?: number }).bytesRead ?? 0;
  }

  /** It waits for the answer to BEGIN, so no work has been sent yet. */
  get isBeginning(): boolean {
    return !this.readyForQuery && this.lastStatement === 'BEGIN';
  }
}
