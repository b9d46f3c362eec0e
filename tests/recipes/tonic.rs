//! A tonic service under the layer: a stopped call gets a gRPC status, and the next is served.

use axum::middleware::map_response;
use axum::response::Response;
use heapzones::{MemoryLayer, OverBudget, ZoneAlloc};
use tonic::service::Routes;
use tonic::transport::Channel;
use tonic::{Code, Status};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_client::HealthClient;

#[global_allocator]
static ALLOC: ZoneAlloc = ZoneAlloc::system();

// The recipe begins.
fn protect(routes: Routes, memory: MemoryLayer) -> axum::Router {
    let to_grpc = async |response: Response| match response.extensions().get::<OverBudget>() {
        Some(_) => Status::resource_exhausted("out of memory").into_http(),
        None => response,
    };
    routes.into_axum_router().layer(memory).layer(map_response(to_grpc))
}
// The recipe ends.

#[tokio::main]
async fn main() {
    let (_reporter, service) = tonic_health::server::health_reporter();
    let app = protect(Routes::new(service), MemoryLayer::new().limit(1 << 20));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, app).into_future());

    let mut client =
        HealthClient::new(Channel::from_shared(address).unwrap().connect().await.unwrap());
    let mut check = async |service| client.check(HealthCheckRequest { service }).await;
    assert_eq!(check("x".repeat(2 << 20)).await.unwrap_err().code(), Code::ResourceExhausted);
    check(String::new()).await.unwrap();
    let snapshot = heapzones::snapshot();
    let (zone, ended) =
        snapshot.zones.iter().find_map(|zone| Some((zone, zone.requests.as_ref()?))).unwrap();
    println!("{}: {} of {} calls were stopped", zone.name, ended.stopped, ended.count);
    assert_eq!(ended.stopped, 1);
}
