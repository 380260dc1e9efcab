/** What the settings and the keys say of the model, with no request to it. */

import { missingKey } from '../../agent/connect.ts';
import {
  describeEndpoint,
  describeKeySource,
  explainUnusedKey,
  findApiKey,
  needsKey,
} from '../../auth/api-key.ts';
import type { AuthContext } from '../../auth/auth-context.ts';
import { findAddress, findProvider } from '../../config/providers.ts';
import type { Settings } from '../../config/settings.ts';
import type { Outcome } from './finding.ts';

export function checkProvider(settings: Settings): Outcome {
  const model = settings.model ?? findProvider(settings)?.defaultModel ?? 'a model from its list';
  const effort = settings.effort ? ` at effort ${settings.effort}` : '';
  const detail = `${describeEndpoint(settings)}, with ${model}${effort}; \`hamster doctor --model\` tries it`;
  return { status: 'ok', detail };
}

export async function checkKey(context: AuthContext): Promise<Outcome> {
  const { settings } = context;
  if (!findAddress(settings))
    return { status: 'warning', detail: 'none, until there is an address' };
  const found = await findApiKey(context);
  const name = describeEndpoint(settings);
  if (found) {
    const source = describeKeySource(context, found.source);
    return { status: 'ok', detail: `for ${name}, from ${source}; \`hamster whoami\` tries it` };
  }
  if (needsKey(settings)) {
    return { status: 'warning', detail: 'none yet', fix: (await missingKey(context)).hint };
  }
  const unused = explainUnusedKey(context);
  if (unused) return { status: 'warning', detail: 'none', fix: unused };
  return { status: 'ok', detail: `none, which is fine if ${name} needs none` };
}
