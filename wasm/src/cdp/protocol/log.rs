use super::Ignored;

request!("Log.enable" => Enable {} -> Ignored);
request!("Log.disable" => Disable {} -> Ignored);
