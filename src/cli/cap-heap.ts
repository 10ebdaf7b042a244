import { setFlagsFromString } from 'node:v8';

/**
 * Left to itself, V8 lets the garbage of one burst double the size of the service. The young generation's own limit
 * can only be set before Node starts, so it is kept at the size that it has reached by now.
 */
export function capHeap(): void {
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--heap-growing-percent=50');
}
