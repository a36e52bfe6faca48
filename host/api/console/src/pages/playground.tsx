import { useRef, useState } from "preact/hooks";
import { parse } from "../client";
import { Editor } from "../editor/editor";
import { examplesFor } from "../examples";
import { useAction, useLoad, useRun } from "../hooks";
import { type Run, type Tool, hasEnded } from "../model";
import { Choice, Empty, Heading, Problem } from "../parts/basics";
import { Outcome } from "../parts/outcome";
import { useSession } from "../session";

/** It outlasts a visit to another page, and a reload. */
function useDraft(name: string): [string | null, (text: string) => void] {
  const [text, setText] = useState(sessionStorage.getItem(`cordon.${name}`));
  return [text, (text) => (sessionStorage.setItem(`cordon.${name}`, text), setText(text))];
}

export function Playground() {
  const { client } = useSession();
  const tools = useLoad((signal) => client.get<{ tools: Tool[] }>("v1/tools", {}, signal), []).data?.tools;
  const examples = examplesFor(tools ?? []);
  const [draft, setCode] = useDraft("code");
  const code = draft ?? (tools && examples[0]?.code) ?? "";
  const [variables, setVariables] = useDraft("variables");
  const [id, setId] = useDraft("run");
  const [approveWrites, setApproveWrites] = useState(false);
  const { data: run, error: lost } = useRun(id || undefined);
  const { busy, error, act } = useAction();
  const result = useRef<HTMLElement>(null);

  const start = async () => {
    await act(async () => {
      const request = { code, variables: readVariables(variables), approve_writes: approveWrites, wait: false };
      setId((await client.post<Run>("v1/runs", request)).id);
    });
    // On a narrow screen the result is below the editor, out of sight.
    if (result.current && result.current.getBoundingClientRect().top > innerHeight) result.current.scrollIntoView();
  };
  const choose = (name: string) => {
    const example = examples.find((example) => example.name === name);
    if (!example) return;
    setCode(example.code);
    setVariables(example.variables ?? "");
    setApproveWrites(example.approveWrites ?? false);
    setId("");
  };

  return (
    <div class="split">
      <div class="stack">
        <Heading title="Playground">
          <Choice
            label="Examples"
            value=""
            onChange={choose}
            options={[["", "Examples…"], ...examples.map(({ name }): [string, string] => [name, name])]}
          />
          {run && !hasEnded(run.status) && (
            <button onClick={() => act(() => client.post(`v1/runs/${run.id}/cancel`))}>Cancel</button>
          )}
          <button class="primary" disabled={busy} onClick={start} aria-keyshortcuts="Control+Enter Meta+Enter">
            Run
          </button>
        </Heading>
        <Editor
          code={code}
          failure={run?.code === code ? run.error : null}
          editing={{ tools: tools ?? [], onChange: setCode, onRun: start }}
        />
        <p class="faint">
          <kbd>Ctrl</kbd> <kbd>Enter</kbd> runs. <kbd>Ctrl</kbd> <kbd>Space</kbd> completes tool names.
        </p>
        <label class="stack">
          Variables, as a JSON object
          <textarea
            rows={2}
            spellcheck={false}
            value={variables ?? ""}
            onInput={(event) => setVariables(event.currentTarget.value)}
          />
        </label>
        <label class="check">
          <input
            type="checkbox"
            checked={approveWrites}
            onChange={(event) => setApproveWrites(event.currentTarget.checked)}
          />
          Ask for approval before each write
        </label>
      </div>
      <section class="stack" aria-label="Result" ref={result}>
        <Problem error={error ?? lost} />
        {run ? (
          <Outcome run={run} />
        ) : (
          <Empty>Run a script, and its logs, calls and value appear here as they happen.</Empty>
        )}
      </section>
    </div>
  );
}

function readVariables(text: string | null): unknown {
  try {
    return text?.trim() ? parse(text) : undefined;
  } catch (error) {
    throw new Error(`The variables are not JSON. ${String(error)}`, { cause: error });
  }
}
