import type { AuthContext } from '../auth/auth-context.ts';
import { openSetup } from '../workspace/setup.ts';
import { warn } from './terminal/output.ts';

/** The settings in force here. These commands use no draft, so nothing is set aside for one. */
export async function openAccount(): Promise<AuthContext> {
  const setup = await openSetup({ cwd: process.cwd(), onlyLooks: true });
  setup.notices.forEach(warn);
  return setup;
}
