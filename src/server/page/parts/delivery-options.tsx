import type { DeliveryOptions, GivenOptions } from '../../../environments/inputs.ts';
import { holds, type Member } from '../../access/roles.ts';
import { OPTION_LABELS } from '../wording.ts';
import type { View } from './basics.tsx';

/** `earlier` are those of the delivery that is being retried. */
export function OptionFields(props: { member: Member; earlier?: DeliveryOptions }): View {
  const { member, earlier } = props;
  const choice = (option: keyof typeof OPTION_LABELS, about: string, isOn = false): View => (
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
