import { useState } from 'hono/jsx/dom';
import {
  canRetry,
  type DeliveredBranch,
  type Delivery,
  type DeliveryEvent,
  isLive,
  isUnverified,
  refspecOf,
  type UnlandedWork,
} from '../../../environments/api.ts';
import { quoteWord } from '../../../platform/shell-words.ts';
import { listSome } from '../../../platform/wording.ts';
import { type BoardRow, EMPTY_BOARD, nextBoard } from '../../../workflows/ship/board.ts';
import type { ShipReport } from '../../../workflows/ship/events.ts';
import { controls, type Member } from '../../access/roles.ts';
import { useData, useFeed } from '../hooks.ts';
import {
  DeliveryPill,
  Heading,
  Log,
  type Markup,
  Note,
  Pending,
  Pill,
  Problem,
  Prose,
} from '../parts/basics.tsx';
import { OptionFields, optionsIn } from '../parts/deliver-button.tsx';
import { Dialog } from '../parts/dialog.tsx';
import { Diff } from '../parts/diff.tsx';
import { deliveryPath, request } from '../request.ts';
import { dateOf, durationOf, logOf, stepText, withoutEscapes } from '../wording.ts';

export function DeliveryView({ id, member }: { id: string; member: Member }): Markup {
  const loaded = useData<Delivery>(deliveryPath(id));
  const { data: events = [] } = useFeed<DeliveryEvent>(`${deliveryPath(id)}/events`);
  const delivery = loaded.data;
  if (!delivery) return <Pending loaded={loaded} />;

  const { brief, status, problem, branches, unlanded, report } = delivery;
  const remarks = [...doubtsOn(delivery), ...(report ? remarksOf(report) : [])];
  const commits = events.filter(({ type }) => type === 'commit').length;
  const hasLanded = branches.length > 0 || commits > 0 || (isLive(status) && !!delivery.retryOf);
  return (
    <div class="view">
      <Heading
        title={brief.title}
        pill={<DeliveryPill delivery={delivery} />}
        about={factsOf(delivery)}
      >
        {controls(member, delivery) && <Controls delivery={delivery} member={member} />}
      </Heading>
      <Problem text={loaded.problem ?? problem} />
      <Retries delivery={delivery} />
      <Note text={remarks.join('\n')} />
      <Branches label="Branches" branches={branches} />
      <WaveBoard events={events} isLive={isLive(status)} />
      <FailedChecks events={events} report={report} />
      {unlanded.length > 0 && (
        <section>
          <h2>Work that did not land</h2>
          <Branches label="Work that did not land" branches={unlanded} />
        </section>
      )}
      {hasLanded && <Diff id={id} version={`${status} ${commits}`} />}
      <div>
        <h2>Log</h2>
        <Log label="Delivery log" text={logOf(events)} isProse />
      </div>
    </div>
  );
}

function Retries({ delivery: { retryOf, retriedAs } }: { delivery: Delivery }): Markup {
  return (
    <p class="quiet">
      {retryOf && (
        <span>
          It goes on from <a href={`#${deliveryPath(retryOf)}`}>an earlier delivery</a>.{' '}
        </span>
      )}
      {retriedAs && (
        <span>
          It has been retried, and its work goes on in{' '}
          <a href={`#${deliveryPath(retriedAs)}`}>the retry</a>.
        </span>
      )}
    </p>
  );
}

function FailedChecks(props: { events: DeliveryEvent[]; report: ShipReport | null }): Markup {
  const ofTasks = props.events.flatMap((event) =>
    event.type === 'task'
      ? (event.failedChecks ?? []).map((it) => ({ ...it, place: event.task }))
      : [],
  );
  const ofBranch = (props.report?.validation?.results ?? []).flatMap((result) =>
    result.status === 'failed' ? [{ ...result, place: 'the branch' }] : [],
  );
  const all = [...ofTasks, ...ofBranch];
  return (
    <section aria-label="Failed checks" hidden={all.length === 0}>
      <h2>Failed checks</h2>
      {all.map(({ check, place, output }) => (
        <details open>
          <summary>
            <code>{check}</code> on {place}
          </summary>
          <Log
            label={`Output of ${check}`}
            text={withoutEscapes(output) || 'It printed nothing.'}
          />
        </details>
      ))}
    </section>
  );
}

function Controls({ delivery, member }: { delivery: Delivery; member: Member }): Markup {
  const { id, status, branches, options, retriedAs } = delivery;
  const [deed, setDeed] = useState<'cancel' | 'retry' | 'push' | undefined>(undefined);
  const post = (deed: string, body?: object): Promise<Delivery> =>
    request('POST', `${deliveryPath(id)}/${deed}`, { body });
  const push = (form: FormData): Promise<unknown> => post('push', { pullRequest: form.has('pr') });
  const retry = async (form: FormData): Promise<void> => {
    const { maxCost = null, ...others } = optionsIn(form);
    const begun = await post('retry', { ...others, maxCost }).catch(async (error) => {
      // An earlier press may have done it, with its reply lost.
      const now = await request<Delivery>('GET', deliveryPath(id));
      return now.retriedAs ? { id: now.retriedAs } : Promise.reject(error);
    });
    location.hash = deliveryPath(begun.id);
  };
  const onClose = (): void => setDeed(undefined);
  return (
    <div class="actions">
      {isLive(status) && (
        <button type="button" onClick={() => setDeed('cancel')}>
          Stop
        </button>
      )}
      {canRetry(delivery) && (
        <button type="button" onClick={() => setDeed('retry')}>
          Retry
        </button>
      )}
      {branches.length > 0 && !retriedAs && (
        <button type="button" class="primary" onClick={() => setDeed('push')}>
          Push
        </button>
      )}
      {deed === 'cancel' && (
        <Dialog
          title="Stop this delivery?"
          verb="Stop"
          isDangerous
          submit={() => post('cancel')}
          onClose={onClose}
        >
          <p>
            Tasks that have landed keep their branch, and a retry goes on from there. Unfinished
            work is kept on a branch for each task.
          </p>
        </Dialog>
      )}
      {deed === 'retry' && (
        <Dialog title="Retry this delivery?" verb="Retry" submit={retry} onClose={onClose}>
          <p>A new delivery goes on from what has landed, and builds the other tasks afresh.</p>
          <OptionFields member={member} earlier={options} />
        </Dialog>
      )}
      {deed === 'push' && (
        <Dialog title="Push the work?" verb="Push" submit={push} onClose={onClose}>
          <p>Each branch goes to its repo, with the server's own git credentials.</p>
          <PullRequestChoice delivery={delivery} />
        </Dialog>
      )}
    </div>
  );
}

function PullRequestChoice({ delivery: { branches, report } }: { delivery: Delivery }): Markup {
  const folders = branches.filter((it) => !it.takesPullRequests).map(({ repo }) => repo);
  const hasHost = folders.length < branches.length;
  const hints = [
    folders.length > 0 &&
      `No pull request can be opened for a folder on the server: ${listSome(folders)}.`,
    hasHost && !report && 'It was cut off before it wrote the report that a pull request needs.',
  ];
  return (
    <div class="choices">
      {hasHost && report && (
        <label>
          <input type="checkbox" name="pr" /> Open a pull request too
        </label>
      )}
      <p class="hint">{hints.filter(Boolean).join(' ')}</p>
    </div>
  );
}

function factsOf({ environment, by, status, createdAt, endedAt, report }: Delivery): string {
  const cost = report?.usage.cost;
  return [
    environment,
    by,
    dateOf(createdAt),
    endedAt && `took ${durationOf(endedAt - createdAt)}`,
    cost && `${report?.usage.isEstimate ? '~' : ''}$${cost.toFixed(2)}`,
    report?.validation?.status === 'passed' &&
      (status === 'shipped' ? 'checks passed' : 'checks passed on what landed'),
  ]
    .filter(Boolean)
    .join(' · ');
}

function doubtsOn(delivery: Delivery): string[] {
  if (!isUnverified(delivery)) return [];
  const why = delivery.options.checks
    ? 'Give its environment a Test command.'
    : 'They were skipped.';
  return [`This work is unverified: no checks ran. ${why}`];
}

/** What someone should read before they merge. */
function remarksOf({ reviews, resolutions, notes }: ShipReport): string[] {
  const findings = reviews.flatMap((review) => review.findings);
  return [
    ...findings.map(
      ({ severity, path, line, problem }) => `${path}:${line} (${severity}): ${problem}`,
    ),
    ...resolutions.map(({ task, text }) => `${task}: ${text}`),
    ...notes,
  ];
}

type Fetchable = UnlandedWork | DeliveredBranch;

export function Branches({ label, branches }: { label: string; branches: Fetchable[] }): Markup {
  return (
    <ul class="card rows" aria-label={label}>
      {branches.map((branch) => (
        <Branch branch={branch} />
      ))}
    </ul>
  );
}

function Branch({ branch }: { branch: Fetchable }): Markup {
  const { name, repo, mirror } = branch;
  const pushed = 'pushed' in branch ? branch.pushed : null;
  const why = pushed?.problem ?? (pushed?.status === 'link' && 'the server has no `gh`.');
  const unopened = why && `No pull request was opened: ${why}`;
  const [isCopied, setCopied] = useState(false);
  const command = `git fetch ${mirror} ${quoteWord(refspecOf(branch))}`;
  const copy = (): Promise<void> =>
    navigator.clipboard.writeText(command).then(() => setCopied(true));
  return (
    <li>
      <div class="grow">
        <p>
          <strong>{name}</strong>{' '}
          <span class="quiet">{`in ${repo}${pushed ? ', pushed ' : ''}`}</span>
          {pushed?.url?.match(/^https?:\/\//) && (
            <a href={pushed.url}>
              {pushed.status === 'link' ? 'Open a pull request' : 'Pull request'}
            </a>
          )}
        </p>
        <code class="fetch">{command}</code>
        <p class="cause">{unopened ? <Prose text={unopened} /> : ''}</p>
      </div>
      <button type="button" onClick={copy}>
        {isCopied ? 'Copied' : 'Copy'}
      </button>
    </li>
  );
}

function WaveBoard({ events, isLive }: { events: DeliveryEvent[]; isLive: boolean }): Markup {
  const board = events.filter((event) => event.type !== 'status').reduce(nextBoard, EMPTY_BOARD);
  const waves = [...new Set(board.rows.map(({ wave }) => wave))];
  const unbegun = isLive ? 'Starting the sandbox…' : 'No task was begun.';
  return (
    <section aria-label="Waves">
      <h2>Waves</h2>
      <div class="waves">
        {waves.map((wave) => (
          <div class="wave">
            <h3>Wave {wave}</h3>
            <ul>
              {board.rows
                .filter((row) => row.wave === wave)
                .map((row) => (
                  <Task key={row.id} row={row} isLive={isLive} />
                ))}
            </ul>
          </div>
        ))}
      </div>
      <p class="hint">{(isLive && stepText(board.step)) || (waves.length === 0 ? unbegun : '')}</p>
    </section>
  );
}

function Task({ row, isLive }: { row: BoardRow; isLive: boolean }): Markup {
  const { id, title, state, step, startedAt, endedAt } = row;
  const wasCutOff = !isLive && state !== 'done' && state !== 'blocked';
  const took = startedAt && endedAt ? durationOf(endedAt - startedAt) : '';
  const remark = wasCutOff ? '' : stepText(step) || took;
  return (
    <li class="card task">
      <div class="spread">
        <code class="quiet">{id}</code>
        <Pill status={wasCutOff ? 'unfinished' : state} />
      </div>
      <strong>{title}</strong>
      <p class="hint">{remark ? <Prose text={remark} /> : ''}</p>
    </li>
  );
}
