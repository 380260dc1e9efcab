import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { type BrowserContextOptions, chromium, type Page } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import which from 'which';
import { has } from '../support/needs.ts';
import type { Site } from './support.ts';

const browserPath = ['chromium', 'chromium-browser', 'google-chrome']
  .map((name) => which.sync(name, { nothrow: true }))
  .find(Boolean);
const SHOTS = process.env.HAMSTER_TEST_SCREENSHOTS;

export const hasChromium = has('chromium', Boolean(browserPath));

/** A browser with one tab. `openTab` opens another, which shares its cookies. */
export async function openPage(options: BrowserContextOptions = {}) {
  const browser = await chromium.launch({
    executablePath: browserPath as string,
    args: ['--disable-gpu', '--disable-quic', '--disable-sync', '--disable-component-update'],
  });
  onTestFinished(async ({ task }) => {
    const tabs = task.result?.state === 'fail' ? context.pages() : [];
    for (const tab of tabs) console.error(tab.url(), await tab.locator('body').innerText());
    await browser.close();
  });
  const context = await browser.newContext(options);
  context.setDefaultTimeout(60_000);
  // The test provider's own pages ask for a font from the internet.
  await context.route(
    ({ hostname }) => hostname !== '127.0.0.1',
    (route) => route.abort(),
  );
  const faults: string[] = [];
  async function openTab() {
    const page = await context.newPage();
    page.on('pageerror', ({ message }) => faults.push(message));
    page.on(
      'console',
      (line) => /Security Policy|Trusted/.test(line.text()) && faults.push(line.text()),
    );
    const press = (name: string) => page.getByRole('button', { name, exact: true }).last().click();
    const see = (text: string | RegExp) => page.getByText(text).first().waitFor();
    return { page, press, see };
  }
  return { ...(await openTab()), faults, openTab };
}

export async function signInAs(page: Page, site: Site, { id }: { id: string }) {
  const name = `hamster${new URL(site.url).port}-session`;
  const value = site.team().credentials.issue('web', id);
  await page.context().addCookies([{ name, value, url: site.url }]);
}

/** A browser in which that member is signed in, at `place` in the page. */
export async function openAs(site: Site, member: { id: string }, place = '') {
  const opened = await openPage();
  await signInAs(opened.page, site, member);
  await opened.page.goto(`${site.url}/#/${place}`);
  return opened;
}

/** Fills in the test provider's two forms. */
export async function passProvider(page: Page, user: string) {
  await page.locator('[name=login]').fill(user);
  await page.locator('[name=password]').fill('any');
  await page.getByRole('button', { name: 'Sign-in' }).click();
  await page.getByRole('button', { name: 'Continue' }).click();
}

/** Until the dialog has opened, the only button of that name is the one that opens it. */
export const confirm = (page: Page, name: string) =>
  page.getByRole('dialog').getByRole('button', { name, exact: true }).click();

/** Runs in the page. The texts whose contrast with their ground is under WCAG's 4.5. */
function findFaintTexts() {
  const brush = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });
  const paint = (...colors: string[]) => {
    for (const color of colors) {
      brush.fillStyle = color;
      brush.fillRect(0, 0, 1, 1);
    }
    const [red, green, blue] = [...brush.getImageData(0, 0, 1, 1).data].map(
      (byte) => ((byte / 255 + 0.055) / 1.055) ** 2.4,
    );
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  const groundsOf = (element: Element | null): string[] =>
    element ? [...groundsOf(element.parentElement), getComputedStyle(element).backgroundColor] : [];
  const faint = (element: Element, pseudo?: string) => {
    const ground = paint('white', ...groundsOf(element));
    const ink = paint(getComputedStyle(element, pseudo).color);
    return Math.max(ink / ground, ground / ink) < 4.5;
  };
  const hasText = ({ childNodes }: Element) =>
    [...childNodes].some((node) => node instanceof Text && node.data.trim());
  const texts = [...document.querySelectorAll('body :not(noscript)')].filter(hasText);
  const hinted = [...document.querySelectorAll(':placeholder-shown')];
  return [
    ...texts.filter((each) => faint(each)).map(({ textContent }) => textContent),
    ...hinted.filter((each) => faint(each, '::placeholder')).map(({ outerHTML }) => outerHTML),
  ];
}

/** At either size, light or dark, nothing may stick out sideways or be too faint to read. */
export async function look(page: Page, name: string) {
  for (const [size, width, height, colorScheme] of [
    ['phone', 375, 740, 'light'] as const,
    ['dark', 1200, 800, 'dark'] as const,
    ['desk', 1200, 800, 'light'] as const,
  ]) {
    await page.setViewportSize({ width, height });
    await page.emulateMedia({ colorScheme });
    expect.soft(await page.evaluate(findFaintTexts), `${name}, ${size}`).toEqual([]);
    expect(await page.evaluate('document.documentElement.scrollWidth'), name).toBeLessThanOrEqual(
      width,
    );
    if (!SHOTS) continue;
    mkdirSync(SHOTS, { recursive: true });
    await page.screenshot({ path: join(SHOTS, `${name}-${size}.png`), fullPage: true });
  }
}
