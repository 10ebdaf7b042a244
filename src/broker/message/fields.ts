import { bareName } from '../../config/suggest';
import { readLaravelCommand } from './laravel-job';
import { parseJson } from './read-body';
import { JsonNumber } from './read-id';

/** A JSON object, read by bare names, which have no case or punctuation: `ordersn` finds `orderSn` and `order_sn`. */
export class Fields {
  private readonly byName = new Map<string, unknown[]>();
  private readonly opened = new Map<string, Fields | undefined>();

  private constructor(object: object) {
    for (const [key, value] of Object.entries(object)) {
      const name = bareName(key);
      const values = this.byName.get(name);
      if (values) values.push(value);
      else this.byName.set(name, [value]);
    }
  }

  /** `undefined` for anything but an object, or a string that holds one. */
  static of(value: unknown): Fields | undefined {
    const object = unpack(value);
    return isContainer(object) && !Array.isArray(object) ? new Fields(object) : undefined;
  }

  get names(): string[] {
    return [...this.byName.keys()];
  }

  /** Even as null. */
  has(name: string): boolean {
    return this.byName.has(name);
  }

  /** The values under every spelling of the name, without nulls. */
  values(name: string): unknown[] {
    return this.byName.get(name)?.filter((value) => value !== null) ?? [];
  }

  child(name: string): Fields | undefined {
    if (!this.byName.has(name)) return undefined;
    if (!this.opened.has(name)) this.opened.set(name, Fields.of(this.values(name)[0]));
    return this.opened.get(name);
  }
}

/** The value at a path of exact keys and array positions. */
export function valueAt(json: unknown, path: readonly string[]): unknown {
  return path.reduce((value: unknown, key) => {
    const parent = unpack(value);
    return isContainer(parent) && Object.hasOwn(parent, key)
      ? (parent as Record<string, unknown>)[key]
      : undefined;
  }, json);
}

export function isContainer(value: unknown): value is object {
  return typeof value === 'object' && value !== null && !(value instanceof JsonNumber);
}

/** An outbox table and SNS carry their payload as a string of JSON, and Laravel its job as a string of PHP. */
function unpack(value: unknown): unknown {
  if (typeof value !== 'string') return value;
  if (/^O:\d+:"/.test(value)) return readLaravelCommand(value);
  const json = /^\s*[{[]/.test(value) ? parseJson(value) : undefined;
  return json && 'value' in json ? json.value : value;
}
