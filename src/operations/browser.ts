import type { AuthContext } from '../auth/auth-context.ts';
import type { Browser } from '../auth/redirect.ts';
import type { Dialogue } from './dialogue.ts';

export function browserOf({ env = process.env }: AuthContext, dialogue: Dialogue): Browser {
  const isRemote = Boolean(env.SSH_CONNECTION || env.SSH_TTY);
  return {
    signal: dialogue.signal,
    paste: isRemote ? (question) => dialogue.ask(question, { secret: true }) : undefined,
    visit(address) {
      dialogue.say(`Go on in your browser. If it does not open by itself, visit:\n${address}`);
      if (!isRemote && env.BROWSER !== 'none') void tryToOpen(address);
    },
  };
}

async function tryToOpen(address: URL): Promise<void> {
  try {
    const { default: open } = await import('open');
    (await open(address.href)).on('error', () => {});
  } catch {
    // The address is on the screen, which is all that a machine with no browser can offer.
  }
}
