// The same large tool result, spread into new objects and grouped.
const { flights } = await tools.flights({});
const offers = flights.flatMap(({ cabins, ...flight }) => cabins.filter((c) => c.seats_left > 2).map((c) => ({ ...c, no: flight.flight_no, airline: flight.airline, hour: Number(flight.dep_time.slice(11, 13)) })));
const byAirline = {};
for (const offer of offers) {
  const key = `${offer.airline}/${offer.cabin_name}`;
  const entry = (byAirline[key] ??= { count: 0, total: 0, best: offer });
  entry.count++;
  entry.total += offer.lowest_price;
  if (offer.lowest_price < entry.best.lowest_price) entry.best = offer;
}
return Object.entries(byAirline).map(([key, { count, total, best }]) => [key, Math.round(total / count), best.no]).sort((a, b) => a[1] - b[1]).slice(0, 3);
