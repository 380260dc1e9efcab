import { describe, expect, it } from 'vitest';
import { startProvider } from '../auth/login-provider.ts';
import { confirm, hasChromium, look, openAs, openPage, passProvider } from './browser.ts';
import { loginAt, registerClient, serve } from './support.ts';

describe.runIf(hasChromium)('who the page acts as', { timeout: 300_000 }, () => {
  it('changes nothing once another tab has signed in as someone else', async () => {
    const site = await serve();
    const client = await registerClient(site);
    const { page, press, openTab, faults } = await openAs(site, site.join('creator'));
    await press('New environment');
    await page.getByLabel('Name', { exact: true }).fill('app');
    await page.getByLabel('Repo', { exact: true }).fill('/nowhere');
    const consent = await openTab();
    await consent.page.goto(client.page);
    await consent.see('as creator@example.com');

    const second = await openTab();
    await second.page.goto(site.adminLink() as string);
    await second.see('Audit log');
    await consent.press('Allow');
    await consent.see('now signed in as owner, whom this page does not show');
    await consent.see('as creator@example.com');
    await look(consent.page, 'other-member');
    await press('Save and build');
    await page.getByRole('dialog').getByRole('alert').getByText('now signed in as owner').waitFor();
    expect(await page.getByLabel('Repo', { exact: true }).inputValue()).toBe('/nowhere');
    expect(await site.team().environments.listEnvironments()).toEqual([]);
    expect(site.team().audit.read().entries[0].action).toBe('session.admin-link');

    await consent.press('Go on as owner');
    await consent.see('as the owner, with the role Admin');
    await consent.press('Allow');
    await consent.page.waitForURL(/code=/);
    expect(faults).toEqual([]);
  });

  it('switches account, and finishes sign-ins that were begun in two tabs', async () => {
    const site = await serve(loginAt(await startProvider()));
    await site.join('admin').call('POST /api/members', { email: 'guest@example.com' });
    const { page, see, openTab, faults } = await openPage();
    await page.goto(site.url);
    await page.getByRole('link', { name: 'Sign in with' }).click();
    await passProvider(page, 'stranger');
    await see('stranger@example.com is not invited');
    await page.getByRole('link', { name: 'Use another account' }).click();
    await passProvider(page, 'guest');
    await see('No environments yet');

    await page.context().clearCookies();
    const tabs = [await openTab(), await openTab()];
    for (const [place, tab] of tabs.entries()) {
      await tab.page.goto(`${site.url}/#/${['deliveries', 'account'][place]}`);
      await tab.page.getByRole('link', { name: 'Sign in with' }).click();
      await tab.page.locator('[name=login]').waitFor();
    }
    await passProvider(tabs[0].page, 'guest');
    await tabs[0].see('No deliveries yet');
    await passProvider(tabs[1].page, 'guest');
    await tabs[1].see('MCP clients');

    // The first tab goes on under the second's cookie.
    await site.createApp();
    await site.team().environments.deliver({ environment: 'app', brief: 'demo' });
    await tabs[0].see('Shipped');
    expect(faults).toEqual([]);
  });

  it('says so when it cannot sign out, and tries again', async () => {
    const site = await serve();
    const member = site.join('member');
    const { page, press, see } = await openAs(site, member);
    await see('No environments yet');
    await page.context().setOffline(true);
    await press('Sign out');
    await see('You are still signed in');
    await see('No environments yet');
    await look(page, 'offline');
    await page.context().setOffline(false);
    await press('Try again');
    await see('Sign in to Hamster');
    expect(site.team().credentials.list('web', member.id)).toEqual([]);
  });

  it('shows a new role and a removal with their reasons, without waiting for a read to run out', async () => {
    const site = await serve();
    const [admin, member] = [site.join('admin'), site.join('member', 'a.very.long.name.indeed')];
    const { page, see } = await openAs(site, member);
    // With reads that never run out, only the server's word can bring the change.
    await page.route(/changes.*waitMs=25000/, async (route) => {
      let response = await route.fetch();
      while (response.ok() && (await response.json()).items.length === 0)
        response = await route.fetch();
      await route.fulfill({ response });
    });
    await page.reload();
    await page.waitForRequest(/changes.*waitMs=25000/);
    await admin.call(`PATCH /api/members/${member.id}`, { role: 'creator' });
    await see('Your role has been changed from Member to Creator');
    await see('New environment');
    await look(page, 'new-role');
    await page.setViewportSize({ width: 320, height: 700 });
    const role = await page.getByText('· Creator').boundingBox();
    const around = await page.locator('.who').boundingBox();
    expect(role.x).toBeGreaterThanOrEqual(around.x);
    expect(role.x + role.width).toBeLessThanOrEqual(around.x + around.width + 1);

    await admin.call(`DELETE /api/members/${member.id}`);
    await see('An admin has removed you from this server');
    expect(await page.locator('nav').count()).toBe(0);
    await page.unrouteAll({ behavior: 'ignoreErrors' });
  });

  it('lists and revokes their own browsers and MCP clients, and no one else can', async () => {
    const site = await serve();
    const [member, admin] = [site.join('member'), site.join('admin')];
    const [lost, { page, press, see }] = [await openAs(site, member), await openAs(site, member)];
    const client = await registerClient(site);
    await page.goto(client.page);
    await press('Allow');
    await page.waitForURL(/code=/);
    const { access_token, refresh_token } = await client.redeem(page.url());
    const callMcp = async () =>
      (await site.send('GET /mcp', { headers: { authorization: `Bearer ${access_token}` } }))
        .status;
    const own = (await member.call('GET /api/access')).json;
    expect(own).toHaveLength(3);
    for (const { id } of own)
      expect((await admin.call(`DELETE /api/access/${id}`)).status).toBe(404);
    expect(await callMcp()).toBe(405);

    await page.goto(site.url);
    await page.getByRole('link', { name: 'member@example.com' }).click();
    await see('This browser');
    await look(page, 'account');
    await press('Revoke An editor');
    await confirm(page, 'Revoke');
    await see('None is connected');
    expect(await callMcp()).toBe(401);
    expect(await client.exchange({ grant_type: 'refresh_token', refresh_token })).toEqual({
      error: 'invalid_grant',
    });
    await press('Revoke A browser');
    await confirm(page, 'Revoke');
    await lost.see('You were signed out');
    expect((await member.call('GET /api/access')).json).toHaveLength(1);
  });
});
