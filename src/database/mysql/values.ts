import { literal } from './sql-text';
import { isBinaryUuid, isInteger, isNumber, type MysqlColumn } from './types';

export interface BoundColumn extends MysqlColumn {
  /** With its table's name. */
  sql: string;
}

/** The column's value as text, which is how it crosses to Node and into our own tables. */
export function textSql(column: BoundColumn): string {
  const { sql } = column;
  if (isBinaryUuid(column)) {
    return `CAST(LOWER(INSERT(INSERT(INSERT(INSERT(HEX(${sql}), 21, 0, '-'), 17, 0, '-'), 13, 0, '-'), 9, 0, '-')) AS CHAR)`;
  }
  // The sum drops the zeros of ZEROFILL, and makes a number of a BIT.
  return `CAST(${sql}${/zerofill|^bit/.test(column.declaredType) ? ' + 0' : ''} AS CHAR)`;
}

/** The one spelling of a value, or `undefined` where the column cannot hold it. */
export function normalize(column: MysqlColumn, text: string): string | undefined {
  if (isInteger(column)) return wholeNumber(text);
  // MySQL would read '12abc' as 12, and 'abc' as 0.
  if (isNumber(column)) return /^-?\d{1,65}(\.\d{1,30})?$/.test(text) ? text : undefined;
  if (column.type === 'uuid') return uuid(text);
  // Text that the column's character set lacks would fail the whole statement.
  if (FOREIGN_CHARACTERS[column.charset ?? '']?.test(text) ?? /\p{Surrogate}/u.test(text)) return undefined;
  return column.type === 'bpchar' ? text.replace(/ +$/, '') : text;
}

const BEYOND_THREE_BYTES = /[\u{10000}-\u{10ffff}\p{Surrogate}]/u;

const FOREIGN_CHARACTERS: Record<string, RegExp | undefined> = {
  ascii: /\P{ASCII}/u,
  latin1: /[^\p{ASCII}\xa0-\xff€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]/u,
  gbk: BEYOND_THREE_BYTES,
  utf8: BEYOND_THREE_BYTES,
  utf8mb3: BEYOND_THREE_BYTES,
};

/** Signed or not, and of any width, since the column may be widened later. */
function wholeNumber(text: string): string | undefined {
  if (/^[1-9]\d{0,17}$/.test(text)) return text;
  if (!/^[+-]?\d+$/.test(text)) return undefined;
  const value = BigInt(text.replace(/^(-?)\+?0+(?=\d)/, '$1').slice(0, 30));
  return -(2n ** 63n) <= value && value < 2n ** 64n ? String(value) : undefined;
}

function uuid(text: string): string | undefined {
  const bare = text.toLowerCase().replace(/^\{(.*)\}$/, '$1');
  return /^([\da-f]{8})-?([\da-f]{4})-?([\da-f]{4})-?([\da-f]{4})-?([\da-f]{12})$/
    .exec(bare)
    ?.slice(1)
    .join('-');
}

/**
 * Such text as a constant of the column's own kind, or `undefined` where the column cannot hold it. A number
 * compared with text is compared as a double, which no index serves and which loses digits.
 */
export function constant(column: MysqlColumn, text: string): string | undefined {
  const value = normalize(column, text);
  if (value === undefined || isNumber(column)) return value;
  return isBinaryUuid(column) ? `X'${value.replaceAll('-', '')}'` : literal(value);
}

/** True where the column holds what the text says, by the column's own collation, and so by its index. */
export function equalsText(column: BoundColumn, text: string): string {
  const { sql, charset, collation } = column;
  if (isBinaryUuid(column)) return `${sql} = UNHEX(REPLACE(${text}, '-', ''))`;
  if (isNumber(column)) {
    const number = `CAST(${text} AS DECIMAL(65, 30))`;
    return `${sql} = CASE WHEN ${text} REGEXP '^[+-]?[0-9]+([.][0-9]+)?$' THEN ${number} END`;
  }
  if (!charset || !collation) return `${sql} = ${text}`;
  const converted = `CONVERT(${text} USING ${charset})`;
  const same = `${sql} = ${converted} COLLATE ${collation}`;
  // A character that the set lacks is converted to a question mark.
  return charset === 'utf8mb4' ? same : `${same} AND HEX(CONVERT(${converted} USING utf8mb4)) = HEX(${text})`;
}

/** True where two columns hold the same value. The index of the first serves. */
export function equalsColumn(column: BoundColumn, other: BoundColumn): string {
  const alike = isNumber(column)
    ? isNumber(other)
    : column.type === other.type && column.collation === other.collation;
  return alike ? `${column.sql} = ${other.sql}` : equalsText(column, textSql(other));
}
