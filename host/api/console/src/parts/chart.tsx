import { count } from "../format";

interface Props {
  title: string;
  points: [day: string, value: number][];
}

/** A bar for each day. The table beside the charts has the same figures for those who cannot see them. */
export function Chart({ title, points }: Props) {
  const values = points.map(([, value]) => value);
  const [total, highest] = [values.reduce((sum, value) => sum + value, 0), Math.max(...values, 1)];
  return (
    <figure class="card chart">
      <figcaption>
        {title} <strong>{count(total)}</strong>
      </figcaption>
      <span class="axis">{count(highest)}</span>
      <svg
        viewBox={`0 0 ${points.length} 1`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`${title} for each day`}
      >
        {points.map(([day, value], index) => (
          <rect key={day} x={index + 0.12} width={0.76} y={1 - value / highest} height={value / highest}>
            <title>{`${day}: ${value.toLocaleString()}`}</title>
          </rect>
        ))}
      </svg>
      <div class="axis">
        <span>{points[0]?.[0]}</span>
        <span>{points.at(-1)?.[0]}</span>
      </div>
    </figure>
  );
}
