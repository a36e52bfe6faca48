// Draws median times as SVG: a panel for each workload, with a scale of its own.

const SHOWN = {
  cordon: "cordon (over HTTP)",
  "isolated-vm": "isolated-vm (V8)",
  workerd: "workerd (V8, over HTTP)",
  "quickjs-emscripten": "quickjs-emscripten",
  "pi-inline": "Pi codemode, inline",
};
const [LABELS, PANEL, BAR, ROW, TOP] = [168, 146, 88, 24, 52];

/** @param {[workload: string, times: Record<string, number>][]} panels */
export function chart(panels) {
  const systems = Object.keys(SHOWN);
  const [width, height] = [LABELS + PANEL * panels.length, TOP + ROW * systems.length + 8];
  const text = (x, y, content, weight = 400) => `<text x="${x}" y="${y}" font-weight="${weight}">${content}</text>`;
  const weightOf = (system) => (system === "cordon" ? 700 : 400);
  const labels = systems.map((system, row) => text(12, TOP + ROW * row + 13, SHOWN[system], weightOf(system)));
  const bars = panels.flatMap(([workload, times], column) => {
    const [x, slowest] = [LABELS + PANEL * column, Math.max(...systems.map((system) => times[system]))];
    const rows = systems.flatMap((system, row) => {
      const [y, length] = [TOP + ROW * row, Math.max(1, Math.round((BAR * times[system]) / slowest))];
      const fill = system === "cordon" ? "#d9730d" : "#b4b7bd";
      return [
        `<rect x="${x}" y="${y}" width="${length}" height="17" rx="2" fill="${fill}"/>`,
        text(x + length + 5, y + 13, times[system], weightOf(system)),
      ];
    });
    return [text(x, TOP - 8, workload, 700), ...rows];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" font-family="system-ui, sans-serif" font-size="12" fill="#1f2023">`,
    `<rect width="${width}" height="${height}" rx="8" fill="#fff"/>`,
    text(12, 20, "Median milliseconds for a run in a fresh sandbox. Shorter is faster."),
    ...labels,
    ...bars,
    "</svg>\n",
  ].join("\n");
}
