// The same large tool result, filtered by date and sorted.
const { flights } = await tools.flights({});
const rows = flights.filter((f) => f.airline.includes("航空") && !f.stop_count && new Date(f.dep_time.replace(" ", "T") + ":00Z").getUTCHours() >= 12)
  .map((f) => ({ no: f.flight_no, price: f.cabins.find((c) => c.cabin_name === "经济舱")?.lowest_price ?? Infinity, seats: f.cabins.reduce((n, c) => n + c.seats_left, 0) }))
  .sort((a, b) => a.price - b.price || b.seats - a.seats);
return { count: rows.length, hours: new Set(flights.map((f) => f.arr_time.slice(11, 13))).size, top: rows.slice(0, 5) };
