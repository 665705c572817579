//! Chooses the part of a screenshot that a small picture of a step shows.

use tabtrace_schema::Screenshot;

/// The picture's width over its height, as in `library.css`.
const ASPECT: f64 = 2.0;
/// At this width of the part, a page's text can still be read in the picture.
const MIN_WIDTH: f64 = 480.0;
const MARGIN: f64 = 24.0;

/// Returns x, y, width and height. The part holds the whole target if it can, and is the top of a page without one.
pub fn around_target(Screenshot { width, height, target_box, .. }: &Screenshot) -> [f64; 4] {
    let (page_width, page_height) = (f64::from(*width), f64::from(*height));
    let Some(target) = target_box else { return [0.0, 0.0, page_width, page_width / ASPECT] };
    let (target_width, target_height) = (f64::from(target.width), f64::from(target.height));
    let width = (target_width.max(target_height * ASPECT) + 2.0 * MARGIN).max(MIN_WIDTH).min(page_width);
    let height = width / ASPECT;
    let x = f64::from(target.x) + (target_width - width) / 2.0;
    let y = f64::from(target.y) + (target_height - height) / 2.0;
    [x.min(page_width - width).max(0.0), y.min(page_height - height).max(0.0), width, height]
}

#[cfg(test)]
mod tests {
    use tabtrace_schema::{Rect, Timestamp};

    use super::*;

    #[test]
    fn the_part_holds_the_target_and_stays_in_the_screenshot() {
        for (target, part) in [
            (None, [0.0, 0.0, 1200.0, 600.0]),
            (Some((580, 390, 40, 20)), [360.0, 280.0, 480.0, 240.0]),
            (Some((1180, 790, 20, 10)), [720.0, 560.0, 480.0, 240.0]),
            (Some((-5, 0, 2000, 30)), [0.0, 0.0, 1200.0, 600.0]),
        ] {
            let target_box = target.map(|(x, y, width, height)| Rect { x, y, width, height });
            let screenshot = Screenshot { file: String::new(), width: 1200, height: 800, ts: Timestamp(0), target_box };
            assert_eq!(around_target(&screenshot), part);
        }
    }
}
