import { render, useState } from 'hono/jsx/dom';
import { handleOf } from '../access/roles.ts';
import { useListener } from './hooks.ts';
import { type Markup, Pending, Prose } from './parts/basics.tsx';
import { type SessionState, useSession } from './session.ts';
import { Shell } from './shell.tsx';
import { ConsentView, SignInView } from './views/gate.tsx';

const CONSENT = '#/authorize?';

function App(): Markup {
  const [place, setPlace] = useState(location.hash);
  const state = useSession();
  useListener(window, 'hashchange', () => setPlace(location.hash));
  return (
    <div>
      <Banner state={state} />
      {pageOf(state, place)}
    </div>
  );
}

function pageOf({ session, failure, notice }: SessionState, place: string): Markup {
  if (!session) return <Pending loaded={{ problem: failure }} />;
  const { member } = session;
  if (!member) return <SignInView session={session} problem={notice} />;
  if (!place.startsWith(CONSENT)) {
    return <Shell key={member.id} session={session} member={member} place={place} />;
  }
  const query = place.slice(CONSENT.length);
  return <ConsentView key={place} query={query} session={session} member={member} />;
}

/** What has happened to the sign-in since the page was opened. */
function Banner({ state }: { state: SessionState }): Markup {
  const { session, other, notice, failure } = state;
  const row = (text: string, verb: string, onClick: () => void): Markup => (
    <div class="banner">
      <p>
        <Prose text={text} />
      </p>
      <button type="button" onClick={onClick}>
        {verb}
      </button>
    </div>
  );
  const who = other && handleOf(other);
  const switched = `This browser is now signed in as ${who}, so this page can change nothing.`;
  return (
    <div role="alert">
      {!session && failure && row('Hamster could not be loaded.', 'Try again', state.reload)}
      {who && row(switched, `Go on as ${who}`, () => location.reload())}
      {session?.member && notice && row(notice, 'Dismiss', state.dismiss)}
    </div>
  );
}

render(<App />, document.body);
keepFocus();

/**
 * When the element that has the focus is removed, a browser starts the keyboard again from the top
 * of the page. This moves the focus to the nearest part around it that is still shown.
 */
function keepFocus(): void {
  let path: HTMLElement[] = [];
  document.addEventListener('focusin', (event) => {
    path = event.composedPath().filter((each) => each instanceof HTMLElement);
  });
  const restore = (): void => {
    const [last, ...around] = path;
    if (!last || last.isConnected || document.activeElement !== document.body) return;
    const heading = document.querySelector('h1');
    const parts = around.filter((each) => each.isConnected && each.closest('main'));
    for (const part of heading ? [...parts, heading] : parts) {
      if (!part.hasAttribute('tabindex')) part.tabIndex = -1;
      part.focus({ preventScroll: true });
      if (document.activeElement === part) return;
    }
  };
  new MutationObserver(restore).observe(document.body, { childList: true, subtree: true });
}
