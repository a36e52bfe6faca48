import { useLoad } from "../hooks";
import type { Boundary } from "../model";
import { Heading, Problem, Section, Text } from "../parts/basics";
import { useSession } from "../session";

export function BoundaryPage() {
  const { client } = useSession();
  const { data, error } = useLoad((signal) => client.get<Boundary>("v1/boundary", {}, signal), []);
  if (!data) return <Problem error={error} />;
  return (
    <div class="split">
      <div class="stack">
        <Heading title="Boundary" />
        <p>
          A script can reach nothing but these imports. They are read from the bytes of the component that this service
          runs.
        </p>
        <Section title="Imports">
          <Text label="Imports">{data.imports.join("\n")}</Text>
        </Section>
        <Section title="Exports">
          <Text label="Exports">{data.exports.join("\n")}</Text>
        </Section>
        <Section title="SHA-256 of the component">
          <Text label="SHA-256">{data.component_sha256}</Text>
        </Section>
      </div>
      <div class="tall">
        <Section title="WIT">
          <Text label="WIT">{data.wit}</Text>
        </Section>
      </div>
    </div>
  );
}
