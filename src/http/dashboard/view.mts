import type { ReplicaStatus } from '../../admin/reports/status-schema.js';
import type { Reading } from './connection.mjs';
import type { Child } from './dom.mjs';

/** Draws what was loaded, as often as the language or the status changes. */
export type Draw = (reading: Reading) => Child[];

/** A view asks the service for what it needs besides the status. */
export type LoadView = (
  query: URLSearchParams,
  status: ReplicaStatus,
  signal: AbortSignal,
) => Draw | Promise<Draw>;
