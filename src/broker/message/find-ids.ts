import { barePayloadOf, isEnvelope } from './envelopes';
import { Fields, valueAt } from './fields';
import { JsonNumber } from './read-id';
import { readOneKey, type RowKey } from './read-key';

/** Ids as the message gives them, not yet checked. */
export interface Found {
  /** One row's id, under each name that gives it. */
  one: unknown[];
  /** Lists of ids. */
  many: unknown[];
}

/** The value at the first of the `messageId` paths that has one. */
export function findAtPaths(json: object, paths: string[][], key: RowKey): Found | undefined {
  const value = paths.map((path) => valueAt(json, path)).find((found) => found != null);
  if (value === undefined) return undefined;
  const isList = Array.isArray(value) && (key.columns.length === 1 || value.every(Array.isArray));
  return isList ? { one: [], many: [value] } : { one: [value], many: [] };
}

/**
 * The outermost field that can only be the order's id wins. Failing that, and if `plainIds` allows it, the
 * plain `id` of the first layer that is no envelope.
 */
export function findInLayers(layers: Fields[], key: RowKey, plainIds: boolean): Found | undefined {
  const content = layers.find((fields) => !isEnvelope(fields, key.columns));
  let isInsideContent = false;
  for (const fields of layers) {
    const one = namedIds(fields, key, fields === content);
    const many = fields.values('orderids');
    // An order's own `data` may hold a gateway's order id, which no row could have.
    if (many.length > 0 || (one.length > 0 && (!isInsideContent || accepts(key, one)))) return { one, many };
    isInsideContent ||= fields === content;
  }
  const one = plainIds ? plainIdsOf(content, layers) : [];
  return one.length > 0 ? { one, many: [] } : undefined;
}

function namedIds(fields: Fields, key: RowKey, isContent: boolean): unknown[] {
  const orderIds = fields.values('orderid');
  if (key.columns.length > 1) {
    const isWhole = orderIds.some((id) => Array.isArray(id) || Fields.of(id) || accepts(key, [id]));
    const parts = isWhole ? undefined : partsOf(fields, key, isContent);
    return parts ? [parts] : orderIds;
  }
  const [column = 'id'] = key.columns;
  const isOurs = namesAnOrder(column) || (isContent && column !== 'id');
  const byColumn = isOurs ? fields.values(column) : [];
  // Beside "orderId", a field such as "code" is the id only where "orderId" looks like the numeric primary key.
  const columnWins =
    namesAnOrder(column) || (orderIds[0] instanceof JsonNumber && typeof byColumn[0] === 'string');
  const [first, second] = columnWins ? [byColumn, orderIds] : [orderIds, byColumn];
  return first.length === 0 || (!accepts(key, first) && accepts(key, second)) ? second : first;
}

/** A key of several columns, from fields named like them. "orderId" stands for the column `id`. */
function partsOf(fields: Fields, { columns }: RowKey, isContent: boolean): unknown[] | undefined {
  const parts = columns.map((column) => {
    if (column !== 'id') return fields.values(column);
    return fields.has('orderid') || !isContent ? fields.values('orderid') : fields.values('id');
  });
  const isComplete = parts.every((values) => values.length === 1);
  return isComplete && (isContent || fields.has('orderid') || columns.some(namesAnOrder))
    ? parts.flat(1)
    : undefined;
}

function plainIdsOf(content: Fields | undefined, layers: Fields[]): unknown[] {
  if (!content) return layers.flatMap(barePayloadOf);
  // Where orderId is present but null, `id` is some other thing's id, such as the event's.
  return content.has('orderid') ? [] : content.values('id');
}

/** A name such as `order_sn` means the order's wherever it stands. One such as `uuid` may be an envelope's. */
function namesAnOrder(column: string): boolean {
  return column.includes('order');
}

function accepts(key: RowKey, values: unknown[]): boolean {
  const read = values.length > 0 ? readOneKey(values, [key]) : undefined;
  return read !== undefined && 'id' in read && key.accepts(read.id);
}
