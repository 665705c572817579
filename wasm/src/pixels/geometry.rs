//! Rectangles, and transforms between the coordinates of an iframe and of its parent.

use serde::{Deserialize, Serialize};
use tabtrace_schema::Rect;

/// A rectangle as left, top, width and height.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Area(pub f64, pub f64, pub f64, pub f64);

/// A scaling followed by a translation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transform {
    pub scale: f64,
    pub shift: [f64; 2],
}

impl Area {
    fn between(left: f64, top: f64, right: f64, bottom: f64) -> Self {
        Self(left, top, right - left, bottom - top)
    }

    fn far_corner(self) -> (f64, f64) {
        (self.0 + self.2, self.1 + self.3)
    }

    pub fn shifted(self, [x, y]: [f64; 2]) -> Self {
        Self(self.0 + x, self.1 + y, self.2, self.3)
    }

    pub fn grown(self, by: f64) -> Self {
        Self(self.0 - by, self.1 - by, self.2 + 2.0 * by, self.3 + 2.0 * by)
    }

    /// Returns the smallest rectangle that contains both.
    pub fn hull(self, other: Self) -> Self {
        let (a, b) = (self.far_corner(), other.far_corner());
        Self::between(self.0.min(other.0), self.1.min(other.1), a.0.max(b.0), a.1.max(b.1))
    }

    /// Returns the intersection, or `None` if it is empty.
    pub fn within(self, other: Self) -> Option<Self> {
        let (a, b) = (self.far_corner(), other.far_corner());
        Some(Self::between(self.0.max(other.0), self.1.max(other.1), a.0.min(b.0), a.1.min(b.1)))
            .filter(|area| area.2 > 0.0 && area.3 > 0.0)
    }

    /// Converts to whole pixels, rounding outwards.
    pub fn to_rect(self) -> Rect {
        let (x, y, (right, bottom)) = (self.0.floor(), self.1.floor(), self.far_corner());
        Rect { x: x as i32, y: y as i32, width: (right.ceil() - x) as u32, height: (bottom.ceil() - y) as u32 }
    }
}

impl Transform {
    pub fn apply(self, area: Area) -> Area {
        Area(area.0 * self.scale, area.1 * self.scale, area.2 * self.scale, area.3 * self.scale).shifted(self.shift)
    }

    pub fn then(self, outer: Self) -> Self {
        let Area(x, y, ..) = outer.apply(Area(self.shift[0], self.shift[1], 0.0, 0.0));
        Self { scale: self.scale * outer.scale, shift: [x, y] }
    }
}
