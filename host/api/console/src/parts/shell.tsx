import { useEffect, useRef } from "preact/hooks";
import { useLoad, useRoute } from "../hooks";
import type { Approval, Page } from "../model";
import { Approvals } from "../pages/approvals";
import { BoundaryPage } from "../pages/boundary";
import { Playground } from "../pages/playground";
import { RunPage } from "../pages/run";
import { Runs } from "../pages/runs";
import { Tools } from "../pages/tools";
import { UsagePage } from "../pages/usage";
import { useSession } from "../session";
import { Logo } from "./basics";

const APPROVALS_EVERY_MS = 2000;
const APPROVALS_SHOWN = 20;

export function Shell({ signOut }: { signOut: () => void }) {
  const { client, identity } = useSession();
  const approvals = useLoad(
    (signal) => client.get<Page<Approval>>("v1/approvals", { limit: APPROVALS_SHOWN }, signal),
    [],
    APPROVALS_EVERY_MS,
  );
  const [asked, id] = useRoute();
  const pages = [
    ...(identity.role === "run" ? [{ name: "Playground", view: <Playground /> }] : []),
    { name: "Runs", view: id ? <RunPage id={id} /> : <Runs /> },
    { name: "Approvals", view: <Approvals approvals={approvals} /> },
    { name: "Tools", view: <Tools /> },
    { name: "Boundary", view: <BoundaryPage /> },
    { name: "Usage", view: <UsagePage /> },
  ].map((page) => ({ ...page, path: page.name.toLowerCase() }));
  const home = identity.role === "approve" ? "approvals" : undefined;
  const current = pages.find(({ path }) => path === (asked ?? home)) ?? pages[0];
  const waiting = approvals.data?.items.length;

  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    document.title = `${current?.name} · cordon`;
    // A link inside the page has just gone, and would take the keyboard's place with it.
    if (asked && document.activeElement === document.body) main.current?.focus();
  }, [current?.name, id]);

  return (
    <>
      <button class="skip" onClick={() => main.current?.focus()}>
        Skip to the page
      </button>
      <header class="top">
        <Logo />
        <nav aria-label="Pages">
          {pages.map(({ name, path }) => (
            <a key={path} href={`#/${path}`} aria-current={path === current?.path ? "page" : undefined}>
              {name}
              {path === "approvals" && !!waiting && (
                <span class="count">{waiting + (approvals.data?.next_cursor ? "+" : "")}</span>
              )}
            </a>
          ))}
        </nav>
        <span class="who">{[identity.tenant, identity.subject, identity.role].filter(Boolean).join(" · ")}</span>
        <button class="quiet" onClick={signOut}>
          Sign out
        </button>
      </header>
      <main ref={main} tabIndex={-1}>
        {current?.view}
      </main>
    </>
  );
}
