import { openRoute, type Route } from '../http/route.ts';
import icon from '../page/icon.svg?embed';
import html from '../page/index.html?embed';
import script from '../page/main.tsx?embed';
import base from '../page/styles/base.css?embed';
import controls from '../page/styles/controls.css?embed';
import views from '../page/styles/views.css?embed';
import type { Team } from '../team.ts';
import { environmentRoutes } from './environments.ts';
import { gitRoutes } from './git.ts';
import { mcpRoutes } from './mcp.ts';
import { memberRoutes } from './members.ts';
import { oauthRoutes } from './oauth.ts';
import { sessionRoutes } from './session.ts';
import { slackRoutes } from './slack.ts';

export function allRoutes(team: Team): Route[] {
  return [
    ...pageRoutes,
    ...sessionRoutes(team),
    ...environmentRoutes,
    ...memberRoutes(team),
    ...gitRoutes(team),
    ...oauthRoutes(team),
    ...mcpRoutes(team),
    ...slackRoutes(team),
  ];
}

const FILES = [
  ['/', 'text/html', html],
  ['/page.js', 'text/javascript', script],
  ['/page.css', 'text/css', base + controls + views],
  ['/icon.svg', 'image/svg+xml', icon],
] as const;

/** The page holds no data, and asks for all that it shows. */
const pageRoutes: Route[] = FILES.map(([path, type, text]) =>
  openRoute(`GET ${path}`, (context) =>
    context.body(text, 200, { 'content-type': `${type}; charset=utf-8` }),
  ),
);
