//! A minimal Matroska (RFC 9559) writer, used to pass JPEG frames to ffmpeg with their timestamps. A plain stream of
//! JPEGs has a fixed frame rate, so an idle minute would mean encoding 1,500 frames.

use super::frame::Size;

const CLUSTER: &[u8] = b"\x1f\x43\xb6\x75";

/// Returns the start of the stream. Times are in milliseconds, which is the format's default.
pub fn header(size: Size, frame_ms: u64) -> Vec<u8> {
    let ebml = element(b"\x1a\x45\xdf\xa3", &[&element(b"\x42\x82", &[b"matroska"])]);
    let segment_of_unknown_size = b"\x18\x53\x80\x67\xff".to_vec();
    let info = element(b"\x15\x49\xa9\x66", &[&number(b"\x2a\xd7\xb1", 1_000_000)]);
    let (track_number, track_type) = (number(b"\xd7", 1), number(b"\x83", 1));
    let codec = element(b"\x86", &[b"V_MJPEG"]);
    let default_duration = number(b"\x23\xe3\x83", frame_ms * 1_000_000);
    let pixels = element(b"\xe0", &[&number(b"\xb0", size.width.into()), &number(b"\xba", size.height.into())]);
    let track = element(b"\xae", &[&track_number, &track_type, &codec, &default_duration, &pixels]);
    [ebml, segment_of_unknown_size, info, element(b"\x16\x54\xae\x6b", &[&track])].concat()
}

/// Returns a cluster that holds one frame.
pub fn cluster(at: u64, jpeg: &[u8]) -> Vec<u8> {
    let key_frame_of_track_1 = b"\x81\x00\x00\x80";
    element(CLUSTER, &[&number(b"\xe7", at), &element(b"\xa3", &[key_frame_of_track_1, jpeg])])
}

pub fn has_cluster(head: &[u8]) -> bool {
    find(head, CLUSTER).is_some()
}

/// Reads the duration in milliseconds from the first bytes of a file that ffmpeg has completed.
pub fn duration(head: &[u8]) -> Option<u64> {
    let duration_of_8_bytes = b"\x44\x89\x88";
    let value = find(&head[..find(head, CLUSTER)?], duration_of_8_bytes)? + duration_of_8_bytes.len();
    Some(f64::from_be_bytes(*head[value..].first_chunk()?) as u64)
}

fn find(bytes: &[u8], id: &[u8]) -> Option<usize> {
    bytes.windows(id.len()).position(|window| window == id)
}

fn number(id: &[u8], value: u64) -> Vec<u8> {
    element(id, &[&value.to_be_bytes()])
}

fn element(id: &[u8], content: &[&[u8]]) -> Vec<u8> {
    let length: u64 = content.iter().map(|part| part.len() as u64).sum();
    [&[id, &(1 << 56 | length).to_be_bytes()], content].concat().concat()
}
