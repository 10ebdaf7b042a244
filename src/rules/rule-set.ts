import { quote } from '../config/error';
import type { Rule } from '../database/rule/rule';

/** The running rules, and which of them a wake-up is for. */
export class RuleSet {
  constructor(
    readonly all: readonly Rule[],
    /** The rules on the default table, which a wake-up that names none is checked against. */
    readonly defaults: readonly Rule[],
    /** Where a wake-up holds the id, as the `messageId` setting says. */
    readonly idPaths: string[][] = [],
  ) {}

  /** The rules that a wake-up is for, by the name that it gives. */
  wokenBy(name: string | undefined): readonly Rule[] {
    return name === undefined ? this.defaults : this.all.filter((rule) => rule.name === name);
  }

  find(name: string): Rule | undefined {
    return this.all.find((rule) => rule.name === name);
  }

  explainUnknown(name: string): string {
    return `There is no rule ${quote(name)}. The rules are ${this.all.map((rule) => rule.name).join(', ')}.`;
  }

  /** For a preset, which is known to be there. */
  get(name: string): Rule {
    const rule = this.find(name);
    if (!rule) throw new Error(`The rule ${name} is not running.`);
    return rule;
  }
}
