//! Parses and formats dates as pages show them. Only English names of months and weekdays are known.

use std::fmt;

use super::template::words;

#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "January", "February", "March", "April", "May", "June", "July", "August", "September", "October", "November", "December",
];
const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Day {
    pub year: i16,
    pub month: i8,
    pub day: i8,
}

/// The index of a name in the list, matched in full or by its first three or four letters.
fn among(names: &[&str], word: &str) -> Option<usize> {
    let word = word.to_lowercase();
    let fits = |name: String| name == word || ((3..=4).contains(&word.len()) && name.starts_with(&word));
    names.iter().position(|name| fits(name.to_lowercase()))
}

pub fn is_calendar_word(word: &str) -> bool {
    among(&MONTHS, word).or(among(&WEEKDAYS, word)).is_some()
}

/// Parses a number or an ordinal such as "3rd".
fn number(word: &str) -> Option<i16> {
    ["st", "nd", "rd", "th"].iter().find_map(|ending| word.strip_suffix(ending)).unwrap_or(word).parse().ok()
}

impl Day {
    fn new(year: i16, month: i16, day: i16) -> Option<Self> {
        let (month, day) = (month.try_into().ok()?, day.try_into().ok()?);
        jiff::civil::Date::new(year, month, day).ok().filter(|_| year >= 1000).map(|_| Self { year, month, day })
    }

    /// Every date that the text can mean. For example, 01/02/2027 has two readings.
    pub fn readings(text: &str) -> Vec<Self> {
        let words = words(text);
        let numbers: Vec<_> = words.iter().filter_map(|word| number(word)).collect();
        let named = words.iter().find_map(|word| among(&MONTHS, word)).map(|at| at as i16 + 1);
        let mut days: Vec<_> = match (named, &numbers[..]) {
            (Some(month), [a, b, ..]) => vec![Self::new(*a.max(b), month, *a.min(b))],
            (None, [year @ (1000..), month, day, ..]) => vec![Self::new(*year, *month, *day)],
            (None, [a, b, year, ..]) => vec![Self::new(*year, *a, *b), Self::new(*year, *b, *a)],
            _ => Vec::new(),
        };
        days.dedup();
        days.into_iter().flatten().collect()
    }

    /// Whether a field that shows this text holds this date. The text may leave out the year.
    pub fn is_shown_as(self, text: &str) -> bool {
        Self::readings(text).contains(&self) || Self::readings(&format!("{text} {}", self.year)).contains(&self)
    }

    /// Months since the year 0.
    pub fn months(self) -> i32 {
        i32::from(self.year) * 12 + i32::from(self.month) - 1
    }

    /// Formats the date in the style of `sample`, which is a whole date or only the day of the month.
    pub fn written_like(self, sample: &str) -> String {
        let Some(was) = Self::readings(sample).first().copied() else { return self.day.to_string() };
        let has_name = words(sample).iter().any(|word| among(&MONTHS, word).is_some());
        let is_padded =
            words(sample).iter().any(|word| word.starts_with('0')) || (!has_name && was.month.min(was.day) > 9);
        let two = |number: i8| if is_padded { format!("{number:02}") } else { number.to_string() };
        let like =
            |name: &str, word: &str, names: &[&str]| match names.iter().any(|whole| whole.eq_ignore_ascii_case(word)) {
                true => name.to_owned(),
                false => name[..3].to_owned(),
            };
        let mut is_month_due = !has_name;
        let mut rewrite = |word: &str| match number(word) {
            _ if among(&MONTHS, word).is_some() => like(MONTHS[self.month as usize - 1], word, &MONTHS),
            _ if among(&WEEKDAYS, word).is_some() => like(WEEKDAYS[self.weekday()], word, &WEEKDAYS),
            Some(year) if year == was.year => self.year.to_string(),
            Some(month) if month == i16::from(was.month) && std::mem::take(&mut is_month_due) => two(self.month),
            Some(day) if day == i16::from(was.day) && word.ends_with(char::is_alphabetic) => self.ordinal(),
            Some(day) if day == i16::from(was.day) => two(self.day),
            _ => word.to_owned(),
        };
        let pieces = sample.split_inclusive(|c: char| !c.is_alphanumeric()).map(|piece| {
            let (word, gap) = piece.split_at(piece.trim_end_matches(|c: char| !c.is_alphanumeric()).len());
            rewrite(word) + gap
        });
        pieces.collect()
    }

    fn weekday(self) -> usize {
        let date = jiff::civil::Date::new(self.year, self.month, self.day);
        date.map_or(0, |date| date.weekday().to_monday_zero_offset() as usize)
    }

    fn ordinal(self) -> String {
        let ending = match self.day {
            1 | 21 | 31 => "st",
            2 | 22 => "nd",
            3 | 23 => "rd",
            _ => "th",
        };
        format!("{}{ending}", self.day)
    }
}

impl fmt::Display for Day {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}-{:02}-{:02}", self.year, self.month, self.day)
    }
}

/// The month that a calendar shows, counted as in [`Day::months`]. This is the month that most of its lines name.
pub fn month_shown<'a>(lines: impl Iterator<Item = &'a str>) -> Option<i32> {
    let of_line = |line: &str| {
        let line = line.split(" [ref=").next().unwrap_or_default();
        let caption = || {
            Day::readings(&format!("1 {line}"))
                .into_iter()
                .find(|_| words(line).iter().any(|word| among(&MONTHS, word).is_some()))
        };
        Day::readings(line).first().copied().or_else(caption).map(Day::months)
    };
    let months: Vec<_> = lines.filter_map(of_line).collect();
    months.iter().rev().max_by_key(|month| months.iter().filter(|other| other == month).count()).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: Day = Day { year: 2027, month: 3, day: 2 };

    #[test]
    fn a_day_is_written_as_the_recorded_one_was() {
        for (sample, expected) in [
            ("14", "2"),
            ("July 14, 2026", "March 2, 2027"),
            ("Choose Friday, July 3rd, 2026", "Choose Tuesday, March 2nd, 2027"),
            ("Fri Jul 03 2026", "Tue Mar 02 2027"),
            ("2026-07-07", "2027-03-02"),
            ("24.12.2026", "02.03.2027"),
        ] {
            assert_eq!(DAY.written_like(sample), expected);
            assert!(sample == "14" || DAY.is_shown_as(expected), "{expected}");
        }
        assert!(DAY.is_shown_as("Tue, 2 Mar") && !DAY.is_shown_as("2 Mar 2026") && !DAY.is_shown_as("2027-02-03"));
    }

    #[test]
    fn a_date_that_could_be_two_is_not_guessed() {
        let counts =
            ["01/02/2027", "13/02/2027", "2027-02-30", "2 March 2027", "1/2/27"].map(|text| Day::readings(text).len());
        assert_eq!(counts, [2, 1, 0, 1, 0]);
    }

    #[test]
    fn the_month_shown_is_that_of_most_days_or_of_the_first_caption() {
        let days =
            ["- button \"February 28, 2027\"", "- button \"March 1, 2027\" [ref=e9]", "- button \"March 2, 2027\""];
        assert_eq!(month_shown(days.into_iter()), Some(DAY.months()));
        assert_eq!(
            month_shown(["- text: March 2027", "- link \"3\"", "- text: April 2027"].into_iter()),
            Some(DAY.months())
        );
    }
}
