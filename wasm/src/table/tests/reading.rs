use serde_json::json;
use tabtrace_schema::evidence::{RowLookup, RowShape, Slot};

use super::*;

#[test]
fn a_table_gives_a_record_for_each_row_whatever_its_spans_and_headers() {
    for (what, markup, lines) in [
        ("equal rows", table(&["Name|Sum"], &["Ada|3", "Ada|3"]), json!(["Name|Sum", "Ada|3", "Ada|3"])),
        ("no rows", table(&["Name|Sum"], &["<td colspan=2>No results</>"]), json!(["Name|Sum"])),
        ("no header", table(&[], &["Ada|3", "Ben|4"]), json!(["column 1|column 2", "Ada|3", "Ben|4"])),
        (
            "a bold header",
            table(&[], &["<b>Name</>|<b>Sum</>", "Ada|3", "Ben|4"]),
            json!(["Name|Sum", "Ada|3", "Ben|4"]),
        ),
        ("equal headings", table(&["Sum ▲|Sum"], &["1|2"]), json!(["Sum|Sum 2", "1|2"])),
        (
            "two rows of headings",
            table(&["<th rowspan=2>Name</>|<th colspan=2>Q1</>", "In|Out"], &["Ada|1|2"]),
            json!(["Name|Q1 In|Q1 Out", "Ada|1|2"]),
        ),
        (
            "a row of filters",
            table(&["Name|Sum", "<input value=Ad></>|<input></>"], &["Ada|3"]),
            json!(["Name|Sum", "Ada|3"]),
        ),
        (
            "spans",
            table(&["Team|Name|Sum"], &["<td rowspan=2>Red</>|Ada|1", "Ben|2", "Blue|<td colspan=2>None</>"]),
            json!(["Team|Name|Sum", "Red|Ada|1", "Red|Ben|2", "Blue|None|"]),
        ),
        (
            "a group, a repeated header and a footer",
            format!(
                "<table>{}{}{}{}<tfoot>{}</></>",
                rows("th", &["Name|Sum"]),
                rows("td", &["<td colspan=2>March</>", "Ada|1"]),
                rows("th", &["Name|Sum"]),
                rows("td", &["<th scope=row>Ben</>|2"]),
                rows("td", &["Total|3"])
            ),
            json!(["Name|Sum", "Ada|1", "Ben|2"]),
        ),
        (
            "a header of its own",
            format!("<div><div>{}</><div>{}</></>", table(&["Name|Sum"], &[]), table(&[], &["Ada|1", "Ben|2"])),
            json!(["Name|Sum", "Ada|1", "Ben|2"]),
        ),
        (
            "a layout around it",
            format!(
                "<table><tr><td>Menu</><td>News</></><tr><td>Side</><td>{}</></></>",
                table(&["Name|Sum"], &["Ada|1"])
            ),
            json!(["Name|Sum", "Ada|1"]),
        ),
        (
            "a table in a cell",
            format!("<table>{}<tr><td>Ada</><td>{}</></></>", rows("th", &["Name|Phones"]), table(&[], &["1", "2"])),
            json!(["Name|Phones", "Ada|1 2"]),
        ),
    ] {
        assert_eq!(read(&markup), lines, "{what}");
    }
}

#[test]
fn controls_are_no_data_unless_their_column_says_so() {
    let row = |name: &str, paid: &str, icon: &str| {
        let copy = "<button>Copy</>";
        format!(
            "<input type=checkbox></>|<a href=/1>{name}</> {copy}|<input type=checkbox{paid}></>|<img alt={icon}></>|<a href=/1>Edit</>|<a href=/x>Drop {name}</>"
        )
    };
    let markup = table(
        &["<input type=checkbox></>|Name|Paid|Sent||Actions"],
        &[&row("Ada", " checked", "Yes"), &row("Ben", "", "No")],
    );
    assert_eq!(read(&markup), json!(["Name|Paid|Sent", "Ada|true|Yes", "Ben|false|No"]));
}

#[test]
fn the_parts_of_a_grids_row_are_joined_by_their_indices() {
    let part = |row: usize, role: &str, cells: &[(usize, &str)]| {
        let cells: String =
            cells.iter().map(|(at, text)| format!("<div role={role} aria-colindex={at}>{text}</>")).collect();
        format!("<div role=row aria-rowindex={row}>{cells}</>")
    };
    let markup = format!(
        "<div role=grid><div>{}</><div>{}</><div>{}{}</><div>{}{}</></>",
        part(1, "columnheader", &[(2, "Name"), (3, "Sum")]),
        part(1, "columnheader", &[(1, "Id")]),
        part(2, "gridcell", &[(3, "5"), (2, "Ada")]),
        part(3, "gridcell", &[(2, "Ben"), (3, "6")]),
        part(3, "gridcell", &[(1, "b")]),
        part(2, "gridcell", &[(1, "a")]),
    );
    assert_eq!(read(&markup), json!(["Id|Name|Sum", "a|Ada|5", "b|Ben|6"]));
}

#[test]
fn cards_get_their_column_names_from_labels_classes_and_markup() {
    let card = |name: &str, extra: &str, tags: &[&str], state: &str| {
        let tags: String = tags.iter().map(|tag| format!("<li class=tag>{tag}</>")).collect();
        format!(
            "<div class=product-card><h3><a href=/1>{name}</></>{extra}<p class=product-card__price+text-sm>€4</>\
             <p><b>Stock:</> 7</><dl><dt>Maker</><dd>{name}s</></><ul>{tags}</><div class=state-{state}>{state}</>\
             <button>Add to cart</></>"
        )
    };
    let cards = [
        card("Rye", "", &["dark", "sour"], "new"),
        card("Oat", "<div class=discount>-5%</>", &["mild"], "old"),
        card("Corn", "", &[], "new"),
    ];
    let menu = "<nav><ul><li><a href=/a>One</></><li><a href=/b>Two</></><li><a href=/c>Three</></></></>";
    assert_eq!(
        read(&format!("{menu}<div>{}</>", cards.concat())),
        json!([
            "title|discount|price|Stock|Maker|tag|state",
            "Rye||€4|7|Ryes|dark, sour|new",
            "Oat|-5%|€4|7|Oats|mild|old",
            "Corn||€4|7|Corns||new",
        ])
    );
    assert_eq!(read(menu), Value::Null);
}

#[test]
fn a_badge_after_a_cards_words_and_its_number_have_columns_of_their_own() {
    let card =
        |id: u8, badge: &str| format!("<li><a class=dropdown-menu>#{id}</><div class=place>Shed <b>2</> {badge}</></>");
    let cards = format!("<ul>{}{}</>", card(7, "<span class=category>Tools</>"), card(8, ""));
    assert_eq!(read(&cards), json!(["number|place|category", "#7|Shed 2|Tools", "#8|Shed 2|"]));
}

#[test]
fn cards_in_lines_are_one_list_and_a_form_is_none() {
    let card = |name: &str| format!("<div class=col><h3>{name}</><p>Grain</></>");
    let lines = format!("<div><div class=row>{}{}</><div class=row>{}</></>", card("Rye"), card("Oat"), card("Corn"));
    assert_eq!(read(&lines), json!(["title|text", "Rye|Grain", "Oat|Grain", "Corn|Grain"]));
    let field = |name: &str| format!("<div class=field><label>{name}</><input value=x></></>");
    assert_eq!(read(&format!("<form>{}{}{}</>", field("Name"), field("City"), field("Street"))), Value::Null);
}

#[test]
fn a_target_means_the_list_that_it_is_holds_or_is_in() {
    let main = table(&["Name|Sum"], &["Ada|1", "Ben|2", "Cy|3"]);
    for other in [
        format!("<div lang=it>{}</>", table(&["City"], &["Oslo", "Bonn"])),
        table(&["City"], &["<b lang=it>Oslo</>", "Bonn"]),
        table(&["<th lang=it>City</>"], &["Oslo", "Bonn"]),
    ] {
        assert_eq!(read(&format!("{main}{other}")), json!(["City", "Oslo", "Bonn"]), "{other}");
    }
    assert_eq!(read(&format!("{main}<ul><li lang=it>Oslo</><li>Bonn</></>")), json!(["text", "Oslo", "Bonn"]));
    assert_eq!(read(&format!("{main}<p lang=it>Nothing</>")), Value::Null);
}

#[test]
fn a_list_is_found_again_by_its_name_and_never_replaced_by_its_twin() {
    let section = |name: &str, row: &str| format!("<section><h2>{name}</>{}</>", table(&["Name|Sum"], &[row]));
    let marked = view_of(&page(&(section("Open (1)", "Ada|1") + &section("Paid (1)", "<b lang=it>Ben</>|2")))).unwrap();
    let first_cell = |markup: String| {
        let view = ListView::read(&page(&markup), "", &WantedList::Like(marked.identity.clone()))?;
        Some(view.rows[0].cells[0].1.text.clone())
    };
    assert_eq!(first_cell(section("Paid (7)", "Cy|3") + &section("Open (2)", "Di|4")).as_deref(), Some("Cy"));
    assert_eq!(first_cell(section("Open (2)", "Di|4") + &section("Late (2)", "Ed|5")), None);
    let first = view_of(&page(&(section("Open", "<b lang=it>Ada</>|1") + &section("Paid", "Ben|2")))).unwrap();
    assert!(ListView::read(&page(&section("Paid", "Ben|2")), "", &WantedList::Like(first.identity)).is_none());
}

#[test]
fn a_recorded_list_gives_each_row_the_text_that_names_it() {
    let slot = Slot { tags: "td a".into(), column: Some("Name".into()) };
    let shape = RowShape { kind: "tr".into(), list: "table tbody".into(), ..RowShape::default() };
    let wanted = WantedList::Recorded(RowLookup { shape, slot: slot.clone(), ..RowLookup::default() });
    let markup = table(&["Name|State"], &["<a href=/1>Ada</> (new)|Unpaid", "<a href=/2>Ben</>|Paid"]);
    let content = content_of(Walk::of_one_view(ListView::read(&page(&markup), "", &wanted).unwrap(), LIMITS));
    let state = Slot { tags: "td".into(), column: Some("State".into()) };
    let texts: Vec<_> = content.evidence.iter().map(|row| (row.item.as_deref(), row.text_in(&state))).collect();
    assert_eq!(texts, [(Some("Ada"), Some("Unpaid")), (Some("Ben"), Some("Paid"))]);
    assert_eq!(content.column_of(&slot), Some("Name"));
    let emptied = ListView::read(&page(&table(&["Name|State"], &[])), "", &wanted);
    assert_eq!(emptied.map(|view| view.row_count()), Some(0));
}

#[test]
fn a_secret_is_known_by_its_column_its_caption_or_its_shape() {
    let key = format!("ghp_{}", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL6");
    let accounts = table(&["User|Password|Code|Note"], &[&format!("ada|swordfish|482913|Uses {key}")]);
    assert_eq!(read(&accounts), json!(["User|Password|Code|Note", "ada|[REDACTED]|482913|Uses [REDACTED]"]));
    let settings = table(&["Setting|Value"], &["API key|x7Kd92mQpLw3c8RtZ5vB", "Region|eu-north-1"]);
    assert_eq!(read(&settings), json!(["Setting|Value", "API key|[REDACTED]", "Region|eu-north-1"]));
    let wide = table(&["Name|Value|By|Scope"], &["API key|x7Kd92mQpLw3c8RtZ5vB|ada|all"]);
    let shape = RowShape { kind: "tr".into(), list: "table tbody".into(), ..RowShape::default() };
    let wanted = WantedList::Recorded(RowLookup {
        shape,
        slot: Slot { tags: "td".into(), column: None },
        ..RowLookup::default()
    });
    let content = content_of(Walk::of_one_view(ListView::read(&page(&wide), "", &wanted).unwrap(), LIMITS));
    assert_eq!([content.rows[0]["Value"].as_str().unwrap(), &content.evidence[0].cells[1].text], ["[REDACTED]"; 2]);
}

#[test]
fn a_cell_that_spans_many_rows_cannot_make_a_result_of_any_size() {
    let first = format!("<td rowspan=0>{}</>|0", "x".repeat(100_000));
    let markup = table(&["Text|Number"], &[&[first.as_str()][..], &["1"; 500]].concat());
    let view = view_of(&page(&markup)).unwrap();
    assert_eq!((view.row_count(), view.is_cut), (84, true));
}
