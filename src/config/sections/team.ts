/** The settings of the team server, Slack, logins and the keychain. */

import * as z from 'zod';
import { choice, group, setting, webAddress } from '../setting.ts';

const text = (): z.ZodString => z.string().trim().min(1);

export const serverSettings = {
  server: group({
    host: setting(text().default('127.0.0.1'), {
      description: 'Where `hamster serve` listens. Beyond loopback, it needs `server.url`.',
      variable: 'HAMSTER_SERVER_HOST',
    }),
    port: setting(z.int().min(0).max(65_535).default(4267), {
      description: 'The port of `hamster serve`. With 0, it takes a free one.',
      variable: 'HAMSTER_SERVER_PORT',
    }),
    url: setting(webAddress.optional(), {
      description: 'The https address at which people reach your server, through a proxy.',
      variable: 'HAMSTER_SERVER_URL',
    }),
    clientId: setting(text().optional(), {
      description: "The OAuth client for the server's web page. By default, `login.clientId`.",
      variable: 'HAMSTER_SERVER_CLIENT_ID',
    }),
    clientSecret: setting(text().optional(), {
      description: "That client's secret.",
      variable: 'HAMSTER_SERVER_CLIENT_SECRET',
      hidden: true,
    }),
    repoFolders: setting(z.array(text()).default([]), {
      description: 'Folders on the server whose repos a Creator may name by path.',
    }),
  }),
  slack: group({
    signingSecret: setting(text().optional(), {
      description: "The Slack app's signing secret. It turns the slash command on.",
      variable: 'HAMSTER_SLACK_SIGNING_SECRET',
      hidden: true,
    }),
    botToken: setting(text().optional(), {
      description: 'A bot token with `chat:write`, to report on deliveries of over 30 minutes.',
      variable: 'HAMSTER_SLACK_BOT_TOKEN',
      hidden: true,
    }),
    apiUrl: setting(webAddress.default('https://slack.com/api'), {
      description: "Where Slack's Web API is.",
      variable: 'HAMSTER_SLACK_API_URL',
    }),
  }),
};

export const GOOGLE_ISSUER = 'https://accounts.google.com';

export const accountSettings = {
  keychain: setting(choice(['auto', 'off']).default('auto'), {
    description: 'With `off`, secrets go to a file that only you can read, not to the keychain.',
    variable: 'HAMSTER_KEYCHAIN',
  }),
  keychainTimeout: setting(z.number().min(0.1).max(600).default(5), {
    description: 'How many seconds the keychain has to answer, a prompt to unlock it included.',
    variable: 'HAMSTER_KEYCHAIN_TIMEOUT',
  }),
  login: group({
    issuer: setting(webAddress.default(GOOGLE_ISSUER), {
      description: 'The OpenID Connect provider for `hamster login`.',
      variable: 'HAMSTER_LOGIN_ISSUER',
    }),
    clientId: setting(z.string().trim().min(1).optional(), {
      description: 'The id of the OAuth client that is registered with that provider.',
      variable: 'HAMSTER_LOGIN_CLIENT_ID',
    }),
    clientSecret: setting(z.string().trim().min(1).optional(), {
      description: "That client's secret, if it has one.",
      variable: 'HAMSTER_LOGIN_CLIENT_SECRET',
      hidden: true,
    }),
  }),
};
