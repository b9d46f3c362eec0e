//! How a public type is turned into its twin in the schema, and back.

use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;
use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};
use serde_json::value::to_raw_value;

/// A value that a report's file can hold.
pub(super) trait Field {
    /// What stands in the file.
    type Json: Serialize + DeserializeOwned;

    fn to_json(&self) -> Self::Json;
    fn from_json(json: Self::Json) -> Self;
}

pub(super) type Json<T> = <T as Field>::Json;

/// Declares each `Twin for Public`: a JSON object with the listed fields of the public struct.
/// The list must be complete, so a struct can't gain a field that files silently lose.
macro_rules! objects {
    ($(
        $(#[$attribute:meta])*
        $twin:ident for $public:ident { $($(#[$option:meta])* $field:ident: $type:ty,)* }
    )*) => {$(
        #[derive(serde::Serialize, serde::Deserialize)]
        $(#[$attribute])*
        pub(super) struct $twin {
            $($(#[$option])* $field: Json<$type>,)*
        }

        impl Field for $public {
            type Json = $twin;

            fn to_json(&self) -> $twin {
                $twin { $($field: self.$field.to_json(),)* }
            }

            fn from_json(json: $twin) -> Self {
                Self { $($field: Field::from_json(json.$field),)* }
            }
        }
    )*};
}
pub(super) use objects;

macro_rules! as_they_are {
    ($($type:ty),*) => {$(
        impl Field for $type {
            type Json = Self;

            fn to_json(&self) -> Self {
                self.to_owned()
            }

            fn from_json(json: Self) -> Self {
                json
            }
        }
    )*};
}
as_they_are!(bool, i64, u32, u64, String, (u64, u64), [u64; 3]);

/// A 32-bit machine may read what a 64-bit one wrote.
impl Field for usize {
    type Json = u64;

    fn to_json(&self) -> u64 {
        *self as u64
    }

    fn from_json(json: u64) -> Self {
        json.try_into().unwrap_or(Self::MAX)
    }
}

/// Nanoseconds, which stop at 584 years.
impl Field for Duration {
    type Json = u64;

    fn to_json(&self) -> u64 {
        self.as_nanos().try_into().unwrap_or(u64::MAX)
    }

    fn from_json(json: u64) -> Self {
        Self::from_nanos(json)
    }
}

/// Nanoseconds since 1970. An earlier time is written as 0.
impl Field for SystemTime {
    type Json = u64;

    fn to_json(&self) -> u64 {
        self.duration_since(Self::UNIX_EPOCH).unwrap_or_default().to_json()
    }

    fn from_json(json: u64) -> Self {
        Self::UNIX_EPOCH + Duration::from_json(json)
    }
}

impl<T: Field> Field for Option<T> {
    type Json = Option<T::Json>;

    fn to_json(&self) -> Self::Json {
        self.as_ref().map(T::to_json)
    }

    fn from_json(json: Self::Json) -> Self {
        json.map(T::from_json)
    }
}

impl<T: Field> Field for Vec<T> {
    type Json = Vec<T::Json>;

    fn to_json(&self) -> Self::Json {
        self.iter().map(T::to_json).collect()
    }

    fn from_json(json: Self::Json) -> Self {
        json.into_iter().map(T::from_json).collect()
    }
}

impl<T: Field> Field for [T; 8] {
    type Json = [T::Json; 8];

    fn to_json(&self) -> Self::Json {
        self.each_ref().map(T::to_json)
    }

    fn from_json(json: Self::Json) -> Self {
        json.map(T::from_json)
    }
}

/// Writes a list that may be long with a line for each row, and not for each number.
pub(super) fn line_each<S: Serializer>(rows: &[impl Serialize], out: S) -> Result<S::Ok, S::Error> {
    Lines(rows.iter()).serialize(out)
}

/// A list with a line for each item, whose items are made as they are written.
pub(super) struct Lines<I>(pub(super) I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Lines<I> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut list = out.serialize_seq(self.0.size_hint().1)?;
        for item in self.0.clone() {
            list.serialize_element(&to_raw_value(&item).map_err(S::Error::custom)?)?;
        }
        list.end()
    }
}
