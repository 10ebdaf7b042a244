import { readdirSync, readFileSync } from 'node:fs';
import { inCheckout } from '../../scripts/checkout';

export const PAGES = [
  'README.md',
  'README.zh-CN.md',
  'CHANGELOG.md',
  'examples/README.md',
  ...readdirSync(inCheckout('docs')).flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : [])),
];

export const readPage = (page) => readFileSync(inCheckout(page), 'utf8');

/** The code blocks of one language, as `[page, code]`. */
export const snippets = (language, pages = PAGES) =>
  pages.flatMap((page) =>
    [...readPage(page).matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'gms'))].map(([, code]) => [
      page,
      code,
    ]),
  );

export const codeOf = (language, name) => snippets(language, [`docs/${name}.md`]).map(([, code]) => code);
