import { useState } from 'hono/jsx/dom';
import type { BriefSummary, Delivery, Environment } from '../../../environments/api.ts';
import type { DeliveryOptions, GivenOptions } from '../../../environments/inputs.ts';
import { count } from '../../../platform/wording.ts';
import { holds, type Member } from '../../access/roles.ts';
import { useData } from '../hooks.ts';
import { deliveryPath, environmentPath, request, Unreachable } from '../request.ts';
import { dateOf, OPTION_LABELS } from '../wording.ts';
import { type Markup, Pending, Pill, Prose } from './basics.tsx';
import { Dialog } from './dialog.tsx';
import { showToast } from './toast.tsx';

export function DeliverButton(props: { environment: Environment; member: Member }): Markup {
  const { name, status } = props.environment;
  const [isOpen, setOpen] = useState(false);
  const isAllowed = status === 'active' || holds(props.member, 'creator');
  return (
    <div>
      <button
        type="button"
        class={status === 'active' ? 'primary' : ''}
        aria-label={`Deliver into ${name}`}
        title={isAllowed ? undefined : 'The environment is not Active.'}
        disabled={!isAllowed}
        onClick={() => setOpen(true)}
      >
        Deliver
      </button>
      {isOpen && (
        <BriefPicker environment={name} member={props.member} onClose={() => setOpen(false)} />
      )}
    </div>
  );
}

interface PickerProps {
  environment: string;
  member: Member;
  onClose(): void;
}

function BriefPicker({ environment, member, onClose }: PickerProps): Markup {
  const loaded = useData<BriefSummary[]>(`${environmentPath(environment)}/briefs`, {
    isLive: false,
  });
  const briefs = loaded.data?.toSorted((a, b) => Number(!!a.obstacle) - Number(!!b.obstacle));

  const [requests] = useState(() => new DeliveryRequests(environment));

  async function submit(form: FormData): Promise<void> {
    const picked = form.getAll('brief').flatMap((place) => briefs?.[Number(place)] ?? []);
    if (picked.length === 0) throw new Error('Pick at least one brief.');
    const [first, second] = await requests.send(picked, optionsIn(form));
    location.hash = first && !second ? deliveryPath(first.id) : '/deliveries';
  }

  return (
    <Dialog
      title={`Deliver into ${environment}`}
      verb="Deliver"
      submit={submit}
      withdraw={() => requests.withdraw()}
      onClose={onClose}
    >
      <p class="quiet">
        {briefs?.length === 0
          ? 'Its repos hold no briefs. Write one with “hamster brief”, and commit it.'
          : 'Each brief gets a fresh sandbox, and ends as a branch.'}
      </p>
      {!briefs && <Pending loaded={loaded} />}
      <div class="choices">
        {briefs?.map((brief, place) => (
          <BriefChoice brief={brief} place={place} />
        ))}
      </div>
      <OptionFields member={member} />
    </Dialog>
  );
}

function BriefChoice({ brief, place }: { brief: BriefSummary; place: number }): Markup {
  const { slug, repo, title, tasks, obstacle, delivery } = brief;
  const facts = [
    `${slug} in ${repo}`,
    obstacle ?? `${count(tasks.total - tasks.done, 'task')} to do`,
    delivery && `begun ${dateOf(delivery.createdAt)}${delivery.by ? ` by ${delivery.by}` : ''}`,
  ];
  return (
    <label>
      <input type="checkbox" name="brief" value={`${place}`} disabled={!!obstacle} />
      <span class="grow">
        <strong>{title}</strong>
        <small>
          <Prose text={facts.filter(Boolean).join(' · ')} />
        </small>
      </span>
      {delivery && <Pill status={delivery.status} />}
    </label>
  );
}

/** What one picker has asked for. Each brief keeps its request's id, so it is delivered once. */
class DeliveryRequests {
  private readonly environment: string;
  private readonly ids = new Map<BriefSummary, string>();
  private couldNotWithdraw = false;
  private sending = new AbortController();

  constructor(environment: string) {
    this.environment = environment;
  }

  async send(briefs: BriefSummary[], options: GivenOptions): Promise<Delivery[]> {
    const { environment } = this;
    this.sending = new AbortController();
    const { signal } = this.sending;
    const started: Delivery[] = [];
    await this.withdrawSome([...this.ids.keys()].filter((brief) => !briefs.includes(brief)));
    for (const brief of briefs) {
      const requestId = this.ids.get(brief) ?? crypto.randomUUID();
      this.ids.set(brief, requestId);
      const body = { environment, repo: brief.repo, brief: brief.slug, requestId, ...options };
      const sent = request<Delivery>('POST', '/deliveries', { body, signal });
      started.push(await sent.catch((error) => Promise.reject(explained(error, started))));
    }
    return started;
  }

  /** Stops all that was asked for, whether or not the server's answer came. */
  async withdraw(): Promise<void> {
    this.sending.abort();
    await this.withdrawSome([...this.ids.keys()]).catch(({ message }: Error) => {
      if (this.couldNotWithdraw) return showToast(message, 'Look for it under Deliveries.');
      this.couldNotWithdraw = true;
      throw new Error(`${message} Cancel tries once more, and then closes this.`);
    });
  }

  private async withdrawSome(briefs: BriefSummary[]): Promise<void> {
    const outcomes = await Promise.all(briefs.map((brief) => this.withdrawOne(brief)));
    if (outcomes.length > 0) showToast(...outcomes);
  }

  private async withdrawOne(brief: BriefSummary): Promise<string> {
    const path = `/delivery-requests/${this.ids.get(brief)}`;
    const { delivery } = await request<{ delivery: Delivery | null }>('DELETE', path).catch(
      ({ message }: Error) => {
        throw new Error(`${brief.title} may still be delivered. ${message}`);
      },
    );
    this.ids.delete(brief);
    if (!delivery) return `${brief.title} was not delivered.`;
    if (delivery.status === 'cancelled') return `The delivery of ${brief.title} was stopped.`;
    return `The delivery of ${brief.title} had ended already: ${delivery.status}.`;
  }
}

function explained(error: Error, started: Delivery[]): Error {
  const begun = started.map(({ brief }) => `${brief.title} has begun.`);
  const isOpen = error instanceof Unreachable || started.length > 0;
  const ways = isOpen ? ['Deliver again, and no brief goes twice. Cancel stops them all.'] : [];
  return new Error([...begun, error.message, ...ways].join('\n'));
}

/** `earlier` are those of the delivery that is being retried. */
export function OptionFields(props: { member: Member; earlier?: DeliveryOptions }): Markup {
  const { member, earlier } = props;
  const choice = (option: keyof typeof OPTION_LABELS, about: string, isOn = false): Markup => (
    <label>
      <input type="checkbox" name={option} checked={isOn} />
      <span>
        <strong>{OPTION_LABELS[option]}</strong>
        <small>{about}</small>
      </span>
    </label>
  );
  return (
    <details open={earlier !== undefined}>
      <summary>Options</summary>
      <div class="choices">
        {choice(
          'allowOldFailures',
          'Commit despite failures that the snapshot has too.',
          earlier?.allowOldFailures,
        )}
        {choice('skipsChecks', 'The delivery is then unverified.', earlier?.checks === false)}
        {holds(member, 'creator') &&
          choice('network', "For a worker's command that asks for it.", earlier?.network)}
      </div>
      <label class="field">
        {OPTION_LABELS.maxCost}, in dollars
        <input
          type="number"
          name="maxCost"
          min="0.01"
          step="any"
          placeholder="The server's own"
          value={earlier?.maxCost ?? ''}
        />
      </label>
    </details>
  );
}

export function optionsIn(form: FormData): GivenOptions {
  return {
    allowOldFailures: form.has('allowOldFailures'),
    checks: !form.has('skipsChecks'),
    network: form.has('network'),
    maxCost: Number(form.get('maxCost')) || undefined,
  };
}
