import { join } from 'node:path';
import { chromium, type Browser, type BrowserContextOptions } from 'playwright-core';
import { debianPackages, findOnPath } from '../../scripts/servers';
import { eventually } from '../support';

const findChromium = () => findOnPath('chromium', 'chromium-browser', 'google-chrome');

/** One Chromium for the file. Each page has a profile of its own, and records its errors and its requests. */
export function useBrowser(args: string[] = []) {
  let browser: Browser;
  beforeAll(async () => {
    if (!findChromium()) await debianPackages(['chromium']);
    browser = await chromium.launch({ executablePath: findChromium(), args: ['--disable-quic', ...args] });
  }, 600_000);
  afterEach(() => Promise.all(browser.contexts().map((context) => context.close())));
  afterAll(() => browser?.close());

  return async (url: string, options: BrowserContextOptions = {}) => {
    const page = await browser.newPage({ locale: 'en-US', ...options });
    const seen = { errors: [], origins: new Set() };
    page.on('pageerror', (error) => seen.errors.push(error.message));
    page.on(
      'console',
      (message) =>
        /Content.Security.Policy|Trusted/i.test(message.text()) && seen.errors.push(message.text()),
    );
    page.on('request', (request) => seen.origins.add(new URL(request.url()).origin));
    const response = await page.goto(url);
    return { page, seen, response };
  };
}

export const shows = (locator, text: RegExp | string) =>
  eventually(async () => expect(await locator.innerText()).toMatch(text));

export async function lookUp(page, id: string) {
  await page.getByRole('searchbox').fill(id);
  await page.keyboard.press('Enter');
}

/** Presses an act's button, gives the reason and confirms. */
export async function act(page, button, reason = '') {
  await button.click();
  await page.locator('#reason').fill(reason);
  await page.locator('#act-confirm').click();
  await page.getByRole('dialog').waitFor({ state: 'hidden' });
}

/** Runs in the page. Each visible text whose contrast with its background is under WCAG's 4.5 to 1. */
function findFaintTexts() {
  const canvas = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });
  const luminance = (layers: string[]) => {
    for (const layer of layers) {
      canvas.fillStyle = layer;
      canvas.fillRect(0, 0, 1, 1);
    }
    const [red, green, blue] = Array.from(canvas.getImageData(0, 0, 1, 1).data, (byte) =>
      byte <= 10 ? byte / 255 / 12.92 : ((byte / 255 + 0.055) / 1.055) ** 2.4,
    );
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  const backgrounds = (element) =>
    element ? [...backgrounds(element.parentElement), getComputedStyle(element).backgroundColor] : [];
  const hasText = (element) => Array.from<Node>(element.childNodes).some((node) => node.nodeValue?.trim());
  return Array.from(document.body.querySelectorAll('*'))
    .filter((element) => element.checkVisibility() && hasText(element))
    .flatMap((element) => {
      const behind = backgrounds(element);
      const [ink, paper] = [luminance([...behind, getComputedStyle(element).color]), luminance(behind)];
      const ratio = Math.max(ink / paper, paper / ink);
      return ratio < 4.5 ? [`${element.textContent}: ${ratio.toFixed(2)}`] : [];
    });
}

/**
 * The page as it stands is readable in light and dark, and fits a phone. With SCREENSHOTS set to a folder, a picture
 * of each is left there.
 */
export async function expectReadable(page, name: string) {
  const size = page.viewportSize();
  for (const [colorScheme, width] of [
    ['dark', 360],
    ['light', 1200],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 760 });
    if (process.env.SCREENSHOTS)
      await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${width}.png`), fullPage: true });
    expect(await page.evaluate(findFaintTexts)).toEqual([]);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(width);
  }
  await page.setViewportSize(size);
}
