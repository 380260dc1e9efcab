import type { Child } from 'hono/jsx';
import { useEffect, useRef, useState } from 'hono/jsx/dom';
import { useAction } from '../hooks.ts';
import { type Markup, Problem } from './basics.tsx';

interface DialogProps {
  title: string;
  /** On the button that does it. */
  verb: string;
  isDangerous?: boolean;
  /** Whether something was entered other than by typing or ticking. */
  isEdited?: boolean;
  /** If it fails, the dialog stays open with all that was typed. */
  submit(form: FormData): Promise<unknown>;
  /** Takes back what `submit` has sent. Without it, there is no Cancel until `submit` has ended. */
  withdraw?: () => Promise<void>;
  onClose(): void;
  children: Child;
}

/** The browser's own modal, which keeps the focus inside and gives it back. */
export function Dialog(props: DialogProps): Markup {
  const { title, verb, isDangerous, submit, withdraw, onClose, children } = props;
  const dialog = useRef<HTMLDialogElement>(null);
  const [sending, leaving] = [useAction(), useAction()];
  const [hasInput, setHasInput] = useState(false);
  const [isAsking, setAsking] = useState(false);
  const close = (): void => dialog.current?.close(DONE);

  const canLeave = !sending.isBusy || withdraw !== undefined;
  const leave = (): void => {
    setAsking(false);
    if (canLeave) void leaving.run(async () => (withdraw ? withdraw().then(close) : close()));
  };
  const holdsInput = hasInput || !!props.isEdited;
  const onEscape = (): void => (holdsInput && !sending.isBusy ? setAsking(!isAsking) : leave());
  useGuardedModal(dialog, { holdsInput, isSending: sending.isBusy, onEscape, onClose });
  useEffect(() => {
    dialog.current?.querySelector<HTMLElement>('.keep')?.focus();
  }, [isAsking]);

  const onSubmit = (event: Event): void => {
    event.preventDefault();
    if (leaving.isBusy) return;
    setAsking(false);
    leaving.clear();
    void sending.run(() => submit(new FormData(event.target as HTMLFormElement)).then(close));
  };
  return (
    <dialog ref={dialog} class={holdsInput ? 'filled' : ''} aria-labelledby="dialog-title">
      <form onSubmit={onSubmit} onInput={() => setHasInput(true)} autocomplete="off">
        <h2 id="dialog-title">{title}</h2>
        <div class="fields">{children}</div>
        {isAsking ? (
          <footer key="asking">
            <p class="note" role="alert">
              Discard what you have entered?
            </p>
            <button type="button" class="danger" onClick={leave}>
              Discard
            </button>
            <button type="button" class="keep" onClick={() => setAsking(false)}>
              Keep editing
            </button>
          </footer>
        ) : (
          <footer key="acting">
            <Problem text={leaving.isBusy ? '' : (leaving.problem ?? sending.problem)} />
            <button type="button" aria-disabled={`${!canLeave || leaving.isBusy}`} onClick={leave}>
              Cancel
            </button>
            <button
              type="submit"
              class={isDangerous ? 'danger' : 'primary'}
              aria-busy={`${sending.isBusy}`}
            >
              {verb}
            </button>
          </footer>
        )}
      </form>
    </dialog>
  );
}

/** The `returnValue` of a dialog that the page has closed, and not the browser. */
const DONE = 'done';

interface ModalGuard {
  holdsInput: boolean;
  /** What was sent may lead to another place in the page. */
  isSending: boolean;
  /** For Escape, and for all else that would close it by the way: Back, a phone's own gesture. */
  onEscape(): void;
  onClose(): void;
}

function useGuardedModal(ref: { current: HTMLDialogElement | null }, guard: ModalGuard): void {
  const latest = useRef(guard) as { current: ModalGuard };
  latest.current = guard;
  useEffect(() => {
    const dialog = ref.current as HTMLDialogElement;
    const unmounted = new AbortController();
    const options = { signal: unmounted.signal, capture: true };
    const isAtStake = (): boolean => dialog.open && latest.current.holdsInput;

    const onKeyDown = (event: KeyboardEvent): void => {
      if (event.key !== 'Escape' || event.isComposing || !dialog.open) return;
      event.preventDefault();
      latest.current.onEscape();
    };
    const onClosed = (): void => {
      if (dialog.returnValue === DONE) latest.current.onClose();
      else {
        dialog.showModal();
        latest.current.onEscape();
      }
    };
    const { href } = location;
    // It comes before `hashchange`, at which the page then finds its address unchanged.
    const onPopState = (): void => {
      if (!isAtStake() || latest.current.isSending || location.href === href) return;
      history.pushState(null, '', href);
      latest.current.onEscape();
    };
    addEventListener('keydown', onKeyDown, options);
    addEventListener('popstate', onPopState, options);
    addEventListener('beforeunload', (event) => isAtStake() && event.preventDefault(), options);
    dialog.addEventListener('close', onClosed, options);
    dialog.showModal();
    // Where the fields scroll, a browser would give the focus to the box around them.
    dialog.querySelector<HTMLElement>('input:enabled:not([type=radio]), :checked')?.focus();
    return () => unmounted.abort();
  }, []);
}

export function Chip(props: { label: string; onRemove(): void; children?: Child }): Markup {
  return (
    <li class="chip">
      {props.children ?? <span>{props.label}</span>}
      <button type="button" aria-label={`Remove ${props.label}`} onClick={props.onRemove}>
        ×
      </button>
    </li>
  );
}

/** What to say once a form that was refused as stale has taken in the other person's changes. */
export function saveAgain({ message }: Error): Error {
  return new Error(`${message}\nSave again to put what you entered in its place, or cancel.`);
}
