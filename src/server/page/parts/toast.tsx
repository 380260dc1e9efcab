import { useEffect, useState } from 'hono/jsx/dom';
import type { SavedEnvironment } from '../../../environments/api.ts';
import { count, listSome } from '../../../platform/wording.ts';
import { useListener } from '../hooks.ts';
import { type Markup, Prose } from './basics.tsx';

const SHOWN_MS = 10_000;

const news = new EventTarget();
let latest: string[] = [];

export function showSaved({ environment, keys, notices }: SavedEnvironment): void {
  const found = keys.length > 0 ? ` with ${count(keys.length, 'variable')}: ${listSome(keys)}` : '';
  showToast(`Saved ${environment.name}${found}.`, ...notices);
}

export function showToast(...lines: string[]): void {
  latest = lines;
  news.dispatchEvent(new Event('toast'));
}

/** With a notice, which may take a while to read, it stays until it is dismissed. */
export function Toast(): Markup {
  const [lines, setLines] = useState<string[]>([]);
  useListener(news, 'toast', () => setLines(latest));
  useEffect(() => {
    const timer = lines.length === 1 ? setTimeout(() => setLines([]), SHOWN_MS) : undefined;
    return () => clearTimeout(timer);
  }, [lines]);
  return (
    <div role="status">
      {lines.length > 0 && (
        <div class="toast">
          <p>
            <Prose text={lines.join('\n')} />
          </p>
          <button type="button" aria-label="Dismiss" onClick={() => setLines([])}>
            ×
          </button>
        </div>
      )}
    </div>
  );
}
