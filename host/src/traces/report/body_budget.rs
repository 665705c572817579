//! Limits how much text of bodies and messages a report holds.

use tabtrace_schema::traffic::Body;

use super::traffic::Request;

pub const MAX_BYTES: usize = 8_000_000;
/// What is left of a body that has no room.
const CUT_BYTES: usize = 2000;
/// The report's own value for [`Body::omitted`], on a body that it has cut.
pub const NO_ROOM: &str = "no_room";

/// Keeps bodies whole while there is room: first those of failed requests, and then the latest.
pub fn fit(requests: &mut [Request]) {
    let mut ranked: Vec<_> = requests.iter_mut().rev().collect();
    // A request that has no answer yet may still fail.
    ranked.sort_by_key(|request| (!request.is_error, request.response.is_some()));
    let mut room = MAX_BYTES;
    for body in ranked.into_iter().flat_map(bodies_of) {
        match room.checked_sub(body.text.len()) {
            Some(rest) => room = rest,
            None if body.text.len() > CUT_BYTES => {
                body.text = body.text[..body.text.floor_char_boundary(CUT_BYTES)].to_owned();
                body.omitted = Some(NO_ROOM.into());
            }
            None => {}
        }
    }
}

fn bodies_of(request: &mut Request) -> impl Iterator<Item = &mut Body> {
    let received = request.response.iter_mut().flat_map(|response| &mut response.body);
    received.chain(&mut request.sent.body).chain(request.messages.iter_mut().map(|message| &mut message.content.body))
}
