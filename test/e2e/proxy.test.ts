import { expect, onTestFinished, test } from 'vitest';
import { call } from '../support/agent.ts';
import { cliIn, modelEnv } from '../support/cli.ts';
import { makeRepo, snapshot, writeFiles } from '../support/folders.ts';
import { startProxy } from '../support/proxy.ts';
import { startScriptedModel } from '../support/scripted-model.ts';
import { greeter, serve as serveMcp, serverFile } from '../tools/mcp/servers.ts';
import { serve, startSite } from '../tools/web/site.ts';

/** The model, a page and an MCP server, each at a name that only the proxy knows. */
async function company(script: Parameters<typeof startScriptedModel>[0]) {
  const model = await startScriptedModel(script);
  onTestFinished(() => model.close());
  const site = await startSite(serve('The manual'));
  const mcp = await serveMcp(greeter());
  const hosts = { 'model.test': model.url, 'docs.test': site.port, 'mcp.test': mcp.origin };
  const proxy = await startProxy({ hosts, login: 'me:hunter2' });
  const url = `https://model.test${new URL(model.url).pathname}`;
  const cli = cliIn(makeRepo(), {
    ...modelEnv({ url }),
    ...proxy.variables,
    HAMSTER_RUNNER: 'host',
  });
  const kept = () => JSON.stringify([snapshot(cli.home), model.requests]);
  return { model, proxy, cli, kept, entry: { ...mcp.entry, url: 'https://mcp.test/mcp' } };
}

test('a turn reaches the model, a page and an MCP server through the proxy', async () => {
  const { model, proxy, cli, kept, entry } = await company([
    call('web_search', { url: 'https://docs.test/' }),
    call('mcp__web__greet', {}),
    { text: 'All done.' },
  ]);
  writeFiles(cli.home, { 'mcp.json': serverFile(entry), 'config.json': '{"mcp.wait":100}' });
  // Node itself does not read this one.
  const env = { NODE_EXTRA_CA_CERTS: undefined, SSL_CERT_FILE: proxy.authority.file };
  const { code, output } = await cli.run(['run', '--yes', '--debug', 'Look it up'], { env });

  expect([code, output]).toEqual([0, expect.stringContaining('All done.')]);
  const results = model.requests.at(-1).messages.filter(({ role }) => role === 'tool');
  expect(JSON.stringify(results)).toMatch(/The manual.*hello/);
  expect([...new Set(proxy.requests)].sort()).toEqual(
    ['docs', 'mcp', 'model'].map((name) => `CONNECT ${name}.test:443`),
  );
  expect(output + kept()).not.toContain('hunter2');
});

test.each([
  [{ NODE_EXTRA_CA_CERTS: undefined }, /certificate of model.test.*NODE_EXTRA_CA_CERTS/s],
  [{ HTTPS_PROXY: 'me:hunter3@HOST' }, /refused the login.*Set HTTPS_PROXY/s],
  [{ HTTPS_PROXY: 'socks5://me:hunter2@HOST' }, /HTTPS_PROXY names a SOCKS proxy/],
])('with %o a turn fails at once, and says why', async (change, reason) => {
  const { model, proxy, cli, kept } = await company([]);
  const env = {
    ...change,
    HTTPS_PROXY: change.HTTPS_PROXY?.replace('HOST', proxy.host) ?? proxy.url,
  };
  const { code, output } = await cli.run(['run', '--debug', 'Hello'], { env });

  expect([code, output]).toEqual([1, expect.stringMatching(reason)]);
  expect(output).not.toContain('Retrying');
  expect(model.requests).toEqual([]);
  expect(output + kept()).not.toMatch(/hunter\d/);
});
