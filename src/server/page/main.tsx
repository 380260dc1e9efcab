import { render, useState } from 'hono/jsx/dom';
import { handleOf } from '../access/roles.ts';
import { keepFocus } from './focus.ts';
import { useListener } from './hooks.ts';
import { Pending, Prose, type View } from './parts/basics.tsx';
import { type SessionState, useSession } from './session.ts';
import { Shell } from './shell.tsx';
import { ConsentView, SignInView } from './views/gate.tsx';

const CONSENT = '#/authorize?';

function App(): View {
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

function pageOf({ session, failure, notice }: SessionState, place: string): View {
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
function Banner({ state }: { state: SessionState }): View {
  const { session, other, notice, failure } = state;
  const row = (text: string, verb: string, onClick: () => void): View => (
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
