import { columnsIn } from '../admin/doctor/column-names';
import type { RuleEffects } from '../admin/dry-run';
import type { Change, Effects, StockChange, Trial } from '../admin/effects/try-rule';
import { tableLabel, type Rule } from '../database/rule/rule';
import { countOf, oneLine, printTable } from './table';
import { print } from './terminal';

const CELL_LENGTH = 60;

export function printEffects({ rule, count, trials }: RuleEffects): void {
  const { confirm, event } = rule.definition;
  const tried = trials.flatMap(({ ids }) => ids).length;
  const due = `${rule.name}: ${countOf(count, 'row')} of ${tableLabel(rule.table)} would fire now.`;
  print(`\n${oneLine(due)}${tried > 0 ? ` This is a trial of ${tried}, which was rolled back.` : ''}`);
  if (count > 0 && tried === 0) print('Its work is done by your own code, which a dry run never calls.');
  if (tried > 0 && confirm) print('"confirm" was not asked. The trial takes its answer to be "proceed".');
  for (const trial of trials) printTrial(rule, trial);
  if (count > 0 && event) print(`\nEach firing would raise the event ${oneLine(event)}.`);
}

function printTrial(rule: Rule, trial: Trial): void {
  const ids = oneLine(trial.ids.join(', '));
  if ('failed' in trial) print(`\n${ids} would fail: ${oneLine(trial.failed)}`);
  else if ('untried' in trial) print(`\n${ids} was not tried: ${trial.untried}.`);
  else printChanges(rule, trial.ids, trial.effects);
}

function printChanges(rule: Rule, ids: string[], { rows, stock, followUps }: Effects): void {
  const judged = columnsIn(`${rule.when} ${rule.deadline.column.sql}`, rule.table).filter((name) =>
    rule.id.columns.every((column) => column.name !== name),
  );
  printTable(
    ['row', 'column', 'before', 'after'],
    rows.flatMap((row) => cellsOf(row, judged).map((cells) => [row.id, ...cells])),
  );
  printTable(['stock', 'key', 'released', 'column', 'before', 'after'], stock.flatMap(stockCells));
  if (rows.length > 0 && rule.releases.length > 0 && stock.length === 0)
    print('\nNo lines were found, so no stock moved.');
  printTable(
    ['then', 'rows touched', 'statement'],
    followUps.map(({ rowsTouched }, index) => [
      `then[${index}]`,
      rowsTouched,
      shorten(rule.definition.then[index] ?? ''),
    ]),
  );
  const left = ids.filter((id) => !rows.some((row) => row.id === id));
  if (left.length > 0)
    print(`\n${oneLine(left.join(', '))} was not tried: another transaction has locked or changed it.`);
}

function stockCells({ release, key, quantity, before, after }: StockChange): string[][] {
  const name = release.key.map((part, index) => `${part.name}=${key[index] ?? 'NULL'}`).join(', ');
  const cells = before ? cellsOf({ before, after }, []) : [['(no stock row)', '', '']];
  return cells.map((each) => [
    tableLabel(release.stock),
    name,
    before ? quantity : `0 of ${quantity}`,
    ...each,
  ]);
}

/** The columns that changed, and those that are asked for. */
function cellsOf({ before, after }: Change, also: string[]): string[][] {
  if (!after) return [['(deleted)', '', '']];
  const shown = Object.keys(before).filter((name) => before[name] !== after[name] || also.includes(name));
  const cells = shown.map((name) => [
    name,
    shorten(before[name] ?? 'NULL'),
    before[name] === after[name] ? '(unchanged)' : shorten(after[name] ?? 'NULL'),
  ]);
  return cells.length > 0 ? cells : [['(unchanged)', '', '']];
}

function shorten(text: string): string {
  const flat = text.replace(/\s+/g, ' ');
  return flat.length > CELL_LENGTH ? `${flat.slice(0, CELL_LENGTH)}…` : flat;
}
