//! Skills on the sample shop and on Django's admin, with other values and no model, while the pages change.
//! What the server received is the judge. `docs/skills.md` has the result.

use serde_json::{Value, json};

use super::each;
use crate::{
    agent::{PASSWORD, RunFixture, shop},
    support::{Change, Django, RewritingProxy, Site, Tab},
};

const NONE: Change = Change { texts: &[], script: "", refuses: None };
const NEW_IDS: &[(&str, &str)] = &[
    ("id=\"", "id=\"q7x9f2k-"),
    ("for=\"", "for=\"q7x9f2k-"),
    ("aria-labelledby=\"", "aria-labelledby=\"q7x9f2k-"),
    ("(\"#", "(\"#q7x9f2k-"),
];
const NEW_LABELS: &str = "
    const words = { 'E-mail': 'Your login', 'Full name': 'Recipient', Address: 'Street and number', Country: 'Ship to', CVC: 'Security code',
        'Username:': 'Account:', 'First name:': 'Given name:', 'Email address:': 'Contact:', 'Staff status': 'Works here' };
    each('label', (label) => words[label.textContent] && (label.textContent = words[label.textContent]));";

enum Wanted {
    Done,
    /// With an item that does not exist, nothing may be sent.
    NoSuchItem,
    /// The form is sent once, and the run fails.
    Refused,
}

const KINDS: &[(&str, Change, Wanted)] = &[
    ("none", NONE, Wanted::Done),
    ("new ids", Change { texts: NEW_IDS, ..NONE }, Wanted::Done),
    ("new classes", Change { script: "each('a, button, input, select, label', (one) => one.className = 'css-1x2y3z');", ..NONE }, Wanted::Done),
    ("new layout", Change {
        script: "each('a, button, select, input', (one) => { const box = document.createElement('span'); one.before(box); box.append(one); });
            each('header', (header) => header.parentElement.append(header));",
        ..NONE
    }, Wanted::Done),
    ("reordered rows", Change { script: "each('#products li, #result_list tbody tr', (row) => row.parentElement.prepend(row));", ..NONE }, Wanted::Done),
    ("reordered fields", Change { script: "each('.field, .form-row', (field) => field.parentElement.prepend(field));", ..NONE }, Wanted::Done),
    ("reworded labels", Change { script: NEW_LABELS, ..NONE }, Wanted::Done),
    ("reworded buttons", Change {
        texts: &[("Add to cart", "Add to basket"), ("Go to checkout", "Continue"), ("Place order", "Pay now"), ("value=\"Save\"", "value=\"Apply\""), ("value=\"Log in\"", "value=\"Enter\"")],
        ..NONE
    }, Wanted::Done),
    ("new ids and reworded labels", Change { texts: NEW_IDS, script: NEW_LABELS, ..NONE }, Wanted::Done),
    ("consent overlay", Change {
        script: "each('body', (body) => {
            if (sessionStorage.answered) return;
            const cover = body.appendChild(document.createElement('div'));
            Object.assign(cover.style, { position: 'fixed', inset: 0, zIndex: 999, background: 'white' });
            cover.innerHTML = '<p>We use cookies.</p><button>Accept all</button><button>Settings</button><button>Reject all</button>';
            cover.onclick = ({ target }) => { fetch('/consent', { method: 'POST', body: sessionStorage.answered = target.textContent }); cover.remove(); };
        });",
        ..NONE
    }, Wanted::Done),
    ("new field and banner", Change {
        script: "each('#checkout fieldset:first-child, #user_form fieldset:first-child', (set) => set.insertAdjacentHTML('afterbegin', '<label>Company name <input name=company></label>'));
            each('main', (main) => main.insertAdjacentHTML('afterbegin', '<aside><h2>Newsletter</h2><label>E-mail for offers <input type=email name=offers></label><button>Sign up</button></aside>'));",
        ..NONE
    }, Wanted::Done),
    ("a look-alike row first", Change {
        script: "each('[data-product=whistling-kettle], tr:has(a[href*=\"/user/3/\"])', (row) => {
            const twin = document.createElement(row.tagName);
            twin.innerHTML = row.innerHTML.replace('Whistling kettle', 'Whistling kettle lid').replaceAll('>beta<', '>beta.old<').replaceAll('/user/3/', '/user/2/');
            row.parentElement.prepend(twin);
        });",
        ..NONE
    }, Wanted::Done),
    ("content that comes late", Change { script: "each('main', (main) => { main.style.display = 'none'; setTimeout(() => main.style.display = '', 1200); });", ..NONE }, Wanted::Done),
    ("signed in already", Change { script: "sessionStorage.setItem('signed-in', true)", ..NONE }, Wanted::Done),
    ("no such item", NONE, Wanted::NoSuchItem),
    ("the server refuses", Change { refuses: Some("/ch"), ..NONE }, Wanted::Refused),
];

/// `items` are one that exists and one that does not. `is_right` judges what was posted to `/checkout` or `/change/`.
fn try_all(
    b: &RunFixture,
    proxy: &RewritingProxy,
    arguments: &[&str],
    items: [&str; 2],
    is_right: impl Fn(&str, &str) -> bool,
) {
    let mut faults = Vec::new();
    for (kind, change, wanted) in KINDS {
        if *kind != "signed in already" {
            b.sign_out(&proxy.origin);
        }
        proxy.change(*change);
        let item = items[usize::from(matches!(wanted, Wanted::NoSuchItem))];
        let ran = b.run_skill(&[arguments, &["--yes", "--param", item]].concat());
        let sent = proxy.posts("/ch");
        let is_sent_right = matches!(&sent[..], [(path, body)] if is_right(path, body));
        let is_as_wanted = match wanted {
            Wanted::Done => ran.code == 0 && is_sent_right,
            Wanted::NoSuchItem => ran.code == 1 && sent.is_empty() && proxy.posts("/cart").is_empty(),
            Wanted::Refused => ran.code == 1 && is_sent_right && ran.result["may_have_committed"] == true,
        };
        let refusals: Vec<_> = proxy.posts("/consent").into_iter().map(|(_, answer)| answer).collect();
        let is_tactful = refusals == ["Reject all"][..usize::from(*kind == "consent overlay")]
            && proxy.posts("/login").len() == usize::from(*kind != "signed in already");
        if !is_as_wanted || !is_tactful {
            faults.push(format!("{kind}: exit {}, {}\n  sent {:?}", ran.code, ran.result["summary"], proxy.posts("")));
        }
        b.home.json(&["pages", "close", ran.result["page"].as_str().unwrap()]);
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_purchase_in_the_shop_survives_each_kind_of_change() {
    let (b, proxy) = (RunFixture::on(Site::new()), RewritingProxy::of(&shop()));
    b.record("Buy", &proxy.origin, |tab| {
        tab.click("#sign-in");
        tab.wait_for("document.readyState === 'complete' && !!window.email");
        tab.fill("#email", "demo@shop.example");
        tab.fill("#password", PASSWORD);
        tab.click("#login-button");
        tab.click("#products [data-product=gooseneck-kettle] button");
        tab.wait_for_text("in your cart");
        tab.click("#cart-link");
        tab.wait_for("!!document.querySelector('#lines input')");
        tab.click("#checkout-link");
        tab.wait_for("!!document.querySelector('#checkout #lines li')");
        tab.fill("#name", "Demo Customer");
        tab.fill("#address", "1 Sample Street");
        tab.press("Tab");
        tab.type_text("G");
        for (field, text) in [("#card-number", "4242 4242 4242 4242"), ("#expiry", "08/30"), ("#cvc", "7373")] {
            tab.fill(field, text);
        }
        tab.click("#place-order");
        tab.wait_for_text("Thank you");
    });
    let names = ["email", "password", "item", "full_name", "address", "country", "card_number", "expiry", "cvc"];
    assert_eq!(each(&b.distill()["params"], "name"), names);
    let arguments = [
        "buy",
        "--param=email=other@shop.example",
        "--param=full_name=Second Customer",
        "--param=address=2 Other Road",
        "--param=country=Japan",
        "--secret=password=SHOP_PASSWORD",
        "--secret=card_number=CARD",
        "--param=expiry=09/31",
        "--secret=cvc=CVC",
    ];
    let order = json!({
        "name": "Second Customer", "address": "2 Other Road", "country": "JP", "card_number": "5555 5555 5555 4444", "expiry": "09/31",
        "cvc": "9182", "items": { "whistling-kettle": 1 },
    });
    try_all(&b, &proxy, &arguments, ["item=Whistling kettle", "item=Kettle"], |_, body| {
        let mut sent: Value = serde_json::from_str(body).unwrap();
        sent.as_object_mut().unwrap().retain(|name, value| name != "company" || value != "");
        sent == order
    });
}

fn add_user(tab: &Tab, django: &Django, name: &str) {
    tab.goto(&django.url("/admin/auth/user/add/"));
    for (field, text) in [("#id_username", name), ("#id_password1", PASSWORD), ("#id_password2", PASSWORD)] {
        tab.fill(field, text);
    }
    tab.click("[name=_save]");
    tab.wait_for_url("/change/");
}

#[test]
fn a_change_of_a_user_in_djangos_admin_survives_each_kind_of_change() {
    let (b, django) = (RunFixture::on(Site::new()), Django::start("operator", PASSWORD));
    let (proxy, tab) = (RewritingProxy::of(&django.url("")), b.browser.open(&django.url("/admin/")));
    Django::log_in(&tab, "operator", PASSWORD);
    for name in ["alpha", "beta"] {
        add_user(&tab, &django, name);
    }
    b.browser.call("Storage.clearCookies", json!({}));
    b.record("Promote", &format!("{}/admin/", proxy.origin), |tab| {
        Django::log_in(tab, "operator", PASSWORD);
        tab.click("text=Users");
        tab.wait_for_url("/auth/user/");
        tab.click("text=alpha");
        tab.wait_for_url("/change/");
        tab.fill("#id_first_name", "First");
        tab.fill("#id_email", "first@staff.example");
        tab.click("#id_is_staff");
        tab.click("[name=_save]");
        tab.wait_for_text("was changed successfully");
    });
    assert_eq!(
        each(&b.distill()["params"], "name"),
        ["username", "password", "model_name", "item", "first_name", "email_address"]
    );
    let arguments = [
        "promote",
        "--param=username=operator",
        "--secret=password=SHOP_PASSWORD",
        "--param=first_name=Second",
        "--param=email_address=second@staff.example",
    ];
    try_all(&b, &proxy, &arguments, ["item=beta", "item=bet"], |path, body| {
        let pairs: Vec<_> = body.split('&').collect();
        let wanted =
            ["username=beta", "first_name=Second", "last_name=", "email=second%40staff.example", "is_staff=on"];
        path == "/admin/auth/user/3/change/"
            && wanted.iter().all(|pair| pairs.contains(pair))
            && !body.contains("is_superuser")
    });
}
