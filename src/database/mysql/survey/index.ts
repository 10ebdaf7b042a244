import type { Sql } from '../../database';
import type { Survey } from '../../survey';
import { NOW } from '../sql-text';
import { findZone } from '../zones';
import { readTables } from './read-tables';

export const mysqlSurvey: Survey = { readTables, sampling: [], readNewestAges };

interface Clock {
  zone: string;
  /** Such as `+08:00`. */
  offset: string;
  /** How far the clocks are ahead in July of where they are in January. */
  summerS: number;
  utcMinutes: number | null;
  localMinutes: number | null;
}

async function readNewestAges(tx: Sql, source: string, column: string): ReturnType<Survey['readNewestAges']> {
  const minutesTo = (now: string): string => `TIMESTAMPDIFF(SECOND, max(${column}), ${now}) / 6e1`;
  const [january, july] = ['01', '07'].map((month) => `CONCAT(YEAR(NOW()), '-${month}-01')`) as [
    string,
    string,
  ];
  const [clock] = await tx.rows<Clock>(
    `SELECT CAST(@@time_zone AS CHAR) AS zone, ${minutesTo(NOW)} AS utcMinutes, ${minutesTo('NOW()')} AS localMinutes,
            CONCAT(IF(NOW(6) < ${NOW}, '', '+'), TIME_FORMAT(TIMEDIFF(NOW(6), ${NOW}), '%H:%i')) AS \`offset\`,
            TIMESTAMPDIFF(SECOND, ${january}, ${july}) - (UNIX_TIMESTAMP(${july}) - UNIX_TIMESTAMP(${january})) + 0e0 AS summerS
     FROM ${source}`,
  );
  if (typeof clock?.utcMinutes !== 'number' || clock.localMinutes === null) return [];
  // The name of the system's zone is an abbreviation such as CST, and its offset is right only if it never changes.
  const zone = findZone(clock.zone === 'SYSTEM' && clock.summerS === 0 ? clock.offset : clock.zone)?.name;
  return [
    { zone: 'UTC', minutes: clock.utcMinutes },
    ...(zone ? [{ zone, minutes: clock.localMinutes }] : []),
  ];
}
