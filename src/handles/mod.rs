//! What a program holds in order to say whose memory it is.

pub(crate) mod budget;
pub(crate) mod charge;
pub(crate) mod context;
pub(crate) mod future;
pub(crate) mod guard;
pub(crate) mod kind;
pub(crate) mod parcel;
pub(crate) mod request;
pub(crate) mod scope;
pub(crate) mod zone;
