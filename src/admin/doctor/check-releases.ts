import { quote } from '../../config/error';
import type { Database } from '../../database/database';
import { isContention, isUnavailable } from '../../database/errors';
import type { Release, Rule } from '../../database/rule/rule';
import type { Finding } from '../../rules/finding';
import { plainPart } from '../../rules/plain-part';
import { checkJoin } from './check-join';
import { doubtsAbout } from './check-lines';
import { checkLinesIndex, checkStockIndex } from './check-release-indexes';
import { orUntested, probe } from './probe';
import { readRecentIds } from './read-samples';

interface Trial {
  db: Database;
  rule: Rule;
  /** Recent rows that the rule would fire. A closed order's lines may be gone, and its stock is back. */
  ids: string[];
  /** For each release that has been tried, those of them that have lines. */
  withLines: Set<string>[];
}

/** Tests each release's indexes and join, and tries it on recent open orders. It only reads. */
export async function checkReleases(db: Database, rule: Rule, sweepIsIndexed: boolean): Promise<Finding[]> {
  if (rule.releases.length === 0) return [];
  const subject = `rules.${rule.name}.release`;
  const trial: Trial = { db, rule, ids: [], withLines: [] };
  const findings = await orUntested(subject, async () => {
    trial.ids = await readOpenIds(db, rule, sweepIsIndexed);
    return [];
  });
  for (const [index, release] of rule.releases.entries()) {
    const explicit = typeof rule.definition.release[index]?.order !== 'string';
    findings.push(...(await checkRelease(trial, release, `${subject}[${index}]`, explicit)));
  }
  const bare = trial.ids.filter((id) => !trial.withLines.some((found) => found.has(id)));
  if (bare[0] === undefined || trial.withLines.length < rule.releases.length) return findings;
  const message = `${bare.length} of ${trial.ids.length} recent open orders have no lines, such as ${quote(bare[0])}. They would close and release nothing.`;
  return [...findings, { level: 'warning', subject, message, fix: 'Check "from", "order" and "where".' }];
}

async function checkRelease(
  trial: Trial,
  release: Release,
  subject: string,
  explicit: boolean,
): Promise<Finding[]> {
  const { db, rule, ids, withLines } = trial;
  const ofIndexes = await orUntested(subject, () =>
    probe(db, rule, async (tx) => [
      ...(await checkLinesIndex(tx, release, subject)),
      ...(await checkStockIndex(tx, release, subject)),
    ]),
  );
  const ofJoin = await orUntested(`${subject}.order`, () =>
    probe(db, rule, (tx) => checkJoin(tx, release, { subject: `${subject}.order`, explicit })),
  );
  if (ofJoin.some(({ level }) => level === 'fatal')) return [...ofIndexes, ...ofJoin];
  const ofLines = await orUntested(subject, async () => {
    const samples = await probe(db, rule, (tx) => tx.backend.checks.readStockSamples(tx, release, ids));
    const found = new Set(samples.flatMap(({ orders }) => orders));
    withLines.push(found);
    const doubts = doubtsAbout(release, samples, rule.dialect);
    if (doubts.length > 0)
      return doubts.map(([message, fix]) => ({ level: 'warning', subject, message, fix }));
    const message =
      ids.length === 0
        ? 'there is no recent open order to try it on.'
        : `it finds lines for ${found.size} of ${ids.length} recent open orders.`;
    return [{ level: 'ok', subject, message }];
  });
  return [...ofIndexes, ...ofJoin, ...ofLines];
}

/** Where `when` raises on a row, which has its own warning, its plain part is near enough. */
async function readOpenIds(db: Database, rule: Rule, indexed: boolean): Promise<string[]> {
  const byDeadline = indexed && rule.definition.due.sql === undefined;
  const read = (condition: string): Promise<string[]> =>
    probe(db, rule, (tx) => readRecentIds(tx, rule, condition, byDeadline));
  try {
    return await read(rule.when);
  } catch (error) {
    const plain = plainPart(rule.when);
    if (!plain || isUnavailable(error) || isContention(error)) throw error;
    return read(plain);
  }
}
