//! Ids that know what they name.

use std::{
    cmp::Ordering,
    fmt,
    hash::{Hash, Hasher},
    marker::PhantomData,
};

use sea_orm::{
    ColIdx, ColumnType, DbErr, QueryResult, TryFromU64, TryGetError, TryGetable, Value,
    sea_query::{ArrayType, Nullable, ValueType, ValueTypeErr, postgres_array::NotU8},
};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use uuid::Uuid;

/// The id of a `K`. It is a plain UUID in JSON and in the database, and a type of its own to the
/// compiler.
///
/// `K` is a table's model, or any type that stands for another service's records. In a type that is
/// documented, give the field `#[schema(value_type = Uuid)]`.
///
/// ```
/// # use unit_of_work::IdOf; enum Asset {} enum Employee {}
/// fn assign(_: IdOf<Asset>, _: IdOf<Employee>) {}
/// let asset = IdOf::<Asset>::fresh();
/// let employee = IdOf::<Employee>::fresh();
/// assign(asset, employee);
/// ```
///
/// ```compile_fail,E0308
/// # use unit_of_work::IdOf; enum Asset {} enum Employee {}
/// # fn assign(_: IdOf<Asset>, _: IdOf<Employee>) {}
/// # let asset = IdOf::<Asset>::fresh();
/// # let employee = IdOf::<Employee>::fresh();
/// assign(employee, asset);
/// ```
pub struct IdOf<K>(Uuid, PhantomData<fn() -> K>);

impl<K> IdOf<K> {
    /// A new id, which sorts by its time.
    pub fn fresh() -> Self {
        Self::from_uuid(shared_kernel::clock::new_id())
    }

    /// See [`derived_id`].
    pub fn derived(source: Uuid, purpose: &str) -> Self {
        Self::from_uuid(derived_id(source, purpose))
    }

    /// For an id that an event brings. There is no `From`, so that `into` cannot turn one kind into
    /// another.
    pub fn from_uuid(uuid: Uuid) -> Self {
        Self(uuid, PhantomData)
    }

    /// For an id that goes into an event.
    pub fn uuid(self) -> Uuid {
        self.0
    }
}

/// An id that is the same whenever `source` and `purpose` are, and sorts by the time in `source`.
pub fn derived_id(source: Uuid, purpose: &str) -> Uuid {
    // A version 7 id starts with its time.
    const TIME_BYTES: usize = 6;

    let mut bytes = Uuid::new_v5(&source, purpose.as_bytes()).into_bytes();
    bytes[..TIME_BYTES].copy_from_slice(&source.as_bytes()[..TIME_BYTES]);
    uuid::Builder::from_custom_bytes(bytes).into_uuid()
}

// These are written out, since a derive would require the same trait of `K`.

impl<K> Clone for IdOf<K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K> Copy for IdOf<K> {}

impl<K> Default for IdOf<K> {
    fn default() -> Self {
        Self::from_uuid(Uuid::nil())
    }
}

impl<K> PartialEq for IdOf<K> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<K> Eq for IdOf<K> {}

impl<K> PartialOrd for IdOf<K> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<K> Ord for IdOf<K> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

impl<K> Hash for IdOf<K> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.hash(hasher);
    }
}

impl<K> fmt::Debug for IdOf<K> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl<K> Serialize for IdOf<K> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de, K> Deserialize<'de> for IdOf<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Uuid::deserialize(deserializer).map(Self::from_uuid)
    }
}

impl<K> From<IdOf<K>> for Uuid {
    fn from(id: IdOf<K>) -> Self {
        id.0
    }
}

impl<K> From<IdOf<K>> for Value {
    fn from(id: IdOf<K>) -> Self {
        id.0.into()
    }
}

impl<K> ValueType for IdOf<K> {
    fn try_from(value: Value) -> Result<Self, ValueTypeErr> {
        <Uuid as ValueType>::try_from(value).map(Self::from_uuid)
    }

    fn type_name() -> String {
        Uuid::type_name()
    }

    fn array_type() -> ArrayType {
        Uuid::array_type()
    }

    fn column_type() -> ColumnType {
        Uuid::column_type()
    }
}

impl<K> Nullable for IdOf<K> {
    fn null() -> Value {
        Uuid::null()
    }
}

impl<K> NotU8 for IdOf<K> {}

impl<K> TryGetable for IdOf<K> {
    fn try_get_by<I: ColIdx>(row: &QueryResult, column: I) -> Result<Self, TryGetError> {
        Uuid::try_get_by(row, column).map(Self::from_uuid)
    }
}

impl<K> TryFromU64 for IdOf<K> {
    fn try_from_u64(number: u64) -> Result<Self, DbErr> {
        Uuid::try_from_u64(number).map(Self::from_uuid)
    }
}
