import { describe, expect, it } from 'vitest';
import { startProvider } from '../auth/login-provider.ts';
import { ADDING, filesHolding, sourceWith } from '../environments/support.ts';
import { BRANCH, latch } from '../ship/support.ts';
import { write } from '../support/agent.ts';
import { git, makeFolder, makeRepo, writeFiles } from '../support/folders.ts';
import { confirm, hasChromium, look, openPage, passProvider } from './browser.ts';
import { fetchBranch, loginAt, PLANTED, registerClient, serve } from './support.ts';

const MARKUP = '<img src=x onerror=alert(1)>';
const SECOND = '.hamster/team/briefs/export';

describe.runIf(hasChromium)('the page', { timeout: 300_000 }, () => {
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
    const install = page.getByLabel('Install', { exact: true });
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
    await page.getByLabel('Name', { exact: true }).fill('web');
    await page.getByLabel('Install', { exact: true }).fill('exit 7');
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
    expect(await page.locator('main').innerText()).not.toContain('no checks ran');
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
    await page.getByText('No pull request can be opened for a folder').waitFor();
    expect(await page.getByLabel('Open a pull request too').count()).toBe(0);
    await look(page, 'push-refused');
    git(source, 'branch', '--delete', 'feature');
    await press('Push');
    await page.getByText('in app, pushed').waitFor();
    await page.getByRole('dialog').waitFor({ state: 'hidden' });
    expect(git(source, 'diff', '--name-only', 'main', BRANCH)).toBe('one.txt\ntwo.txt\n');
    await look(page, 'pushed');

    await page.goBack();
    await pill('Cancelled').waitFor();
    await page.getByRole('link', { name: 'the retry' }).waitFor();
    expect(await buttons()).toEqual([]);
    await page.locator('.added', { hasText: 'one' }).waitFor();
    expect(await page.locator('.added').allInnerTexts()).toEqual(['+one']);
    const own = page.getByRole('list', { name: 'Branches' }).locator('.fetch');
    const [, , ownUrl, ownRefs] = (await own.innerText()).split(' ');
    await fetchBranch(clone, ownUrl, ownRefs);
    expect(git(clone, 'ls-tree', '--name-only', BRANCH)).toBe('.hamster\none.txt\n');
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
      await passProvider(page, user);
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
    await press('Discard');
    await page.locator('button:focus[aria-label="Edit owner"]').waitFor();
    await look(page, 'members');

    await press('Sign out');
    await signInAs('stranger');
    await page.getByText('stranger@example.com is not invited').waitFor();
    await look(page, 'sign-in');

    await page.goto((await registerClient(site)).page);
    await page.locator('a.button[href*="authorize"]').waitFor();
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
