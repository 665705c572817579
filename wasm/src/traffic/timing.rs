//! The phases of a request.

use tabtrace_schema::traffic::Timing;

use super::cdp;

/// Splits the duration at the times that the browser reports, so that the phases add up to it exactly.
pub fn phases(raw: &cdp::Timing, queued_ms: f64, duration_ms: u64) -> Timing {
    let mut last = 0;
    let mut until = |moment: f64| {
        let end = if moment < 0.0 { last } else { ((queued_ms + moment).round() as u64).clamp(last, duration_ms) };
        end - std::mem::replace(&mut last, end)
    };
    let first = [raw.dns_start, raw.connect_start, raw.send_start].into_iter().find(|&moment| moment >= 0.0);
    let (blocked, dns, connect) = (until(first.unwrap_or(0.0)), until(raw.dns_end), until(raw.connect_end));
    let (send, wait) = (until(raw.send_end), until(raw.receive_headers_end));
    let ssl = ((raw.ssl_end - raw.ssl_start).round() as u64).min(connect);
    Timing { blocked, dns, connect, ssl, send, wait, receive: duration_ms - last }
}
