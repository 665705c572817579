use super::Ignored;
use crate::traffic::cdp::FetchedBody;

request!("Network.enable" => Enable {
    max_post_data_size: usize,
    max_resource_buffer_size: usize,
    max_total_buffer_size: usize,
} -> Ignored);
request!("Network.disable" => Disable {} -> Ignored);
request!("Network.getResponseBody" => GetResponseBody { request_id: String } -> FetchedBody);
request!("Network.getRequestPostData" => GetRequestPostData { request_id: String } -> FetchedBody);
