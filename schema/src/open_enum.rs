//! Enums that are stored as strings, and that keep a string which this release does not know.

/// Declares an enum that converts to and from a string without loss. Serde and the JSON Schema see only the string.
///
/// A variant under `prefixed` stands for every string that begins with its prefix, and holds the rest. Any other string
/// becomes `Other`. Always convert a string with `from`, since an `Other` that holds a known string equals no variant.
macro_rules! open_enum {
    (
        $(#[$doc:meta])*
        $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)* }
        $(prefixed { $($(#[$family_doc:meta])* $family:ident($rest:ty) = $prefix:literal,)* })?
    ) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)*
            $($($(#[$family_doc])* $family($rest),)*)?
            /// A value that has no variant of its own, such as one from another release. It is written back unchanged.
            Other(String),
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                $($(if let Some(rest) = text.strip_prefix($prefix) {
                    return Self::$family(rest.into());
                })*)?
                match text {
                    $($text => Self::$variant,)*
                    _ => Self::Other(text.into()),
                }
            }
        }

        /// The empty string.
        impl Default for $name {
            fn default() -> Self {
                Self::Other(String::new())
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                match self {
                    $(Self::$variant => formatter.pad($text),)*
                    $($(Self::$family(rest) => formatter.pad(&format!("{}{rest}", $prefix)),)*)?
                    Self::Other(text) => formatter.pad(text),
                }
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(&self.to_string())
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(deserializer).map(|text| text.as_str().into())
            }
        }

        impl schemars::JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                <String as schemars::JsonSchema>::schema_name()
            }

            fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                <String as schemars::JsonSchema>::json_schema(generator)
            }
        }
    };
}

pub(crate) use open_enum;
