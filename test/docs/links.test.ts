import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { inCheckout } from '../../scripts/checkout';
import { PAGES, readPage } from './pages';

const prose = (page) => readPage(page).replace(/^```.*?^```/gms, '');

/** As GitHub makes them. */
const anchorsOf = (page) =>
  [...prose(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );

test.each(PAGES)('every link in %s leads somewhere', (page) => {
  const links = [...prose(page).matchAll(/\]\((?!https?:)([^)]+)\)/g)].map(([, link]) => link);
  const dead = links.filter((link) => {
    const [path, anchor] = link.split('#');
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(inCheckout(target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(dead).toEqual([]);
});

test.each(['README.md', 'README.zh-CN.md'])('%s lists every page', (readme) => {
  expect(PAGES.filter((page) => page.startsWith('docs/') && !readPage(readme).includes(`(${page}`))).toEqual(
    [],
  );
});
