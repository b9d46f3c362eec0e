//! What the services are asked to price. It is a library, so that every binary runs the same machine code.

use serde_json::{Value, json};

/// An order of 20 lines: about 1.4 KB of JSON.
pub fn order() -> String {
    let item = |n: u64| {
        let (name, department) = (format!("article {n}"), format!("department {}", n % 4));
        json!({ "name": name, "department": department, "count": n % 3 + 1, "cents": 199 * n })
    };
    json!({ "items": (1..=20).map(item).collect::<Value>() }).to_string()
}

/// Answers an order with the price of each of its lines.
#[inline(never)]
pub fn price(body: &str) -> String {
    let order: Value = body.parse().expect("the order is JSON");
    let line = |item: &Value| {
        let cents =
            item["count"].as_u64().zip(item["cents"].as_u64()).map(|(count, cents)| count * cents);
        json!({ "name": item["name"], "department": item["department"], "cents": cents })
    };
    let lines: Value = order["items"].as_array().into_iter().flatten().map(line).collect();
    json!({ "lines": lines }).to_string()
}
