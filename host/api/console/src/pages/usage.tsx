import { useState } from "preact/hooks";
import { useLoad } from "../hooks";
import type { DayOfUsage } from "../model";
import { Choice, Empty, Filter, Heading, Problem } from "../parts/basics";
import { Chart } from "../parts/chart";
import { useSession } from "../session";

const DAY_MS = 86_400_000;
const MEASURES = [
  ["runs", "Runs"],
  ["tool_calls", "Tool calls"],
  ["fuel", "Fuel"],
] as const;

const lastDays = (length: number) =>
  Array.from({ length }, (_, index) => new Date(Date.now() - (length - 1 - index) * DAY_MS).toISOString().slice(0, 10));

export function UsagePage() {
  const { client, identity } = useSession();
  const [period, setPeriod] = useState("30");
  const [tenant, setTenant] = useState("");
  const days = lastDays(Number(period));
  const { data: rows, error } = useLoad(
    (signal) => client.all<DayOfUsage>("v1/usage", { from: days[0], tenant }, signal),
    [period, tenant],
  );
  const points = (measure: (typeof MEASURES)[number][0]) => {
    const totals = new Map(days.map((day) => [day, 0]));
    rows?.forEach((row) => totals.has(row.day) && totals.set(row.day, (totals.get(row.day) ?? 0) + row[measure]));
    return [...totals];
  };

  return (
    <div class="stack">
      <Heading title="Usage">
        {!identity.tenant && <Filter label="Tenant" value={tenant} onChange={setTenant} />}
        <Choice
          label="Period"
          value={period}
          onChange={setPeriod}
          options={["7", "30", "90"].map((length) => [length, `Last ${length} days`])}
        />
      </Heading>
      <Problem error={error} />
      <div class="charts">
        {rows && MEASURES.map(([measure, title]) => <Chart key={measure} title={title} points={points(measure)} />)}
      </div>
      {rows && (rows.length ? <UsageTable rows={rows} /> : <Empty>No run ended in this period.</Empty>)}
    </div>
  );
}

const UsageTable = ({ rows }: { rows: DayOfUsage[] }) => (
  <table class="card">
    <thead>
      <tr>
        <th>Day (UTC)</th>
        <th class="wide">Tenant</th>
        {MEASURES.map(([measure, title]) => (
          <th key={measure} class="number">
            {title}
          </th>
        ))}
      </tr>
    </thead>
    <tbody>
      {rows.toReversed().map((row) => (
        <tr key={`${row.day} ${row.tenant}`}>
          <td>{row.day}</td>
          <td class="wide">{row.tenant}</td>
          {MEASURES.map(([measure]) => (
            <td key={measure} class="number">
              {row[measure].toLocaleString()}
            </td>
          ))}
        </tr>
      ))}
    </tbody>
  </table>
);
