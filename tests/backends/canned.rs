//! `mock` and `sample`.

use super::*;

#[test]
fn a_mock_gives_each_kind_of_answer() {
    let tools = r#"
        [backends.m]
        kind = "mock"
        tools.fixed = { result = { a = [1] } }
        tools.filed = { result_file = "answer.json" }
        tools.broken = { error = "out of ink" }
        tools.echo = { echo = true }"#;
    let cordon = Cordon::new(tools.to_owned() + &tenant());
    cordon.write("answer.json", "\u{FEFF}{\"id\": 123456789012345678901234567890}\r\n");
    cordon.start();
    let code = "return [await m.fixed(), String((await m.filed()).id), await m.echo({ b: 2 })]";
    assert_eq!(cordon.value(code), json!([{"a": [1]}, "123456789012345678901234567890", {"b": 2}]));
    assert_fails(&cordon, "m.broken()", "tool_error error", "out of ink");
}

#[test]
fn the_sample_books_a_trip_for_each_tenant_apart() {
    let backend = "[backends.trip]\nkind = \"sample\"\nshared = true\n";
    let cordon = Cordon::serve(backend.to_owned() + &tenant() + &tenant_with("rival", RIVAL, &["*"]));
    let code = r#"
        const { airports: [from] } = await trip.flight.airport_search({ keyword: "chengdu" });
        const { flights } = await trip.flight.search({ from_code: from.code, to_code: "HGH", depart_date: "2027-03-01" });
        const passengers = [{ name: "Ada" }];
        const { offer_id } = await trip.flight.pricing({ search_offer_id: flights[3].cabins[1].search_offer_id, passengers });
        const flight = await trip.flight.order_create({ offer_id, passengers });
        await trip.flight.order_pay(flight);

        const stay = { check_in: "2027-03-01", check_out: "2027-03-04" };
        const { hotels: [hotel] } = await trip.hotel.search({ destination: "Hangzhou", ...stay });
        const { rooms: [room] } = await trip.hotel.rooms({ ...hotel, ...stay });
        const booked = await trip.hotel.order_create({ ...room, ...stay });
        await trip.flight.order_cancel(booked);

        const back = { from: "杭州", to: "成都", depart_date: "2027-03-04" };
        const [{ trains }, { buses }, taxi] = await Promise.all([trip.train.search(back), trip.bus.search(back), trip.taxi.estimate(back)]);
        return [
          ALL_TOOLS.length,
          (await trip.flight.order_list()).orders.map((order) => order.status),
          booked.total_amount / hotel.min_price,
          trains[0].arr_time < buses[0].arr_time,
          taxi.estimates.length,
        ];"#;
    assert_eq!(cordon.value(code), json!([15, ["cancelled", "paid"], 3, true, 3]));
    assert_eq!(cordon.with_token(RIVAL).value("return (await trip.flight.order_list()).total"), 0);
    assert_fails(&cordon, "trip.flight.search({ from_code: 'Atlantis' })", "tool_error error", "from_code 无效");
}
