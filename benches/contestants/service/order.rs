//! What the services are asked to price.

use serde_json::{Value, json};

/// An order of 20 lines: about 1.4 KB of JSON.
pub fn order() -> String {
    let item = |n: u64| {
        let (name, department) = (format!("article {n}"), format!("department {}", n % 4));
        json!({ "name": name, "department": department, "count": n % 3 + 1, "cents": 199 * n })
    };
    json!({ "items": (1..=20).map(item).collect::<Value>() }).to_string()
}
