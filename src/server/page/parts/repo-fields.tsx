/** The repos of an environment's form: a chip for each, and the fields of the one that is picked. */

import { useEffect, useState } from 'hono/jsx/dom';
import type { SuggestedCommands } from '../../../environments/api.ts';
import type { RepoInput } from '../../../environments/inputs.ts';
import { folderNameOf, nameAfter } from '../../../environments/merge-edit.ts';
import { Refused, request } from '../request.ts';
import { type Markup, Prose, typedIn } from './basics.tsx';
import { Chip } from './dialog.tsx';

export const COMMANDS = [
  ['install', 'Install'],
  ['build', 'Build'],
  ['test', 'Test'],
  ['run', 'Run'],
] as const;

const SUGGESTED = ['install', 'build', 'test'] as const;
const ABOUT = 'Its commands are filled in from the files that it holds.';

/** How long a save of a new environment waits for a suggestion. */
const PATIENCE_MS = 5000;

interface RepoEntry {
  key: number;
  repo: RepoInput;
  /** The address that it was saved with. While it has that, nothing is suggested for it. */
  savedSource: string;
  /** The fields that a person has filled or emptied, which no suggestion replaces. */
  typedFields: Set<string>;
  /** The last request for a suggestion. */
  lookup?: { address: string; stopper: AbortController; done: Promise<void> };
  hint: string;
}

class RepoForm {
  entries: RepoEntry[] = [];
  picked: RepoEntry | undefined;
  private readonly redraw: () => void;
  private nextKey = 0;

  constructor(repos: readonly RepoInput[], redraw: () => void) {
    this.redraw = redraw;
    this.load(repos.length > 0 ? repos : [{ source: '' }]);
  }

  get repos(): RepoInput[] {
    return this.entries.map(({ repo }) => repo);
  }

  load(repos: readonly RepoInput[]): void {
    const place = this.picked ? this.entries.indexOf(this.picked) : 0;
    this.entries = repos.map((repo) => this.entryOf(repo));
    this.picked = this.entries[place] ?? this.entries[0];
  }

  add(): void {
    this.entries.push(this.entryOf({ source: '' }));
    this.pick(this.entries.at(-1));
  }

  remove(entry: RepoEntry): void {
    this.entries = this.entries.filter((each) => each !== entry);
    this.pick(entry === this.picked ? this.entries[0] : this.picked);
  }

  pick(entry: RepoEntry | undefined): void {
    this.picked = entry;
    this.redraw();
  }

  set(entry: RepoEntry, field: keyof RepoInput, value: string | undefined): void {
    entry.repo = { ...entry.repo, [field]: value };
    entry.typedFields.add(field);
    this.redraw();
  }

  /** Asks about each repo whose address is new. Resolves when all have answered, or soon. */
  async suggest(): Promise<void> {
    for (const entry of this.entries) {
      const { source, branch } = entry.repo;
      const address = JSON.stringify([source.trim(), branch]);
      if (address === entry.lookup?.address) continue;
      entry.lookup?.stopper.abort();
      if (['', entry.savedSource].includes(source.trim())) continue;
      const stopper = new AbortController();
      entry.lookup = { address, stopper, done: this.lookUp(entry, stopper.signal) };
    }
    const answered = Promise.all(this.entries.map(({ lookup }) => lookup?.done));
    await Promise.race([answered, new Promise((wake) => setTimeout(wake, PATIENCE_MS))]);
  }

  stopSuggesting(): void {
    for (const { lookup } of this.entries) lookup?.stopper.abort();
  }

  private async lookUp(entry: RepoEntry, signal: AbortSignal): Promise<void> {
    const body = { source: entry.repo.source, branch: entry.repo.branch };
    entry.hint = 'Looking at the files that it holds…';
    this.redraw();
    const asked = request<SuggestedCommands>('POST', '/suggested-commands', { body, signal });
    const found = await asked.catch((error: Error) => error);
    if (signal.aborted) return;
    if (found instanceof Error)
      entry.hint = found instanceof Refused ? found.reason : found.message;
    else {
      const open = SUGGESTED.filter((field) => !entry.typedFields.has(field));
      entry.repo = { ...entry.repo, ...Object.fromEntries(open.map((it) => [it, found[it]])) };
      entry.hint = found.test
        ? 'Its commands were filled in from its files. Check them.'
        : 'No tests were found in it. Without any, its deliveries are unverified.';
    }
    this.redraw();
  }

  /** A name that only repeats the address is dropped, so that it follows a corrected one. */
  private entryOf(given: RepoInput): RepoEntry {
    const repo = given.name === nameAfter(given.source) ? { ...given, name: undefined } : given;
    const typedFields = new Set<string>(SUGGESTED.filter((field) => repo[field]));
    const hint = repo.source ? '' : ABOUT;
    return { key: this.nextKey++, repo, typedFields, savedSource: repo.source, hint };
  }
}

export function useRepoForm(repos: readonly RepoInput[]): RepoForm {
  const [, setDrawn] = useState(0);
  const [form] = useState(() => new RepoForm(repos, () => setDrawn((drawn) => drawn + 1)));
  useEffect(() => () => form.stopSuggesting(), []);
  return form;
}

export function RepoFields({ form }: { form: RepoForm }): Markup {
  const { entries, picked } = form;
  const labelOf = ({ repo }: RepoEntry): string => (repo.source ? folderNameOf(repo) : 'new repo');
  const add = (): void => {
    form.add();
    requestAnimationFrame(() => document.getElementById('source')?.focus());
  };
  return (
    <div class="field">
      <ul class="chips">
        {entries.length > 1 &&
          entries.map((entry) => (
            <Chip key={entry.key} label={labelOf(entry)} onRemove={() => form.remove(entry)}>
              <button
                type="button"
                aria-pressed={`${entry === picked}`}
                onClick={() => form.pick(entry)}
              >
                {labelOf(entry)}
              </button>
            </Chip>
          ))}
      </ul>
      {picked && <EntryFields key={picked.key} form={form} entry={picked} />}
      <div>
        <button type="button" onClick={add}>
          Add another repo
        </button>
      </div>
    </div>
  );
}

function EntryFields({ form, entry }: { form: RepoForm; entry: RepoEntry }): Markup {
  const { repo, hint } = entry;
  const suggest = (): void => void form.suggest();
  // Enter here would save the form before anyone had seen the commands.
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key !== 'Enter') return;
    event.preventDefault();
    suggest();
  };
  return (
    <div class="commands">
      <div class="field whole-row">
        <label for="source">Repo</label>
        <input
          id="source"
          required
          placeholder="A git URL, or a path on the server"
          autocapitalize="off"
          aria-describedby="about-repo"
          value={repo.source}
          onInput={(event) => form.set(entry, 'source', typedIn(event))}
          onBlur={suggest}
          onKeyDown={onKeyDown}
        />
        <p id="about-repo" class="hint" role="status">
          <Prose text={hint} />
        </p>
      </div>
      {COMMANDS.map(([field, label]) => (
        <div class="field">
          <label for={field}>{label}</label>
          <textarea
            id={field}
            rows={1}
            placeholder="None"
            autocapitalize="off"
            value={repo[field] ?? ''}
            onInput={(event) => form.set(entry, field, typedIn(event))}
          />
        </div>
      ))}
      <label class="field">
        Branch
        <input
          placeholder="The default branch"
          value={repo.branch ?? ''}
          onInput={(event) => form.set(entry, 'branch', typedIn(event) || undefined)}
          onBlur={suggest}
        />
      </label>
      <label class="field">
        Folder
        <input
          placeholder={nameAfter(repo.source)}
          value={repo.name ?? ''}
          onInput={(event) => form.set(entry, 'name', typedIn(event) || undefined)}
        />
      </label>
    </div>
  );
}
