//! Reads HTML tables and ARIA grids: their rows in reading order, and the column of each cell.

use std::collections::HashMap;

use super::{
    Column, FoundList, FoundRow, MAX_COLUMNS, MAX_TEXT_BYTES, box_of,
    cell_text::{CellText, says_loading},
    headings::{self, Heading},
    index_of,
};
use crate::{
    capture::{Capture, Element},
    target::text::{visible, within},
};

/// These keep a few cells that span many rows from making millions.
const MAX_ROW_SPAN: usize = 1000;
const MAX_SPANNING_CELLS: usize = 100;
/// How many elements up a table without a header looks for one that is only a header.
const MAX_HEADER_DISTANCE: usize = 4;

/// A row with the column of each of its cells.
pub(super) struct Line<'a> {
    pub parts: Vec<Element<'a>>,
    pub cells: Vec<PlacedCell<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct PlacedCell<'a> {
    pub element: Element<'a>,
    /// From 0.
    pub column: usize,
    pub span: usize,
}

struct Grid<'a> {
    root: Element<'a>,
    header_lines: usize,
    headings: Vec<Heading>,
    body: Vec<Line<'a>>,
}

pub(super) fn find(survey: &Capture) -> Vec<FoundList<'_>> {
    let elements = survey.get(survey.subject()).into_iter().flat_map(within);
    let mut grids: Vec<Grid> = Vec::new();
    for root in elements.filter(|element| is_root(*element)) {
        let mut grid = Grid::read(root);
        // A header that stays in place while the rows scroll is often a table of its own.
        if let Some(header) = grids.pop_if(|earlier| earlier.is_header_of(&grid))
            && grid.headings.iter().all(|heading| heading.name.is_empty())
        {
            grid.headings = header.headings;
        }
        grids.push(grid);
    }
    grids.into_iter().filter_map(Grid::into_list).collect()
}

/// Reads elements that are laid out as a table without being marked as one. Their children are the cells.
pub(super) fn of_boxes<'a>(root: Element<'a>, header: Element<'a>, rows: &[Element<'a>]) -> Option<FoundList<'a>> {
    let lines = |rows: &[Element<'a>]| place(rows.iter().map(|row| vec![*row]).collect());
    Grid { root, header_lines: 1, headings: headings::of(&lines(&[header])), body: lines(rows) }.into_list()
}

fn is_table(element: Element) -> bool {
    match element.attr("role") {
        Some("table" | "grid" | "treegrid") => true,
        Some("presentation" | "none") => false,
        _ => element.tag() == "table",
    }
}

pub(super) fn is_row(element: Element) -> bool {
    element.tag() == "tr" || element.attr("role") == Some("row")
}

/// A table that is in a grid without being in one of its rows is a part of that grid.
fn is_root(element: Element) -> bool {
    is_table(element) && !element.ancestors().take_while(|up| !is_row(*up)).any(is_table)
}

fn is_cell(element: Element) -> bool {
    matches!(element.tag(), "td" | "th")
        || matches!(element.attr("role"), Some("cell" | "gridcell" | "rowheader" | "columnheader"))
}

fn is_column_header(element: Element) -> bool {
    element.attr("role") == Some("columnheader")
}

/// The outermost elements below `top` that fit.
fn outermost<'a>(top: Element<'a>, fits: &dyn Fn(Element) -> bool, found: &mut Vec<Element<'a>>) {
    for child in top.children().filter(|child| !child.is_undisplayed()) {
        if fits(child) { found.push(child) } else { outermost(child, fits, found) }
    }
}

fn cells_of(row: Element) -> Vec<Element> {
    let has_inner_header = |cell: Element| within(cell).skip(1).any(is_column_header);
    let mut cells = Vec::new();
    if row.tag() == "tr" {
        cells.extend(row.children().filter(|cell| is_cell(*cell)));
    } else if row.attr("role").is_some() {
        // The heading of a group of columns may hold the headings of those columns.
        outermost(row, &|cell| is_cell(cell) && !(is_column_header(cell) && has_inner_header(cell)), &mut cells);
    }
    if cells.is_empty() { row.children().collect() } else { cells }
}

fn number(element: Element, name: &str) -> Option<usize> {
    element.attr(name)?.trim().parse().ok()
}

fn is_header(parts: &[Element]) -> bool {
    let cells: Vec<_> = parts.iter().flat_map(|part| cells_of(*part)).collect();
    let is_heading =
        |cell: &Element| is_column_header(*cell) || (cell.tag() == "th" && cell.attr("scope") != Some("row"));
    // A row with one heading and empty cells is a record that has only its name.
    let headings = cells.iter().filter(|cell| is_heading(cell)).count();
    parts[0].parent().is_some_and(|group| group.tag() == "thead")
        || (2 * headings > cells.len() && cells.iter().all(|cell| is_heading(cell) || visible(*cell).is_empty()))
}

fn is_bold(line: &Line) -> bool {
    let is_bold = |cell: &PlacedCell| {
        let bold = within(cell.element).find(|inner| matches!(inner.tag(), "b" | "strong"));
        bold.is_some_and(|bold| visible(bold) == visible(cell.element))
    };
    line.cells.len() > 1 && line.cells.iter().all(is_bold)
}

/// Joins the parts of each row, which have the same index and are in different containers.
fn joined<'a>(rows: Vec<Element<'a>>) -> Vec<Vec<Element<'a>>> {
    let mut lines: Vec<Vec<Element>> = Vec::new();
    let mut line_at = HashMap::new();
    for row in rows {
        // Some grids number their header and their body apart.
        let at = index_of(row).map(|index| *line_at.entry((index, is_header(&[row]))).or_insert(lines.len()));
        let top = |part: Element| box_of(part).map_or(0.0, |[_, top, ..]| top);
        let is_beside = |other: &Element| other.parent() != row.parent() && (top(*other) - top(row)).abs() < 8.0;
        match at.and_then(|at| lines.get_mut(at)).filter(|line| line.iter().all(is_beside)) {
            Some(line) => line.push(row),
            None => lines.push(vec![row]),
        }
    }
    lines
}

/// Gives each cell its column, by its `aria-colindex` or else by the spans of the cells before and above it.
fn place<'a>(rows: Vec<Vec<Element<'a>>>) -> Vec<Line<'a>> {
    let mut from_above: Vec<(PlacedCell, usize)> = Vec::new();
    let mut lines: Vec<Line> = Vec::new();
    for parts in rows {
        if lines.last().is_some_and(|above| above.parts[0].parent() != parts[0].parent()) {
            from_above.clear();
        }
        let mut cells: Vec<_> = from_above.iter().map(|(cell, _)| *cell).collect();
        let inherited = cells.len();
        from_above.retain_mut(|(_, rows_left)| {
            *rows_left -= 1;
            *rows_left > 0
        });
        let mut column = 0;
        for element in parts.iter().flat_map(|part| cells_of(*part)) {
            while let Some(taken) =
                cells[..inherited].iter().find(|it| (it.column..it.column + it.span).contains(&column))
            {
                column = taken.column + taken.span;
            }
            column = number(element, "aria-colindex").map_or(column, |index| index.saturating_sub(1));
            if column >= MAX_COLUMNS {
                break;
            }
            let span = number(element, "colspan").or_else(|| number(element, "aria-colspan")).unwrap_or(1);
            let cell = PlacedCell { element, column, span: span.clamp(1, MAX_COLUMNS - column) };
            // A span of 0 reaches to the end of the row's group.
            match number(element, "rowspan") {
                None | Some(1) => {}
                Some(_) if from_above.len() >= MAX_SPANNING_CELLS => {}
                Some(rows) => from_above.push((cell, rows.wrapping_sub(1).min(MAX_ROW_SPAN))),
            }
            column += cell.span;
            cells.push(cell);
        }
        cells.sort_by_key(|cell| cell.column);
        lines.push(Line { parts, cells });
    }
    lines
}

impl<'a> Grid<'a> {
    fn read(root: Element<'a>) -> Self {
        let mut rows = Vec::new();
        outermost(root, &is_row, &mut rows);
        rows.retain(|row| !row.node().invisible && row.parent().is_none_or(|group| group.tag() != "tfoot"));
        let (mut header, mut body): (Vec<_>, Vec<_>) = (Vec::new(), Vec::new());
        for parts in joined(rows) {
            // A later row of headings only repeats the header, or names a group.
            match is_header(&parts) {
                true if body.is_empty() => header.push(parts),
                true => {}
                false => body.push(parts),
            }
        }
        // A grid that reuses its elements has them in any order.
        if body.iter().all(|parts| box_of(parts[0]).is_some_and(|[.., height]| height > 0.0)) {
            body.sort_by_key(|parts| box_of(parts[0]).map(|[_, top, ..]| top as i64));
        }
        let (mut header, mut body) = (place(header), place(body));
        if header.is_empty() && matches!(&body[..], [first, second, ..] if is_bold(first) && !is_bold(second)) {
            header.push(body.remove(0));
        }
        Self { root, header_lines: header.len(), headings: headings::of(&header), body }
    }

    fn width(&self) -> usize {
        let starts = self.body.iter().filter_map(|line| line.cells.last()).map(|cell| cell.column + 1);
        starts.chain(self.headings.last().map(|heading| heading.column + 1)).max().unwrap_or(0)
    }

    fn is_header_of(&self, other: &Self) -> bool {
        let is_near = self.root.ancestors().take(MAX_HEADER_DISTANCE).any(|up| up.contains(other.root));
        // The header may have one more cell, above the scrollbar.
        let fits = (0..=1).contains(&self.width().wrapping_sub(other.width()));
        self.body.is_empty() && !other.body.is_empty() && is_near && fits
    }

    /// In a grid that draws only the cells in view and does not number them, a cell is under its heading.
    fn column_by_place(&self, line: &Line, cell: &PlacedCell) -> Option<usize> {
        let is_counted = line.parts[0].tag() == "tr" || cell.element.has("aria-colindex");
        let [left, ..] = cell.element.node().rect.filter(|_| !is_counted && line.cells.len() < self.headings.len())?;
        let distance = |heading: &&Heading| (heading.left - left).abs() as i64;
        self.headings.iter().min_by_key(distance).map(|heading| heading.column)
    }

    fn into_list(self) -> Option<FoundList<'a>> {
        let width = self.width();
        let is_numbered = self.body.iter().flat_map(|line| &line.cells).any(|cell| cell.element.has("aria-colindex"));
        let mut names = vec![""; width];
        self.headings.iter().for_each(|heading| names[heading.column] = &heading.name);
        let column = |(at, name): (usize, &&str)| {
            let twins = names[..at].iter().filter(|earlier| *earlier == name).count();
            let key = if is_numbered || name.is_empty() { format!("#{at}") } else { format!("{twins} {name}") };
            Column { key, name: (*name).into(), ..Column::default() }
        };
        let columns: Vec<_> = names.iter().enumerate().map(column).collect();
        let (mut rows, mut other_rows) = (Vec::new(), Vec::new());
        // A cell that spans rows is in each of them, so a table can have far more text than its page.
        let mut text_bytes = 0;
        for line in &self.body {
            if text_bytes > MAX_TEXT_BYTES {
                break;
            }
            let cell = |cell: &PlacedCell| {
                let column = self.column_by_place(line, cell).unwrap_or(cell.column);
                (columns[column].key.clone(), CellText::of(cell.element))
            };
            let cells: Vec<_> = line.cells.iter().map(cell).filter(|(_, cell)| !cell.text.is_empty()).collect();
            text_bytes += cells.iter().map(|(_, cell)| cell.text.len()).sum::<usize>();
            if cells.iter().all(|(_, cell)| says_loading(&cell.text)) {
                continue;
            }
            match is_across(line, width) {
                true => other_rows.push(line.parts[0]),
                false => rows.push(FoundRow { parts: line.parts.clone(), index: index_of(line.parts[0]), cells }),
            }
        }
        let has_headings = names.iter().any(|name| !name.is_empty());
        let holds_tables = || rows.iter().any(|row| within(row.parts[0]).any(is_table));
        let is_layout = !has_headings && (rows.is_empty() || holds_tables() || (rows.len() == 1 && width > 0));
        let widest = self.body.iter().map(|line| line.cells.iter().map(|cell| cell.span).sum()).max().unwrap_or(width);
        (has_headings || !rows.is_empty()).then(|| FoundList {
            root: self.root,
            lacks_columns: widest < number(self.root, "aria-colcount").unwrap_or(width),
            stated_rows: number(self.root, "aria-rowcount").map(|count| count.saturating_sub(self.header_lines)),
            regularity: if is_layout { 0.1 } else { 1.0 },
            is_grid: true,
            is_cut: text_bytes > MAX_TEXT_BYTES,
            has_headings,
            columns,
            rows,
            other_rows,
        })
    }
}

/// Whether one cell takes up the row, as the heading of a group, a row's details or "No results" do.
fn is_across(line: &Line, width: usize) -> bool {
    let is_alone = line.cells.len() == 1 && line.parts[0].tag() != "tr" && !line.cells[0].element.has("aria-colindex");
    let is_only_text = |wide: &PlacedCell| {
        line.cells.iter().all(|cell| cell.element == wide.element || visible(cell.element).is_empty())
    };
    width > 1 && (is_alone || line.cells.iter().any(|it| it.span > 1 && it.span + 1 >= width && is_only_text(it)))
}
