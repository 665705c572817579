use serde::{Deserialize, Serialize};
use tabtrace_schema::drive::{Cookie, SameSite};

use super::Ignored;
use crate::traffic::cdp::FetchedBody;

request!("Network.enable" => Enable {
    max_post_data_size: usize,
    max_resource_buffer_size: usize,
    max_total_buffer_size: usize,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    enable_durable_messages: bool,
} -> Ignored);
request!("Network.disable" => Disable {} -> Ignored);
request!("Network.getResponseBody" => GetResponseBody { request_id: String } -> FetchedBody);
request!("Network.getRequestPostData" => GetRequestPostData { request_id: String } -> FetchedBody);
request!("Network.streamResourceContent" => StreamResourceContent { request_id: String } -> StreamedContent);
request!("Network.setBypassServiceWorker" => SetBypassServiceWorker { bypass: bool } -> Ignored);
request!("Network.getAllCookies" => GetAllCookies {} -> AllCookies);
request!("Network.setCookies" => SetCookies { cookies: Vec<CookieParam> } -> Ignored);
request!("Network.enable" => EnableWithDefaults {} -> Ignored);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StreamedContent {
    /// What has arrived so far, in base64.
    pub buffered_data: String,
}

#[derive(Deserialize)]
pub struct AllCookies {
    pub cookies: Vec<Cookie>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CookieParam {
    name: String,
    value: String,
    domain: String,
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires: Option<f64>,
    http_only: bool,
    secure: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    same_site: Option<SameSite>,
}

impl From<Cookie> for CookieParam {
    fn from(Cookie { name, value, domain, path, expires, http_only, secure, same_site }: Cookie) -> Self {
        // Other browsers save a cookie that has no SameSite attribute as `None`, which Chrome accepts only with Secure.
        let is_unspecified = matches!(same_site, SameSite::None) && !secure;
        let same_site = (!is_unspecified).then_some(same_site);
        Self { name, value, domain, path, expires: expires.filter(|&at| at > 0.0), http_only, secure, same_site }
    }
}
