//! A tower layer that makes each HTTP exchange a request, and the operator's routes.

mod body;
mod future;
mod layer;
mod routes;
mod service;

pub use layer::MemoryLayer;
pub use routes::routes;
