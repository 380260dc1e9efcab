import { useEffect, useState } from 'hono/jsx/dom';
import type { Delivery, Environment, LogEntry, Repo } from '../../../environments/api.ts';
import { holds, type Member } from '../../access/roles.ts';
import { useData, useFeed } from '../hooks.ts';
import { Heading, Log, type Markup, Pending, Pill, Problem } from '../parts/basics.tsx';
import { DeliverButton } from '../parts/deliver-button.tsx';
import { Dialog } from '../parts/dialog.tsx';
import { EnvironmentDialog } from '../parts/environment-dialog.tsx';
import { COMMANDS } from '../parts/repo-fields.tsx';
import { environmentPath, request } from '../request.ts';
import { withoutEscapes } from '../wording.ts';
import { DeliveryList } from './deliveries.tsx';
import { factsOf } from './environments.tsx';

const DEEDS = ['Edit', 'Reset', 'Delete'] as const;

export function EnvironmentView({ name, member }: { name: string; member: Member }): Markup {
  const path = environmentPath(name);
  const loaded = useData<Environment>(path);
  const recent = useData<Delivery[]>(`/deliveries?limit=5&environment=${encodeURIComponent(name)}`);
  const environment = loaded.data;
  if (!environment) return <Pending loaded={loaded} />;

  const { status, problem, staleReasons, build, repos, variables } = environment;
  const staleness = `The snapshot is stale: ${staleReasons.join('; ')}. The next delivery rebuilds it.`;
  return (
    <div class="view">
      <Heading
        title={environment.name}
        pill={!loaded.problem && <Pill status={status} />}
        about={factsOf(environment)}
      >
        {holds(member, 'creator') && (
          <Controls environment={environment} isGone={!!loaded.problem} />
        )}
        {!loaded.problem && (
          <DeliverButton key={environment.id} environment={environment} member={member} />
        )}
      </Heading>
      <Problem text={loaded.problem ?? problem} />
      <p class="note">{environment.stale && status === 'active' ? staleness : ''}</p>
      <div class="columns">
        <div>
          <h2>Build {build}</h2>
          <BuildLog key={`${build}`} path={path} build={build} />
        </div>
        <div>
          <h2>Repos</h2>
          <ul class="card rows">
            {repos.map((repo) => (
              <RepoFacts repo={repo} />
            ))}
          </ul>
          <h2>Variables</h2>
          <div class="tags keys">
            {variables.map((key) => (
              <code class="tag">{key}</code>
            ))}
          </div>
          <p class="hint">{variables.length > 0 ? 'Their values are never shown.' : 'None.'}</p>
        </div>
      </div>
      {!!recent.data?.length && (
        <section>
          <h2>Latest deliveries</h2>
          <DeliveryList deliveries={recent.data} />
        </section>
      )}
    </div>
  );
}

/** A form stays open though its environment `isGone`, since it may only have been renamed. */
function Controls({ environment, isGone }: { environment: Environment; isGone: boolean }): Markup {
  const [deed, setDeed] = useState<(typeof DEEDS)[number] | undefined>(undefined);
  const { name } = environment;
  const path = environmentPath(name);
  const onClose = (): void => setDeed(undefined);
  // Its name may pass to another environment while the question is open.
  useEffect(() => setDeed((open) => (open === 'Edit' ? open : undefined)), [environment.id]);
  const asked = { title: `${deed} ${name}?`, verb: deed ?? '', isDangerous: true, onClose };
  const showRenamed = (saved: Environment): void => {
    location.hash = environmentPath(saved.name);
  };
  const remove = async (): Promise<void> => {
    await request('DELETE', path);
    location.hash = '/';
  };
  return (
    <div class="actions">
      {DEEDS.map((each) => (
        <button type="button" disabled={isGone} onClick={() => setDeed(each)}>
          {each}
        </button>
      ))}
      {deed === 'Edit' && (
        <EnvironmentDialog environment={environment} onSaved={showRenamed} onClose={onClose} />
      )}
      {deed === 'Reset' && (
        <Dialog {...asked} submit={() => request('POST', `${path}/reset`)}>
          <p>Its live deliveries end, and it is built again. The last good snapshot is kept.</p>
        </Dialog>
      )}
      {deed === 'Delete' && (
        <Dialog {...asked} submit={remove}>
          <p>
            Its live deliveries end, and its variables and snapshot go. Delivered branches stay.
          </p>
        </Dialog>
      )}
    </div>
  );
}

function BuildLog({ path, build }: { path: string; build: number }): Markup {
  const { data = [], problem = '' } = useFeed<LogEntry>(`${path}/log`, { build });
  const output = withoutEscapes(data.map(({ text }) => text).join(''));
  return <Log label="Build log" text={output + problem} />;
}

function RepoFacts({ repo }: { repo: Repo }): Markup {
  return (
    <li>
      <div class="grow">
        <strong>{repo.name}</strong>
        <p class="hint">{[repo.source, repo.branch].filter(Boolean).join(' · ')}</p>
        {COMMANDS.filter(([field]) => repo[field]).map(([field, label]) => (
          <dl>
            <dt>{label}</dt>
            <dd>{repo[field]}</dd>
          </dl>
        ))}
      </div>
    </li>
  );
}
