import type { DeliveryOptions, Retry } from '../../../environments/inputs.ts';
import { holds, type Member } from '../../access/roles.ts';
import { OPTION_LABELS } from '../wording.ts';
import type { View } from './basics.tsx';

/** `earlier` are those of the delivery that is being retried. */
export function OptionFields(props: { member: Member; earlier?: DeliveryOptions }): View {
  const { member, earlier } = props;
  const choice = (flag: keyof typeof OPTION_LABELS, about: string, isOn = false): View => (
    <label>
      <input type="checkbox" name={flag} checked={isOn} />
      <span>
        <strong>{OPTION_LABELS[flag]}</strong>
        <small>{about}</small>
      </span>
    </label>
  );
  return (
    <details open={earlier !== undefined}>
      <summary>Options</summary>
      <div class="choices">
        {choice(
          '--allow-old-failures',
          'Commit despite failures that the snapshot has too.',
          earlier?.allowOldFailures,
        )}
        {choice('--no-checks', 'The delivery is then unverified.', earlier?.checks === false)}
        {holds(member, 'creator') &&
          choice('--network', "For a worker's command that asks for it.", earlier?.network)}
      </div>
      <label class="field">
        {OPTION_LABELS['--max-cost']}, in dollars
        <input
          type="number"
          name="--max-cost"
          min="0.01"
          step="any"
          placeholder="The server's own"
          value={earlier?.maxCost ?? ''}
        />
      </label>
    </details>
  );
}

export function optionsIn(form: FormData): Retry {
  return {
    allowOldFailures: form.has('--allow-old-failures'),
    checks: !form.has('--no-checks'),
    network: form.has('--network'),
    maxCost: Number(form.get('--max-cost')) || undefined,
  };
}
