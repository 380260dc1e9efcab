import * as z from 'zod';
import { accountSettings } from './sections/account.ts';
import { agentSettings } from './sections/agent.ts';
import { checkSettings } from './sections/checks.ts';
import { doorSettings } from './sections/doors.ts';
import { environmentSettings } from './sections/environments.ts';
import { lspSettings } from './sections/lsp.ts';
import { mcpSettings } from './sections/mcp.ts';
import { modelSettings } from './sections/model.ts';
import { providerSettings } from './sections/providers.ts';
import { reviewSettings } from './sections/review.ts';
import { runnerSettings } from './sections/runners.ts';
import { serverSettings } from './sections/server.ts';
import { shipSettings } from './sections/ship.ts';
import { storageSettings } from './sections/storage.ts';
import { viewSettings } from './sections/views.ts';
import { webSettings } from './sections/web.ts';

export const settingsSchema = z.strictObject({
  ...modelSettings,
  ...providerSettings,
  ...agentSettings,
  ...checkSettings,
  ...lspSettings,
  ...shipSettings,
  ...reviewSettings,
  ...runnerSettings,
  ...viewSettings,
  ...doorSettings,
  ...storageSettings,
  ...environmentSettings,
  ...serverSettings,
  ...webSettings,
  ...mcpSettings,
  ...accountSettings,
});

export type Settings = z.output<typeof settingsSchema>;
export type SettingsInput = z.input<typeof settingsSchema>;
