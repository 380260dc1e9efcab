import { useEffect, useState } from 'hono/jsx/dom';
import type { FeedChange, FeedPage } from '../../environments/api.ts';
import { follow, link, request, Unreachable } from './request.ts';

export interface Loaded<T> {
  data?: T | undefined;
  problem?: string | undefined;
}

const changes = new EventTarget();
const announce = (): boolean => changes.dispatchEvent(new Event('change'));

/** A page with no items announces too: it follows a start or a gap, when all may be behind. */
export function watchChanges(signal: AbortSignal): void {
  const onPage = ({ items }: FeedPage<FeedChange>): void => {
    announce();
    const mayTouchAccess = items.length === 0 || items.some(({ type }) => type === 'access');
    if (mayTouchAccess) link.dispatchEvent(new Event('session'));
  };
  follow('/changes', {}, signal, onPage).catch(() => {});
}

export function useListener(target: EventTarget, name: string, listener: () => void): void {
  useEffect(() => {
    target.addEventListener(name, listener);
    return () => target.removeEventListener(name, listener);
  }, []);
}

/**
 * What is at `path`. It is read again after every change or, where that is too dear, when `version`
 * changes or the server is back. A failure comes beside the last data, which a form may still need.
 */
export function useData<T>(path: string, { isLive = true, version = '' } = {}): Loaded<T> {
  const [loaded, setLoaded] = useState<Loaded<T>>({});
  useEffect(() => {
    const leaving = new AbortController();
    const { signal } = leaving;
    let wasUnreachable = false;
    const read = async (): Promise<void> => {
      try {
        setLoaded({ data: await request<T>('GET', path, { signal }) });
        wasUnreachable = false;
      } catch (error) {
        wasUnreachable = error instanceof Unreachable;
        if (signal.aborted || (isLive && wasUnreachable)) return;
        setLoaded(({ data }) => ({ data, problem: (error as Error).message }));
      }
    };
    const reread = oneAtATime(read);
    changes.addEventListener('change', () => (isLive || wasUnreachable) && reread(), { signal });
    reread();
    return () => leaving.abort();
  }, [path, version]);
  return loaded;
}

/** All that a log or a feed has held so far. To follow another, give the component a new key. */
export function useFeed<Item>(path: string, start: { build?: number } = {}): Loaded<Item[]> {
  const [loaded, setLoaded] = useState<Loaded<Item[]>>({});
  useEffect(() => {
    const leaving = new AbortController();
    let data: Item[] = [];
    follow<Item>(path, start, leaving.signal, ({ items }) => {
      data = data.concat(items);
      setLoaded({ data });
    }).catch(({ message }: Error) => setLoaded({ data, problem: message }));
    return () => leaving.abort();
  }, []);
  return loaded;
}

export interface UserAction {
  isBusy: boolean;
  problem: string | undefined;
  run(work: () => Promise<unknown>): Promise<void>;
  clear(): void;
}

/** Something that the user asks for, once at a time. */
export function useAction(): UserAction {
  const [isBusy, setBusy] = useState(false);
  const [problem, setProblem] = useState<string | undefined>(undefined);
  async function run(work: () => Promise<unknown>): Promise<void> {
    if (isBusy) return;
    setBusy(true);
    setProblem(undefined);
    await work().catch(({ message }: Error) => setProblem(message));
    setBusy(false);
    announce();
  }
  return { isBusy, problem, run, clear: () => setProblem(undefined) };
}

/** Answers then come in order, and a burst of changes costs two reads. */
export function oneAtATime(work: () => Promise<void>): () => void {
  let last = Promise.resolve();
  let isQueued = false;
  return () => {
    if (isQueued) return;
    isQueued = true;
    last = last.then(() => {
      isQueued = false;
      return work();
    });
  };
}
