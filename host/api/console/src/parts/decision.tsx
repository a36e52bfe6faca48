import { useState } from "preact/hooks";
import { useAction } from "../hooks";
import { mayDecide } from "../model";
import { useSession } from "../session";
import { Problem } from "./basics";

interface Props {
  run: string;
  call: number;
  onDecided?: () => void;
}

export function Decision({ run, call, onDecided }: Props) {
  const { client, identity } = useSession();
  const { busy, error, act } = useAction();
  const [reason, setReason] = useState("");
  if (!mayDecide(identity))
    return <p class="faint">It takes an approver's token or the admin's to decide this call.</p>;

  const decide = (approve: boolean) =>
    act(() =>
      client.post(`v1/runs/${run}/calls/${call}/decision`, { approve, reason: reason || undefined }).then(onDecided),
    );
  // No form, so that Enter in the reason cannot approve by accident.
  return (
    <div class="decision">
      <input
        aria-label="Reason"
        placeholder="Reason (optional)"
        value={reason}
        onInput={(event) => setReason(event.currentTarget.value)}
      />
      <button class="primary" disabled={busy} onClick={() => decide(true)}>
        Approve
      </button>
      <button class="danger" disabled={busy} onClick={() => decide(false)}>
        Deny
      </button>
      <Problem error={error} />
    </div>
  );
}
