import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { type Call, type Log, type Output, type Run, type RunStatus, hasEnded } from "./model";
import { useSession } from "./session";

const RECONNECT_MS = 1000;

export interface Loaded<T> {
  data?: T;
  error?: string;
  reload: () => void;
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** Loads when `inputs` change, and again at an interval while the page is visible. The last answer stays meanwhile. */
export function useLoad<T>(load: (signal: AbortSignal) => Promise<T>, inputs: unknown[], everyMs?: number): Loaded<T> {
  const [state, setState] = useState<{ data?: T; error?: string }>({});
  const [round, setRound] = useState(0);
  const reload = () => setRound((round) => round + 1);
  useEffect(() => {
    const abort = new AbortController();
    let timer: number | undefined;
    const later = () => (timer = setTimeout(() => (document.hidden ? later() : reload()), everyMs));
    load(abort.signal)
      .then((data) => abort.signal.aborted || setState({ data }))
      .catch((error) => abort.signal.aborted || setState(({ data }) => ({ data, error: messageOf(error) })))
      .finally(() => everyMs && !abort.signal.aborted && later());
    return () => (abort.abort(), clearTimeout(timer));
  }, [...inputs, round]);
  return { ...state, reload };
}

/** Runs what a button asks for, one thing at a time, and keeps its error. */
export function useAction(): { busy: boolean; error?: string; act: (action: () => Promise<unknown>) => Promise<void> } {
  const [state, setState] = useState<{ busy: boolean; error?: string }>({ busy: false });
  const act = async (action: () => Promise<unknown>) => {
    setState({ busy: true });
    setState({ busy: false, error: await action().then(() => undefined, messageOf) });
  };
  return { ...state, act };
}

/** A run, kept current by its events until it ends. */
export function useRun(id: string | undefined): Loaded<Run> {
  const { client } = useSession();
  const [state, setState] = useState<{ data?: Run; error?: string }>({});
  const [round, setRound] = useState(0);
  const reload = () => setRound((round) => round + 1);
  useEffect(() => {
    if (!id) return;
    const abort = new AbortController();
    const path = `v1/runs/${encodeURIComponent(id)}`;
    const follow = async () => {
      let run = await client.get<Run>(path, {}, abort.signal);
      setState({ data: run });
      if (hasEnded(run.status)) return;
      // The stream starts again from the beginning.
      run = { ...run, logs: [], output: [], calls: [] };
      for await (const events of client.events(`${path}/events`, abort.signal)) {
        run = events.reduce(apply, run);
        if (run.status === "paused") run.usage = (await client.get<Run>(path, {}, abort.signal)).usage;
        setState({ data: run });
      }
      if (!hasEnded(run.status)) setTimeout(() => abort.signal.aborted || reload(), RECONNECT_MS);
    };
    follow().catch((error) => abort.signal.aborted || setState(({ data }) => ({ data, error: messageOf(error) })));
    return () => abort.abort();
  }, [id, round]);
  return { data: state.data?.id === id ? state.data : undefined, error: state.error, reload };
}

function apply(run: Run, [name, data]: [string, unknown]): Run {
  if (name === "end") return data as Run;
  if (name === "log") run.logs.push(data as Log);
  if (name === "output") run.output.push(data as Output);
  if (name === "call") run.calls[(data as Call).id - 1] = data as Call;
  // An ended run comes whole in the last event, with its value.
  const status = name === "status" ? (data as { status: RunStatus }).status : run.status;
  return { ...run, status: hasEnded(status) ? run.status : status };
}

/** The parts of the address after `#/`. */
export function useRoute(): string[] {
  const [hash, setHash] = useState(location.hash);
  // Not `useEffect`, which waits for a paint: a link may be followed before it.
  useLayoutEffect(() => {
    const update = () => setHash(location.hash);
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return hash.split("/").slice(1);
}
