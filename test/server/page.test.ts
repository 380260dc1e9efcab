import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { chromium, type Page } from 'playwright-core';
import { describe, expect, it, onTestFinished } from 'vitest';
import which from 'which';
import { startProvider } from '../auth/login-provider.ts';
import { ADDING, filesHolding, sourceWith } from '../environments/support.ts';
import { BRANCH, latch } from '../ship/support.ts';
import { write } from '../support/agent.ts';
import { git, makeFolder, makeRepo, writeFiles } from '../support/folders.ts';
import { has } from '../support/needs.ts';
import { fetchBranch, loginAt, PLANTED, serve } from './support.ts';

const browserPath = ['chromium', 'chromium-browser', 'google-chrome']
  .map((name) => which.sync(name, { nothrow: true }))
  .find(Boolean);
const SHOTS = process.env.HAMSTER_TEST_SCREENSHOTS;
const MARKUP = '<img src=x onerror=alert(1)>';
const SECOND = '.hamster/team/briefs/export';

async function openPage() {
  const browser = await chromium.launch({
    executablePath: browserPath as string,
    args: ['--disable-gpu', '--disable-quic', '--disable-sync', '--disable-component-update'],
  });
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  page.setDefaultTimeout(60_000);
  // The test provider's own pages ask for a font from the internet.
  await page.route(
    ({ hostname }) => hostname !== '127.0.0.1',
    (route) => route.abort(),
  );
  const faults: string[] = [];
  page.on('pageerror', ({ message }) => faults.push(message));
  page.on(
    'console',
    (line) => /Security Policy|Trusted/.test(line.text()) && faults.push(line.text()),
  );
  const press = (name: string) => page.getByRole('button', { name, exact: true }).last().click();
  return { page, faults, press };
}

/** Until the dialog has opened, the only button of that name is the one that opens it. */
const confirm = (page: Page, name: string) =>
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
async function look(page: Page, name: string) {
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

describe.runIf(has('chromium', Boolean(browserPath)))('the page', { timeout: 300_000 }, () => {
  it('takes a pasted .env, builds live, and delivers two briefs at once', async () => {
    const workers = latch();
    const held = (path: string) => [workers.before(write(path, `${MARKUP}\n`))];
    const site = await serve({}, { ...ADDING, 'T-1': held('one.txt'), 'X-1': held('export.txt') });
    const source = sourceWith(
      {
        [`${SECOND}/brief.md`]: `---\ntitle: "Export ${MARKUP}"\n---\n`,
        [`${SECOND}/tasks/X-1.md`]: '---\ndisplay_id: "X-1"\ntitle: "Write the export"\n---\n',
      },
      [{}, { after: [1] }],
    );
    const gates = makeFolder();
    const { page, faults, press } = await openPage();
    const responses: Promise<string>[] = [];
    page.on('response', (response) => responses.push(response.text().catch(() => '')));
    const pill = (label: string) => page.locator('.pill', { hasText: label });

    await page.goto(site.adminLink() as string);
    await page.getByText('No environments yet').waitFor();
    let loads = 0;
    page.on('load', () => loads++);
    expect(page.url()).toBe(`${site.url}/#/`);
    await look(page, 'empty');

    await page.getByRole('button', { name: 'New environment' }).focus();
    await page.keyboard.press('Enter');
    await page.getByRole('dialog').waitFor();
    await page.keyboard.type('web/staging 100%');
    await page.keyboard.press('Tab');
    await page.keyboard.insertText(source);
    await page.keyboard.press('Enter');
    const install = page.getByLabel('Install');
    const oneLine = (await install.boundingBox())?.height as number;
    await install.pressSequentially(`echo "key $KEY"\n`);
    await page.keyboard.insertText(`until test -e ${gates}/go; do sleep 0.1; done`);
    expect((await install.boundingBox())?.height).toBeGreaterThan(oneLine);
    const paste = Array.from({ length: 499 }, (_, number) => `V${number}=value-${number}-of-many`);
    const file = [`export KEY="${PLANTED}" # note`, ...paste].join('\n');
    await page.context().grantPermissions(['clipboard-write']);
    await page.evaluate((text) => navigator.clipboard.writeText(text), file);
    await page.getByLabel('Variables').press('ControlOrMeta+V');
    expect(await page.getByLabel('Variables').evaluate((box) => box.spellcheck)).toBe(false);
    await look(page, 'create');
    // Pending can be over in an instant, so the list's next reads are held up.
    let release = () => {};
    const released = new Promise<void>((resolve) => {
      release = resolve;
    });
    await page.route('**/api/environments', async (route) => {
      if (route.request().method() === 'GET') await released;
      await route.continue();
    });
    await press('Save and build');

    await pill('Pending').waitFor();
    await page.getByText('with 500 variables').waitFor();
    release();
    await pill('In progress').waitFor();
    writeFiles(gates, { go: '' });
    await pill('Active').waitFor();
    await look(page, 'environments');
    await press('Dismiss');

    await press('Deliver into web/staging 100%');
    await page.getByLabel('Demo').check();
    await page.getByLabel(`Export ${MARKUP}`).check();
    await look(page, 'picker');
    await press('Deliver');
    await pill('Running').nth(1).waitFor();
    await page.getByRole('link', { name: 'Demo' }).click();
    await pill('Working').waitFor();
    await look(page, 'running');
    workers.open();
    await pill('Shipped').waitFor();

    const clone = makeRepo();
    for (const [title, file] of [
      ['Export', 'export.txt'],
      ['Demo', 'one.txt'],
    ]) {
      await page.getByRole('link', { name: 'Deliveries' }).click();
      await pill('Shipped').nth(1).waitFor();
      await look(page, 'deliveries');
      await page.getByRole('link', { name: title }).click();
      await page.locator('.added', { hasText: MARKUP }).waitFor();
      const [, , url, refs] = (await page.locator('.fetch').innerText()).split(' ');
      await fetchBranch(clone, url, refs);
      expect(git(clone, 'show', `${refs.split(':')[1]}:${file}`)).toBe(`${MARKUP}\n`);
    }
    await look(page, 'delivery');

    await page.getByRole('link', { name: 'Environments' }).click();
    await page.getByRole('link', { name: 'web/staging 100%' }).click();
    await page.getByLabel('Build log').getByText('key ').waitFor();
    await look(page, 'environment');
    await press('Edit');
    await page.getByLabel('Name').fill('web');
    await page.getByLabel('Install').fill('exit 7');
    await press('Remove V0');
    await look(page, 'edit');
    await press('Save and build');
    await pill('Needs action').waitFor();
    await page.getByText('499 variables').waitFor();
    await page.getByRole('heading', { name: 'web', exact: true }).waitFor();
    await look(page, 'needs-action');

    await site.restart(() => page.getByText('out of reach').waitFor());
    await page.getByText('out of reach').waitFor({ state: 'hidden' });
    await press('Reset');
    await confirm(page, 'Reset');
    await page.getByRole('heading', { name: 'Build 3' }).waitFor();
    await press('Delete');
    await look(page, 'delete');
    await press('Delete');
    await page.getByText('No environments yet').waitFor();
    await page.getByRole('link', { name: 'Audit log' }).click();
    await page.getByText('deleted the environment').waitFor();
    await look(page, 'audit');

    expect({ loads, faults }).toEqual({ loads: 0, faults: [] });
    await page.close();
    const heard = [
      ...(await Promise.all(responses)),
      ...site.said,
      JSON.stringify(site.model.requests),
    ];
    expect(heard.join()).toContain('V498');
    expect(heard.join()).not.toContain(PLANTED);
    expect(filesHolding(site.home, PLANTED)).toEqual([]);
  });

  it('stops a delivery, offers its unlanded work, retries it and pushes it', async () => {
    const worker = latch();
    const site = await serve({}, { ...ADDING, 'T-2': [...ADDING['T-2'], worker.before('Done.')] });
    const source = sourceWith({}, [{}, { after: [1] }]);
    await site.createApp(source);
    const { id } = await site.team().environments.deliver({ environment: 'app', brief: 'demo' });
    const { page, faults, press } = await openPage();
    const pill = (label: string) => page.locator('.heading .pill', { hasText: label });
    const buttons = () => page.locator('.heading').getByRole('button').allInnerTexts();

    await page.goto(site.adminLink() as string);
    await page.getByRole('link', { name: 'Deliveries' }).click();
    await page.getByRole('link', { name: 'Demo' }).click();
    await page.getByText('write_file two.txt', { exact: true }).waitFor();
    expect(await buttons()).toEqual(['Stop']);
    await press('Stop');
    await look(page, 'stop');
    await press('Stop');
    await pill('Cancelled').waitFor();
    await page.getByRole('dialog').waitFor({ state: 'hidden' });
    expect(await buttons()).toEqual(['Retry', 'Push']);
    await page.locator('.added', { hasText: 'one' }).waitFor();
    await look(page, 'stopped');

    const clone = makeRepo();
    const kept = page.getByRole('list', { name: 'Work that did not land' }).locator('.fetch');
    const [, , url, refs] = (await kept.innerText()).split(' ');
    await fetchBranch(clone, url, refs);
    expect(git(clone, 'show', `unlanded/${id}/T-2:two.txt`)).toBe('two\n');

    worker.open();
    await press('Retry');
    await confirm(page, 'Retry');
    await pill('Shipped').waitFor();
    expect(page.url()).not.toContain(id);
    expect(await buttons()).toEqual(['Push']);

    // A branch named `feature` leaves git no room for the delivered one.
    git(source, 'branch', 'feature');
    await press('Push');
    await confirm(page, 'Push');
    await page.getByRole('dialog').getByText('could not be pushed').waitFor();
    await look(page, 'push-refused');
    git(source, 'branch', '--delete', 'feature');
    await press('Push');
    await page.getByText('in app, pushed').waitFor();
    await page.getByRole('dialog').waitFor({ state: 'hidden' });
    expect(git(source, 'diff', '--name-only', 'main', BRANCH)).toBe('one.txt\ntwo.txt\n');
    await look(page, 'pushed');

    await page.goBack();
    await pill('Cancelled').waitFor();
    await press('Retry');
    await confirm(page, 'Retry');
    await page.getByText('has been retried already').waitFor();
    await look(page, 'retried');
    expect(faults).toEqual([]);
  });

  it('signs in only those who are invited, and shows each what their role allows', async () => {
    const site = await serve(loginAt(await startProvider()));
    await site.createApp();
    const { page, faults, press } = await openPage();
    async function signInAs(user: string) {
      await page.context().clearCookies();
      await page.getByRole('link', { name: 'Sign in with' }).click();
      await page.locator('[name=login]').fill(user);
      await page.locator('[name=password]').fill('any');
      await press('Sign-in');
      await press('Continue');
    }

    await page.goto(site.adminLink() as string);
    await page.getByRole('link', { name: 'Members' }).click();
    await press('Invite');
    await page.getByLabel('Email address').fill('Guest@Example.com');
    await look(page, 'invite');
    await page.getByLabel('Email address').press('Enter');
    await page.getByText('guest@example.com').waitFor();
    await press('Edit owner');
    await page.getByRole('radio', { name: 'Creator' }).check();
    await press('Save');
    await page.getByText('with no admin').waitFor();
    await page.keyboard.press('Escape');
    await page.locator('button:focus[aria-label="Edit owner"]').waitFor();
    await look(page, 'members');

    await press('Sign out');
    await signInAs('stranger');
    await page.getByText('stranger@example.com is not invited').waitFor();
    await look(page, 'sign-in');

    const redirect = `${site.url}/icon.svg`;
    const body = { client_name: 'An editor', redirect_uris: [redirect] };
    const { client_id } = (await site.send('POST /oauth/register', { body })).json;
    const proof = { code_challenge: 'c'.repeat(43), code_challenge_method: 'S256' };
    const query = { response_type: 'code', client_id, redirect_uri: redirect, ...proof };
    await page.goto(`${site.url}/oauth/authorize?${new URLSearchParams(query)}`);
    await page.locator('a[href*="authorize"]').waitFor();
    await signInAs('guest');
    await page.getByText('Let “An editor” in?').waitFor();
    await look(page, 'consent');
    await press('Allow');
    await page.waitForURL(/icon\.svg\?.*code=/);

    await page.goto(site.url);
    await page.getByRole('link', { name: 'app' }).click();
    await page.getByLabel('Build log').waitFor();
    expect(await page.getByRole('button').allInnerTexts()).toEqual(['Sign out', 'Deliver']);
    expect(await page.locator('nav a').allInnerTexts()).toEqual(['Environments', 'Deliveries']);
    expect(faults).toEqual([]);
  });
});
