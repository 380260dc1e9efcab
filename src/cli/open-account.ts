import type { AuthContext } from '../auth/auth-context.ts';
import type { ProviderName } from '../config/providers.ts';
import { openSetup } from '../workspace/setup.ts';
import { warn } from './terminal/output.ts';

/** The settings in force here. These commands use no draft, so nothing is set aside for one. */
export async function openAccount(provider?: ProviderName): Promise<AuthContext> {
  const setup = await openSetup({ cwd: process.cwd(), flags: { provider }, onlyLooks: true });
  setup.notices.forEach(warn);
  return setup;
}
