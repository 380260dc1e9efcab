import { useState } from 'hono/jsx/dom';
import type { Environment, Saved } from '../../../environments/api.ts';
import type { RepoInput } from '../../../environments/inputs.ts';
import { environmentPath, request } from '../request.ts';
import type { View } from './basics.tsx';
import { Chip, Dialog } from './dialog.tsx';
import { RepoFields } from './repo-fields.tsx';
import { showSaved } from './toast.tsx';

interface Props {
  /** Without one, the dialog creates. */
  environment?: Environment;
  onSaved(environment: Environment): void;
  onClose(): void;
}

export function EnvironmentDialog({ environment, onSaved, onClose }: Props): View {
  const [repos, setRepos] = useState<RepoInput[]>(environment?.repos ?? []);
  const [removed, setRemoved] = useState<string[]>([]);
  const [firstName] = useState(environment?.name ?? '');
  const kept = environment?.variables.filter((key) => !removed.includes(key)) ?? [];

  async function submit(form: FormData): Promise<void> {
    const text = (name: string): string => String(form.get(name));
    // A repo that was typed, and not yet made a chip, is meant too.
    const typed = text('source').trim() ? [{ source: text('source') }] : [];
    const variables = text('variables') || undefined;
    const fields = { name: text('name'), repos: [...repos, ...typed], variables };
    const edit = { ...fields, removeVariables: removed };
    const saved = await (environment
      ? request<Saved>('PATCH', environmentPath(firstName), edit)
      : request<Saved>('POST', '/environments', fields));
    showSaved(saved);
    onSaved(saved.environment);
  }

  return (
    <Dialog
      title={environment ? `Edit ${firstName}` : 'New environment'}
      verb="Save and build"
      submit={submit}
      onClose={onClose}
    >
      <label class="field">
        Name
        <input name="name" required maxlength={64} placeholder="staging" value={firstName} />
      </label>
      <RepoFields repos={repos} onChange={setRepos} />
      <div class="field">
        <label for="variables">Variables</label>
        <textarea
          id="variables"
          name="variables"
          class="paste"
          rows={4}
          placeholder="Paste a whole .env file"
          autocapitalize="off"
          aria-describedby="about-variables"
        />
        <p id="about-variables" class="hint">
          Values are encrypted, and never shown again. The last one for a key wins.
        </p>
        <ul class="chips keys">
          {kept.map((key) => (
            <Chip key={key} label={key} onRemove={() => setRemoved([...removed, key])} />
          ))}
        </ul>
      </div>
    </Dialog>
  );
}
