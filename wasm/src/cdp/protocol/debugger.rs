use super::Ignored;

request!("Debugger.enable" => Enable { max_scripts_cache_size: usize } -> Ignored);
request!("Debugger.disable" => Disable {} -> Ignored);
