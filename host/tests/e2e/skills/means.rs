//! How a run gets at its target, and what it does about each step's effect.

use crate::{
    agent::RunFixture,
    support::{Response, Site, Tab},
};

const SAVE: &str = "<p id=saved></p><script>
    const save = async (body) => { await fetch('/save', { method: 'POST', body }); saved.textContent = 'Saved'; };
</script>";

/// A page with `save(text)`, and the skill `chore` that was made from what `chore` does there.
fn distilled(html: &str, chore: impl FnOnce(&Tab)) -> RunFixture {
    let b = RunFixture::on(Site::new().page("/", &format!("{html}{SAVE}")).page("/save", ""));
    b.record("Chore", &b.url("/"), |tab| {
        chore(tab);
        tab.wait_for_text("Saved");
    });
    b.distill();
    b
}

impl RunFixture {
    fn serve(&self, html: &str) {
        self.site.set("/", Response::html(&format!("{html}{SAVE}")));
    }

    fn last_saved(&self) -> String {
        self.site.requests().into_iter().rfind(|request| request.path == "/save").unwrap().body
    }
}

#[test]
fn a_row_of_a_virtual_list_is_scrolled_to_in_either_direction() {
    let html = "<div id=list style='height:150px;overflow:auto'><ul style='height:1500px;margin:0;position:relative'></ul></div>
        <script>
        const draw = () => list.firstChild.innerHTML = [0, 1, 2, 3, 4, 5].map((n) => n + Math.floor(list.scrollTop / 30)).map((n) =>
            `<li style='position:absolute;top:${30 * n}px'><b>Room ${n}</b> <button onclick='save(${n})'>Book</button>`).join('');
        (list.onscroll = draw)();
        </script>";
    let b = distilled(html, |tab| tab.click("li:nth-child(2) button"));
    b.run_skill(&["chore", "--param", "item=Room 31"]).assert(0, "checks_passed");
    assert_eq!(b.last_saved(), "31");
    b.serve(&format!("{html}<script>list.scrollTop = 900</script>"));
    b.run_skill(&["chore", "--param", "item=Room 3"]).assert(0, "checks_passed");
    assert_eq!(b.last_saved(), "3");
}

#[test]
fn a_section_is_expanded_and_a_pop_up_is_closed_only_where_that_is_needed() {
    let section = |state: &str| {
        format!("<details {state}><summary>More</summary><button onclick='save(1)'>Apply</button></details>")
    };
    let b = distilled(&section(""), |tab| ["summary", "button"].into_iter().for_each(|part| tab.click(part)));
    b.serve(&section("open"));
    let run = b.run_skill(&["chore"]);
    assert!(run.assert(0, "checks_passed").stderr.contains("Skipped: the page is that way already."), "{}", run.stderr);

    b.edit_plan("chore", |plan| drop(plan["steps"].as_array_mut().unwrap().remove(1)));
    let offer = "<div role=dialog style='position:fixed;inset:0;background:#fff'>News <button onclick='this.parentNode.remove()'>Not now</button></div>";
    b.serve(&(section("") + offer));
    b.run_skill(&["chore"]).assert(0, "checks_passed");
}

#[test]
fn a_step_that_lacks_its_effect_fails_there() {
    let page = |handler: &str| {
        format!(
            "<button id=open onclick='{handler}'>Options</button><dialog id=box>Sure? <button onclick='save(1)'>Apply</button></dialog>"
        )
    };
    let b = distilled(&page("box.showModal()"), |tab| {
        ["#open", "#box button"].into_iter().for_each(|part| tab.click(part))
    });
    b.serve(&page(""));
    let run = b.run_skill(&["chore"]);
    run.assert(1, "step_failed")
        .assert_says("step 2 (Click “Options”). Nothing happened. In the recording, a dialog opened.");
}

#[test]
fn an_edit_is_made_to_the_text_that_is_there_and_a_tag_is_typed_with_keys() {
    let page = |text: &str| {
        format!(
            "<label>Log <textarea id=log>{text}</textarea></label>
            <label>Tag <input id=tag onkeyup=\"if (event.key === ',') {{ tags.append(value); value = ''; }}\"></label><p id=tags></p>
            <button onclick='save(log.value + tags.textContent)'>Keep</button>"
        )
    };
    let b = distilled(&page("Monday."), |tab| {
        tab.click("#log");
        tab.press("Control+End");
        tab.type_text(" Tuesday.");
        tab.click("#tag");
        tab.type_text("dry,");
        tab.click("button");
    });
    b.serve(&page("Monday. Noon."));
    b.replay(&b.last_recording(), &[]).assert(0, "checks_passed");
    assert_eq!(b.last_saved(), "Monday. Noon. Tuesday.dry,");
    b.run_skill(&["chore", "--param", "log=Friday.", "--param", "tag=wet"]).assert(0, "checks_passed");
    assert_eq!(b.last_saved(), "Monday. Noon. Friday.wet,");
}

#[test]
fn a_node_of_a_diagram_is_chosen_by_its_label_although_the_page_redraws_it_at_each_press() {
    let html = "<svg width=600 height=300></svg><script>
        const shape = '<rect width=120 height=30 fill=tan />';
        document.querySelector('svg').innerHTML = ['Pump', 'Valve', 'Meter'].map((name, at) =>
            `<g class=node transform='translate(20 ${50 * at})'>${shape}<text y=20 pointer-events=none>${name}</text></g>`).join('');
        onmousedown = ({ target, detail }) => {
            if (detail === 2) save(target.parentNode.textContent);
            target.outerHTML = shape;
        };</script>";
    let b = distilled(html, |tab| tab.double_click("g:nth-child(2) rect"));
    b.run_skill(&["chore", "--param", "item=Meter"]).assert(0, "checks_passed");
    assert_eq!(b.last_saved(), "Meter");
}

#[test]
fn a_list_that_the_page_draws_for_a_select_is_opened_and_a_drop_goes_through_a_sheet_to_its_row() {
    let html = "<select aria-label=Mode onmousedown='modes.hidden = false; return false'><option>None</select>
        <ul id=modes hidden onclick='window.mode = event.target.textContent; hidden = true'><li><a href=#>Copy</a><li><a href=#>Link</a></ul>
        <p id=file style='user-select:none;cursor:pointer'>notes.txt</p>
        <ol><li><b>Inbox</b> 3 files<li><b>Work</b> 1 file<li><b>Home</b> 2 files</ol><div id=sheet hidden style='position:fixed;inset:0'></div>
        <script>
        file.onmousedown = () => (sheet.hidden = false);
        sheet.onmouseup = ({ x, y }) => {
            sheet.hidden = true;
            save(`${mode} ${document.elementFromPoint(x, y).closest('li').firstChild.textContent}`);
        };
        </script>";
    let b = RunFixture::on(Site::new().page("/", &format!("{html}{SAVE}")).page("/save", ""));
    b.record("Chore", &b.url("/"), |tab| {
        tab.click("select");
        tab.click("#modes li a");
        tab.drag("#file", "ol li:nth-child(2) b");
        tab.wait_for_text("Saved");
    });
    b.home.json(&["skill", "distill", "last", "--param", "mode=Copy", "--param", "folder=Work"]);
    b.run_skill(&["chore", "--param", "mode=Link", "--param", "folder=Home"]).assert(0, "checks_passed");
    assert_eq!(b.last_saved(), "Link Home");
}

#[test]
fn a_step_that_was_skipped_for_texts_that_are_there_by_chance_is_done_after_all() {
    let html = "<button onclick='menu.hidden = false'>Move</button>
        <ul id=menu hidden onclick='save(event.target.textContent)'><li><a href=#>Archive</a><li><a href=#>Drafts</a></ul>";
    let b = distilled(html, |tab| ["button", "li a"].into_iter().for_each(|part| tab.click(part)));
    b.serve(&format!("<h2>Archive</h2><h2>Drafts</h2>{html}"));
    let run = b.run_skill(&["chore"]);
    assert!(run.assert(0, "checks_passed").stderr.contains("Did the step before after all."), "{}", run.stderr);
}

#[test]
fn a_box_whose_page_keeps_its_state_is_ticked_through_its_label() {
    let boxes = ["Salt", "Sugar", "Yeast"]
        .map(|name| format!("<li><label><input type=checkbox> <span>{name}</span></label>"))
        .concat();
    let html = format!(
        "<ul>{boxes}</ul><button onclick='save(document.querySelector(\":checked\").parentNode.textContent.trim())'>Keep</button>
        <script>onclick = (event) => {{
            if (event.target.type !== 'checkbox') return;
            event.preventDefault();
            setTimeout(() => (event.target.checked = true));
        }};</script>"
    );
    let b = distilled(&html, |tab| {
        tab.click("li:nth-child(2) span");
        tab.wait_for("document.querySelector(':checked') !== null");
        tab.click("button");
    });
    b.run_skill(&["chore", "--param", "choice=Yeast"]).assert(0, "checks_passed");
    assert_eq!(b.last_saved(), "Yeast");
}

#[test]
fn a_column_of_a_board_is_chosen_by_its_heading_for_a_drop_and_for_its_own_button() {
    let cells = |cell: &dyn Fn(&str) -> String| ["Open", "Doing", "Done"].map(cell).concat();
    let html = format!(
        "<style>td div {{ width: 180px; height: 90px; user-select: none }}</style><table><tr>{}<tr>{}</table><script>
        const headingOf = (element) => document.querySelectorAll('th b')[element.closest('td, th').cellIndex].textContent;
        onmouseup = ({{ target }}) => target.closest('td') ? (window.lane = headingOf(target)) : save(`${{lane}} ${{headingOf(target)}}`);
        </script>",
        cells(&|name| format!("<th><b>{name}</b> <button>Sort</button>")),
        cells(&|name| format!("<td><div>{}</div>", if name == "Open" { "<p style='cursor:pointer'>Fix it</p>" } else { "" })),
    );
    let b = RunFixture::on(Site::new().page("/", &format!("{html}{SAVE}")).page("/save", ""));
    b.record("Chore", &b.url("/"), |tab| {
        tab.drag("td p", "td:nth-child(2) div");
        tab.click("th button");
        tab.wait_for_text("Saved");
    });
    b.home.json(&["skill", "distill", "last", "--param", "to=Doing", "--param", "sorted=Open"]);
    b.run_skill(&["chore", "--param", "to=Done", "--param", "sorted=Doing"]).assert(0, "checks_passed");
    assert_eq!(b.last_saved(), "Done Doing");
}

#[test]
fn the_arrow_of_the_chosen_node_is_clicked_and_then_the_button_that_it_reveals() {
    let node = |name: &str| {
        format!(
            "<div class=node style='cursor:pointer'><i>▸</i> {name}</div><p hidden><button onclick='save(`{name}`)'>Pack</button></p>"
        )
    };
    let html = ["Maps", "Notes", "Songs"].map(node).concat()
        + "<script>onclick = ({ target }) => target.matches('i') && (target.parentNode.nextSibling.hidden = false)</script>";
    let b = distilled(&html, |tab| {
        ["div:nth-of-type(2) i", "p:nth-of-type(2) button"].into_iter().for_each(|part| tab.click(part))
    });
    b.run_skill(&["chore", "--param", "item=Songs"]).assert(0, "checks_passed");
    assert_eq!(b.last_saved(), "Songs");
}

#[test]
fn a_select_that_serves_as_a_menu_has_to_bring_up_what_was_chosen() {
    let page = |handler: &str| {
        format!(
            "<p>Author<p><label>Add filter <select onchange='{handler}; selectedIndex = 0'><option><option>Subject<option>Author</select></label>
            <p id=added></p><button onclick='save(added.textContent)'>Apply</button>"
        )
    };
    let b = distilled(&page("added.textContent = value"), |tab| {
        tab.eval("document.querySelector('select').focus()");
        tab.press("ArrowDown");
        tab.click("button");
    });
    b.run_skill(&["chore", "--param", "filter=Author"]).assert(0, "checks_passed");
    assert_eq!(b.last_saved(), "Author");
    b.serve(&page(""));
    let run = b.run_skill(&["chore", "--param", "filter=Author"]);
    assert!(run.assert(1, "step_failed").stderr.contains("The list holds"), "{}", run.stderr);
}

#[test]
fn a_value_is_waited_for_while_the_page_is_still_being_drawn() {
    let page = |parts: u8| {
        format!(
            "<label>Title <input id=title></label><button onclick='send()'>Create</button><div id=result></div><script>
            const send = async () => {{
                await save(title.value);
                for (let part = 0; part < {parts}; part++) await new Promise((done) => setTimeout(done, 500, result.append(part)));
                result.innerHTML = `<p>${{title.value}}</p>`;
            }};
            </script>"
        )
    };
    let b = distilled(&page(0), |tab| {
        tab.fill("#title", "Tide heights");
        tab.click("button");
    });
    b.serve(&page(8));
    b.run_skill(&["chore", "--param", "title=Cloud cover"]).assert(0, "checks_passed");
}
