const passengers = [{ type: "adult", name: "Test Traveller", id_type: "PASSPORT", id_number: "E00000000" }];
const { flights } = await rideclaw.flight.search({ from_code: "SZX", to_code: "PEK", depart_date: "2027-03-14" });
const { search_offer_id } = flights[0].cabins[0];
const { offer_id } = await rideclaw.flight.pricing({ search_offer_id, passengers });
const { system_no } = await rideclaw.flight.order_create({ offer_id, passengers });

// This waits for a decision. If it is denied the script fails, and cordon cancels the order.
return await rideclaw.flight.order_pay({ system_no });
