//! Serialises a map with numbers for keys as a list of pairs. JSON would turn the keys into strings, which
//! `tabtrace_schema::buffered` cannot read as numbers again.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub fn serialize<K: Serialize, V: Serialize, S: Serializer>(
    map: &BTreeMap<K, V>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(map)
}

pub fn deserialize<'de, K, V, D>(deserializer: D) -> Result<BTreeMap<K, V>, D::Error>
where
    K: Deserialize<'de> + Ord,
    V: Deserialize<'de>,
    D: Deserializer<'de>,
{
    // Collecting the pairs would compile a sort for each type of map.
    let mut map = BTreeMap::new();
    map.extend(Vec::<(K, V)>::deserialize(deserializer)?);
    Ok(map)
}
