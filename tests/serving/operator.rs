//! What `routes` serves.

use crate::child::in_child;
use crate::{MIB, block, call, eventually, run_away, runtime, text};
use axum::Router;
use axum::routing::get;
use heapzones::{Governor, MemoryLayer, Report, routes, snapshot};
use http_body_util::BodyExt;

#[test]
fn each_route_serves_its_format() {
    in_child(|| {
        let _governor = Governor::with_limit(4096 * MIB).unwrap();
        let slow = async || {
            let _rows = block(50_000);
            std::future::pending::<()>().await
        };
        let app = Router::new()
            .route("/hog", get(run_away))
            .route("/slow", get(slow))
            .layer(MemoryLayer::new().limit(MIB));
        let (runtime, admin) = (runtime(), routes());
        runtime.block_on(call(&app, "GET /hog"));
        runtime.spawn(call(&app, "GET /slow"));
        eventually(|| snapshot().requests.first().is_some_and(|it| it.stats.current >= 50_000));
        let get = |path: &str, content_type: &str| {
            let response = runtime.block_on(call(&admin, &format!("GET {path}")));
            assert!(response.headers()["content-type"].to_str().unwrap().starts_with(content_type));
            response
        };

        let metrics = runtime.block_on(text(get("/metrics", "application/openmetrics-text")));
        for line in [
            r#"heapzones_requests_stopped_total{heap_zone="/GET \\/hog",reason="own"} 1"#,
            r#"heapzones_requests_stopped_total{heap_zone="/GET \\/hog",reason="process"} 0"#,
            r#"heapzones_request_peak_bytes_bucket{le="1048576.0",heap_zone="/GET \\/hog"} 0"#,
            r#"heapzones_request_peak_bytes_bucket{le="2097152.0",heap_zone="/GET \\/hog"} 1"#,
            r#"heapzones_request_peak_bytes_bucket{le="+Inf",heap_zone="/GET \\/hog"} 1"#,
            "heapzones_governor_limit_bytes 4294967296",
        ] {
            assert!(metrics.lines().any(|it| it == line), "{line} is not in\n{metrics}");
        }

        let json = runtime.block_on(text(get("/report.json", "application/json")));
        let report = Report::read_json(json.as_bytes()).unwrap();
        assert_eq!(report.snapshot.requests[0].zone, r"/GET \/slow");
        assert_eq!(
            metrics.contains("\nheapzones_resident_bytes "),
            report.snapshot.resident.is_some()
        );
        println!("{report}");
        assert!(runtime.block_on(text(get("/", "text/html"))).contains("<html"));

        let profile = get("/debug/pprof/heap", "application/octet-stream").into_body();
        let (gzipped, mut plain) =
            (runtime.block_on(profile.collect()).unwrap().to_bytes(), Vec::new());
        std::io::copy(&mut flate2::read::GzDecoder::new(&gzipped[..]), &mut plain).unwrap();
        assert!(String::from_utf8_lossy(&plain).contains("inuse_space"));
    });
}
