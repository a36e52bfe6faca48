// The cheapest flight over five days. The searches run at once, and only the answer leaves the sandbox.
const days = ["2027-03-14", "2027-03-15", "2027-03-16", "2027-03-17", "2027-03-18"];
const results = await Promise.all(
  days.map((depart_date) => rideclaw.flight.search({ from_code: "SZX", to_code: "PEK", depart_date, page_size: 100 })),
);
const flights = results.flatMap((result) => result.flights);
console.log("compared", flights.length, "flights");

const { flight_no, dep_time, cabins } = require("lodash").minBy(flights, "cabins[0].lowest_price");
return { flight_no, dep_time, price: cabins[0].lowest_price };
