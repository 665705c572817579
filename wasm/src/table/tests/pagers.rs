use super::*;

const ROWS: &[&str] = &["Ada|1", "Ben|2", "Cy|3"];

/// What the pager of the list offers, by each control's `lang`. The markup has `LIST` in the list's place.
fn offers(markup: &str) -> String {
    let page = page(&markup.replace("LIST", &table(&["<th lang=it>Name</>|Sum"], ROWS)));
    let pager = view_of(&page).unwrap().pager;
    let named = [("earlier", pager.earlier), ("next", pager.next), ("more", pager.more)].into_iter();
    let named =
        named.filter_map(|(name, node)| Some(format!("{name}:{}", page.get(node?)?.attr("lang").unwrap_or("?"))));
    named.chain(pager.unclear.map(|_| "unclear".into())).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_pager_is_known_by_its_words_arrows_icons_or_numbers() {
    for (markup, offered) in [
        ("LIST<a lang=n rel=next href=/x>Continued</>", "next:n"),
        ("LIST<a lang=p href=?page=1>Previous</> <a lang=n href=?page=3>Next »</>", "earlier:p next:n"),
        ("LIST<a lang=n href=/blog/page/2>Older posts</>", "next:n"),
        ("LIST<a lang=n href=?seite=2>Weiter</>", "next:n"),
        ("LIST<div><button lang=n aria-label=Go+to+next+page></></>", "next:n"),
        ("LIST<div><span>1–3 of 9</><button disabled>‹</><button lang=n>›</></>", "next:n"),
        ("LIST<div><span>7–9 of 9</><button lang=p>‹</><button>›</></>", "earlier:p"),
        ("LIST<div>Page 2 of 3 <button lang=p>Previous</><button lang=n>Next</></>", "earlier:p next:n"),
        ("LIST<div class=pager><button lang=f>«</><button>‹</><button lang=n>›</><button>»</></>", "earlier:? next:n"),
        ("LIST<div class=pager><button lang=n><i class=fa+fa-chevron-right></></></>", "next:n"),
        ("LIST<ul class=pagination><li class=next><a lang=n href=#>Seuraavalle</></></>", "next:n"),
        ("LIST<ul class=pagination><li class=disabled><a href=#>Next</></></>", ""),
        ("LIST<div class=pager><button lang=n class=disabled:opacity-50>Next</></>", "next:n"),
        (
            "LIST<p class=paginator><a lang=1 href=#>1</> <span>2</> <a lang=3 href=#>3</> <a href=#>9</></>",
            "earlier:1 next:3",
        ),
        ("LIST<div><button aria-current=page>1</><button lang=2>2</><button>Next</></>", "next:2"),
        (
            "LIST<div><form method=post action=/x><input type=hidden value=25></><button lang=n title=Next+page></></></>",
            "next:n",
        ),
        ("LIST<div><p><button lang=n title=Next>›</></><p><button title=End>»</></></>", "next:n"),
        ("LIST<div><p><button title=Begin>«</></><p><button lang=p title=Previous>‹</></></>", "earlier:p"),
        ("LIST<a lang=n href=?before=17>Older messages</>", "next:n"),
        ("LIST<div>1–3 из 1 250 <button lang=n>›</></>", "next:n"),
        ("LIST<div>1–3 of 3+ <button lang=n>›</></>", "next:n"),
        ("LIST<div>1–2 of 2.5K <button lang=n>›</></>", "next:n"),
        ("LIST<div>Page 1 of 1 250 <button lang=n>›</></>", "next:n"),
        ("LIST<button lang=m aria-expanded=false>Show more</>", "more:m"),
        ("LIST<button lang=m>Load more</>", "more:m"),
        ("LIST<button lang=m>Show 20 more invoices</>", "more:m"),
        ("LIST<a lang=m href=?p=2>More</>", "more:m"),
        ("<div><h2>Open</>LIST<a lang=n href=?page=2>Next</></>", "next:n"),
    ] {
        assert_eq!(offers(markup), offered, "{markup}");
    }
}

#[test]
fn nothing_is_offered_that_could_write_or_is_not_the_lists_own() {
    let other = table(&["City|Size"], &["Oslo|1", "Bonn|2"]);
    let in_row = table(&["City|Menu"], &["Oslo|<a href=?page=2>Next</><button>Load more</>"]);
    for (markup, offered) in [
        ("LIST<div><button>Back</><button>Next</></>", "unclear"),
        ("LIST<a href=/checkout/address>Next</>", "unclear"),
        ("LIST<div>Step 2 of 3 <button title=Next+page>Next</></>", ""),
        ("LIST<div class=wizard-pager><button>Next</></>", ""),
        ("<form method=post>LIST<div class=pager><button>Next</></></>", "unclear"),
        ("LIST<form method=post class=pager><input value=note></><button>Next</></>", "unclear"),
        ("LIST<div class=pager><a href=?page=2 data-method=post>Next</></>", "unclear"),
        ("LIST<div class=pager><a href=/all/delete?page=2>Next</></>", "unclear"),
        ("LIST<div class=pager><button class=next>Save and continue</></>", ""),
        ("LIST<div class=pager><button>Next month</></>", ""),
        ("LIST<div class=carousel><button aria-label=Next+page></></>", ""),
        ("LIST<div><button class=active>1</><button>2</><button>3</></>", ""),
        ("LIST<div>Per page: <span>25</> <a href=?per_page=50>50</></>", ""),
        ("LIST<div>1–3 of 9 <button lang=n>›</><button>Approve all →</></>", "next:n"),
        ("LIST<div>1–3 of 9 <button class=btn-next>Archive</></>", ""),
        ("LIST<div>1–3 of 9 <button lang=n title=Next+page>›</><button>Next</></>", "next:n"),
        ("<div class=wizard>LIST<div>1–3 of 9 <button>Next</></></>", "unclear"),
        ("<form>LIST<input></><div>Page 2 of 5 <button type=button>Next</></></>", "unclear"),
        ("LIST<div class=pager><button form=order>Next</></>", "unclear"),
        ("LIST<div><button>‹</><button>›</></>", "unclear"),
        ("LIST<a href=?from=2024-05>Next month</>", ""),
        ("LIST<button>More</>", ""),
        ("LIST<button aria-haspopup=menu>Show more</>", ""),
        ("LIST<button>Show more options</>", ""),
        ("LIST<a href=/archive>See more</>", ""),
        ("LIST<h2>About</><p>Text</><button>Show more</>", ""),
        ("LIST<dialog><a href=?page=2>Next</></>", ""),
        (&format!("LIST{in_row}"), ""),
        (&format!("LIST{other}<a href=?page=2>Next</>"), ""),
        (&format!("{other}<a href=?page=2>Next</>LIST"), ""),
        (&format!("LIST<h2>Cities</><a href=?page=2>Next</>{other}"), ""),
        (&format!("<div>LIST</><div><a href=?page=2>Next</>{other}</>"), ""),
        (&format!("LIST<a lang=n href=?page=2>Next</>{other}<a href=?city_page=2>Next</>"), "next:n"),
    ] {
        assert_eq!(offers(markup), offered, "{markup}");
    }
}
