import type { Page } from 'playwright-core';
import { describe, expect, it } from 'vitest';
import { ADDING, built, sourceWith } from '../environments/support.ts';
import { latch } from '../ship/support.ts';
import { write } from '../support/agent.ts';
import { confirm, hasChromium, look, openAs, signInAs } from './browser.ts';
import { serve } from './support.ts';

const field = (page: Page, label: string) => page.getByLabel(label, { exact: true });
const closed = (page: Page) => page.getByRole('dialog').waitFor({ state: 'hidden' });
const hasFocusInMain = (page: Page) =>
  expect.poll(() => page.evaluate(() => !!document.activeElement?.closest('main'))).toBe(true);

describe.runIf(hasChromium)("the page's forms", { timeout: 300_000 }, () => {
  it("fills in a repo's commands, and keeps all that was entered", async () => {
    const site = await serve();
    const source = sourceWith({ 'package.json': '{"scripts": {"test": "true", "build": "true"}}' });
    const { page, press, see, faults } = await openAs(site, site.join('admin'), 'deliveries');
    await page.getByRole('link', { name: 'Environments' }).click();
    await press('New environment');
    await field(page, 'Name').fill('app');
    await field(page, 'Repo').fill(`${source}-typo`);
    await page.keyboard.press('Tab');
    await page.keyboard.type('echo mine');
    await see('could not be fetched');
    await field(page, 'Variables').fill('A=1\nDB PASSWORD=xx\n');

    for (const leave of [
      () => page.keyboard.press('Escape'),
      () => page.evaluate('history.back()'),
    ]) {
      await leave();
      await see('Discard what you have entered?');
      await look(page, 'discard');
      await page.keyboard.press('Enter');
      await see('Save and build');
    }
    for (let presses = 0; presses < 4; presses++) await page.keyboard.press('Escape');
    await press('Save and build');
    await see('Skipped in the paste: line 2 (DB PASSWORD)');

    await page.getByRole('link', { name: 'See the log' }).click();
    await press('Edit');
    await field(page, 'Repo').fill(source);
    await page.keyboard.press('Tab');
    await expect.poll(() => field(page, 'Test').inputValue()).toBe('npm test');
    await press('Add another repo');
    await page.locator('#source:focus').fill('/other');
    await field(page, 'Folder').fill('no spaces');
    await press('Save and build');
    await see('Cannot use the folder name of repo 2');
    await page.setViewportSize({ width: 375, height: 740 });
    for (const button of await page.locator('.chip button').all()) {
      expect((await button.boundingBox())?.height).toBeGreaterThanOrEqual(44);
    }
    await look(page, 'two-repos');
    await press('Remove no spaces');
    await hasFocusInMain(page);
    await press('Save and build');
    await closed(page);
    expect(await built(site.team().environments)).toMatchObject({
      status: 'active',
      repos: [{ source, install: 'echo mine', build: 'npm run build', test: 'npm test' }],
    });
    expect(faults).toEqual([]);
  });

  it("keeps what another tab has saved, and asks before it replaces that tab's change", async () => {
    const site = await serve();
    await site.createApp();
    const admin = site.join('admin');
    const first = await openAs(site, admin, 'environments/app');
    const tabs = [first, await first.openTab(), await first.openTab()];
    for (const { page, press } of tabs) {
      await page.goto(`${site.url}/#/environments/app`);
      await press('Edit');
    }
    const save = async ({ page, press }, values: Record<string, string>) => {
      for (const [label, value] of Object.entries(values)) await field(page, label).fill(value);
      await press('Save and build');
    };
    const stored = async () => (await site.team().environments.getEnvironment('app')).repos[0];
    await save(tabs[0], { Install: 'echo first', Build: 'echo built' });
    await closed(tabs[0].page);
    await save(tabs[1], { Variables: 'MORE=1' });
    await closed(tabs[1].page);
    await save(tabs[2], { Install: 'echo third' });
    await tabs[2].see('somebody has changed the install command of app to "echo first"');
    expect(await stored()).toMatchObject({ install: 'echo first' });
    await save(tabs[2], {});
    await closed(tabs[2].page);
    expect(await stored()).toMatchObject({ install: 'echo third', build: 'echo built' });

    const { page, press, see } = first;
    const creator = site.join('creator');
    await page.getByRole('link', { name: 'Members' }).click();
    await press('Edit creator@example.com');
    await admin.call(`PATCH /api/members/${creator.id}`, { role: 'member' });
    await field(page, 'Slack member ID').fill('U012AB3CD');
    await press('Save');
    await see('Member · Slack U012AB3CD');
    await press('Remove creator@example.com');
    await confirm(page, 'Remove');
    await page.getByText('creator@example.com').first().waitFor({ state: 'hidden' });
    await hasFocusInMain(page);
    expect(first.faults).toEqual([]);
  });

  it('saves no command that it has not shown, and keeps a form through a sign-out', async () => {
    const site = await serve();
    await site.createApp(sourceWith({ 'package.json': '{"scripts": {"test": "exit 1"}}' }));
    const admin = site.join('admin');
    const { page, press, see, openTab } = await openAs(site, admin, 'environments/app');
    await press('Edit');
    await field(page, 'Branch').fill('main');
    const second = await openTab();
    await second.page.goto(site.url);
    await second.press('Sign out');
    await second.see('Sign in to Hamster');
    await press('Save and build');
    await see('Sign in in another tab');

    await signInAs(page, site, admin);
    await press('Save and build');
    await closed(page);
    const [repo] = (await site.team().environments.getEnvironment('app')).repos;
    expect([repo.branch, repo.test]).toEqual(['main', undefined]);
  });

  it('delivers once though a reply is lost, and stops what is cancelled', async () => {
    const worker = latch();
    const script = {
      'T-1': [write('café "1".txt', 'one\n')],
      'T-2': [worker.before(write('two.txt', 'two\n'))],
    };
    const site = await serve({}, script);
    await site.createApp(sourceWith({}, [{}, { after: [1] }]));
    const { environments } = site.team();
    const { page, press, see, faults } = await openAs(site, site.join('member'));
    const statuses = async () => (await environments.listDeliveries()).map(({ status }) => status);
    async function deliver(intercept: Parameters<Page['route']>[1]) {
      await page.route('**/api/deliveries', intercept, { times: 1 });
      await press('Deliver into app');
      await page.getByLabel('Demo').check();
      await confirm(page, 'Deliver');
    }

    await deliver((route) => void route.fetch());
    await expect.poll(statuses).toHaveLength(1);
    await press('Cancel');
    await see('The delivery of Demo was stopped');
    expect(await statuses()).toEqual(['cancelled']);

    await deliver((route) => route.fetch().then(() => route.abort()));
    await see('could not be reached');
    await confirm(page, 'Deliver');
    await page.locator('summary', { hasText: 'app/café "1".txt' }).waitFor();
    expect(await statuses()).toEqual(['running', 'cancelled']);
    const starts = site
      .team()
      .audit.read()
      .entries.filter(({ action }) => action === 'delivery.start');
    expect(starts).toHaveLength(2);

    const marked = async (label: string) => {
      await page.getByRole('link', { name: 'Environments' }).click();
      await press('Deliver into app');
      await page.getByRole('dialog').locator('.pill', { hasText: label }).waitFor();
      await look(page, `picker-${label}`);
      await press('Cancel');
      await closed(page);
      await page.goBack();
    };
    await marked('Running');
    worker.open();
    await see('Shipped, unverified');
    await see('This work is unverified: no checks ran');
    await page.locator('.added', { hasText: 'two' }).waitFor();
    expect(await page.locator('.fetch').evaluate((box) => box.scrollWidth - box.clientWidth)).toBe(
      0,
    );
    await look(page, 'unverified');
    await marked('Shipped');
    expect(faults).toEqual([]);
  });

  it("shows a failing check's output, and has a control for the advice", async () => {
    const site = await serve({}, ADDING);
    await site.createApp(sourceWith(), { test: 'echo "expected <b>2</b>"; exit 1' });
    const { page, press, see, faults } = await openAs(site, site.join('member'));
    await press('Deliver into app');
    await page.getByLabel('Demo').check();
    await confirm(page, 'Deliver');
    await page.locator('.heading .pill', { hasText: 'Blocked' }).waitFor();
    await page.getByLabel('Output of').getByText('expected <b>2</b>').waitFor();
    await page.getByLabel('Delivery log').getByText('Blocked: T-1').waitFor();
    const text = await page.locator('main').innerText();
    expect(text).toContain('“Allow old failures” lets such failures pass');
    expect(text).not.toMatch(/Blocked: Blocked|no checks ran|--allow|`/);
    await look(page, 'blocked');

    await press('Retry');
    await page.getByLabel('Allow old failures').check();
    await look(page, 'retry');
    await confirm(page, 'Retry');
    await see('Shipped, with old failures');
    await page.getByRole('link', { name: 'an earlier delivery' }).waitFor();
    expect(faults).toEqual([]);
  });
});
